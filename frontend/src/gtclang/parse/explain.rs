//! Says what is wrong with statements that do not parse. tree-sitter recovers by skipping whatever
//! is cheapest, often far from the fault, so the usual slips are looked for among the words first.

use foehn_middle::diagnostic::{Code, Diagnostic};
use tree_sitter::Tree;

use super::rewrite::{DECLARED, REGION, Rewritten, TYPE, VALUE, Word};
use crate::gtclang::findings::Findings;
use crate::gtclang::lex::Token;
use crate::gtclang::syntax::{Binary, assignment_operator};
use crate::gtclang::tokens::{span_of, spell};

/// `position` is where tree-sitter saw the fault.
pub fn explain(rewritten: &Rewritten, position: usize, findings: &mut Findings) {
    let words = &rewritten.words;
    let mut slips = (0..words.len()).filter_map(|at| slip_after(words, at)).peekable();
    if slips.peek().is_none() {
        let word = rewritten.word_at(position);
        let message = format!("cannot read this statement, at or near `{}`", spell(word.tokens));
        findings.add(Diagnostic::error(Code::Syntax, span_of(word.tokens), message));
    }
    slips.for_each(|slip| findings.add(slip));
}

/// The position of the innermost first error.
pub fn first_error(tree: &Tree) -> usize {
    let (mut node, mut cursor) = (tree.root_node(), tree.walk());
    loop {
        let mut children = node.children(&mut cursor);
        match children.find(|child| child.has_error()) {
            Some(child) => node = child,
            None => return node.start_byte(),
        }
    }
}

pub fn missing_semicolon(after: &Token) -> Diagnostic {
    Diagnostic::error(Code::Syntax, after.span, format!("expected `;` after `{}`", after.text))
}

fn slip_after(words: &[Word], at: usize) -> Option<Diagnostic> {
    let (word, next) = (&words[at], words.get(at + 1));
    let last_token = word.tokens.last()?;
    let before = at.checked_sub(1).map_or("", |before| words[before].text);
    let ends_value = match word.text {
        VALUE | DECLARED | "]" => true,
        ")" | "}" => !word.precedes_statement && before != TYPE,
        "++" | "--" => matches!(before, VALUE | "]"),
        _ => false,
    };
    let ends_block = next.is_none_or(|next| next.text == "}" && next.precedes_statement);
    let next_text = next.map_or("", |next| next.text);
    let expected = |what: &str| {
        let place = next.map_or(last_token.span, |next| span_of(next.tokens));
        let found = next.map_or("}".into(), |next| spell(next.tokens));
        Some(Diagnostic::error(Code::Syntax, place, format!("expected {what}, found `{found}`")))
    };
    if ends_value {
        let on_new_line = next.is_some_and(|next| next.tokens[0].starts_line);
        return match next_text {
            _ if ends_block => Some(missing_semicolon(last_token)),
            "if" | "else" | "return" | REGION => Some(missing_semicolon(last_token)),
            VALUE | TYPE if on_new_line => Some(missing_semicolon(last_token)),
            VALUE | TYPE if word.text == DECLARED => expected("`,` or `;`"),
            VALUE | TYPE => expected("an operator or `;`"),
            "{" if word.text != DECLARED && word.text != "]" => expected("`;`"),
            _ => None,
        };
    }
    let is_infix = |text: &str| {
        let is_operator =
            Binary::from_symbol(text).is_some() || assignment_operator(text).is_some();
        is_operator || text == "?" || text == ":"
    };
    let is_prefix = matches!(next_text, "+" | "-" | "*" | "&");
    let lacks_operand =
        ends_block || matches!(next_text, ";" | ")" | "]") || (is_infix(next_text) && !is_prefix);
    match word.text {
        "if" if next_text != "(" => expected("`(`"),
        TYPE if before == "<" && next_text == ">" => {
            let message = "a stencil cannot use template arguments";
            Some(Diagnostic::error(Code::UnsupportedSyntax, span_of(word.tokens), message))
        }
        TYPE if matches!(next_text, ";" | "=" | "," | VALUE) => expected("a name"),
        "(" if next_text == ")" && !matches!(before, "if" | REGION) => None,
        "[" if next_text == "]" && before == DECLARED => None,
        "(" | "[" | "!" | "~" if lacks_operand => expected("a value"),
        text if is_infix(text) && lacks_operand => expected("a value"),
        ")" | "else" if word.precedes_statement && (ends_block || next_text == "else") => {
            expected("a statement")
        }
        _ => None,
    }
}
