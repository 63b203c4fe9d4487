//! Turns tree-sitter's tree of the rewritten text into [syntax](crate::gtclang::syntax).

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::scalar::Prim;
use foehn_middle::source::Span;
use tree_sitter::{Node, Tree};

use super::rewrite::{Rewritten, type_argument};
use crate::gtclang::findings::Findings;
use crate::gtclang::lex::{Kind, Token};
use crate::gtclang::syntax::*;
use crate::gtclang::tokens::{name_at, path, specified_type};
use crate::gtclang::{limits, literal};

/// The tree has no errors.
pub fn statements(
    tree: &Tree,
    rewritten: &Rewritten,
    findings: &mut Findings,
) -> Option<Vec<Statement>> {
    let mut converter = Converter { rewritten, findings, depth: 0 };
    let function = converter.only_child(tree.root_node())?;
    let body = converter.field(function, "body")?;
    converter.body(body)
}

struct Converter<'a> {
    rewritten: &'a Rewritten<'a>,
    findings: &'a mut Findings,
    depth: usize,
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

impl<'a> Converter<'a> {
    fn span(&self, node: Node) -> Span {
        self.rewritten.span(node.byte_range())
    }

    /// What the first word of the node stands for.
    fn tokens(&self, node: Node) -> &'a [Token] {
        self.rewritten.word_at(node.start_byte()).tokens
    }

    fn unsupported<T>(&mut self, node: Node) -> Option<T> {
        let message = match node.kind() {
            "pointer_expression" => "a stencil cannot use pointers",
            "declaration" => "a declaration cannot stand here",
            _ => "this is not part of the stencil language",
        };
        self.findings.error(Code::UnsupportedSyntax, self.span(node), message)
    }

    fn field<'t>(&mut self, node: Node<'t>, name: &str) -> Option<Node<'t>> {
        node.child_by_field_name(name).or_else(|| self.unsupported(node))
    }

    fn only_child<'t>(&mut self, node: Node<'t>) -> Option<Node<'t>> {
        node.named_child(0)
            .filter(|_| node.named_child_count() == 1)
            .or_else(|| self.unsupported(node))
    }

    fn nested<T>(&mut self, node: Node, convert: fn(&mut Self, Node) -> Option<T>) -> Option<T> {
        if self.depth >= limits::NESTING {
            return self.findings.too_deep(self.span(node));
        }
        self.depth += 1;
        let converted = convert(self, node);
        self.depth -= 1;
        converted
    }

    /// Converts all of them, so that each fault is reported.
    fn each<T>(
        &mut self,
        nodes: Vec<Node>,
        convert: fn(&mut Self, Node) -> Option<T>,
    ) -> Option<Vec<T>> {
        let converted: Vec<_> = nodes.into_iter().map(|node| self.nested(node, convert)).collect();
        converted.into_iter().collect()
    }

    /// The statements of a block, or a single one, less those that are empty.
    fn body(&mut self, node: Node) -> Option<Vec<Statement>> {
        let mut nodes =
            if node.kind() == "compound_statement" { children(node) } else { vec![node] };
        nodes.retain(|node| node.kind() != "expression_statement" || node.named_child_count() > 0);
        self.each(nodes, Self::statement)
    }

    fn statement(&mut self, node: Node) -> Option<Statement> {
        let mut span = self.span(node);
        let kind = match node.kind() {
            "compound_statement" => StatementKind::Block(self.body(node)?),
            "expression_statement" => StatementKind::Expr(self.inner_expr(node)?),
            "return_statement" if node.named_child_count() == 0 => StatementKind::Return(None),
            "return_statement" => StatementKind::Return(Some(self.inner_expr(node)?)),
            "declaration" => {
                let ty = self.ty(node)?;
                let nodes = node.children_by_field_name("declarator", &mut node.walk()).collect();
                StatementKind::Declaration(ty, self.each(nodes, Self::declarator)?)
            }
            "if_statement" | "while_statement" => {
                let head = self.field(node, "condition")?;
                span = self.rewritten.span(node.start_byte()..head.end_byte());
                let condition = self.inner_expr(head);
                if node.kind() == "if_statement" {
                    self.conditional(node, condition)?
                } else {
                    self.region(node, condition)?
                }
            }
            _ => return self.unsupported(node),
        };
        Some(Statement { kind, span })
    }

    fn conditional(&mut self, node: Node, condition: Option<Expr>) -> Option<StatementKind> {
        let then = self.field(node, "consequence").and_then(|then| self.body(then));
        let otherwise = match node.child_by_field_name("alternative") {
            Some(clause) => self.only_child(clause).and_then(|otherwise| self.body(otherwise)),
            None => Some(Vec::new()),
        };
        Some(StatementKind::If { condition: condition?, then: then?, otherwise: otherwise? })
    }

    fn region(&mut self, node: Node, bounds: Option<Expr>) -> Option<StatementKind> {
        let body = self.field(node, "body").and_then(|body| self.body(body))?;
        let is_list =
            |rest: &[(Binary, Expr)]| rest.first().is_some_and(|step| step.0 == Binary::Comma);
        let bounds = match bounds? {
            Expr { kind: ExprKind::Chain(first, rest), .. } if is_list(&rest) => {
                std::iter::once(*first).chain(rest.into_iter().map(|step| step.1)).collect()
            }
            only => vec![only],
        };
        let is_iteration_space = self.tokens(node)[0].is("iteration_space");
        Some(StatementKind::Region { is_iteration_space, bounds, body })
    }

    /// The type that the node starts with.
    fn ty(&mut self, node: Node) -> Option<Type> {
        let tokens = self.tokens(node);
        let tokens = if tokens[0].is("static_cast") { &tokens[2..] } else { tokens };
        specified_type(tokens).map(|(ty, _)| ty).or_else(|| self.unsupported(node))
    }

    fn declarator(&mut self, node: Node) -> Option<Declarator> {
        if node.kind() == "identifier" {
            let name = name_at(self.tokens(node), 0).or_else(|| self.unsupported(node))?;
            return Some(Declarator { name, shape: Shape::Plain, initialiser: None });
        }
        let inner = node.child_by_field_name("declarator").or_else(|| self.only_child(node))?;
        let mut declarator = self.nested(inner, Self::declarator)?;
        declarator.shape = match (node.kind(), declarator.shape) {
            ("init_declarator", shape) => {
                let value = self.field(node, "value")?;
                declarator.initialiser = Some(match value.kind() {
                    "initializer_list" => {
                        Initialiser::List(self.each(children(value), Self::expr)?)
                    }
                    "argument_list" => Initialiser::Value(self.inner_expr(value)?),
                    _ => Initialiser::Value(self.nested(value, Self::expr)?),
                });
                shape
            }
            ("array_declarator", Shape::Plain) => match node.child_by_field_name("size") {
                Some(length) => Shape::Array(Some(self.nested(length, Self::expr)?)),
                None => Shape::Array(None),
            },
            ("array_declarator", _) => Shape::Unsupported("an array of arrays"),
            ("pointer_declarator", _) => Shape::Unsupported("a pointer"),
            ("reference_declarator", _) => Shape::Unsupported("a reference"),
            ("function_declarator", _) => Shape::Unsupported("a function"),
            _ => return self.unsupported(node),
        };
        Some(declarator)
    }

    fn inner_expr(&mut self, node: Node) -> Option<Expr> {
        let inner = self.only_child(node)?;
        self.nested(inner, Self::expr)
    }

    fn operand(&mut self, node: Node, field: &str) -> Option<Box<Expr>> {
        let operand = self.field(node, field)?;
        self.nested(operand, Self::expr).map(Box::new)
    }

    fn operator<T>(&mut self, node: Node, read: fn(&str) -> Option<T>) -> Option<T> {
        read(self.field(node, "operator")?.kind()).or_else(|| self.unsupported(node))
    }

    fn expr(&mut self, node: Node) -> Option<Expr> {
        let kind = match node.kind() {
            "user_defined_literal" => self.atom(node)?,
            "parenthesized_expression" => self.inner_expr(node)?.kind,
            "binary_expression" => self.left_chain(node)?,
            "comma_expression" => self.comma_chain(node)?,
            "unary_expression" => ExprKind::Unary(
                self.operator(node, Unary::from_symbol)?,
                self.operand(node, "argument")?,
            ),
            "update_expression" => {
                let symbol = self.field(node, "operator")?;
                let operator = if symbol.kind() == "++" { Prim::Add } else { Prim::Sub };
                let is_postfix = symbol.start_byte() > node.start_byte();
                ExprKind::Step { operator, is_postfix, target: self.operand(node, "argument")? }
            }
            "assignment_expression" => ExprKind::Assign {
                operator: self.operator(node, assignment_operator)?,
                target: self.operand(node, "left")?,
                value: self.operand(node, "right")?,
            },
            "conditional_expression" => ExprKind::Conditional(Box::new([
                *self.operand(node, "condition")?,
                *self.operand(node, "consequence")?,
                *self.operand(node, "alternative")?,
            ])),
            "cast_expression" => {
                let descriptor = self.field(node, "type")?;
                let ty = self.only_child(descriptor)?;
                ExprKind::Cast(self.ty(ty)?, self.operand(node, "value")?)
            }
            "call_expression" => self.application(node, "function", "arguments")?,
            "subscript_expression" => self.application(node, "argument", "indices")?,
            "compound_literal_expression" => self.application(node, "type", "value")?,
            _ => return self.unsupported(node),
        };
        Some(Expr { kind, span: self.span(node) })
    }

    fn atom(&mut self, node: Node) -> Option<ExprKind> {
        let tokens = self.tokens(node);
        let (text, span) = (&*tokens[0].text, tokens[0].span);
        let literal = match tokens[0].kind {
            Kind::Number => literal::number(text),
            Kind::Character => {
                literal::character(text).map(Literal::Int).ok_or("is not one ASCII character")
            }
            Kind::String => Ok(Literal::String(text.into())),
            _ => match path(if text == "this" { &tokens[2..] } else { tokens }) {
                Some((path, _)) => return Some(ExprKind::Name(path)),
                None => Ok(Literal::Bool(text == "true")),
            },
        };
        match literal {
            Ok(literal) => Some(ExprKind::Literal(literal)),
            Err(why) => self.findings.error(Code::InvalidLiteral, span, format!("`{text}` {why}")),
        }
    }

    fn left_chain(&mut self, mut node: Node) -> Option<ExprKind> {
        let mut steps = Vec::new();
        while node.kind() == "binary_expression" {
            steps.push((self.operator(node, Binary::from_symbol)?, self.field(node, "right")?));
            node = self.field(node, "left")?;
        }
        let first = self.nested(node, Self::expr);
        let (operators, operands): (Vec<_>, _) = steps.into_iter().rev().unzip();
        let operands = self.each(operands, Self::expr)?;
        Some(ExprKind::Chain(Box::new(first?), operators.into_iter().zip(operands).collect()))
    }

    fn comma_chain(&mut self, mut node: Node) -> Option<ExprKind> {
        let mut operands = Vec::new();
        while node.kind() == "comma_expression" {
            operands.push(self.field(node, "left")?);
            node = self.field(node, "right")?;
        }
        operands.push(node);
        let mut operands = self.each(operands, Self::expr)?.into_iter();
        let first = Box::new(operands.next()?);
        Some(ExprKind::Chain(first, operands.map(|operand| (Binary::Comma, operand)).collect()))
    }

    fn application(&mut self, node: Node, callee: &str, arguments: &str) -> Option<ExprKind> {
        let (callee, arguments) = (self.field(node, callee)?, self.field(node, arguments)?);
        if callee.kind() == "primitive_type" {
            return Some(ExprKind::Cast(self.ty(callee)?, Box::new(self.inner_expr(arguments)?)));
        }
        let template = type_argument(self.tokens(callee));
        let ExprKind::Name(callee) = self.nested(callee, Self::expr)?.kind else {
            let message = "only a name can be indexed or called";
            let error = Diagnostic::error(Code::InvalidIndex, self.span(arguments), message);
            return self
                .findings
                .refuse(error.help("indices share one pair of brackets: `f[i + 1, j]`"));
        };
        let is_subscript = node.kind() == "subscript_expression";
        let convert = |argument: Expr| match &template {
            Some((ty, _)) => {
                Expr { span: argument.span, kind: ExprKind::Cast(ty.clone(), Box::new(argument)) }
            }
            None => argument,
        };
        let arguments = self.each(children(arguments), Self::expr)?.into_iter().map(convert);
        Some(ExprKind::Apply { callee, is_subscript, arguments: arguments.collect() })
    }
}
