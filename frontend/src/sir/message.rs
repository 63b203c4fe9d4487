//! The conventions of protobuf JSON: a key may be in camelCase, a zero may be left out, a number
//! may be in quotes or end in `.0`, and a value of an enumeration may be its number.

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;

use crate::gtclang::json::{Json, Kind};
use crate::gtclang::lex::is_name_character;
use crate::gtclang::syntax::Name;

pub type Read<T> = Result<T, Box<Diagnostic>>;

pub fn invalid<T>(span: Span, message: impl Into<String>) -> Read<T> {
    Err(Box::new(Diagnostic::error(Code::InvalidSir, span, message)))
}

/// Whether `written` is `key` as the schema spells it, or in camelCase.
pub fn is_key(written: &str, key: &str) -> bool {
    let letters =
        |text| str::bytes(text).filter(|&byte| byte != b'_').map(|byte| byte.to_ascii_lowercase());
    letters(written).eq(letters(key))
}

impl<'a> Json<'a> {
    pub(super) fn optional(self, key: &str) -> Read<Option<Json<'a>>> {
        let Some(mut entries) = self.entries() else {
            return invalid(self.span(), "expected an object");
        };
        let found = entries.find(|(written, _)| is_key(written, key));
        Ok(found.map(|(_, value)| value).filter(|value| !matches!(value.kind(), Kind::Null)))
    }

    pub(super) fn required(self, key: &str) -> Read<Json<'a>> {
        self.optional(key)?
            .map_or_else(|| invalid(self.span(), format!("this object lacks `{key}`")), Ok)
    }

    /// Which of these keys it has, and that key's value.
    pub(super) fn one_of(
        self,
        keys: &[&'static str],
        what: &str,
    ) -> Read<(&'static str, Json<'a>)> {
        for &key in keys {
            if let Some(value) = self.optional(key)? {
                return Ok((key, value));
            }
        }
        invalid(self.span(), format!("expected {what}"))
    }

    pub(super) fn list(self, key: &str) -> Read<Vec<Json<'a>>> {
        let Some(value) = self.optional(key)? else { return Ok(Vec::new()) };
        value.elements().map_or_else(|| invalid(value.span(), "expected an array"), Ok)
    }

    pub(super) fn flag(self, key: &str) -> Read<bool> {
        self.optional(key)?.map_or(Ok(false), Json::boolean)
    }

    pub(super) fn boolean(self) -> Read<bool> {
        match self.kind() {
            Kind::Bool(value) => Ok(*value),
            _ => invalid(self.span(), "expected `true` or `false`"),
        }
    }

    pub(super) fn int(self, key: &str) -> Read<i32> {
        self.optional(key)?.map_or(Ok(0), Json::number)
    }

    pub(super) fn number<T: std::str::FromStr>(self) -> Read<T> {
        let parsed = match self.kind() {
            Kind::Number(text) | Kind::String(text) => {
                text.strip_suffix(".0").unwrap_or(text).parse().ok()
            }
            _ => None,
        };
        parsed.map_or_else(|| invalid(self.span(), "expected a number that fits this key"), Ok)
    }

    pub(super) fn string(self) -> Read<&'a str> {
        self.as_str().map_or_else(|| invalid(self.span(), "expected a string"), Ok)
    }

    /// `values` are in the schema's order.
    pub(super) fn variant(self, key: &str, values: &[&'static str]) -> Read<&'static str> {
        let Some(value) = self.optional(key)? else { return Ok(values[0]) };
        let named = values.iter().find(|&&name| value.as_str() == Some(name));
        match named.or_else(|| values.get(value.number::<usize>().ok()?)) {
            Some(name) => Ok(name),
            None => invalid(value.span(), format!("expected one of {}", values.join(", "))),
        }
    }

    pub(super) fn name(self) -> Read<Name> {
        identifier(self.string()?, self.span())
    }
}

/// Names end up in generated code, so they have to be those of C++.
pub fn identifier(text: &str, span: Span) -> Read<Name> {
    if text.starts_with(|c: char| !c.is_numeric()) && text.chars().all(is_name_character) {
        return Ok(Name { text: text.to_owned(), span });
    }
    invalid(span, format!("{text:?} is not an identifier"))
}
