//! Finds the DSL blocks among the surrounding C++, and the declarations that they can refer to.
//! It reads no more of that C++ than brackets and names, and passes over what it does not know.

mod declarations;

use std::ops::Range;

use foehn_middle::diagnostic::{Code, Diagnostic};

use super::findings::{Findings, suggest};
use super::lex::{Kind, Token};
use super::limits;
use super::syntax::{BlockKind, Name, Path, Type};
use super::tokens::*;

/// A range is that of the whole declaration.
pub enum Item<'a> {
    /// Opens a namespace, a class or an enumeration. The members of a transparent one are also
    /// visible around it.
    Enter {
        name: Name,
        is_transparent: bool,
    },
    Leave,
    UsingNamespace(Path),
    /// `using a::b;` or `namespace b = a;`
    Import(Name, Path, Range<usize>),
    /// The type is absent if it is more than a name.
    TypeAlias(Name, Option<Type>, Range<usize>),
    Enumerators(Vec<(Name, Option<&'a [Token]>)>),
    /// The type is absent if it is more than a name.
    Variable {
        name: Name,
        ty: Option<Type>,
        value: Option<&'a [Token]>,
        range: Range<usize>,
    },
    Function(Name, Signature),
    Block(RawBlock<'a>),
}

pub struct RawBlock<'a> {
    pub kind: BlockKind,
    pub name: Name,
    /// What stands between the braces.
    pub members: &'a [Token],
    pub is_hidden: bool,
    /// From the first pragma to the semicolon.
    pub range: Range<usize>,
}

/// A type is absent unless it is a name, a `const` one, or a reference to that.
pub struct Signature {
    pub type_parameters: Vec<String>,
    pub result: Option<Type>,
    pub parameters: Vec<Option<Type>>,
    pub required: usize,
}

pub fn outline<'a>(tokens: &'a [Token], findings: &mut Findings) -> Vec<Item<'a>> {
    let mut outliner = Outliner { tokens, at: 0, open: Vec::new(), items: Vec::new(), findings };
    while outliner.at < tokens.len() {
        if outliner.item().is_none() {
            return outliner.items;
        }
    }
    if let Some(scope) = outliner.open.last() {
        outliner.unclosed::<()>(scope.brace);
    }
    outliner.items
}

struct Outliner<'a, 'f> {
    tokens: &'a [Token],
    at: usize,
    open: Vec<OpenScope>,
    items: Vec<Item<'a>>,
    findings: &'f mut Findings,
}

struct OpenScope {
    brace: usize,
    /// How many [`Item::Enter`] it stands for.
    names: usize,
    is_class: bool,
}

/// The kind and name of the DSL block that starts `tokens`, and the index of its brace.
fn block_head(tokens: &[Token]) -> Option<(BlockKind, Name, usize)> {
    let kind_named = |word: &str| match word {
        "stencil" => Some(BlockKind::Stencil),
        "stencil_function" => Some(BlockKind::Function),
        _ => None,
    };
    let (kind, name, brace) = match text_at(tokens, 0) {
        "globals" => (BlockKind::Globals, 0, 1),
        "struct" | "class" => {
            let colon = 2 + usize::from(text_at(tokens, 2) == "final");
            tokens.get(colon).filter(|token| token.is(":"))?;
            let base = colon + 1 + usize::from(text_at(tokens, colon + 1) == "public");
            let (path, length) = path(&tokens[base..])?;
            (kind_named(path.last())?, 1, base + length)
        }
        word => (kind_named(word)?, 1, 2),
    };
    (text_at(tokens, brace) == "{").then_some((kind, name_at(tokens, name)?, brace))
}

