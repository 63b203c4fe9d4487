//! Defines and expands macros.

use std::rc::Rc;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;
use rustc_hash::FxHashMap;

use super::Preprocessor;
use crate::gtclang::findings::count;
use crate::gtclang::lex::{self, Kind, Token};
use crate::gtclang::limits;
use crate::gtclang::tokens::{spell, text_at};

pub struct Macro {
    span: Span,
    /// The position of each parameter. An object-like macro has no list.
    parameters: Option<FxHashMap<Rc<str>, usize>>,
    is_variadic: bool,
    body: Vec<Token>,
}

impl Macro {
    fn parameter(&self, token: &Token) -> Option<usize> {
        self.parameters.as_ref()?.get(&token.text).copied()
    }

    fn arity(&self) -> usize {
        self.parameters.as_ref().map_or(0, FxHashMap::len)
    }
}

pub enum Pending {
    Token(Token),
    /// The expansion of this macro ends here.
    Leave(Rc<str>),
    /// Tokens that are expanded on their own end here.
    Stop,
}

impl Preprocessor<'_, '_> {
    /// Takes what follows `#define`.
    pub(super) fn define(&mut self, tokens: &[Token], directive: Span) -> Option<()> {
        let name = self.macro_name(tokens, directive)?;
        let span = if directive == Span::NONE { directive } else { tokens[0].span };
        let mut definition = Macro { span, parameters: None, is_variadic: false, body: Vec::new() };
        let mut body = &tokens[1..];
        if body.first().is_some_and(|open| open.is("(") && !open.follows_space) {
            let Some(length) = parameter_list(body, &mut definition) else {
                return self.findings.error(
                    Code::Directive,
                    directive,
                    "invalid list of parameters",
                );
            };
            body = &body[length..];
        }
        if [body.first(), body.last()].iter().flatten().any(|token| token.is("##")) {
            return self.findings.error(
                Code::Directive,
                directive,
                "`##` needs a token on each side",
            );
        }
        definition.body = body.to_vec();
        if span != Span::NONE {
            self.output.macro_names.insert(name.clone());
        }
        self.macros.insert(name, Rc::new(definition));
        Some(())
    }

    pub(super) fn next_unexpanded(&mut self) -> Option<Option<Token>> {
        loop {
            match self.pending.pop() {
                Some(Pending::Token(mut token)) => {
                    token.is_painted |= self.expanding.contains(&token.text);
                    return Some(Some(token));
                }
                Some(Pending::Leave(name)) => drop(self.expanding.remove(&name)),
                Some(Pending::Stop) => {
                    self.pending.push(Pending::Stop);
                    return Some(None);
                }
                None => return self.next_in_file(),
            }
        }
    }

    pub(super) fn next_expanded(&mut self) -> Option<Option<Token>> {
        loop {
            let name = match self.next_unexpanded()? {
                Some(token) if token.kind == Kind::Name && !token.is_painted => token,
                other => return Some(other),
            };
            let Some(definition) = self.macros.get(&name.text).cloned() else {
                return Some(Some(self.expand_built_in(name)));
            };
            let (mut arguments, mut last) = (Vec::new(), name.clone());
            if definition.parameters.is_some() {
                let next = self.next_unexpanded()?;
                if !next.as_ref().is_some_and(|token| token.is("(")) {
                    self.pending.extend(next.map(Pending::Token));
                    return Some(Some(name));
                }
                (arguments, last) = self.arguments(&name, &definition)?;
            }
            let (span, site) = (name.span.to(last.span), name.site.to(last.site));
            self.output.invocations.entry(span).or_insert((name.text.clone(), definition.span));
            let mut tokens = self.substitute(&definition, &arguments, span)?;
            tokens.iter_mut().for_each(|token| token.starts_line = false);
            if let Some(first) = tokens.first_mut() {
                (first.follows_space, first.starts_line) = (name.follows_space, name.starts_line);
            }
            self.expanding.insert(name.text.clone());
            self.pending.push(Pending::Leave(name.text));
            let tokens = tokens.into_iter().rev();
            self.pending.extend(tokens.map(|token| Pending::Token(Token { site, ..token })));
        }
    }

    /// Expands tokens on their own, as for an argument.
    pub(super) fn expand_all(&mut self, tokens: Vec<Token>, span: Span) -> Option<Vec<Token>> {
        self.isolated(tokens, span, Self::next_expanded)
    }

