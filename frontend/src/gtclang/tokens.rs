//! Questions about runs of tokens: where a bracket closes, what name or type they spell.

use foehn_middle::source::Span;

use super::lex::{Kind, Token};
use super::syntax::{BaseType, Name, Path, Type};

const KEYWORDS: &str = "alignas alignof asm auto bool break case catch char char16_t char32_t \
    class const const_cast constexpr continue decltype default delete do double dynamic_cast else \
    enum explicit export extern false float for friend goto if inline int long mutable namespace \
    new noexcept nullptr operator private protected public register reinterpret_cast return short \
    signed sizeof static static_assert static_cast struct switch template this thread_local throw \
    true try typedef typeid typename union unsigned using virtual void volatile wchar_t while";

pub fn is_keyword(text: &str) -> bool {
    static SET: std::sync::OnceLock<rustc_hash::FxHashSet<&str>> = std::sync::OnceLock::new();
    SET.get_or_init(|| KEYWORDS.split(' ').collect()).contains(text)
}

/// The text of a token, or nothing past the end.
pub fn text_at(tokens: &[Token], at: usize) -> &str {
    tokens.get(at).map_or("", |token| &token.text)
}

pub fn span_of(tokens: &[Token]) -> Span {
    match (tokens.first(), tokens.last()) {
        (Some(first), Some(last)) => first.span.to(last.span),
        _ => Span::NONE,
    }
}

pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.follows_space && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

pub fn closer_of(opener: &str) -> Option<&'static str> {
    match opener {
        "(" => Some(")"),
        "[" => Some("]"),
        "{" => Some("}"),
        _ => None,
    }
}

/// The index of the bracket that closes the one at `open`. Other kinds of bracket are ignored.
pub fn closing(tokens: &[Token], open: usize) -> Option<usize> {
    let opener = text_at(tokens, open);
    let (closer, mut depth) = (closer_of(opener)?, 0);
    let length = tokens[open..].iter().position(|token| {
        depth += i32::from(token.is(opener)) - i32::from(token.is(closer));
        depth == 0
    });
    Some(open + length?)
}

/// The index of the first token outside brackets that is one of `wanted`.
pub fn find_outside_brackets(tokens: &[Token], wanted: &[&str]) -> Option<usize> {
    let mut at = 0;
    while !wanted.contains(&&*tokens.get(at)?.text) {
        at = if closer_of(&tokens[at].text).is_some() { closing(tokens, at)? } else { at } + 1;
    }
    Some(at)
}

pub fn split_at_commas(mut tokens: &[Token]) -> Vec<&[Token]> {
    let mut parts = Vec::new();
    while !tokens.is_empty() {
        let comma = find_outside_brackets(tokens, &[","]).unwrap_or(tokens.len());
        parts.push(&tokens[..comma]);
        tokens = tokens.get(comma + 1..).unwrap_or_default();
    }
    parts
}

/// The length of the `<...>` that starts `tokens`.
pub fn angle_length(tokens: &[Token]) -> Option<usize> {
    const LONGEST: usize = 1000;
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().take(LONGEST) {
        match &*token.text {
            "<" => depth += 1,
            ">" => depth -= 1,
            ">>" => depth -= 2,
            ";" | "{" | "}" => break,
            _ => {}
        }
        if depth <= 0 {
            return (at > 0).then_some(at + 1);
        }
    }
    None
}

pub fn name_at(tokens: &[Token], at: usize) -> Option<Name> {
    let token = tokens.get(at).filter(|t| t.kind == Kind::Name && !is_keyword(&t.text))?;
    Some(Name { text: token.text.to_string(), span: token.span })
}

/// The qualified name that starts `tokens`, and its length.
pub fn path(tokens: &[Token]) -> Option<(Path, usize)> {
    let is_absolute = text_at(tokens, 0) == "::";
    let mut end = usize::from(is_absolute);
    let mut parts = vec![name_at(tokens, end)?.text];
    end += 1;
    while let ("::", Some(name)) = (text_at(tokens, end), name_at(tokens, end + 1)) {
        parts.push(name.text);
        end += 2;
    }
    Some((Path { is_absolute, parts, span: span_of(&tokens[..end]) }, end))
}

/// The type that starts `tokens`, and its length. Any name is taken for a type.
pub fn specified_type(tokens: &[Token]) -> Option<(Type, usize)> {
    let (mut base, mut is_const, mut is_static, mut at) = (None, false, false, 0);
    loop {
        match (text_at(tokens, at), &base) {
            ("const" | "constexpr", _) => is_const = true,
            ("static" | "extern" | "thread_local", _) => is_static = true,
            ("volatile" | "register" | "inline" | "mutable" | "typename" | "struct", _) => {}
            ("bool", None) => base = Some(BaseType::Bool),
            ("auto", None) => base = Some(BaseType::Auto),
            ("void", None) => base = Some(BaseType::Void),
            ("float" | "double", None) => base = Some(BaseType::Real),
            ("double", Some(BaseType::Int)) if tokens[at - 1].is("long") => {
                base = Some(BaseType::Real);
            }
            (
                "int" | "long" | "short" | "char" | "signed" | "unsigned" | "wchar_t",
                None | Some(BaseType::Int),
            ) => base = Some(BaseType::Int),
            (_, None) => {
                let (name, length) = path(&tokens[at..])?;
                base = Some(BaseType::Named(name));
                at += length - 1;
            }
            (_, Some(_)) => break,
        }
        at += 1;
    }
    Some((Type { base: base?, is_const, is_static, span: span_of(&tokens[..at]) }, at))
}
