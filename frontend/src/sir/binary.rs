//! SIR in protobuf's wire format, which is made from its JSON and turned back into it.
//!
//! A sum is as deep as it is long, and protobuf libraries recurse. So the library sees one level at
//! a time here, through a flat copy of the schema in which a message's children are plain bytes.

use std::sync::LazyLock;

use prost_reflect::bytes::Bytes;
use prost_reflect::prost::{self, Message};
use prost_reflect::prost_types::DescriptorProto;
use prost_reflect::prost_types::field_descriptor_proto::{Label, Type};
use prost_reflect::{
    DescriptorPool, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, Value,
};
use serde_json::json;

use super::schema;
use crate::gtclang::json::Json;

/// Whether it starts with one of the first fields of a SIR, as no text does.
pub fn is_binary(bytes: &[u8]) -> bool {
    matches!(bytes, [0x08 | 0x12 | 0x1a, ..])
}

/// An empty message of the flat schema.
fn flat(message: &MessageDescriptor) -> DynamicMessage {
    fn flatten(copy: &mut DescriptorProto, message: &MessageDescriptor) {
        (copy.options, copy.oneof_decl) = Default::default();
        for field in &mut copy.field {
            field.oneof_index = None;
            let kind = message.get_field_by_name(field.name()).expect("it is a copy").kind();
            if kind.as_message().is_some() {
                field.type_name = None;
                field.set_type(Type::Bytes);
                field.set_label(Label::Repeated);
            }
        }
        for (copy, message) in copy.nested_type.iter_mut().zip(message.child_messages()) {
            flatten(copy, &message);
        }
    }
    static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| {
        let mut file = schema::parse();
        for (copy, message) in
            file.message_type.iter_mut().zip(schema::root().parent_file().messages())
        {
            flatten(copy, &message);
        }
        // It tells a zero from an absent field, as the alternatives of a `oneof` need.
        file.syntax = Some("proto2".into());
        schema::resolve(file)
    });
    DynamicMessage::new(POOL.get_message_by_name(message.full_name()).expect("it is a copy"))
}

enum Piece {
    Text(String),
    Message(MessageDescriptor, Bytes),
}

/// The JSON of a file. A field that the schema lacks becomes a key, so that it is refused there.
pub fn decode(bytes: Vec<u8>) -> Result<String, prost::DecodeError> {
    let (mut json, mut pending) =
        (String::new(), vec![Piece::Message(schema::root(), bytes.into())]);
    while let Some(piece) = pending.pop() {
        match piece {
            Piece::Text(text) => json += &text,
            Piece::Message(ty, _) if schema::is_opaque(&ty) => json += "{}",
            Piece::Message(ty, bytes) => pending.extend(level(&ty, bytes)?.into_iter().rev()),
        }
    }
    Ok(json)
}

fn level(ty: &MessageDescriptor, bytes: Bytes) -> Result<Vec<Piece>, prost::DecodeError> {
    let mut message = flat(ty);
    message.merge(bytes)?;
    let value_of = |field: FieldDescriptor| {
        let value = message.get_field_by_number(field.number()).expect("it is a copy");
        let Kind::Message(inner) = field.kind() else {
            return vec![Piece::Text(scalar(&value).to_string())];
        };
        let parts = value.as_list().into_iter().flatten().filter_map(Value::as_bytes);
        let each = parts.clone().map(|bytes| vec![Piece::Message(inner.clone(), bytes.clone())]);
        match parts.cloned().collect::<Vec<_>>()[..] {
            _ if field.is_map() => enclose("{", each, "}"),
            _ if field.is_list() => enclose("[", each, "]"),
            [ref whole] => vec![Piece::Message(inner, whole.clone())],
            // The format lets a message come in several parts.
            ref parts => vec![Piece::Message(inner, parts.concat().into())],
        }
    };
    let member = |key: &str, value: Vec<Piece>| {
        [Piece::Text(format!("\n{}: ", json!(key)))].into_iter().chain(value).collect::<Vec<_>>()
    };
    if ty.is_map_entry() {
        let key = message.get_field_by_number(1).expect("an entry has a key");
        return Ok(member(key.as_str().unwrap_or_default(), value_of(ty.map_entry_value_field())));
    }
    let known = ty.fields().filter(|field| message.has_field_by_number(field.number()));
    let unknown = message.unknown_fields().map(|field| {
        member(&format!("field {}", field.number()), vec![Piece::Text("null".into())])
    });
    Ok(enclose("{", known.map(|it| member(it.name(), value_of(it.clone()))).chain(unknown), "}"))
}

