//! Arithmetic that records itself, so that a routine is written as plain formulas.
//!
//! Recording shares equal operations, computes those on constants, and drops terms that are the
//! constant zero. The corrections that only `f64` needs thus vanish from a routine for `f32`.

use std::cell::{Cell, RefCell};
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

use super::routine::{BitOp, Choice, Op, Operand, Routine, Stmt};
use crate::scalar::Prim;

/// A sum with this has no bits left for a fraction, and ends in those of the integer plus the bias
/// of an exponent.
const ROUNDER: f64 = (3u64 << 51) as f64 + 1023.0;
const ZERO: Operand = Operand::Constant(0.0);

struct Recorder {
    is_single: bool,
    registers: Cell<usize>,
    /// Those of all open blocks, outermost first.
    stmts: RefCell<Vec<Stmt>>,
}

/// An `f64` in a routine that is being recorded.
#[derive(Clone, Copy)]
pub struct Word {
    recorder: &'static Recorder,
    operand: Operand,
}

#[derive(Clone, Copy)]
pub struct Truth(Word);

/// Records a function. If `is_single`, its arguments are values of `f32` and its result will be
/// rounded to one. A routine is recorded once and kept, so its empty recorder is never freed.
pub fn record<const N: usize>(is_single: bool, function: fn([Word; N]) -> Word) -> Routine {
    let recorder = Recorder { is_single, registers: Cell::new(N), stmts: RefCell::default() };
    let recorder = &*Box::leak(Box::new(recorder));
    let argument = |register| Word { recorder, operand: Operand::Register(register) };
    let result = function(std::array::from_fn(argument)).operand;
    let mut body = recorder.stmts.take();
    drop_unused(&mut body, &mut vec![result]);
    Routine { arity: N, registers: recorder.registers.get(), body, result }
}

fn drop_unused(block: &mut Vec<Stmt>, used: &mut Vec<Operand>) {
    block.reverse();
    block.retain_mut(|stmt| match stmt {
        Stmt::Let(register, _, operands) => {
            let is_used = used.contains(&Operand::Register(*register));
            used.extend(operands.iter().filter(|_| is_used));
            is_used
        }
        Stmt::Unless { condition, body, results } => {
            used.extend(results.iter().flat_map(|it| [*condition, it.usual, it.rare]));
            drop_unused(body, used);
            true
        }
    });
    block.reverse();
}

impl Recorder {
    fn new_register(&self) -> usize {
        self.registers.replace(self.registers.get() + 1)
    }

    fn apply(&self, op: Op, operands: &[Operand]) -> Operand {
        let constant = |it: &Operand| if let Operand::Constant(x) = *it { Some(x) } else { None };
        if let Some(known) = operands.iter().map(constant).collect::<Option<Vec<_>>>() {
            return Operand::Constant(op.eval(|at| known[at]));
        }
        match (op, operands) {
            (Op::Prim(Prim::Add), &[x, ZERO] | &[ZERO, x]) => return x,
            (Op::Prim(Prim::Sub), &[x, ZERO]) => return x,
            (Op::Prim(Prim::Sub), [x, y]) if x == y => return ZERO,
            (Op::Prim(Prim::Mul), [_, ZERO] | [ZERO, _]) => return ZERO,
            _ => {}
        }
        let mut stmts = self.stmts.borrow_mut();
        let earlier = stmts.iter().find_map(|stmt| match stmt {
            Stmt::Let(register, old, with) if *old == op && with == operands => Some(*register),
            // Masking twice is masking once.
            Stmt::Let(register, old @ Op::Bits(BitOp::And(_)), _) if *old == op => {
                (operands == [Operand::Register(*register)]).then_some(*register)
            }
            _ => None,
        });
        Operand::Register(earlier.unwrap_or_else(|| {
            let register = self.new_register();
            stmts.push(Stmt::Let(register, op, operands.to_vec()));
            register
        }))
    }
}

impl From<f64> for Operand {
    fn from(constant: f64) -> Operand {
        Operand::Constant(constant)
    }
}

