//! Parses DSL blocks with tree-sitter-cpp, one member at a time, so that a fault in one leaves the
//! others readable and member functions that play no part are never looked at.

mod convert;
mod explain;
mod rewrite;

use foehn_middle::diagnostic::{Code, Diagnostic};
use rustc_hash::FxHashSet;

use super::findings::{Findings, suggest};
use super::lex::Token;
use super::outline::RawBlock;
use super::syntax::*;
use super::tokens::*;
use rewrite::Rewritten;

pub struct Parser {
    tree_sitter: tree_sitter::Parser,
}

/// What parsing one block or value needs from its surroundings.
pub struct Context<'a> {
    /// Whether a name at file scope stands for `bool`, `int` or `double`.
    pub is_scalar_type: &'a dyn Fn(&Path) -> bool,
    /// The names that the block has declared, which hide such types.
    pub declared: FxHashSet<String>,
    pub findings: &'a mut Findings,
}

impl Parser {
    pub fn new() -> Parser {
        let mut tree_sitter = tree_sitter::Parser::new();
        let language = tree_sitter_cpp::LANGUAGE.into();
        tree_sitter.set_language(&language).expect("the grammar fits this tree-sitter");
        Parser { tree_sitter }
    }

    pub fn block(&mut self, raw: &RawBlock, context: &mut Context) -> Option<Block> {
        let (members, bodies, functions) = Default::default();
        let mut block =
            Block { kind: raw.kind, name: raw.name.clone(), members, bodies, functions };
        let (mut rest, mut is_sound) = (raw.members, true);
        while !rest.is_empty() && !context.findings.is_full() {
            let member;
            (member, rest) = rest.split_at(member_length(rest));
            is_sound &= self.member(member, &mut block, context).is_some();
        }
        (is_sound && rest.is_empty()).then_some(block)
    }

    /// `tokens` is not empty.
    pub fn expression(&mut self, tokens: &[Token], context: &mut Context) -> Option<Expr> {
        let mut statement = tokens.to_vec();
        statement.push(tokens.last()?.respelled(super::lex::Kind::Punctuation, ";"));
        match <[_; 1]>::try_from(self.statements(&statement, context)?) {
            Ok([Statement { kind: StatementKind::Expr(expr), .. }]) => Some(expr),
            _ => context.findings.error(Code::Syntax, span_of(tokens), "expected an expression"),
        }
    }

    fn member(&mut self, tokens: &[Token], block: &mut Block, context: &mut Context) -> Option<()> {
        let inherits = tokens[0].is("using") && text_at(tokens, 2) != "=";
        if inherits || matches!(text_at(tokens, 0), ";" | "public" | "private" | "protected") {
            return Some(());
        }
        let template = tokens[0].is("template").then(|| angle_length(&tokens[1..])).flatten();
        let tokens = &tokens[template.map_or(0, |length| length + 1)..];
        let head = find_outside_brackets(tokens, &["(", "{", "="]).unwrap_or(0);
        if head > 0 && tokens[head - 1].is("Do") {
            block.bodies.push(self.body(tokens, head - 1, context)?);
        } else if is_member_function(tokens, head) {
            block
                .functions
                .extend(called_names(tokens).filter(|name| name.text != block.name.text));
        } else {
            block.members.extend(self.statements(tokens, context)?);
        }
        Some(())
    }

    fn body(&mut self, tokens: &[Token], keyword: usize, context: &mut Context) -> Option<Body> {
        let (result, span) = (&tokens[..keyword], tokens[keyword].span);
        let mut is_void = match specified_type(result).filter(|(_, length)| *length == keyword) {
            _ if result.is_empty() => false,
            Some((Type { base: BaseType::Void, .. }, _)) => true,
            Some((Type { base: BaseType::Real | BaseType::Auto, .. }, _)) => false,
            Some(_) => {
                let message = "`Do` returns `double`, `float` or `void`";
                return context.findings.error(Code::InvalidType, span_of(result), message);
            }
            None => {
                return context.findings.refuse(explain::missing_semicolon(&result[keyword - 1]));
            }
        };
        let mut open = keyword + 1;
        let mut levels = Some(None);
        if tokens[open].is("(") {
            let close = closing(tokens, open)?;
            if !matches!(spell(&tokens[open + 1..close]).as_str(), "" | "void") {
                levels = self.overload_levels(&tokens[keyword..=close], context).map(Some);
            }
            open = close + 1;
            while let "const" | "noexcept" = text_at(tokens, open) {
                open += 1;
            }
            if let ("->", result @ ("double" | "float" | "void")) =
                (text_at(tokens, open), text_at(tokens, open + 1))
            {
                (is_void, open) = (result == "void", open + 2);
            }
        }
        if text_at(tokens, open) != "{" {
            return context.findings.error(
                Code::Syntax,
                span,
                "expected a body in braces after `Do`",
            );
        }
        let statements = self.statements(&tokens[open + 1..closing(tokens, open)?], context)?;
        Some(Body { span, is_void, levels: levels?, statements })
    }

