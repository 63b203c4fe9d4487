//! Reads C expressions as affine formulas and conditions, where they are such.

use foehn_middle::affine::{Atom, Cond, Expr};

use super::declarations::{Class, Shape};
use super::nest::{Meaning, Reader};
use super::parse::Node;
use crate::gtclang::lex::Kind;
use crate::gtclang::tokens::text_at;

struct Value {
    expr: Expr,
    is_unsigned: bool,
}

fn literal(text: &str) -> Option<Value> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let digits = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let value = match digits.strip_prefix("0x").or_else(|| digits.strip_prefix("0X")) {
        Some(hexadecimal) => i64::from_str_radix(hexadecimal, 16),
        None => i64::from_str_radix(digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    Some(Value { expr: (sign * value.ok()?).into(), is_unsigned: text.contains(['u', 'U']) })
}

impl Reader<'_> {
    /// Leaves no trace of an attempt that fails.
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let marks = (self.params.len(), self.assumptions.len(), self.unsigned.len());
        let found = read(self);
        if found.is_none() {
            self.params.truncate(marks.0);
            self.assumptions.truncate(marks.1);
            self.unsigned.truncate(marks.2);
        }
        found
    }

    pub fn formula(&mut self, node: Node) -> Option<Expr> {
        self.attempt(|this| this.value(node)).map(|it| it.expr)
    }

    /// A formula that must be a number, such as a step.
    pub fn number(&mut self, node: Node) -> Option<i64> {
        let number = self.formula(node)?.as_constant();
        number.or_else(|| self.pin(node).and(None))
    }

    /// Asks that the macros in an expression be read as their numbers next time.
    fn pin(&mut self, node: Node) -> Option<()> {
        let unit = self.unit;
        node.tokens().all(|at| unit.tokens[at].kind != Kind::Name).then(|| {
            node.walk(&mut |it| self.pinned.extend(unit.macro_of(&it.tokens()).map(str::to_owned)));
        })
    }

    fn value(&mut self, node: Node) -> Option<Value> {
        let name = self.unit.macro_of(&node.tokens()).filter(|it| !self.unit.settled.contains(*it));
        let value = match name {
            Some(name) if self.pinned.contains(name) => {
                let value = self.parts(node)?;
                self.assume(format!("({name}) == {}", value.expr.as_constant()?));
                value
            }
            Some(name) if self.is_invariant(node) => self.param(name.into(), node)?,
            _ => self.parts(node)?,
        };
        if value.is_unsigned {
            self.unsigned.push(value.expr.clone());
        }
        Some(value).filter(|it| it.expr.magnitude() <= Expr::LARGEST)
    }

    fn parts(&mut self, node: Node) -> Option<Value> {
        if let Some(inner) = node.inner() {
            // A macro has the same tokens as the comma that parsing added.
            return if inner.tokens() == node.tokens() {
                self.parts(inner)
            } else {
                self.value(inner)
            };
        }
        match node.kind() {
            "number_literal" => literal(&self.spelling(node)),
            _ if node.is_path() => match self.meaning(&self.spelling(node)) {
                Some(Meaning::Counter(depth)) => Some(Value {
                    expr: Expr::counter(depth),
                    is_unsigned: self.loops[depth].is_unsigned,
                }),
                _ if self.is_invariant(node) => self.param(self.spelling(node), node),
                _ => None,
            },
            "unary_expression" if matches!(node.operator(), "+" | "-") => {
                let it = self.value(node.part("argument"))?;
                Some(Value { expr: if node.operator() == "-" { -it.expr } else { it.expr }, ..it })
            }
            "cast_expression" => {
                let tokens = &self.unit.tokens[node.part("type").tokens()];
                let (class, _, length) = self.surroundings.specifiers(tokens)?;
                let is_wide =
                    length == tokens.len() && matches!(class, Class::Signed | Class::Unsigned);
                let it = self.value(node.part("value")).filter(|_| is_wide)?;
                Some(Value { is_unsigned: class == Class::Unsigned, ..it })
            }
            "binary_expression" => self.attempt(|this| this.binary(node)).or_else(|| {
                let is_param = node.operator() == "*" && self.is_invariant(node);
                is_param.then(|| self.param(self.quote(node.tokens()), node))?
            }),
            "conditional_expression" => self.extreme(node),
            "call_expression" => {
                let name = self.spelling(node.part("function"));
                let pick = match &*name {
                    _ if self.unit.definition(&name).is_some() => return None,
                    "min" => Expr::least,
                    "max" => Expr::greatest,
                    _ => return None,
                };
                let [x, y] = node.part("arguments").children().try_into().ok()?;
                let (x, y, is_unsigned) = self.operands(x, y)?;
                Some(Value { expr: pick(vec![x, y]), is_unsigned })
            }
            _ => None,
        }
    }

    /// If either is unsigned, C converts the other.
    fn operands(&mut self, x: Node, y: Node) -> Option<(Expr, Expr, bool)> {
        let (x, y) = (self.value(x)?, self.value(y)?);
        let is_unsigned = x.is_unsigned || y.is_unsigned;
        if is_unsigned {
            self.unsigned.extend([x.expr.clone(), y.expr.clone()]);
        }
        Some((x.expr, y.expr, is_unsigned))
    }

    fn binary(&mut self, node: Node) -> Option<Value> {
        let (left, right) = (node.part("left"), node.part("right"));
        let (x, y, is_unsigned) = self.operands(left, right)?;
        let varies = |it: &Expr| it.has(&|atom| matches!(atom, Atom::Counter(_)));
        let expr = match (node.operator(), x.as_constant(), y.as_constant()) {
            ("+", ..) => x + y,
            ("-", ..) => x - y,
            ("*", Some(factor), _) => y * factor,
            ("*", _, Some(factor)) => x * factor,
            ("/", _, Some(divisor @ 1..)) => x.quotient(divisor),
            ("%", _, Some(divisor @ 1..)) => x.clone() - x.quotient(divisor) * divisor,
            ("<<", _, Some(count @ 0..31)) => x * (1 << count),
            (">>", _, Some(count @ 0..31)) => x.floor(1 << count),
            ("&", _, Some(mask @ 0..)) if (mask + 1).count_ones() == 1 => x.modulo(mask + 1),
            ("*", ..) if varies(&x) || varies(&y) => {
                return self.pin(if varies(&x) { right } else { left }).and(None);
            }
            ("/" | "%", ..) => return self.pin(right).and(None),
            _ => return None,
        };
        Some(Value { expr, is_unsigned })
    }

    /// `x < y ? x : y` and its kin.
    fn extreme(&mut self, node: Node) -> Option<Value> {
        let test = node.part("condition").bare();
        let is_less = match test.operator() {
            "<" | "<=" => true,
            ">" | ">=" => false,
            _ => return None,
        };
        let (x, y, is_unsigned) = self.operands(test.part("left"), test.part("right"))?;
        let (then, otherwise, _) =
            self.operands(node.field("consequence")?, node.part("alternative"))?;
        let is_straight = (&then, &otherwise) == (&x, &y);
        let pick = if is_less == is_straight { Expr::least } else { Expr::greatest };
        (is_straight || (&then, &otherwise) == (&y, &x))
            .then(|| Value { expr: pick(vec![x, y]), is_unsigned })
    }

    pub fn condition(&mut self, node: Node) -> Option<Cond> {
        let node = node.bare();
        self.attempt(|this| match node.operator() {
            "!" => Some(!this.condition(node.part("argument"))?),
            "&&" => {
                Some(this.condition(node.part("left"))?.and(this.condition(node.part("right"))?))
            }
            "||" => {
                Some(this.condition(node.part("left"))?.or(this.condition(node.part("right"))?))
            }
            operator @ ("<" | "<=" | ">" | ">=" | "==" | "!=") => {
                let (x, y, _) = this.operands(node.part("left"), node.part("right"))?;
                x.compare(operator, y)
            }
            _ => Some(!this.value(node)?.expr.equals(0)),
        })
    }

    /// Whether it has one value throughout the region, and can be computed ahead of it.
    pub fn is_invariant(&self, node: Node) -> bool {
        let (mut is_invariant, tokens) = (true, self.unit.tokens);
        node.walk(&mut |it| {
            is_invariant &= match it.kind() {
                _ if it.is_path() => {
                    self.meaning(&self.spelling(it)).is_none() && !self.changes(&self.spelling(it))
                }
                // It can only be a macro from a header that was not read.
                "call_expression" => {
                    let name = text_at(tokens, it.tokens().start);
                    !name.contains(|c: char| c.is_lowercase())
                        && self.surroundings.get(name).is_none()
                }
                "binary_expression" if matches!(it.operator(), "/" | "%") => {
                    it.part("right").tokens().all(|at| tokens[at].kind != Kind::Name)
                }
                kind => !["subscript", "pointer", "assignment", "update"]
                    .iter()
                    .any(|it| kind.starts_with(it)),
            }
        });
        is_invariant
    }

    /// Makes an invariant a parameter, unless it is known not to be an integer.
    fn param(&mut self, text: String, node: Node) -> Option<Value> {
        let mut classes = Vec::new();
        node.walk(&mut |it| {
            classes.extend(match it.kind() {
                "number_literal" => Some(match literal(&self.spelling(it)) {
                    Some(value) if value.is_unsigned => Class::Unsigned,
                    Some(_) => Class::Signed,
                    None => Class::Other,
                }),
                "identifier" if node.kind() != "field_expression" => {
                    Some(match self.surroundings.get(&self.spelling(it)) {
                        Some(it) if it.shape == Shape::Scalar && !it.is_volatile => it.class,
                        Some(_) => Class::Other,
                        None => Class::Unknown,
                    })
                }
                "field_expression" | "cast_expression" | "sizeof_expression" => {
                    Some(Class::Unknown)
                }
                _ => None,
            })
        });
        if classes.contains(&Class::Other) {
            return None;
        }
        if classes.contains(&Class::Unknown) {
            // Only a signed integer passes.
            self.assume(format!("(({text}) * 0 - 1) / 2 == 0"));
        }
        let index = self.params.iter().position(|known| *known == text).unwrap_or_else(|| {
            self.params.push(text);
            self.params.len() - 1
        });
        Some(Value { expr: Expr::param(index), is_unsigned: classes.contains(&Class::Unsigned) })
    }

    fn assume(&mut self, condition: String) {
        if !self.assumptions.contains(&condition) {
            self.assumptions.push(condition);
        }
    }
}
