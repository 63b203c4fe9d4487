//! C's integer types, on a machine where `int` has 32 bits and `long` has 64.

/// The least and the greatest value.
pub type Interval = [i64; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub bits: u32,
    pub is_signed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Integer(Integer),
    /// Not an integer.
    Other,
    /// It may be an integer, but one whose conversions are not known.
    Unknown,
}

impl Integer {
    pub const INT: Integer = Integer { bits: 32, is_signed: true };
    pub const UNSIGNED: Integer = Integer { bits: 32, is_signed: false };
    pub const LONG: Integer = Integer { bits: 64, is_signed: true };
    pub const SIZE: Integer = Integer { bits: 64, is_signed: false };

    /// For 64 bits it is narrower than the type, so that a test on its ends cannot overflow.
    pub fn range(self) -> Interval {
        let end = 1 << (self.bits - u32::from(self.is_signed)).min(62);
        [if self.is_signed { -end } else { 0 }, end - 1]
    }

    /// Whether it has every value of another type.
    pub fn holds(self, other: Integer) -> bool {
        self == other || self.bits > other.bits && (self.is_signed || !other.is_signed)
    }

    pub fn promoted(self) -> Integer {
        if self.bits < 32 { Integer::INT } else { self }
    }

    /// The type in which C does arithmetic on these two.
    pub fn common(self, other: Integer) -> Integer {
        std::cmp::max_by_key(self.promoted(), other.promoted(), |it| (it.bits, !it.is_signed))
    }

    /// The value and the type of a literal.
    pub fn literal(text: &str) -> Option<(i64, Integer)> {
        let text = text.to_ascii_lowercase();
        let digits = text.trim_end_matches(['u', 'l']);
        let (value, is_decimal) = match digits.strip_prefix("0x") {
            Some(hexadecimal) => (i64::from_str_radix(hexadecimal, 16).ok()?, false),
            None if digits.starts_with('0') => (i64::from_str_radix(digits, 8).ok()?, false),
            None => (digits.parse().ok()?, true),
        };
        let suits = |it: &Integer| {
            let has_sign =
                if text.contains('u') { !it.is_signed } else { it.is_signed || !is_decimal };
            has_sign && (it.bits == 64 || !text.contains('l')) && value <= it.range()[1]
        };
        let all = [Integer::INT, Integer::UNSIGNED, Integer::LONG, Integer::SIZE];
        Some((value, all.into_iter().find(suits)?))
    }
}

impl Class {
    /// That of a type which C or its headers name with these words.
    pub fn of(words: &[&str]) -> Option<Class> {
        const OTHERS: [&str; 7] =
            ["float", "double", "void", "_Complex", "struct", "union", "enum"];
        let has = |word| words.contains(&word);
        let integer = |bits, is_signed| Some(Class::Integer(Integer { bits, is_signed }));
        match words {
            _ if OTHERS.into_iter().any(has) => Some(Class::Other),
            // Whether `char` has a sign depends on the compiler's options.
            ["char" | "_Bool" | "bool"] => Some(Class::Unknown),
            ["ptrdiff_t" | "ssize_t" | "intptr_t"] => integer(64, true),
            ["size_t" | "uintptr_t"] => integer(64, false),
            [word] if word.ends_with("_t") => {
                let bits = word.trim_start_matches('u').strip_prefix("int")?.strip_suffix("_t")?;
                let bits = bits.parse().ok().filter(|it| [8, 16, 32, 64].contains(it))?;
                integer(bits, !word.starts_with('u'))
            }
            _ if has("__int128") => Some(Class::Other),
            _ if has("char") => integer(8, !has("unsigned")),
            _ if has("short") => integer(16, !has("unsigned")),
            _ if has("long") => integer(64, !has("unsigned")),
            _ if has("int") || has("signed") || has("unsigned") => integer(32, !has("unsigned")),
            _ => None,
        }
    }

    pub fn integer(self) -> Option<Integer> {
        if let Class::Integer(it) = self { Some(it) } else { None }
    }
}

impl std::fmt::Display for Integer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let size = ["char", "short", "int", "long"][self.bits.ilog2() as usize - 3];
        write!(f, "{} {size}", if self.is_signed { "signed" } else { "unsigned" })
    }
}
