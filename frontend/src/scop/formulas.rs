//! Reads C expressions as affine formulas and conditions, where they are such.
//!
//! A formula computes with integers that have no limits. C's value is congruent to it modulo the
//! size of its type, which sums and products preserve. So only where a value is compared, divided
//! or widened must it be known not to have wrapped around, and that is noted for a run-time check.

use foehn_middle::affine::{Atom, Cond, Expr};

use super::params::Type;
use super::parse::Node;
use super::polynomial::Polynomial;
use super::reader::{Fact, Meaning, Reader};
use super::types::{Class, Integer};
use crate::gtclang::lex::Kind;

/// Each definition may mention the one before several times.
const MOST_SUBSTITUTIONS: usize = 6;

/// A deeper expression is not taken as a formula, to spare the stack.
const DEEPEST: usize = 200;

struct Value {
    sum: Polynomial,
    ty: Type,
    /// The sum may lie outside the range of the type.
    may_wrap: bool,
}

impl Value {
    fn exactly(expr: Expr, ty: Type) -> Value {
        Value { sum: expr.into(), ty, may_wrap: false }
    }

    /// The result of arithmetic. A signed type does not overflow in a valid program.
    fn computed(sum: Polynomial, ty: Type, has_wrapped: bool) -> Value {
        Value { sum, ty, may_wrap: has_wrapped || !ty.integer().is_signed }
    }
}

