//! Finds what the names around a region are declared as.
//!
//! System headers are not read, so the rest of the file need not parse. This goes by tokens, and a
//! declaration that it misses leaves a name of unknown type, of which nothing is assumed.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::types::Class;
use crate::gtclang::lex::{Kind, Token};
use crate::gtclang::tokens::{closing, is_keyword, text_at};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Variable,
    Function,
    Type,
}

/// What one subscript applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Array { has_size: bool },
    Pointer { is_restrict: bool },
}

/// The type at the start of a declaration.
pub struct Specifiers {
    pub class: Class,
    /// Its spelling without qualifiers.
    pub base: String,
    /// Those that a `typedef` brings.
    pub levels: Vec<Level>,
    /// How many tokens it takes.
    pub length: usize,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    /// The class and the spelling of its type, apart from stars and brackets.
    pub class: Class,
    pub base: String,
    pub shape: Shape,
    /// One for each subscript that it can take, in their order.
    pub levels: Vec<Level>,
    /// It lives only as long as a call of its function.
    pub is_automatic: bool,
    pub is_global: bool,
    pub is_volatile: bool,
    pub is_bit_field: bool,
    /// The token that declares it.
    pub at: usize,
}

impl Declaration {
    pub fn is_scalar(&self) -> bool {
        self.shape == Shape::Variable && self.levels.is_empty()
    }

    pub fn is_pointer(&self) -> bool {
        self.shape == Shape::Variable
            && self.levels.iter().any(|it| matches!(it, Level::Pointer { .. }))
    }

    /// Whether `sizeof` covers all that this many subscripts can reach.
    pub fn is_whole(&self, rank: usize) -> bool {
        self.levels.len() >= rank
            && self.levels.iter().all(|it| *it == Level::Array { has_size: true })
    }
}

/// A name, and what it is declared as.
pub type Declared = (Rc<str>, Declaration);

#[derive(Default)]
pub struct Surroundings {
    /// Each with the token that opens it, the file's first.
    scopes: Vec<(usize, FxHashMap<Rc<str>, Declaration>)>,
    /// Every declaration met, also in scopes that have closed.
    pub all: Vec<Declared>,
    /// The members of all structs. One that they disagree on has no declaration.
    members: FxHashMap<Rc<str>, Option<Declaration>>,
}

const QUALIFIERS: [&str; 15] = [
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
    "thread_local",
    "__thread",
];

/// Other threads must not be the ones to access a variable with one of these.
const VOLATILE: [&str; 4] = ["volatile", "_Thread_local", "thread_local", "__thread"];