fn enclose(open: &str, items: impl Iterator<Item = Vec<Piece>>, close: &str) -> Vec<Piece> {
    let mut pieces = vec![Piece::Text(open.into())];
    for (index, item) in items.enumerate() {
        pieces.extend((index > 0).then(|| Piece::Text(", ".into())).into_iter().chain(item));
    }
    pieces.push(Piece::Text(close.into()));
    pieces
}

fn scalar(value: &Value) -> serde_json::Value {
    match value {
        Value::Bool(value) => json!(value),
        Value::I32(value) | Value::EnumNumber(value) => json!(value),
        // In quotes, a number may also be infinite.
        Value::F32(value) => json!(value.to_string()),
        Value::F64(value) => json!(value.to_string()),
        Value::String(text) => json!(text),
        Value::List(values) => values.iter().map(scalar).collect(),
        _ => unreachable!("the schema has no other types"),
    }
}

/// One message of a file that is being encoded.
struct Record {
    /// The index of the record that holds it, and its field number there.
    holder: Option<(usize, u32)>,
    /// The fields that are no messages.
    scalars: Vec<u8>,
    /// In bytes, with its children.
    length: usize,
}

impl Record {
    /// The field's number and wire type, and then the length. Both have the form of a length.
    fn head(&self) -> Vec<u8> {
        const LENGTH_DELIMITED: usize = 2;
        let mut head = Vec::new();
        if let Some((_, number)) = self.holder {
            for value in [(number as usize) << 3 | LENGTH_DELIMITED, self.length] {
                prost::encode_length_delimiter(value, &mut head).expect("a vector grows");
            }
        }
        head
    }
}

/// The bytes of a document, unless it departs from the schema.
pub fn encode(document: Json) -> Option<Vec<u8>> {
    let mut records = Vec::<Record>::new();
    let mut pending = vec![(None, schema::root(), "", document)];
    while let Some((holder, ty, map_key, json)) = pending.pop() {
        let (mut message, first_child) = (flat(&ty), pending.len());
        let members = if ty.is_map_entry() {
            message.set_field_by_number(1, Value::String(map_key.into()));
            vec![("value", json)]
        } else {
            json.entries()?.collect()
        };
        for (key, value) in members {
            let field = schema::field_for(&ty, key)?;
            let Kind::Message(inner) = field.kind() else {
                message.set_field_by_number(field.number(), scalar_of(value, &field.kind())?);
                continue;
            };
            let holder = Some((records.len(), field.number()));
            let child = |(map_key, json)| (holder, inner.clone(), map_key, json);
            match value.elements() {
                _ if field.is_map() => pending.extend(value.entries()?.map(child)),
                Some(elements) => pending.extend(elements.into_iter().map(|it| child(("", it)))),
                None => pending.push(child(("", value))),
            }
        }
        pending[first_child..].reverse();
        records.push(Record {
            holder,
            scalars: message.encode_to_vec(),
            length: message.encoded_len(),
        });
    }
    // Each record comes after the one that holds it.
    for index in (0..records.len()).rev() {
        if let Some((holder, _)) = records[index].holder {
            records[holder].length += records[index].head().len() + records[index].length;
        }
    }
    Some(records.into_iter().flat_map(|record| [record.head(), record.scalars].concat()).collect())
}

fn scalar_of(json: Json, kind: &Kind) -> Option<Value> {
    if let Some(elements) = json.elements() {
        return elements
            .into_iter()
            .map(|it| scalar_of(it, kind))
            .collect::<Option<_>>()
            .map(Value::List);
    }
    Some(match kind {
        Kind::Bool => Value::Bool(json.boolean().ok()?),
        Kind::Int32 => Value::I32(json.number().ok()?),
        Kind::Double => Value::F64(json.number().ok()?),
        Kind::String => Value::String(json.as_str()?.into()),
        Kind::Enum(values) => Value::EnumNumber(values.get_value_by_name(json.as_str()?)?.number()),
        _ => return None,
    })
}