    /// Collects what `next` makes of these tokens, beyond which it cannot read.
    pub(super) fn isolated(
        &mut self,
        tokens: Vec<Token>,
        span: Span,
        next: fn(&mut Self) -> Option<Option<Token>>,
    ) -> Option<Vec<Token>> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            return self.findings.too_deep(span);
        }
        self.pending.push(Pending::Stop);
        self.pending.extend(tokens.into_iter().rev().map(Pending::Token));
        let mut expanded = Vec::new();
        while let Some(token) = next(self)? {
            expanded.push(token);
        }
        self.pending.pop();
        self.depth -= 1;
        Some(expanded)
    }

    fn expand_built_in(&mut self, name: Token) -> Token {
        let place = || self.files.sources.locate(name.site);
        match &*name.text {
            "__LINE__" => {
                name.respelled(Kind::Number, &place().map_or(0, |at| at.line).to_string())
            }
            "__FILE__" => {
                name.respelled(Kind::String, &format!("{:?}", place().map_or("", |at| at.file)))
            }
            "__COUNTER__" => {
                self.counter += 1;
                name.respelled(Kind::Number, &(self.counter - 1).to_string())
            }
            _ => name,
        }
    }

    /// Reads up to the closing parenthesis, which it also returns.
    fn arguments(&mut self, name: &Token, definition: &Macro) -> Option<(Vec<Vec<Token>>, Token)> {
        let arity = definition.arity();
        let (mut arguments, mut depth) = (vec![Vec::new()], 0);
        let close = loop {
            let Some(token) = self.next_unexpanded()? else {
                let message = format!("the arguments of macro `{}` are never closed", name.text);
                return self.findings.error(Code::MacroArguments, name.span, message);
            };
            self.spend(&token)?;
            let takes_the_rest = definition.is_variadic && arguments.len() == arity;
            match &*token.text {
                ")" if depth == 0 => break token,
                "," if depth == 0 && !takes_the_rest => arguments.push(Vec::new()),
                text => {
                    depth += i32::from(text == "(") - i32::from(text == ")");
                    arguments.last_mut()?.push(token);
                }
            }
        };
        if arity == 0 && arguments.len() == 1 && arguments[0].is_empty() {
            arguments.clear();
        } else if definition.is_variadic && arguments.len() + 1 == arity {
            arguments.push(Vec::new());
        } else if arguments.len() > arity {
            arguments = with_whole_indices(arguments, &name.respelled(Kind::Punctuation, ","));
        }
        if arguments.len() != arity {
            let (expected, given) = (count(arity, "argument"), arguments.len());
            let message = format!("macro `{}` takes {expected}, not {given}", name.text);
            let error = Diagnostic::error(Code::MacroArguments, name.span.to(close.span), message);
            return self.findings.refuse(error.related(definition.span, "defined here"));
        }
        Some((arguments, close))
    }

    fn substitute(
        &mut self,
        definition: &Macro,
        arguments: &[Vec<Token>],
        span: Span,
    ) -> Option<Vec<Token>> {
        let body = &definition.body;
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut output: Vec<Token> = Vec::new();
        // Whether the operand to the left of a `##` came out empty.
        let mut left_is_empty = false;
        let mut at = 0;
        while at < body.len() {
            let is_pasted = body[at].is("##");
            at += usize::from(is_pasted);
            let token = Token { span, site: span, ..body[at].clone() };
            self.spend(&token)?;
            at += 1;
            let parameter = definition.parameter(&token);
            let quoted = body.get(at).and_then(|next| definition.parameter(next));
            let mut operand = match (parameter, quoted.filter(|_| token.is("#"))) {
                (_, Some(index)) => {
                    at += 1;
                    let text = spell(&arguments[index]).replace('\\', "\\\\").replace('"', "\\\"");
                    vec![token.respelled(Kind::String, &format!("\"{text}\""))]
                }
                (Some(index), _) if is_pasted || text_at(body, at) == "##" => {
                    arguments[index].clone()
                }
                (Some(index), _) => {
                    if expanded[index].is_none() {
                        expanded[index] = Some(self.expand_all(arguments[index].clone(), span)?);
                    }
                    expanded[index].clone()?
                }
                (None, None) => vec![token.clone()],
            };
            if let Some(first) = operand.first_mut() {
                first.follows_space = token.follows_space;
            }
            let is_rest = definition.is_variadic && parameter == Some(arguments.len() - 1);
            let is_empty = operand.is_empty();
            if is_pasted && !left_is_empty {
                // As in GCC and Clang, `, ## __VA_ARGS__` only drops the comma before nothing.
                if is_rest && output.last().is_some_and(|last| last.is(",")) {
                    output.pop_if(|_| is_empty);
                } else if let Some(left) = output.pop_if(|_| !is_empty) {
                    operand[0] = self.paste(&left, &operand[0], span)?;
                }
            }
            left_is_empty = is_empty && (left_is_empty || !is_pasted);
            operand.iter().try_for_each(|token| self.spend(token))?;
            output.append(&mut operand);
        }
        Some(output)
    }

    fn paste(&mut self, left: &Token, right: &Token, span: Span) -> Option<Token> {
        let text = format!("{}{}", left.text, right.text);
        match lex::scan(&text) {
            Some((kind, length)) if length == text.len() => {
                Some(Token { span, ..left.respelled(kind, &text) })
            }
            _ => {
                let message = format!("pasting gives `{text}`, which is not one token");
                self.findings.error(Code::MacroArguments, span, message)
            }
        }
    }
}

/// Joins the arguments that the commas of an `f[i + 1, j]` have split.
fn with_whole_indices(arguments: Vec<Vec<Token>>, comma: &Token) -> Vec<Vec<Token>> {
    let (mut joined, mut depth) = (Vec::<Vec<Token>>::new(), 0);
    for argument in arguments {
        let was_open = depth > 0;
        depth +=
            argument.iter().map(|it| i32::from(it.is("[")) - i32::from(it.is("]"))).sum::<i32>();
        match joined.last_mut().filter(|_| was_open) {
            Some(last) => last.extend(std::iter::once(comma.clone()).chain(argument)),
            None => joined.push(argument),
        }
    }
    joined
}

/// Fills in the parameters from the `(a, b, ...)` that starts `tokens`, and returns its length.
fn parameter_list(tokens: &[Token], definition: &mut Macro) -> Option<usize> {
    let close = tokens.iter().position(|token| token.is(")"))?;
    let mut parameters = FxHashMap::default();
    for part in tokens[1..close].split(|token| token.is(",")).filter(|_| close > 1) {
        let follows_rest = definition.is_variadic;
        definition.is_variadic = part.last()?.is("...");
        let name = match (part, definition.is_variadic) {
            ([_], true) => "__VA_ARGS__".into(),
            ([name], false) | ([name, _], true) if name.kind == Kind::Name => name.text.clone(),
            _ => return None,
        };
        if follows_rest || parameters.insert(name, parameters.len()).is_some() {
            return None;
        }
    }
    definition.parameters = Some(parameters);
    Some(close + 1)
}