impl Reader<'_> {
    /// The value that a variable of this type gets from an expression.
    pub fn formula(&mut self, node: Node, ty: Integer) -> Option<Expr> {
        self.attempt(|this| {
            let value = this.value(node)?;
            let value = this.convert(value, Type::Known(ty));
            this.exact(value)
        })
    }

    /// An address has 64 bits, and wraps around as they do.
    pub fn subscript(&mut self, node: Node) -> Option<Polynomial> {
        let value = self.attempt(|this| this.value(node))?;
        Some(self.convert(value, Type::Known(Integer::LONG)).sum)
    }

    /// A formula that must be a number, such as a step.
    pub fn number(&mut self, node: Node) -> Option<i64> {
        let number = self.formula(node, Integer::LONG)?.as_constant();
        number.or_else(|| self.pin(node))
    }

    /// Fails, but asks that the macros in an expression be read as their numbers next time.
    fn pin<T>(&mut self, node: Node) -> Option<T> {
        let unit = self.unit;
        if node.tokens().all(|at| unit.tokens[at].kind != Kind::Name) {
            node.walk(&mut |it| self.pinned.extend(unit.macro_of(&it.tokens()).map(str::to_owned)));
        }
        None
    }

    /// Fails if a counter is multiplied by a parameter, and then pins that if it is a macro.
    pub fn affine(&mut self, sum: Polynomial) -> Option<Expr> {
        let mut total = Expr::default();
        for (stride, multiple) in sum.0 {
            total = total
                + match multiple.as_constant() {
                    _ if stride.is_empty() => multiple,
                    Some(number) => self.product(&stride) * number,
                    None => {
                        let is_factor = |at: &usize| {
                            stride.iter().any(|it| it.has(&|atom| *atom == Atom::Param(*at)))
                        };
                        let names =
                            (0..self.params.len()).filter(is_factor).map(|it| &self.params[it]);
                        self.pinned.extend(names.filter(|it| self.unit.is_number(it)).cloned());
                        return None;
                    }
                };
        }
        Some(total)
    }

    /// Notes that a value must not have wrapped around.
    fn settle(&mut self, value: Value) -> Value {
        if value.may_wrap {
            self.note(Fact::Within(value.sum.clone(), value.ty.integer().range()));
        }
        Value { may_wrap: false, ..value }
    }

    fn exact(&mut self, value: Value) -> Option<Expr> {
        let expr = self.affine(value.sum)?;
        self.settle(Value { sum: expr.clone().into(), ..value });
        Some(expr)
    }

    fn convert(&mut self, value: Value, ty: Type) -> Value {
        let (from, to) = (value.ty.integer(), ty.integer());
        let is_doubtful = [value.ty, ty].iter().any(|it| matches!(it, Type::Widest(_)));
        let value = if to.bits > from.bits || is_doubtful { self.settle(value) } else { value };
        Value { ty, may_wrap: value.may_wrap || !to.holds(from), ..value }
    }

    fn promoted(&mut self, node: Node) -> Option<Value> {
        let value = self.value(node)?;
        Some(match value.ty {
            Type::Known(ty) => self.convert(value, Type::Known(ty.promoted())),
            Type::Widest(_) => value,
        })
    }

    /// Both in the type that C computes with.
    fn operands(&mut self, x: Node, y: Node) -> Option<[Value; 2]> {
        let both = [self.promoted(x)?, self.promoted(y)?];
        let types = both.each_ref().map(|it| it.ty);
        let common = types[0].integer().common(types[1].integer());
        let is_unsigned = |it: &Type| it.integer() == Integer::UNSIGNED;
        let ty = match types {
            [Type::Known(_), Type::Known(_)] => Type::Known(common),
            _ if types.iter().any(|it| matches!(it, Type::Known(it) if it.bits == 64)) => {
                Type::Known(common)
            }
            // `long` and `unsigned` agree where the latter does not wrap around.
            _ if types.iter().any(is_unsigned) => Type::Widest(Integer::UNSIGNED),
            _ => Type::Widest(common),
        };
        Some(both.map(|it| self.convert(it, ty)))
    }

    fn exact_operands(&mut self, x: Node, y: Node) -> Option<(Expr, Expr, Type)> {
        let [x, y] = self.operands(x, y)?;
        let ty = x.ty;
        Some((self.exact(x)?, self.exact(y)?, ty))
    }

    fn value(&mut self, node: Node) -> Option<Value> {
        let name = self.unit.macro_of(&node.tokens()).filter(|it| !self.unit.settled.contains(*it));
        let value = match name {
            Some(name) if self.pinned.contains(name) => {
                let value = self.parts(node)?;
                let value = self.settle(value);
                self.assume(format!("({name}) == {}", value.sum.as_constant()?));
                Value { ty: self.assume_type(name, value.ty.integer().promoted()), ..value }
            }
            Some(name) if self.is_invariant(node) => self.invariant(name.into(), node)?,
            _ if self.nesting == DEEPEST => return None,
            _ => {
                self.nesting += 1;
                let value = self.parts(node);
                self.nesting -= 1;
                value?
            }
        };
        value.sum.is_moderate().then_some(value)
    }

    fn invariant(&mut self, text: String, node: Node) -> Option<Value> {
        self.param(text, node).map(|(expr, ty)| Value::exactly(expr, ty))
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
        let as_a_whole = |this: &mut Self| {
            this.is_invariant(node).then(|| this.invariant(this.quote(node.tokens()), node))?
        };
        match node.kind() {
            "number_literal" => {
                let (number, ty) = Integer::literal(&self.spelling(node))?;
                Some(Value::exactly(number.into(), Type::Known(ty)))
            }
            _ if node.is_path() => self.variable(node),
            "sizeof_expression" => as_a_whole(self),
            "unary_expression" if matches!(node.operator(), "+" | "-") => {
                let it = self.promoted(node.part("argument"))?;
                let sign = if node.operator() == "-" { -1 } else { 1 };
                Some(Value::computed(it.sum * sign, it.ty, it.may_wrap))
            }
            "cast_expression" => {
                let (ty, it) =
                    (self.class_of_cast(node).integer()?, self.value(node.part("value"))?);
                Some(self.convert(it, Type::Known(ty)))
            }
            "binary_expression" => self.attempt(|this| this.binary(node)).or_else(|| {
                let is_arithmetic =
                    "+ - * / % << >> & | ^".split(' ').any(|it| it == node.operator());
                is_arithmetic.then(|| as_a_whole(self))?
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
                let (x, y, ty) = self.exact_operands(x, y)?;
                Some(Value::exactly(pick(vec![x, y]), ty))
            }
            _ => None,
        }
    }

    fn variable(&mut self, node: Node) -> Option<Value> {
        let name = self.spelling(node);
        if let Some(definition) = self.definition(&name).cloned() {
            let ty = definition.ty.filter(|_| self.substitutions < MOST_SUBSTITUTIONS)?;
            self.substitutions += 1;
            let value = self.value(definition.value);
            self.substitutions -= 1;
            return Some(self.convert(value?, Type::Known(ty)));
        }
        match self.meaning(&name) {
            Some(Meaning::Counter(depth)) => {
                Some(Value::exactly(Expr::counter(depth), Type::Known(self.loops[depth].ty)))
            }
            _ => self.is_invariant(node).then(|| self.invariant(name, node))?,
        }
    }

    fn binary(&mut self, node: Node) -> Option<Value> {
        let (left, right) = (node.part("left"), node.part("right"));
        if let operator @ ("<<" | ">>") = node.operator() {
            let (x, count) = (self.promoted(left)?, self.formula(right, Integer::LONG)?);
            let (ty, power) = (x.ty, 1 << count.as_constant().filter(|it| (0..31).contains(it))?);
            return Some(match operator {
                "<<" => Value::computed(x.sum * power, ty, true),
                _ => Value::exactly(self.exact(x)?.floor(power), ty),
            });
        }
        let [x, y] = self.operands(left, right)?;
        let (ty, has_wrapped) = (x.ty, x.may_wrap || y.may_wrap);
        let sum = match (node.operator(), y.sum.as_constant()) {
            ("+", _) => x.sum + y.sum,
            ("-", _) => x.sum + y.sum * -1,
            ("*", _) => self.factor(x.sum)?.times(&self.factor(y.sum)?)?,
            (operator @ ("/" | "%"), Some(1..)) => {
                let (x, divisor) = (self.exact(x)?, self.exact(y)?.constant);
                return Some(Value::exactly(self.division(operator, x, divisor), ty));
            }
            ("/" | "%", _) => return self.pin(right),
            ("&", Some(mask @ 0..)) if (mask + 1).count_ones() == 1 => {
                self.exact(y)?;
                return Some(Value::exactly(self.affine(x.sum)?.modulo(mask + 1), ty));
            }
            _ => return None,
        };
        Some(Value::computed(sum, ty, has_wrapped))
    }

    /// Keeps an invariant such as `n * m + 2` together, since it may be one stride.
    fn factor(&mut self, sum: Polynomial) -> Option<Polynomial> {
        if sum.varies() || sum.0.len() < 2 { Some(sum) } else { Some(self.affine(sum)?.into()) }
    }

    /// C rounds toward zero. That makes two cases for isl, unless the dividend is not negative.
    fn division(&mut self, operator: &str, x: Expr, divisor: i64) -> Expr {
        let is_natural = self.range(&x.clone().into())[0] >= 0;
        let adds_counter =
            |(atom, factor): &(Atom, i64)| matches!(atom, Atom::Counter(_)) && *factor > 0;
        let is_parity = x.constant >= 0 && x.terms().iter().all(adds_counter);
        match operator {
            "/" if is_natural => x.floor(divisor),
            "/" => x.quotient(divisor),
            // As in the `(i + colour) % 2` of a red-black sweep, whose first `i` is a parameter.
            _ if is_natural
                || is_parity && self.range(&x.clone().into())[0] < i64::from(i16::MIN) =>
            {
                self.note(Fact::Within(x.clone().into(), [0, i64::MAX]));
                x.modulo(divisor)
            }
            _ => x.clone() - x.quotient(divisor) * divisor,
        }
    }

    /// `x < y ? x : y` and its kin.
    fn extreme(&mut self, node: Node) -> Option<Value> {
        let test = node.part("condition").bare();
        let is_less = match test.operator() {
            "<" | "<=" => true,
            ">" | ">=" => false,
            _ => return None,
        };
        let (x, y, _) = self.exact_operands(test.part("left"), test.part("right"))?;
        let (then, otherwise, ty) = self.perhaps(false, |this| {
            this.exact_operands(node.field("consequence")?, node.part("alternative"))
        })?;
        let is_straight = (&then, &otherwise) == (&x, &y);
        let pick = if is_less == is_straight { Expr::least } else { Expr::greatest };
        (is_straight || (&then, &otherwise) == (&y, &x))
            .then(|| Value::exactly(pick(vec![x, y]), ty))
    }

    pub fn condition(&mut self, node: Node) -> Option<Cond> {
        let node = node.bare();
        self.attempt(|this| match node.operator() {
            "!" => Some(!this.condition(node.part("argument"))?),
            operator @ ("&&" | "||") => {
                let (left, mark) = (this.condition(node.part("left"))?, this.notes.len());
                let right = this.condition(node.part("right"))?;
                let goes_on = if operator == "&&" { left.clone() } else { !left.clone() };
                for note in &mut this.notes[mark..] {
                    note.when = note.when.clone().and(goes_on.clone());
                }
                Some(if operator == "&&" { left.and(right) } else { left.or(right) })
            }
            operator @ ("==" | "!=") if this.spelling(node.part("right")) == "NULL" => {
                this.flag(node.part("left").bare())?.compare(operator, 0.into())
            }
            operator @ ("<" | "<=" | ">" | ">=" | "==" | "!=") => {
                let (x, y, _) = this.exact_operands(node.part("left"), node.part("right"))?;
                x.compare(operator, y)
            }
            _ if node.is_path()
                && this.is_invariant(node)
                && this.class(node).integer().is_none() =>
            {
                Some(this.flag(node)?.at_least(1))
            }
            _ => {
                let value = this.value(node)?;
                Some(!this.exact(value)?.equals(0))
            }
        })
    }

    /// Whether a pointer is set. A floating-point number is left alone, since its test could trap.
    fn flag(&mut self, node: Node) -> Option<Expr> {
        let is_plain = node.is_path() && self.is_invariant(node);
        let declaration = self.surroundings.path(&self.spelling(node));
        let is_testable = declaration
            .is_none_or(|it| !it.is_volatile && (it.is_pointer() || it.class == Class::Unknown));
        (is_plain && is_testable).then(|| self.truth(node))
    }
}
