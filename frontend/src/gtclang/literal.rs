//! The values of C++ literals.

use super::syntax::Literal;

/// An integer literal of any size and suffix, and whether it is unsigned.
pub fn integer(text: &str) -> Option<(u64, bool)> {
    let text = text.replace('\'', "").to_ascii_lowercase();
    let digits = text.trim_end_matches(['u', 'l']);
    let suffix = &text[digits.len()..];
    if !["", "u", "l", "ul", "lu", "ll", "ull", "llu"].contains(&suffix) {
        return None;
    }
    let (digits, radix) = match digits.as_bytes() {
        [b'0', b'x', ..] => (&digits[2..], 16),
        [b'0', b'b', ..] => (&digits[2..], 2),
        [b'0', ..] => (digits, 8),
        _ => (digits, 10),
    };
    let value = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    Some((value, suffix.contains('u') || value > i64::MAX as u64))
}

pub fn character(text: &str) -> Option<i32> {
    let inside = text.split_once('\'')?.1.strip_suffix('\'')?;
    let code = match inside.as_bytes() {
        &[byte] => byte,
        [b'\\', b'x', ..] => u8::from_str_radix(&inside[2..], 16).ok()?,
        [b'\\', b'0'..=b'7', ..] => u8::from_str_radix(&inside[1..], 8).ok()?,
        &[b'\\', escape] => {
            b"\x07\x08\t\n\x0b\x0c\r\\'\"?"["abtnvfr\\'\"?".find(char::from(escape))?]
        }
        _ => return None,
    };
    code.is_ascii().then_some(code.into())
}

/// Fails with the reason.
pub fn number(text: &str) -> Result<Literal, &'static str> {
    let text = text.replace('\'', "").to_ascii_lowercase();
    let is_hexadecimal = text.starts_with("0x");
    if !text.contains(['.', if is_hexadecimal { 'p' } else { 'e' }]) {
        let (value, _) = integer(&text).ok_or("is not a valid number")?;
        return value.try_into().map(Literal::Int).or(Err("does not fit in a 32-bit `int`"));
    }
    let digits = text.strip_suffix(['f', 'l']).unwrap_or(&text);
    let parsed = match digits.strip_prefix("0x") {
        Some(digits) => hexadecimal_float(digits).map(|value| (value, value as f32)),
        None => digits.parse().ok().zip(digits.parse().ok()),
    };
    let (mut double, single): (f64, f32) = parsed.ok_or("is not a valid number")?;
    if text.ends_with('f') {
        // gtclang prints a `float` with nine digits and reads that back as a `double`.
        double = format!("{single:.8e}").parse().unwrap_or(f64::INFINITY);
    }
    if double.is_finite() { Ok(Literal::Real { double, single }) } else { Err("is too large") }
}

fn hexadecimal_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let mantissa = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len().min(999) as i32;
    // In two steps, because the power alone may be out of range.
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}