impl From<Word> for Operand {
    fn from(word: Word) -> Operand {
        word.operand
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<T: Into<Operand>> $name<T> for Word {
            type Output = Word;

            fn $method(self, y: T) -> Word {
                self.apply(Op::Prim(Prim::$name), &[y.into()])
            }
        }

        impl $name<Word> for f64 {
            type Output = Word;

            fn $method(self, y: Word) -> Word {
                y.constant(self).$method(y)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

macro_rules! comparisons {
    ($($name:ident $method:ident),*) => {
        impl Word {$(
            pub fn $method(self, y: impl Into<Operand>) -> Truth {
                Truth(self.apply(Op::Prim(Prim::$name), &[y.into()]))
            }
        )*}
    };
}

comparisons!(Eq eq, Lt lt, Gt gt, Ge ge);

impl Neg for Word {
    type Output = Word;

    fn neg(self) -> Word {
        self.apply(Op::Prim(Prim::Neg), &[])
    }
}

impl Word {
    fn apply(self, op: Op, others: &[Operand]) -> Word {
        self.with(self.recorder.apply(op, &[&[self.operand], others].concat()))
    }

    fn with(self, operand: Operand) -> Word {
        Word { operand, ..self }
    }

    /// A constant in the same routine.
    pub fn constant(self, value: f64) -> Word {
        self.with(value.into())
    }

    /// Whether the routine is for `f32`, where one word is precise enough for everything.
    pub fn is_single(self) -> bool {
        self.recorder.is_single
    }

    pub fn abs(self) -> Word {
        self.apply(Op::Prim(Prim::Abs), &[])
    }

    /// A NaN stays one.
    pub fn at_most(self, limit: f64) -> Word {
        self.constant(limit).apply(Op::Prim(Prim::Min), &[self.operand])
    }

    /// A NaN stays one.
    pub fn at_least(self, limit: f64) -> Word {
        self.constant(limit).apply(Op::Prim(Prim::Max), &[self.operand])
    }

    pub fn bits(self, op: BitOp) -> Word {
        self.apply(Op::Bits(op), &[])
    }

    /// Negated where the sign bit of `x` is set.
    pub fn times_sign(self, x: Word) -> Word {
        self.apply(Op::Bits(BitOp::Xor), &[x.bits(BitOp::And(1 << 63)).operand])
    }

    /// Cut to so many significant bits, which makes products exact. `f32` has no need of it.
    pub fn leading(self, bits: u32) -> Word {
        if self.is_single() { self } else { self.bits(BitOp::And(u64::MAX << (53 - bits))) }
    }

    /// A third of it, cut to so many bits, and exactly three times that. With these, a term of a
    /// series that has a 3 in its denominator is an exact product.
    pub fn leading_third(self, bits: u32) -> (Word, Word) {
        let third = (self * (1.0 / 3.0)).leading(bits);
        (third, if self.is_single() { self } else { third * 3.0 })
    }

    /// The nearest integer, for a size below 2^50.
    pub fn rounded(self) -> Word {
        (self + ROUNDER) - ROUNDER
    }

    /// Two to the power of [`Word::rounded`], if that is a normal number.
    pub fn power_of_two(self) -> Word {
        (self + ROUNDER).bits(BitOp::ToExponent)
    }

    /// The sign and exponent bits, as a number from 0 to 4095, less `bias`.
    pub fn top_bits(self, bias: f64) -> Word {
        let unit = (1u64 << 52) as f64;
        self.bits(BitOp::FromExponent).bits(BitOp::Add(unit.to_bits())) - (unit + bias)
    }

    /// The bits of a whole number, in the lowest places of a word.
    pub fn integer_bits(self) -> Word {
        self + (3u64 << 51) as f64
    }
}

impl Truth {
    pub fn select(self, yes: impl Into<Operand>, no: impl Into<Operand>) -> Word {
        self.0.apply(Op::Prim(Prim::Select), &[yes.into(), no.into()])
    }

    /// Like `select`, but `rare` is computed only for a vector that needs it.
    pub fn or_else(self, usual: Word, rare: impl FnOnce() -> Word) -> Word {
        self.or_else_all([usual], || [rare()])[0]
    }

    pub fn or_else_all<const N: usize>(
        self,
        usual: [Word; N],
        rare: impl FnOnce() -> [Word; N],
    ) -> [Word; N] {
        let recorder = self.0.recorder;
        let start = recorder.stmts.borrow().len();
        let rare = rare();
        let results: [_; N] = std::array::from_fn(|at| Choice {
            register: recorder.new_register(),
            usual: usual[at].operand,
            rare: rare[at].operand,
        });
        let words = results.each_ref().map(|it| self.0.with(Operand::Register(it.register)));
        let mut stmts = recorder.stmts.borrow_mut();
        let body = stmts.split_off(start);
        stmts.push(Stmt::Unless { condition: self.0.operand, body, results: results.into() });
        words
    }
}

impl BitAnd for Truth {
    type Output = Truth;

    fn bitand(self, other: Truth) -> Truth {
        Truth(self.0.apply(Op::Prim(Prim::And), &[other.0.operand]))
    }
}

impl BitOr for Truth {
    type Output = Truth;

    fn bitor(self, other: Truth) -> Truth {
        Truth(self.0.apply(Op::Prim(Prim::Or), &[other.0.operand]))
    }
}