/// What is in scope at a token.
pub fn before(tokens: &[Token], end: usize) -> Surroundings {
    let mut found = Surroundings { scopes: vec![Default::default()], ..Surroundings::default() };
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
            found.add_members(&tokens[..end], at);
            for (name, mut it) in declared {
                (it.is_automatic, it.is_global) = (it.is_automatic && is_local, !is_local);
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

    /// What a member of this name is in the structs that were seen. It may belong to another.
    pub fn member(&self, name: &str) -> Option<&Declaration> {
        self.members.get(name)?.as_ref()
    }

    /// For a variable, or the last member of `grid->n`.
    pub fn path(&self, path: &str) -> Option<&Declaration> {
        path.rsplit_once(['.', '>']).map_or_else(|| self.get(path), |(_, last)| self.member(last))
    }

    /// A variable of the file, even if another hides it.
    pub fn global(&self, name: &str) -> Option<&Declaration> {
        self.scopes[0].1.get(name).filter(|it| it.shape == Shape::Variable)
    }

    fn alias(&self, word: &str) -> Option<&Declaration> {
        self.get(word).filter(|it| it.shape == Shape::Type)
    }

    pub fn is_type_word(&self, word: &str) -> bool {
        let is_builtin = self.get(word).is_none() && Class::of(&[word]).is_some();
        is_builtin || self.alias(word).is_some() || QUALIFIERS.contains(&word)
    }

    /// The type that starts some tokens.
    pub fn specifiers(&self, tokens: &[Token]) -> Option<Specifiers> {
        let (mut words, mut at) = (Vec::new(), 0);
        while let Some(token) = tokens.get(at).filter(|it| it.kind == Kind::Name) {
            let is_tag = matches!(words.last(), Some(&("struct" | "union" | "enum")));
            let names_type = || {
                let is_followed = tokens.get(at + 1).is_some_and(|it| it.kind == Kind::Name);
                is_followed && !is_keyword(&token.text) && self.get(&token.text).is_none()
            };
            match &*token.text {
                word if QUALIFIERS.contains(&word) => {}
                word if is_tag || self.is_type_word(word) => words.push(word),
                word if words.is_empty() && names_type() => words.push(word),
                _ => break,
            }
            at += 1;
        }
        let is_tagged = matches!(*words.first()?, "struct" | "union" | "enum");
        if is_tagged && text_at(tokens, at) == "{" {
            at = closing(tokens, at).map_or(at, |close| close + 1);
        }
        let alias = self.alias(words[0]);
        Some(Specifiers {
            class: alias.map_or(Class::of(&words).unwrap_or(Class::Unknown), |it| it.class),
            base: words.join(" "),
            levels: alias.map_or(Vec::new(), |it| it.levels.clone()),
            length: at,
        })
    }

    /// Takes the members of the struct that a declaration defines, if it defines one.
    fn add_members(&mut self, tokens: &[Token], start: usize) {
        let end = start + self.specifiers(&tokens[start..]).map_or(0, |it| it.length);
        for at in (start + 1..end).filter(|&at| matches!(text_at(tokens, at - 1), "{" | ";")) {
            for (name, own) in self.declaration(&tokens[..end], at, false).unwrap_or_default().0 {
                let key = |it: &Declaration| (it.class, it.levels.clone(), it.is_bit_field);
                let known = self.members.entry(name).or_insert_with(|| Some(own.clone()));
                known.take_if(|it| key(it) != key(&own));
            }
        }
    }

    /// What a declaration at a token declares, and where to go on.
    fn declaration(
        &self,
        tokens: &[Token],
        start: usize,
        is_parameter: bool,
    ) -> Option<(Vec<Declared>, usize)> {
        let ty = self.specifiers(&tokens[start..])?;
        let has = |word| tokens[start..start + ty.length].iter().any(|it| it.is(word));
        let (mut declared, mut at) = (Vec::new(), start + ty.length);
        loop {
            let is_prefix =
                |it: &&Token| it.is("*") || it.is("(") || QUALIFIERS.contains(&&*it.text);
            let name = at + tokens[at..].iter().take_while(is_prefix).count();
            let end = end_of_declarator(tokens, at);
            if tokens.get(name).is_none_or(|it| it.kind != Kind::Name) {
                return Some((declared, at));
            }
            let shape = match text_at(tokens, name + 1) {
                _ if has("typedef") => Shape::Type,
                "(" => Shape::Function,
                _ => Shape::Variable,
            };
            let mut levels = [levels(tokens, at, name), ty.levels.clone()].concat();
            if let Some(first @ Level::Array { .. }) = levels.first_mut().filter(|_| is_parameter) {
                let is_restrict =
                    text_at(tokens, name + 1) == "[" && is_restrict(text_at(tokens, name + 2));
                *first = Level::Pointer { is_restrict };
            }
            if let Some(Level::Array { has_size }) = levels.first_mut() {
                *has_size |= tokens[name..end.max(name)].iter().any(|it| it.is("="));
            }
            let declaration = Declaration {
                class: ty.class,
                base: ty.base.clone(),
                shape,
                levels,
                is_automatic: !has("static") && !has("extern"),
                is_global: false,
                is_volatile: VOLATILE.into_iter().any(has)
                    || self.alias(&ty.base).is_some_and(|it| it.is_volatile),
                is_bit_field: text_at(tokens, name + 1) == ":",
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

    /// The tokens that could mention a variable, unless it outlives its function.
    fn reach(&self, name: &str, tokens: &[Token]) -> Option<Range<usize>> {
        let declaration = self.get(name).filter(|it| it.is_automatic)?;
        let function = self.scopes.get(1).and_then(|&(open, _)| closing(tokens, open));
        Some(declaration.at + 1..function.unwrap_or(tokens.len()))
    }

    /// Whether a pointer could lead to a scalar.
    pub fn has_other_names(&self, name: &str, tokens: &[Token]) -> bool {
        let takes_address = |at: usize| {
            let operand = || tokens[at + 1..].iter().find(|it| !it.is("("));
            tokens[at].is("&") && operand().is_some_and(|it| it.is(name))
        };
        self.reach(name, tokens).is_none_or(|mut it| it.any(takes_address))
    }

    /// Whether code outside some tokens could read a variable.
    pub fn is_seen_outside(&self, name: &str, tokens: &[Token], inside: &Range<usize>) -> bool {
        let is_mention = |at: usize| !inside.contains(&at) && tokens[at].is(name);
        self.reach(name, tokens).is_none_or(|mut it| it.any(is_mention))
    }
}

fn is_restrict(word: &str) -> bool {
    word.trim_matches('_') == "restrict"
}

/// Reads a declarator from its name outward: brackets, then stars, then past a parenthesis.
fn levels(tokens: &[Token], start: usize, name: usize) -> Vec<Level> {
    let (mut levels, mut after) = (Vec::new(), name + 1);
    for prefix in tokens[start..name].rsplit(|it| it.is("(")) {
        while text_at(tokens, after) == "[" {
            levels.push(Level::Array { has_size: text_at(tokens, after + 1) != "]" });
            after = closing(tokens, after).map_or(tokens.len(), |close| close + 1);
        }
        let stars: Vec<_> = prefix.split(|it| it.is("*")).skip(1).collect();
        levels.extend(stars.iter().rev().map(|qualifiers| Level::Pointer {
            is_restrict: qualifiers.iter().any(|it| is_restrict(&it.text)),
        }));
        after += 1;
    }
    levels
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
