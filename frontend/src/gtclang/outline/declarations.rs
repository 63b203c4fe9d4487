//! Recognises aliases, enumerations, functions and variables by their first few tokens.

use std::ops::Range;

use super::{Item, Outliner, Signature};
use crate::gtclang::lex::{Kind, Token};
use crate::gtclang::syntax::{BaseType, Type};
use crate::gtclang::tokens::*;

impl<'a> Outliner<'a, '_> {
    /// Records what it recognises of one declaration.
    pub(super) fn declaration(&mut self, tokens: &'a [Token], range: Range<usize>) -> Option<()> {
        let tokens = without_attributes(tokens);
        let whole_path = |from: usize| Some(path(tokens.get(from..)?)?.0);
        let item = match [0, 1, 2].map(|at| text_at(tokens, at)) {
            ["using", "namespace", _] => Item::UsingNamespace(whole_path(2)?),
            ["namespace", _, "="] => Item::Import(name_at(tokens, 1)?, whole_path(3)?, range),
            ["using", _, "="] => {
                Item::TypeAlias(name_at(tokens, 1)?, value_type(&tokens[3..]), range)
            }
            ["using", ..] => {
                for part in split_at_commas(&tokens[1..]) {
                    let name = name_at(part, part.len().checked_sub(1)?)?;
                    self.items.push(Item::Import(name, path(part)?.0, range.clone()));
                }
                return Some(());
            }
            ["enum", ..] | ["typedef", "enum", _] => return self.enumeration(tokens),
            ["typedef", ..] => {
                let last = tokens.len() - 1;
                Item::TypeAlias(name_at(tokens, last)?, value_type(&tokens[1..last]), range)
            }
            ["struct" | "class" | "union", _, ":" | "{" | "final"] => {
                Item::TypeAlias(name_at(tokens, 1)?, None, range)
            }
            _ => return self.function_or_variables(tokens, range),
        };
        self.items.push(item);
        Some(())
    }

    fn enumeration(&mut self, tokens: &'a [Token]) -> Option<()> {
        let open = tokens.iter().position(|token| token.is("{"))?;
        let is_scoped = tokens[..open].iter().any(|token| token.is("class") || token.is("struct"));
        let name =
            (1..open).take_while(|&at| !tokens[at].is(":")).find_map(|at| name_at(tokens, at));
        let parts = split_at_commas(&tokens[open + 1..closing(tokens, open)?]);
        let enumerators = parts.into_iter().map(|part| Some((name_at(part, 0)?, part.get(2..))));
        let enumerators = Item::Enumerators(enumerators.collect::<Option<_>>()?);
        match name {
            Some(name) => {
                let enter = Item::Enter { name, is_transparent: !is_scoped };
                self.items.extend([enter, enumerators, Item::Leave]);
            }
            None => self.items.push(enumerators),
        }
        Some(())
    }

    fn function_or_variables(
        &mut self,
        mut tokens: &'a [Token],
        range: Range<usize>,
    ) -> Option<()> {
        let mut type_parameters = Vec::new();
        if text_at(tokens, 0) == "template" {
            let length = 1 + angle_length(&tokens[1..])?;
            let named =
                (1..length).filter(|&at| matches!(text_at(tokens, at - 1), "typename" | "class"));
            type_parameters.extend(named.filter_map(|at| Some(name_at(tokens, at)?.text)));
            tokens = without_attributes(&tokens[length..]);
        }
        let (mut end, mut head) = (0, Vec::new());
        loop {
            end = tokens.len() - without_attributes(&tokens[end..]).len();
            let length = match text_at(tokens, end) {
                "" | "(" | "=" | "{" | "[" | "," => break,
                "decltype" => closing(&tokens[end..], 1)? + 1,
                _ => angle_length(&tokens[end..]).unwrap_or(1),
            };
            head.extend_from_slice(&tokens[end..end + length]);
            end += length;
        }
        let name = name_at(&head, head.len().checked_sub(1)?)?;
        let specifiers = &head[..head.len() - 1];
        let is_static = specifiers.iter().any(|token| token.is("static"));
        if specifiers.last()?.is("::") || (self.in_class() && !is_static) {
            return None;
        }
        let ty = value_type(specifiers);
        if text_at(tokens, end) == "(" && !is_initialiser(&tokens[end..], ty.as_ref()) {
            let close = closing(tokens, end)?;
            let signature =
                signature(type_parameters, ty, &tokens[end + 1..close], &tokens[close..]);
            self.items.push(Item::Function(name, signature));
            return Some(());
        }
        let first = tokens[..end].iter().rposition(|token| token.is(&name.text))?;
        for declarator in split_at_commas(&tokens[first..]) {
            let Some(name) = name_at(declarator, 0) else { continue };
            let value = match text_at(declarator, 1) {
                "=" if text_at(declarator, 2) == "{" => declarator.get(3..declarator.len() - 1),
                "=" => declarator.get(2..),
                "(" | "{" => declarator.get(2..declarator.len() - 1),
                _ => None,
            };
            let ty = ty.clone().filter(|_| text_at(declarator, 1) != "[");
            self.items.push(Item::Variable { name, ty, value, range: range.clone() });
        }
        Some(())
    }
}

