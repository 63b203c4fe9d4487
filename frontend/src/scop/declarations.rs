//! Finds what the names around a region are declared as.
//!
//! System headers are not read, so the rest of the file need not parse. This goes by tokens, and a
//! declaration that it misses leaves a name of unknown type, of which nothing is assumed.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::gtclang::lex::{Kind, Token};
use crate::gtclang::tokens::{closing, is_keyword, text_at};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Signed,
    Unsigned,
    /// An integer that is promoted to `int`.
    Narrow,
    /// Not an integer.
    Other,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Scalar,
    Array,
    Pointer { is_restrict: bool },
    Function,
    Type,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub class: Class,
    /// Its type without qualifiers, stars and brackets.
    pub base: String,
    pub shape: Shape,
    /// It lives only as long as a call of its function.
    pub is_automatic: bool,
    pub is_volatile: bool,
    /// The token that declares it.
    pub at: usize,
}

/// A name, and what it is declared as.
pub type Declared = (Rc<str>, Declaration);

#[derive(Default)]
pub struct Surroundings {
    /// Each with the token that opens it, the file's first.
    scopes: Vec<(usize, FxHashMap<Rc<str>, Declaration>)>,
    /// Every declaration met, also in scopes that have closed.
    pub all: Vec<Declared>,
}

const QUALIFIERS: [&str; 13] = [
    "const",
    "volatile",
    "static",
    "extern",
    "register",
    "auto",
    "inline",
    "typedef",
    "restrict",
    "__restrict",
    "__restrict__",
    "__inline",
    "_Thread_local",
];

/// The types that C and its headers name.
fn class_of(word: &str) -> Option<Class> {
    Some(match word {
        "int" | "long" | "signed" | "int32_t" | "int64_t" | "ptrdiff_t" | "ssize_t"
        | "intptr_t" => Class::Signed,
        "unsigned" | "size_t" | "uint32_t" | "uint64_t" | "uintptr_t" => Class::Unsigned,
        "char" | "short" | "_Bool" | "bool" | "int8_t" | "int16_t" | "uint8_t" | "uint16_t" => {
            Class::Narrow
        }
        "float" | "double" | "void" | "_Complex" | "struct" | "union" | "enum" => Class::Other,
        _ => return None,
    })
}

/// What is in scope at a token.
pub fn before(tokens: &[Token], end: usize) -> Surroundings {
    let mut found = Surroundings { scopes: vec![Default::default()], all: Vec::new() };
    // Parameters, and what a `for` declares, belong to the block that follows.
    let (mut waiting, mut parentheses, mut at) = (FxHashMap::default(), 0, 0);
    while at < end {
        let previous = if at == 0 { ";" } else { text_at(tokens, at - 1) };
        let is_parameter =
            parentheses > 0 && (previous == "," || at < 2 || !tokens[at - 2].is("for"));
        if matches!(previous, ";" | "{" | "}" | "(" | ",")
            && let Some((declared, next)) = found.declaration(&tokens[..end], at, is_parameter)
        {
            let is_local = found.scopes.len() > 1 || parentheses > 0;
            for (name, mut it) in declared {
                it.is_automatic &= is_local;
                found.all.push((name.clone(), it.clone()));
                let scope = found.scopes.last_mut().filter(|_| parentheses == 0);
                scope.map_or(&mut waiting, |scope| &mut scope.1).insert(name, it);
            }
            at = next;
            continue;
        }
        match text_at(tokens, at) {
            "(" => parentheses += 1,
            ")" => parentheses = (parentheses - 1).max(0),
            "{" => found.scopes.push((at, std::mem::take(&mut waiting))),
            "}" if found.scopes.len() > 1 => drop(found.scopes.pop()),
            ";" if parentheses == 0 => waiting.clear(),
            _ => {}
        }
        at += 1;
    }
    found.scopes.push((end, waiting));
    found
}

impl Surroundings {
    pub fn get(&self, name: &str) -> Option<&Declaration> {
        self.scopes.iter().rev().find_map(|(_, names)| names.get(name))
    }

    /// The class of the type that a word names.
    pub fn type_class(&self, word: &str) -> Option<Class> {
        match self.get(word) {
            Some(it) => (it.shape == Shape::Type).then_some(it.class),
            None => class_of(word),
        }
    }

