//! Turns protobuf's wire format into the JSON that [`read`](crate::sir::read) takes.

use serde_json::json;

use super::{Field, fields_of};

/// Whether it starts with one of the first fields of a SIR, as no text does.
pub fn is_binary(bytes: &[u8]) -> bool {
    matches!(bytes, [0x08 | 0x12 | 0x1a, ..])
}

#[derive(Clone, Copy)]
enum Wire<'a> {
    Varint(u64),
    Fixed(&'a [u8]),
    Sized(&'a [u8]),
}

enum Piece<'a> {
    Text(String),
    Message(&'static str, &'a [u8]),
}

/// Works without recursion, since a long sum is as deep as it is long.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (mut json, mut pending) = (String::new(), vec![Piece::Message("SIR", bytes)]);
    while let Some(piece) = pending.pop() {
        match piece {
            Piece::Text(text) => json.push_str(&text),
            Piece::Message(name, bytes) => pending.extend(message(name, bytes)?.into_iter().rev()),
        }
    }
    Some(json)
}

/// Fields that the schema here does not list are passed over.
fn message<'a>(name: &str, bytes: &'a [u8]) -> Option<Vec<Piece<'a>>> {
    let (records, mut members) = (records(bytes)?, Vec::new());
    for Field { key, number, ty, repeats } in fields_of(name) {
        let mut values = Vec::new();
        for &(_, wire) in records.iter().filter(|record| record.0 == number) {
            match (ty, wire) {
                ("int", Wire::Sized(mut packed)) => {
                    while !packed.is_empty() {
                        values.push(vec![value(ty, Wire::Varint(varint(&mut packed)?))?]);
                    }
                }
                ("map", Wire::Sized(entry)) => values.push(global(entry)?),
                _ => values.push(vec![value(ty, wire)?]),
            }
        }
        let [open, close] = match (ty, repeats, values.len()) {
            ("map", ..) => ["{", "}"],
            (_, true, _) => ["[", "]"],
            (.., 0) => continue,
            (.., 1) => ["", ""],
            _ => return None,
        };
        members.push(list(&format!("\n\"{key}\": {open}"), values, close));
    }
    Some(list("{", members, "}"))
}

fn list<'a>(open: &str, items: Vec<Vec<Piece<'a>>>, close: &str) -> Vec<Piece<'a>> {
    let mut pieces = vec![Piece::Text(open.into())];
    for (index, item) in items.into_iter().enumerate() {
        pieces.extend((index > 0).then(|| Piece::Text(", ".into())).into_iter().chain(item));
    }
    pieces.push(Piece::Text(close.into()));
    pieces
}

fn global(entry: &[u8]) -> Option<Vec<Piece<'_>>> {
    let records = records(entry)?;
    let part = |number, ty| value(ty, records.iter().find(|record| record.0 == number)?.1);
    Some(vec![part(1, "")?, Piece::Text(": ".into()), part(2, "Global")?])
}

fn value<'a>(ty: &'static str, wire: Wire<'a>) -> Option<Piece<'a>> {
    // In quotes, a number may also be infinite.
    let json = match (ty, wire) {
        ("bool", Wire::Varint(value)) => json!(value != 0),
        (_, Wire::Varint(value)) => json!(value as i32),
        ("double", Wire::Fixed(bytes)) => {
            json!(f64::from_le_bytes(bytes.try_into().ok()?).to_string())
        }
        ("float", Wire::Fixed(bytes)) => {
            json!(f32::from_le_bytes(bytes.try_into().ok()?).to_string())
        }
        (_, Wire::Fixed(_)) => return None,
        ("", Wire::Sized(text)) => json!(String::from_utf8_lossy(text)),
        (_, Wire::Sized(bytes)) => return Some(Piece::Message(ty, bytes)),
    };
    Some(Piece::Text(json.to_string()))
}

/// Each field's number and content.
fn records(mut bytes: &[u8]) -> Option<Vec<(u64, Wire<'_>)>> {
    let mut records = Vec::new();
    while !bytes.is_empty() {
        let head = varint(&mut bytes)?;
        let wire = match head & 7 {
            0 => Wire::Varint(varint(&mut bytes)?),
            1 => Wire::Fixed(bytes.split_off(..8)?),
            5 => Wire::Fixed(bytes.split_off(..4)?),
            2 => {
                let length = usize::try_from(varint(&mut bytes)?).ok()?;
                Wire::Sized(bytes.split_off(..length)?)
            }
            _ => return None,
        };
        records.push((head >> 3, wire));
    }
    Some(records)
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let last = bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    let groups = bytes.split_off(..=last)?.iter().rev();
    Some(groups.fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
}