fn without_attributes(mut tokens: &[Token]) -> &[Token] {
    loop {
        let end = match [0, 1].map(|at| text_at(tokens, at)) {
            ["[", "["] => closing(tokens, 0),
            ["__attribute__" | "alignas", "("] => closing(tokens, 1),
            ["extern", "\"C\""] => Some(1),
            _ => None,
        };
        let Some(end) = end else { return tokens };
        tokens = &tokens[end + 1..];
    }
}

/// The type that all of `tokens` spell, if a value is all that passes through it.
fn value_type(tokens: &[Token]) -> Option<Type> {
    let (ty, length) = specified_type(tokens)?;
    match &tokens[length..] {
        [] => Some(ty),
        [reference] if reference.is("&") && ty.is_const => Some(ty),
        // A macro of a header that was not read, such as `GT_FUNCTION`, may stand before the type.
        [next, ..] if next.kind == Kind::Name && matches!(ty.base, BaseType::Named(_)) => {
            let (ty, rest) = specified_type(&tokens[length..])?;
            (length + rest == tokens.len()).then_some(ty)
        }
        _ => None,
    }
}

/// Whether the parentheses that start `tokens` hold a value, as in `interval top(k_end - 1)`.
fn is_initialiser(tokens: &[Token], ty: Option<&Type>) -> bool {
    let Some((first, length)) = specified_type(&tokens[1..]) else {
        return !matches!(text_at(tokens, 1), ")" | "...");
    };
    let is_level =
        matches!(ty, Some(Type { base: BaseType::Named(path), .. }) if path.last() == "interval");
    let after = text_at(tokens, 1 + length);
    matches!(first.base, BaseType::Named(_))
        && (matches!(after, "+" | "-" | "/") || (is_level && after == ")"))
}

fn signature(
    type_parameters: Vec<String>,
    mut result: Option<Type>,
    parameters: &[Token],
    tail: &[Token],
) -> Signature {
    let tail = &tail[..tail.iter().position(|token| token.is("{")).unwrap_or(tail.len())];
    if let Some(arrow) = tail.iter().position(|token| token.is("->")) {
        result = value_type(&tail[arrow + 1..]);
    }
    let mut signature = Signature { type_parameters, result, parameters: Vec::new(), required: 0 };
    for parameter in split_at_commas(parameters) {
        if parameter.len() == 1 && parameter[0].is("void") {
            continue;
        }
        let default = find_outside_brackets(parameter, &["="]);
        let mut ty = &parameter[..default.unwrap_or(parameter.len())];
        let type_length = specified_type(ty).map_or(0, |(_, length)| length);
        if ty.len() > type_length && name_at(ty, ty.len() - 1).is_some() {
            ty = &ty[..ty.len() - 1];
        }
        signature.parameters.push(value_type(ty));
        signature.required += usize::from(default.is_none());
    }
    signature
}
