//! Whose maths functions a program calls. This is a part of its meaning, so it is settled before
//! the interpreter or any pass sees the program.
//!
//! ```text
//! y = pow(x, 3.0) + exp(x)     =>     y = x * x * x + exp(x)                   with foehn's own
//!                                     y = system_pow(x, 3.0) + system_exp(x)   with the system's
//! ```

use rustc_hash::FxHashMap;

use super::Elementary;
use crate::scalar::{Constant, Prim, Scalar};
use crate::source::Span;
use crate::stencil::{Block, Function, Op, OpKind, Type, Value, walk_mut};

/// A power up to this one is a product. Each further factor would add to the error.
const MOST_FACTORS: f64 = 4.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Maths {
    #[default]
    Own,
    System,
}

impl Maths {
    /// Takes functions as a front end has made them.
    pub fn settle<'a>(self, functions: impl IntoIterator<Item = &'a mut Function>) {
        for function in functions {
            let mut body = std::mem::take(&mut function.body);
            match self {
                Maths::Own => Powers { function, constants: FxHashMap::default() }.block(&mut body),
                Maths::System => walk_mut(&mut body, &mut call_system),
            }
            function.body = body;
        }
    }
}

fn call_system(op: &mut Op) {
    if let OpKind::Prim(prim, _) = &mut op.kind
        && let Prim::Elementary(function) = *prim
    {
        *prim = Prim::system(function.library());
    }
}

/// Turns small constant powers into products, and the power of one half into a square root.
struct Powers<'a> {
    function: &'a mut Function,
    constants: FxHashMap<Value, Constant>,
}

impl Powers<'_> {
    fn block(&mut self, block: &mut Block) {
        for mut op in std::mem::take(block) {
            op.blocks_mut().for_each(|nested| self.block(nested));
            if let Some(result) = op.result {
                let ty = self.function.element(result);
                if let Some(constant) = self.constant(&op.kind, ty) {
                    self.constants.insert(result, constant);
                } else if let OpKind::Prim(Prim::Elementary(Elementary::Pow), operands) = &op.kind
                    && let Some(exponent) = self.constants.get(&operands[1])
                {
                    let mut out = Writer { function: self.function, block, ty, span: op.span };
                    op.kind = out.power(operands[0], exponent.as_f64()).unwrap_or(op.kind);
                }
            }
            block.push(op);
        }
    }

    fn constant(&self, kind: &OpKind, ty: Scalar) -> Option<Constant> {
        match kind {
            OpKind::Constant(constant) => Some(*constant),
            OpKind::Prim(prim, operands) if !matches!(prim, Prim::Library(_)) => {
                let operands = operands.iter().map(|it| self.constants.get(it).copied());
                Some(prim.eval(&operands.collect::<Option<Vec<_>>>()?, ty))
            }
            _ => None,
        }
    }
}

/// Appends the steps of one power, but for the last.
struct Writer<'a> {
    function: &'a mut Function,
    block: &'a mut Block,
    ty: Scalar,
    span: Span,
}

impl Writer<'_> {
    fn power(&mut self, x: Value, exponent: f64) -> Option<OpKind> {
        if exponent == 0.5 {
            return Some(self.root(x));
        }
        if exponent.fract() != 0.0 || !(1.0..=MOST_FACTORS).contains(&exponent.abs()) {
            return None;
        }
        let count = exponent.abs() as u32;
        let (prim, operands) = match count {
            _ if exponent < 0.0 => (Prim::Div, [self.number(1.0), self.product(x, count)]),
            1 => (Prim::Mul, [x, self.number(1.0)]),
            _ => (Prim::Mul, self.factors(x, count)),
        };
        Some(OpKind::Prim(prim, operands.into()))
    }

    fn factors(&mut self, x: Value, count: u32) -> [Value; 2] {
        [count.div_ceil(2), count / 2].map(|count| self.product(x, count))
    }

    fn product(&mut self, x: Value, count: u32) -> Value {
        if count == 1 {
            return x;
        }
        let factors = self.factors(x, count);
        self.prim(Prim::Mul, &factors, self.ty)
    }

    /// Unlike a square root, the power is +0 at -0 and +infinity at -infinity.
    fn root(&mut self, x: Value) -> OpKind {
        let lowest = self.number(f64::NEG_INFINITY);
        let is_lowest = self.prim(Prim::Eq, &[x, lowest], Scalar::I1);
        let root = self.prim(Prim::Sqrt, &[x], self.ty);
        OpKind::Prim(Prim::Abs, vec![self.prim(Prim::Select, &[is_lowest, x, root], self.ty)])
    }

    fn number(&mut self, value: f64) -> Value {
        self.define(OpKind::Constant(Constant::float(self.ty, value)), self.ty)
    }

    fn prim(&mut self, prim: Prim, operands: &[Value], ty: Scalar) -> Value {
        self.define(OpKind::Prim(prim, operands.to_vec()), ty)
    }

    fn define(&mut self, kind: OpKind, ty: Scalar) -> Value {
        let value = self.function.add_value(Type::Scalar(ty), None, self.span);
        self.block.push(Op { result: Some(value), kind, span: self.span });
        value
    }
}
