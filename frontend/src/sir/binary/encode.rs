//! Turns the JSON that [`write`](crate::sir::write) prints into protobuf's wire format.

use super::{Field, fields_of, words_of};
use crate::gtclang::json::{Json, Kind};

enum Task<'a> {
    Value(u64, &'static str, Json<'a>),
    /// A text, under a field number.
    Text(u64, &'a str),
    /// All that was written since this position is one message, under a field number.
    Close(u64, usize),
    /// An entry of the map of globals.
    Entry(&'a str, Json<'a>),
}

/// Writes backward, so that the length of a message is known when its head is due, and without
/// recursion, since a long sum is as deep as it is long.
pub fn encode(root: Json) -> Option<Vec<u8>> {
    let (mut output, mut tasks) = (Backward::default(), Vec::new());
    push_fields("SIR", root, &mut tasks)?;
    while let Some(task) = tasks.pop() {
        let position = output.0.len();
        match task {
            Task::Close(number, start) => output.head(number, position - start),
            Task::Text(number, text) => {
                output.bytes(text.as_bytes());
                output.head(number, text.len());
            }
            Task::Entry(name, global) => {
                tasks.extend([
                    Task::Close(1, position),
                    Task::Text(1, name),
                    Task::Value(2, "Global", global),
                ]);
            }
            Task::Value(number, ty, json) => match (ty, json.kind()) {
                ("map", _) => {
                    tasks.extend(json.entries()?.map(|(name, global)| Task::Entry(name, global)))
                }
                ("double", _) => {
                    output.bytes(&json.number::<f64>().ok()?.to_le_bytes());
                    output.varint(number << 3 | 1);
                }
                (_, Kind::Array(_)) => {
                    tasks.extend(
                        json.elements()?
                            .into_iter()
                            .map(|element| Task::Value(number, ty, element)),
                    );
                }
                (_, Kind::Object(_)) => {
                    tasks.push(Task::Close(number, position));
                    push_fields(ty, json, &mut tasks)?;
                }
                ("", Kind::String(text)) => tasks.push(Task::Text(number, text)),
                (_, Kind::String(name)) => {
                    output.integer(number, words_of(ty).position(|word| word == name)? as i64)
                }
                (_, Kind::Bool(value)) => output.integer(number, (*value).into()),
                _ => output.integer(number, json.number().ok()?),
            },
        }
    }
    output.0.reverse();
    Some(output.0)
}

fn push_fields<'a>(message: &str, json: Json<'a>, tasks: &mut Vec<Task<'a>>) -> Option<()> {
    for (key, value) in json.entries()? {
        let Field { number, ty, .. } = fields_of(message).find(|field| field.key == key)?;
        tasks.push(Task::Value(number, ty, value));
    }
    Some(())
}

/// Bytes, last first.
#[derive(Default)]
struct Backward(Vec<u8>);

impl Backward {
    fn bytes(&mut self, bytes: &[u8]) {
        self.0.extend(bytes.iter().rev());
    }

    fn varint(&mut self, value: u64) {
        let groups = value.max(1).ilog2() / 7 + 1;
        let group =
            |index: u32| (value >> (7 * index)) as u8 & 0x7f | u8::from(index + 1 < groups) << 7;
        self.0.extend((0..groups).rev().map(group));
    }

    fn integer(&mut self, number: u64, value: i64) {
        self.varint(value as u64);
        self.varint(number << 3);
    }

    fn head(&mut self, number: u64, length: usize) {
        self.varint(length as u64);
        self.varint(number << 3 | 2);
    }
}
