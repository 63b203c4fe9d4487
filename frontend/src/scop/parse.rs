//! Parses a region's tokens with tree-sitter-c. Only this file sees tree-sitter.

use std::ops::Range;

use foehn_middle::diagnostic::{Code, Diagnostic};

use super::declarations::Surroundings;
use super::{Result, Unit};
use crate::gtclang::lex::Kind;
use crate::gtclang::tokens::text_at;

/// Levels of the tree. A long sum has one for each term.
const DEEPEST: usize = 1000;

pub struct Tree {
    tree: tree_sitter::Tree,
    /// The first token, and the byte at which each starts.
    first: usize,
    starts: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    node: tree_sitter::Node<'a>,
    tree: &'a Tree,
}

pub fn parse(unit: &Unit, tokens: Range<usize>, surroundings: &Surroundings) -> Result<Tree> {
    let (mut text, mut starts) = (String::from("void f() { "), Vec::new());
    for at in tokens.clone() {
        let (token, word) = (&unit.tokens[at], |at| text_at(unit.tokens, at));
        starts.push(text.len());
        let is_alias =
            surroundings.get(&token.text).is_some() && surroundings.is_type_word(&token.text);
        text += if is_alias { "int" } else { &token.text };
        // The grammar knows no names, and could read `(a[i]) - b` as a cast. A comma rules that out.
        let is_operand = |at: usize| {
            unit.tokens.get(at).is_some_and(|it| matches!(it.kind, Kind::Name | Kind::Number))
        };
        let groups = token.is("(") && !is_operand(at.wrapping_sub(1)) && is_operand(at + 1);
        let is_cast =
            surroundings.is_type_word(word(at + 1)) || word(at + 2) == ")" && is_operand(at + 3);
        text += if groups && !is_cast { "0, " } else { " " };
    }
    starts.push(text.len());
    let mut parser = tree_sitter::Parser::new();
    parser
        .set_language(&tree_sitter_c::LANGUAGE.into())
        .expect("the grammar fits this tree-sitter");
    let tree = parser.parse(text + "}", None).expect("nothing cancels the parse");
    let tree = Tree { tree, first: tokens.start, starts };
    let Some((fault, code, message)) = tree.fault() else { return Ok(tree) };
    let at = tree.token_at(fault).clamp(tokens.start, tokens.end.max(tokens.start + 1) - 1);
    Err(Diagnostic::error(code, unit.span(&(at..at + 1)), message).into())
}

impl Tree {
    /// The block that holds the region's statements.
    pub fn root(&self) -> Node<'_> {
        let body = self.tree.root_node().child(0).and_then(|it| it.child_by_field_name("body"));
        Node { node: body.expect("a tree without faults has its function"), tree: self }
    }

    fn token_at(&self, byte: usize) -> usize {
        self.first + self.starts.partition_point(|&start| start < byte)
    }

    fn fault(&self) -> Option<(usize, Code, String)> {
        let mut cursor = self.tree.walk();
        loop {
            let node = cursor.node();
            if node.is_missing() {
                let before = self.starts.iter().rfind(|&&start| start < node.start_byte());
                return Some((
                    *before.unwrap_or(&0),
                    Code::Syntax,
                    format!("expected `{}` after this", node.kind()),
                ));
            }
            if node.is_error() && !node.children(&mut node.walk()).any(|it| it.has_error()) {
                return Some((
                    node.start_byte(),
                    Code::Syntax,
                    "this does not parse as C statements".into(),
                ));
            }
            if cursor.depth() as usize > DEEPEST {
                return Some((
                    node.start_byte(),
                    Code::Limit,
                    format!("this is nested more than {DEEPEST} deep"),
                ));
            }
            if !cursor.goto_first_child() {
                while !cursor.goto_next_sibling() {
                    if !cursor.goto_parent() {
                        let second = self.tree.root_node().child(1).map(|it| it.start_byte());
                        let unsound = second.or(self.tree.root_node().has_error().then_some(0));
                        return unsound.map(|at| {
                            (at, Code::Syntax, "the braces of the region do not match".into())
                        });
                    }
                }
            }
        }
    }
}

impl<'a> Node<'a> {
    /// The name of its rule in the grammar, or the text of an operator.
    pub fn kind(self) -> &'static str {
        self.node.kind()
    }

    pub fn tokens(self) -> Range<usize> {
        self.tree.token_at(self.node.start_byte())..self.tree.token_at(self.node.end_byte())
    }

    pub fn field(self, name: &str) -> Option<Node<'a>> {
        self.node.child_by_field_name(name).map(|node| Node { node, ..self })
    }

    /// A field that its kind always has.
    pub fn part(self, name: &str) -> Node<'a> {
        self.field(name).expect("the grammar gives it this field")
    }

    pub fn operator(self) -> &'static str {
        self.field("operator").map_or("", Node::kind)
    }

    pub fn children(self) -> Vec<Node<'a>> {
        let all: Vec<_> = self.node.named_children(&mut self.node.walk()).collect();
        all.into_iter()
            .map(|node| Node { node, ..self })
            .filter(|it| !it.tokens().is_empty())
            .collect()
    }

    /// What is inside a pair of parentheses, if it is one.
    pub fn inner(self) -> Option<Node<'a>> {
        let is_wrapper = matches!(self.kind(), "parenthesized_expression" | "comma_expression");
        <[Node; 1]>::try_from(is_wrapper.then(|| self.children())?).ok().map(|[only]| only)
    }

    pub fn bare(self) -> Node<'a> {
        self.inner().map_or(self, Node::bare)
    }

    /// Visits it and all that it holds.
    pub fn walk(self, visit: &mut impl FnMut(Node<'a>)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.walk(visit));
    }

    /// What it assigns, if it is an assignment or an increment.
    pub fn target(self) -> Option<Node<'a>> {
        match self.kind() {
            "assignment_expression" => Some(self.part("left").bare()),
            "update_expression" => Some(self.part("argument").bare()),
            _ => None,
        }
    }

    /// The parts of a declaration that each declare a name.
    pub fn declarators(self) -> Vec<Node<'a>> {
        let is_declarator =
            |it: &Node| it.kind() == "identifier" || it.kind().ends_with("declarator");
        self.children().into_iter().filter(is_declarator).collect()
    }

    /// The name in a declarator.
    pub fn declared_name(self) -> Node<'a> {
        self.field("declarator").map_or(self, Node::declared_name)
    }

    /// Splits `a[i][j]` into `a` and its subscripts.
    pub fn subscripted(self) -> (Node<'a>, Vec<Node<'a>>) {
        let (mut base, mut subscripts) = (self.bare(), Vec::new());
        while base.kind() == "subscript_expression" {
            subscripts.insert(0, base.part("index"));
            base = base.part("argument").bare();
        }
        (base, subscripts)
    }

    /// Whether it is a name, or a member such as `grid->u`.
    pub fn is_path(self) -> bool {
        self.kind() == "identifier"
            || self.kind() == "field_expression" && self.part("argument").is_path()
    }
}
