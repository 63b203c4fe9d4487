//! Makes parameters of the integers that are fixed while a region runs.

use foehn_middle::affine::guard::{Param, Stride};
use foehn_middle::affine::{Atom, Expr};

use super::declarations::Shape;
use super::parse::Node;
use super::polynomial::Polynomial;
use super::reader::{Fact, Reader};
use super::types::{Class, Integer, Interval};
use crate::gtclang::lex::Kind;
use crate::gtclang::tokens::text_at;

/// Parameters beyond this leave the new loops too little room in 64 bits.
const LARGEST: i64 = 1 << 40;

/// The type of a value.
#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Known(Integer),
    /// Its type is this, or that which comes of an `int` where this counts with a `long`.
    Widest(Integer),
}

impl Type {
    pub fn integer(self) -> Integer {
        let (Type::Known(it) | Type::Widest(it)) = self;
        it
    }
}

/// Visits the operands that an expression computes with. A member or `sizeof` is one.
fn operands<'t>(node: Node<'t>, visit: &mut impl FnMut(Node<'t>) -> bool) {
    if visit(node) && !node.is_path() && node.kind() != "sizeof_expression" {
        node.children().into_iter().for_each(|it| operands(it, visit));
    }
}

impl Reader<'_> {
    /// Whether it has one value throughout the region, and can be computed ahead of it.
    pub fn is_invariant(&self, node: Node) -> bool {
        let tokens = self.unit.tokens;
        let is_outer = |at: usize| {
            let is_member = matches!(text_at(tokens, at.wrapping_sub(1)), "." | "->");
            is_member || self.meaning(&tokens[at].text).is_none()
        };
        let mut is_invariant = node.tokens().all(is_outer);
        operands(node, &mut |it| {
            is_invariant &= match it.kind() {
                _ if it.is_path() => !self.changes(&self.spelling(it)),
                // It can only be a macro from a header that was not read.
                "call_expression" => {
                    let name = text_at(tokens, it.tokens().start);
                    !name.contains(|c: char| c.is_lowercase())
                        && self.surroundings.get(name).is_none()
                }
                // Any other divisor could be zero.
                "binary_expression" if matches!(it.operator(), "/" | "%") => {
                    let divisor = it.part("right").bare();
                    divisor.kind() == "sizeof_expression"
                        || divisor.tokens().all(|at| tokens[at].kind != Kind::Name)
                }
                kind => !["subscript", "pointer", "assignment", "update"]
                    .iter()
                    .any(|it| kind.starts_with(it)),
            };
            is_invariant
        });
        is_invariant
    }

    /// What a variable or a member seems to be.
    pub fn class(&self, path: Node) -> Class {
        match self.surroundings.path(&self.spelling(path)) {
            Some(it) if it.is_scalar() && !it.is_volatile => it.class,
            Some(it) if it.shape == Shape::Function => Class::Unknown,
            Some(_) => Class::Other,
            None => Class::Unknown,
        }
    }

    /// The type that an invariant seems to have, unless that is no integer.
    fn apparent_type(&self, node: Node) -> Option<Integer> {
        let mut common = Some(Integer::INT);
        operands(node, &mut |it| {
            let class = match it.kind() {
                _ if it.is_path() => self.class(it),
                "number_literal" => Integer::literal(&self.spelling(it))
                    .map_or(Class::Other, |(_, ty)| Class::Integer(ty)),
                "sizeof_expression" => Class::Integer(Integer::SIZE),
                "cast_expression" => self.class_of_cast(it),
                _ => return true,
            };
            common = match class {
                Class::Integer(own) => common.map(|it| it.common(own)),
                Class::Unknown => common,
                Class::Other => None,
            };
            false
        });
        common
    }

    pub fn class_of_cast(&self, cast: Node) -> Class {
        let tokens = &self.unit.tokens[cast.part("type").tokens()];
        match self.surroundings.specifiers(tokens) {
            Some(it) if it.length == tokens.len() && it.levels.is_empty() => it.class,
            Some(_) => Class::Other,
            None => Class::Unknown,
        }
    }

    /// Makes a parameter of an invariant, which `text` spells, unless it is no integer.
    pub fn param(&mut self, text: String, node: Node) -> Option<(Expr, Type)> {
        let is_variable = node.kind() == "identifier" && text == self.spelling(node);
        let ty = match self.class(node).integer() {
            Some(declared) if is_variable => Type::Known(declared),
            _ => self.assume_type(&text, self.apparent_type(node)?),
        };
        Some((self.load(text, node, ty.integer().range()), ty))
    }

    /// The C compiler knows the type for sure, and checks it.
    pub fn assume_type(&mut self, text: &str, ty: Integer) -> Type {
        let half = if ty.is_signed { 0 } else { u64::MAX >> (65 - ty.bits) };
        self.assume(format!("(__typeof__(({text}) + 0))-1 / 2 == {half}"));
        if ty.is_signed { Type::Widest(Integer::LONG) } else { Type::Known(ty) }
    }

    /// A parameter that is 1 where an invariant is not zero or null, and else 0.
    pub fn truth(&mut self, path: Node) -> Expr {
        self.load(format!("!!{}", self.quote(path.tokens())), path, [0, 1])
    }

    fn load(&mut self, text: String, node: Node, range: Interval) -> Expr {
        let mut paths = Vec::new();
        operands(node, &mut |it| {
            paths.extend(it.is_path().then_some(it));
            true
        });
        let tokens = &self.unit.tokens[node.tokens()];
        let has_branches = tokens.iter().any(|it| matches!(&*it.text, "?" | "&&" | "||"));
        let mut pointers = Vec::new();
        for path in paths {
            let (name, span) = (self.spelling(path), self.span(path));
            pointers.extend(self.pointer(&name, span));
            self.perhaps(!has_branches, |this| this.read_scalar(name, span));
        }
        let known = self.params.iter().position(|it| *it == text);
        let index = known.unwrap_or_else(|| self.add_param(text, range, pointers, Stride::new()));
        self.note(Fact::Param(index));
        Expr::param(index)
    }

    /// A parameter for a product of others.
    pub fn product(&mut self, factors: &Stride) -> Expr {
        let known = self.premises.params.iter().position(|it| it.factors == *factors);
        Expr::param(known.unwrap_or_else(|| {
            let spell = |factor: &Expr| {
                let text = factor.spell(&|atom| match atom {
                    Atom::Param(index) => self.params[*index].clone(),
                    _ => "...".into(),
                });
                if text.contains(' ') { format!("({text})") } else { text }
            };
            let text = factors.iter().map(spell).collect::<Vec<_>>().join(" * ");
            let range = self.range(&Polynomial::term(factors.clone(), 1.into()));
            self.add_param(text, range, Vec::new(), factors.clone())
        }))
    }

    fn add_param(
        &mut self,
        text: String,
        possible: Interval,
        pointers: Vec<usize>,
        factors: Stride,
    ) -> usize {
        let range = possible.map(|end| end.clamp(-LARGEST, LARGEST));
        let may_exceed = range != possible;
        self.params.push(text);
        self.premises.params.push(Param { range, may_exceed, factors, pointers, uses: Vec::new() });
        self.params.len() - 1
    }
}