    /// Reads `Do(k_from = ..., k_to = ...)`.
    fn overload_levels(&mut self, head: &[Token], context: &mut Context) -> Option<[Expr; 2]> {
        let invalid = |span, message: String| {
            let example = "write `Do(k_from = k_start, k_to = k_end)`";
            Diagnostic::error(Code::InvalidOverload, span, message).help(example)
        };
        let Ok([from, to]) = <[_; 2]>::try_from(split_at_commas(&head[2..head.len() - 1])) else {
            let message = "an overload of `Do` gives both `k_from` and `k_to`".into();
            return context.findings.refuse(invalid(span_of(head), message));
        };
        let [from, to] = [(from, "k_from"), (to, "k_to")].map(|(parameter, expected)| {
            let equals = find_outside_brackets(parameter, &["="]).unwrap_or(0);
            let name = text_at(parameter, equals.wrapping_sub(1));
            if name == expected && equals + 1 < parameter.len() {
                return self.expression(&parameter[equals + 1..], context);
            }
            let place = if parameter.is_empty() { head } else { parameter };
            let error = invalid(span_of(place), format!("expected `{expected} = LEVEL`"));
            context.findings.refuse(suggest(
                error,
                name,
                [expected].into_iter().filter(|&e| e != name),
            ))
        });
        Some([from?, to?])
    }

    fn statements(&mut self, tokens: &[Token], context: &mut Context) -> Option<Vec<Statement>> {
        let rewritten = rewrite::rewrite(tokens, context)?;
        match self.parse(&rewritten) {
            Ok(tree) if !tree.root_node().has_error() => {
                convert::statements(&tree, &rewritten, context.findings)
            }
            outcome => {
                let position = outcome.map_or_else(|at| at, |tree| explain::first_error(&tree));
                explain::explain(&rewritten, position, context.findings);
                None
            }
        }
    }

    /// Recovery from an error can take quadratic time, so it is cut short. This then fails with a
    /// position just past the error.
    fn parse(&mut self, rewritten: &Rewritten) -> Result<tree_sitter::Tree, usize> {
        const ROUNDS_OF_RECOVERY: usize = 50;
        let (mut error_at, mut rounds) = (None, 0);
        let mut gives_up = |state: &tree_sitter::ParseState| {
            if state.has_error() {
                error_at.get_or_insert(state.current_byte_offset());
            }
            rounds += usize::from(error_at.is_some());
            rounds > ROUNDS_OF_RECOVERY
        };
        let options = tree_sitter::ParseOptions::new().progress_callback(&mut gives_up);
        let mut read = |at: usize, _| rewritten.text.as_bytes().get(at..).unwrap_or_default();
        let tree = self.tree_sitter.parse_with_options(&mut read, None, Some(options));
        self.tree_sitter.reset();
        tree.ok_or(error_at.unwrap_or(0))
    }
}

/// A member ends with a semicolon or with the body of a function.
fn member_length(tokens: &[Token]) -> usize {
    if matches!(text_at(tokens, 0), "public" | "private" | "protected") && tokens.len() > 1 {
        return 2;
    }
    let mut at = 0;
    while let Some(next) = find_outside_brackets(&tokens[at..], &[";", "{"]) {
        let stop = at + next;
        at = closing(tokens, stop).unwrap_or(stop) + 1;
        if tokens[stop].is(";") || !matches!(text_at(tokens, at), "," | ";") {
            return at;
        }
    }
    tokens.len()
}

/// `head` is the index of the first `(`, `{` or `=`.
fn is_member_function(tokens: &[Token], head: usize) -> bool {
    let holds_do = || find_outside_brackets(tokens, &["Do"]).is_some();
    let has_body = || find_outside_brackets(tokens, &["{"]).is_some();
    let takes_parameters = || match specified_type(&tokens[head + 1..]) {
        Some((ty, length)) => {
            !matches!(ty.base, BaseType::Named(_)) || name_at(tokens, head + 1 + length).is_some()
        }
        None => text_at(tokens, head + 1) == ")",
    };
    let is_special = matches!(tokens, [.., word, _] if word.is("default") || word.is("delete"));
    text_at(tokens, head) == "("
        && !holds_do()
        && (has_body() || is_special || (head > 1 && takes_parameters()))
}

/// The names before a `(` outside all brackets. That of a member function is among them, whatever
/// attributes come first.
fn called_names(tokens: &[Token]) -> impl Iterator<Item = Name> {
    let next = move |from: usize| Some(from + find_outside_brackets(&tokens[from..], &["("])?);
    std::iter::successors(next(0), move |&open| next(closing(tokens, open)? + 1))
        .filter_map(|open| name_at(tokens, open.checked_sub(1)?))
}