impl<'a> Outliner<'a, '_> {
    fn rest(&self) -> &'a [Token] {
        &self.tokens[self.at..]
    }

    fn in_class(&self) -> bool {
        self.open.last().is_some_and(|scope| scope.is_class)
    }

    fn unclosed<T>(&mut self, bracket: usize) -> Option<T> {
        let token = &self.tokens[bracket];
        self.findings.error(
            Code::Syntax,
            token.span,
            format!("this `{}` is never closed", token.text),
        )
    }

    /// Fails only if it has lost track of the brackets.
    fn item(&mut self) -> Option<()> {
        let start = self.at;
        let is_hidden = self.pragmas();
        let rest = self.rest();
        let head = block_head(rest);
        if self.at > start && head.as_ref().is_none_or(|head| head.0 == BlockKind::Globals) {
            let pragma = self.tokens[self.at - 1].span;
            let message = "expected a stencil or stencil function after `#pragma gtclang`";
            let place = rest.first().map_or(pragma, |token| token.span);
            let error = Diagnostic::error(Code::MisplacedPragma, place, message);
            self.findings.add(error.related(pragma, "the pragma"));
        }
        if let Some((kind, name, brace)) = head {
            return self.block(kind, name, self.at + brace, is_hidden, start);
        }
        match [0, 1, 2].map(|at| text_at(rest, at)) {
            ["", ..] => {}
            ["}", ..] => {
                let Some(scope) = self.open.pop() else {
                    return self.findings.error(
                        Code::Syntax,
                        rest[0].span,
                        "this `}` closes nothing",
                    );
                };
                self.items.extend((0..scope.names).map(|_| Item::Leave));
                self.at += 1;
            }
            ["public" | "private" | "protected", ":", _] => self.at += 2,
            ["extern", _, "{"] => self.enter(Vec::new(), 2, false, true)?,
            ["namespace", "{", _] => self.enter(Vec::new(), 1, false, true)?,
            ["inline", "namespace", _] | ["namespace", ..] => self.namespace()?,
            _ => self.class_or_declaration()?,
        }
        Some(())
    }

    /// Tells whether one of them says `no_codegen`.
    fn pragmas(&mut self) -> bool {
        const WORDS: [&str; 5] =
            ["no_codegen", "merge_stages", "merge_do_methods", "merge_temporaries", "use_kcaches"];
        let mut is_hidden = false;
        while let Some(pragma) = self.rest().first().filter(|token| token.kind == Kind::Pragma) {
            for word in pragma.text.split([',', ' ']).skip(1).filter(|word| !word.is_empty()) {
                is_hidden |= word == "no_codegen";
                if !WORDS.contains(&word) {
                    let message = format!("`{word}` is not a gtclang pragma, and is ignored");
                    let warning = Diagnostic::warning(Code::UnknownPragma, pragma.span, message);
                    self.findings.add(suggest(warning, word, WORDS));
                }
            }
            self.at += 1;
        }
        is_hidden
    }

    fn block(
        &mut self,
        kind: BlockKind,
        name: Name,
        open: usize,
        is_hidden: bool,
        start: usize,
    ) -> Option<()> {
        let close = self.close_strictly(open)?;
        self.at = close + 1;
        if text_at(self.tokens, self.at) == ";" {
            self.at += 1;
        } else {
            let message = format!("expected `;` after the `}}` that closes `{}`", name.text);
            self.findings.add(Diagnostic::error(Code::Syntax, self.tokens[close].span, message));
            // The brace may be a surplus one, and then what follows makes no sense.
            if !self.rest().is_empty() && block_head(self.rest()).is_none() {
                return None;
            }
        }
        if self.in_class() {
            self.misplaced_block(&name);
        }
        let (members, range) = (&self.tokens[open + 1..close], start..self.at);
        self.items.push(Item::Block(RawBlock { kind, name, members, is_hidden, range }));
        Some(())
    }

    /// The name of the block that starts here, unless its keyword is the tail of some C++.
    fn block_at(&self, at: usize) -> Option<Name> {
        let previous = text_at(self.tokens, at.wrapping_sub(1));
        let (_, name, _) = block_head(&self.tokens[at..])?;
        (previous != "::" && !is_keyword(previous)).then_some(name)
    }

    /// Stencil code that is passed over as C++ would go missing in silence. `head` is where the
    /// declaration around the brackets starts.
    fn refuse_dsl_within(&mut self, head: usize, brackets: Range<usize>) {
        let mut starts = brackets
            .filter(|&at| matches!(text_at(self.tokens, at), ";" | "{" | "}"))
            .map(|at| at + 1);
        if let Some(name) = starts.clone().find_map(|at| self.block_at(at)) {
            return self.misplaced_block(&name);
        }
        let is_dsl = |&at: &usize| {
            let words = [0, 1, 2].map(|next| text_at(self.tokens, at + next));
            matches!(words, ["Do", "{", _] | ["vertical_region", "(", "k_start" | "k_end"])
        };
        if let Some(at) = starts.find(is_dsl) {
            let head = &self.tokens[head];
            let error = Diagnostic::error(
                Code::MisplacedBlock,
                head.span,
                "expected `stencil NAME {` or `stencil_function NAME {`",
            )
            .related(self.tokens[at].span, "this is stencil code");
            let keywords =
                ["stencil", "stencil_function"].into_iter().filter(|keyword| !head.is(keyword));
            self.findings.add(suggest(error, &head.text, keywords));
        }
    }

    fn misplaced_block(&mut self, name: &Name) {
        let message = format!("`{}` must stand at file scope or in a namespace", name.text);
        self.findings.add(Diagnostic::error(Code::MisplacedBlock, name.span, message));
    }

    /// Finds the closing bracket and checks all those in between.
    fn close_strictly(&mut self, first: usize) -> Option<usize> {
        let mut open = vec![first];
        for (at, token) in self.tokens.iter().enumerate().skip(first + 1) {
            if closer_of(&token.text).is_some() {
                open.push(at);
                if open.len() > limits::NESTING {
                    return self.findings.too_deep(token.span);
                }
            } else if let ")" | "]" | "}" = &*token.text {
                let opener = &self.tokens[open.pop()?];
                let expected = closer_of(&opener.text)?;
                if !token.is(expected) {
                    // A surplus `)` or `]` is the culprit itself. Otherwise one is missing.
                    let error = match expected {
                        "}" => format!("this `{}` closes nothing", token.text),
                        _ => format!("this `{}` is never closed", opener.text),
                    };
                    let place = if expected == "}" { token } else { opener };
                    return self.findings.error(Code::Syntax, place.span, error);
                }
                if open.is_empty() {
                    return Some(at);
                }
            }
        }
        self.unclosed(open.pop()?)
    }

    fn enter(
        &mut self,
        names: Vec<Name>,
        brace: usize,
        is_class: bool,
        is_transparent: bool,
    ) -> Option<()> {
        let brace = self.at + brace;
        self.open.push(OpenScope { brace, names: names.len(), is_class });
        if self.open.iter().map(|scope| scope.names.max(1)).sum::<usize>() > limits::NESTING {
            return self.findings.too_deep(self.tokens[brace].span);
        }
        let enter = |name| Item::Enter { name, is_transparent };
        self.items.extend(names.into_iter().map(enter));
        self.at = brace + 1;
        Some(())
    }

    fn namespace(&mut self) -> Option<()> {
        let rest = self.rest();
        let is_inline = rest[0].is("inline");
        let first = 1 + usize::from(is_inline);
        match path(&rest[first..]) {
            Some((path, length)) if text_at(rest, first + length) == "{" => {
                let names = path.parts.into_iter().map(|text| Name { text, span: path.span });
                self.enter(names.collect(), first + length, false, is_inline)
            }
            _ => self.class_or_declaration(),
        }
    }

    fn class_or_declaration(&mut self) -> Option<()> {
        let rest = self.rest();
        if let ("struct" | "class", Some(name), "{") =
            (text_at(rest, 0), name_at(rest, 1), text_at(rest, 2))
        {
            return self.enter(vec![name], 2, true, false);
        }
        let start = self.at;
        self.skip_declaration()?;
        let declaration = &self.tokens[start..self.at];
        let declaration = match declaration {
            [declaration @ .., end] if end.is(";") => declaration,
            _ => declaration,
        };
        self.declaration(declaration, start..self.at);
        Some(())
    }

    /// Moves past the next `;` or function body.
    fn skip_declaration(&mut self) -> Option<()> {
        let (start, mut has_parentheses, mut has_value) = (self.at, false, false);
        while let Some(token) = self.rest().first() {
            let starts_another = token.is("}")
                || token.kind == Kind::Pragma
                || (token.is("namespace") && self.at > 0 && !self.tokens[self.at - 1].is("using"))
                || self.block_at(self.at).is_some();
            if starts_another && self.at > start {
                break;
            }
            has_parentheses |= token.is("(");
            has_value |=
                token.is("=") && self.at > start && !self.tokens[self.at - 1].is("operator");
            if token.is("<") && self.at > start && self.tokens[self.at - 1].is("template") {
                self.at += angle_length(self.rest()).map_or(0, |length| length - 1);
            } else if closer_of(&token.text).is_some() {
                let Some(close) = closing(self.tokens, self.at) else {
                    return self.unclosed(self.at);
                };
                self.refuse_dsl_within(start, self.at..close);
                self.at = close;
            }
            self.at += 1;
            if token.is(";") || (token.is("{") && has_parentheses && !has_value) {
                break;
            }
        }
        Some(())
    }
}
