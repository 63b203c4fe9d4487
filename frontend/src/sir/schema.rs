//! The schema in `sir.proto`, and the check that a document says nothing beyond it. A key that was
//! passed over could be an offset, and its loss would change results in silence.

use std::sync::LazyLock;

use foehn_middle::diagnostic::{Code, Diagnostic};
use prost_reflect::prost_types::FileDescriptorProto;
use prost_reflect::{DescriptorPool, FieldDescriptor, MessageDescriptor};

use super::message::{Read, invalid, is_key};
use crate::gtclang::findings::suggest;
use crate::gtclang::json::{Json, Kind};

pub const VERSIONS: &str = "foehn reads SIR in the schema of dawn 0.0.2 and later";

pub fn parse() -> FileDescriptorProto {
    protox_parse::parse("sir.proto", include_str!("sir.proto")).expect("the schema has no faults")
}

pub fn resolve(file: FileDescriptorProto) -> DescriptorPool {
    let mut pool = DescriptorPool::new();
    pool.add_file_descriptor_proto(file).expect("the schema has no faults");
    pool
}

/// The message that a file holds.
pub fn root() -> MessageDescriptor {
    static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| resolve(parse()));
    POOL.get_message_by_name("Sir").expect("the schema has it")
}

pub fn is_opaque(message: &MessageDescriptor) -> bool {
    message.name() == "Opaque"
}

pub fn field_for(message: &MessageDescriptor, key: &str) -> Option<FieldDescriptor> {
    let is_meant =
        |field: &FieldDescriptor| is_key(key, field.name()) || is_key(key, field.json_name());
    message.get_field_by_name(key).or_else(|| message.fields().find(is_meant))
}

/// Refuses an unknown key, and two keys for one thing. Values are checked when they are read.
pub fn check(document: Json) -> Read<()> {
    let mut pending = vec![(root(), document)];
    while let Some((message, object)) = pending.pop() {
        let first_child = pending.len();
        for (field, value) in members(&message, object)? {
            let Some(inner) = field.kind().as_message().filter(|it| !is_opaque(it)).cloned() else {
                continue;
            };
            if field.is_map() {
                let ty = inner.map_entry_value_field().kind();
                let ty = ty.as_message().expect("the only map holds messages");
                pending.extend(value.entries().into_iter().flatten().map(|it| (ty.clone(), it.1)));
            } else if field.is_list() {
                pending
                    .extend(value.elements().into_iter().flatten().map(|it| (inner.clone(), it)));
            } else {
                pending.push((inner, value));
            }
        }
        // The first fault in the file is the one to report.
        pending[first_child..].reverse();
    }
    Ok(())
}

/// Those that are not null.
fn members<'a>(
    message: &MessageDescriptor,
    object: Json<'a>,
) -> Read<Vec<(FieldDescriptor, Json<'a>)>> {
    let Some(entries) = object.entries() else {
        let error = Diagnostic::error(Code::InvalidSir, object.span(), "expected an object");
        return Err(Box::new(error.help(VERSIONS)));
    };
    let mut members = Vec::<(&str, FieldDescriptor, Json)>::new();
    for (key, value) in entries {
        let field = field_for(message, key).ok_or_else(|| unknown(message, key, value))?;
        if matches!(value.kind(), Kind::Null) {
            continue;
        }
        let choice = field.containing_oneof();
        let is_rival = |other: &FieldDescriptor| {
            *other == field || choice.is_some() && other.containing_oneof() == choice
        };
        if let Some((other, ..)) = members.iter().find(|it| is_rival(&it.1)) {
            return invalid(
                value.key_span(),
                format!("this object has both `{other}` and `{key}`"),
            );
        }
        members.push((key, field, value));
    }
    Ok(members.into_iter().map(|(_, field, value)| (field, value)).collect())
}

fn unknown(message: &MessageDescriptor, key: &str, value: Json) -> Diagnostic {
    let text = format!("`{}` is not a key of SIR here", key.escape_debug());
    let fields: Vec<_> = message.fields().collect();
    let error = Diagnostic::error(Code::InvalidSir, value.key_span(), text);
    suggest(error, key, fields.iter().map(FieldDescriptor::name)).help(VERSIONS)
}
