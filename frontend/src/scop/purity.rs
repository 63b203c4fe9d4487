//! Decides whether a call may move: its function must depend on its arguments alone.

use foehn_middle::scalar::Library;
use rustc_hash::FxHashSet;

use super::Unit;
use super::declarations::{self, Declared};
use crate::gtclang::lex::{Kind, Token};
use crate::gtclang::tokens::{closing, is_keyword, text_at};

const MATHS: &str = "abs labs llabs fabs sqrt floor ceil trunc round lround rint lrint nearbyint fmod \
    remainder fmin fmax fdim fma copysign ldexp scalbn isnan isinf isfinite signbit creal cimag conj cabs";

fn is_maths(name: &str) -> bool {
    let is_double =
        |name: &str| MATHS.split(' ').any(|it| it == name) || Library::from_name(name).is_some();
    is_double(name) || name.strip_suffix(['f', 'l']).is_some_and(is_double)
}

impl Unit<'_> {
    /// The names from outside that calls of a function mention, or else why those calls must stay
    /// in order. `is_changing` picks the variables that the region writes.
    pub(super) fn globals_read(
        &self,
        name: &str,
        is_changing: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<&str>, String> {
        let (mut waiting, mut seen, mut globals) = (vec![name], FxHashSet::default(), Vec::new());
        while let Some(name) = waiting.pop() {
            if !seen.insert(name) || self.pure.iter().any(|it| it == name) {
                continue;
            }
            let Some(function) = self.definition(name) else {
                // With no header to say otherwise, these are the usual macros.
                if is_maths(name) || matches!(name, "min" | "max") {
                    continue;
                }
                return Err(format!("`{name}` is not defined here"));
            };
            let locals = declarations::before(function, function.len()).all;
            if let Some(why) = effect_of(function, &locals, is_changing) {
                return Err(format!("`{name}` {why}"));
            }
            let names = function.iter().filter(|it| it.kind == Kind::Name).map(|it| &*it.text);
            globals.extend(names.filter(|name| locals.iter().all(|(local, _)| **local != **name)));
            let calls = function.windows(2).filter(|it| it[0].kind == Kind::Name && it[1].is("("));
            waiting.extend(calls.map(|it| &*it[0].text).filter(|it| !is_keyword(it)));
        }
        Ok(globals)
    }

    /// A function's tokens from its parameters to its end.
    pub(super) fn definition(&self, name: &str) -> Option<&[Token]> {
        let mut heads = (1..self.tokens.len())
            .filter(|&at| self.tokens[at - 1].is(name) && self.tokens[at].is("("));
        heads.find_map(|open| {
            let body = closing(self.tokens, open)
                .map(|it| it + 1)
                .filter(|&it| text_at(self.tokens, it) == "{")?;
            Some(&self.tokens[open..=closing(self.tokens, body)?])
        })
    }
}

fn effect_of(
    function: &[Token],
    locals: &[Declared],
    is_changing: &dyn Fn(&str) -> bool,
) -> Option<String> {
    if let Some((name, _)) = locals.iter().find(|(_, it)| it.is_pointer() || !it.is_automatic) {
        return Some(format!("has the pointer or static variable `{name}`"));
    }
    let is_local = |name: &str| locals.iter().any(|(local, _)| &**local == name);
    for (at, token) in function.iter().enumerate() {
        let is_assignment =
            token.text.ends_with('=') && !matches!(&*token.text, "==" | "!=" | "<=" | ">=");
        let is_step = token.is("++") || token.is("--");
        let target = match function.get(at + 1) {
            Some(next) if is_step && next.kind == Kind::Name => &next.text,
            _ if is_step || is_assignment && token.kind == Kind::Punctuation => {
                assigned(&function[..at])
            }
            _ if matches!(&*token.text, "asm" | "__asm__" | "->") => {
                return Some(format!("uses `{}`", token.text));
            }
            _ if token.kind == Kind::Name && !is_local(&token.text) && is_changing(&token.text) => {
                return Some(format!("reads `{}`, which the region writes", token.text));
            }
            _ => continue,
        };
        if !is_local(target) {
            return Some("writes to something other than its own variables".into());
        }
    }
    None
}

/// The variable that ends some tokens, before any subscripts.
fn assigned(tokens: &[Token]) -> &str {
    let mut depth = 0;
    let last = tokens.iter().rposition(|it| {
        depth += i32::from(it.is("]")) - i32::from(it.is("["));
        depth == 0 && !it.is("[")
    });
    last.filter(|&at| !matches!(text_at(tokens, at.wrapping_sub(1)), "." | "*"))
        .map_or("", |at| &tokens[at].text)
}