    pub fn is_type_word(&self, word: &str) -> bool {
        self.type_class(word).is_some() || QUALIFIERS.contains(&word)
    }

    /// The class and spelling of the type that starts some tokens, and how many it takes.
    pub fn specifiers(&self, tokens: &[Token]) -> Option<(Class, String, usize)> {
        let (mut classes, mut words, mut at) = (Vec::new(), Vec::new(), 0);
        while let Some(token) = tokens.get(at).filter(|it| it.kind == Kind::Name) {
            let is_tag = matches!(words.last(), Some(&("struct" | "union" | "enum")));
            let names_type = || {
                let is_followed = tokens.get(at + 1).is_some_and(|it| it.kind == Kind::Name);
                is_followed && !is_keyword(&token.text) && self.get(&token.text).is_none()
            };
            match self.type_class(&token.text) {
                _ if QUALIFIERS.contains(&&*token.text) => {}
                Some(class) => {
                    classes.push(class);
                    words.push(&*token.text);
                }
                None if is_tag || words.is_empty() && names_type() => words.push(&token.text),
                None => break,
            }
            at += 1;
        }
        let order = [Class::Other, Class::Narrow, Class::Unsigned, Class::Signed];
        let class = order.into_iter().find(|it| classes.contains(it)).unwrap_or(Class::Unknown);
        (!words.is_empty()).then(|| (class, words.join(" "), at))
    }

    /// What a declaration at a token declares, and where to go on.
    fn declaration(
        &self,
        tokens: &[Token],
        start: usize,
        is_parameter: bool,
    ) -> Option<(Vec<Declared>, usize)> {
        let (class, base, length) = self.specifiers(&tokens[start..])?;
        let has = |word| tokens[start..start + length].iter().any(|it| it.is(word));
        let (mut declared, mut at) = (Vec::new(), start + length);
        loop {
            let is_prefix =
                |it: &&Token| it.is("*") || it.is("(") || QUALIFIERS.contains(&&*it.text);
            let name = at + tokens[at..].iter().take_while(is_prefix).count();
            let (prefix, end) = (&tokens[at..name], end_of_declarator(tokens, at));
            if tokens.get(name).is_none_or(|it| it.kind != Kind::Name) {
                return Some((declared, at));
            }
            let is_pointer = prefix.iter().any(|it| it.is("*"));
            let shape = match text_at(tokens, name + 1) {
                _ if has("typedef") => Shape::Type,
                "(" => Shape::Function,
                "[" if !is_parameter && !is_pointer => Shape::Array,
                next if is_pointer || next == "[" => Shape::Pointer {
                    is_restrict: tokens[at..end].iter().any(|it| it.text.contains("restrict")),
                },
                _ => Shape::Scalar,
            };
            let is_derived =
                shape == Shape::Type && (is_pointer || text_at(tokens, name + 1) == "[");
            let declaration = Declaration {
                class: if is_derived { Class::Other } else { class },
                base: base.clone(),
                shape,
                is_automatic: !has("static") && !has("extern"),
                is_volatile: has("volatile"),
                at: name,
            };
            declared.push((tokens[name].text.clone(), declaration));
            if shape == Shape::Function {
                return Some((declared, name + 1));
            }
            if is_parameter || text_at(tokens, end) != "," {
                return Some((declared, end));
            }
            at = end + 1;
        }
    }

    /// Whether code outside some tokens could read a variable.
    pub fn is_seen_outside(
        &self,
        name: &str,
        tokens: &[Token],
        inside: &std::ops::Range<usize>,
    ) -> bool {
        let Some(declaration) = self.get(name).filter(|it| it.is_automatic) else { return true };
        let function = self.scopes.get(1).and_then(|&(open, _)| closing(tokens, open));
        let mut around = declaration.at + 1..function.unwrap_or(tokens.len());
        around.any(|at| !inside.contains(&at) && tokens[at].is(name))
    }
}

/// The first comma, semicolon or closing bracket that no bracket from here on encloses.
fn end_of_declarator(tokens: &[Token], mut at: usize) -> usize {
    loop {
        match text_at(tokens, at) {
            "(" | "[" | "{" => at = closing(tokens, at).map_or(tokens.len(), |close| close + 1),
            "" | "," | ";" | ")" | "]" | "}" => return at,
            _ => at += 1,
        }
    }
}
