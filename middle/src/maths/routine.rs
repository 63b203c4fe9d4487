//! A maths function as a list of exact operations on `f64`, and the result that this defines.

use super::coefficients::TWO_OVER_PI;
use crate::scalar::Prim;

/// Its first registers hold the arguments. Each of the others is defined once.
#[derive(Debug)]
pub struct Routine {
    pub arity: usize,
    pub registers: usize,
    pub body: Vec<Stmt>,
    pub result: Operand,
}

#[derive(Debug)]
pub enum Stmt {
    Let(usize, Op, Vec<Operand>),
    /// Work that few arguments need. A vector skips it if the condition holds in all its lanes,
    /// and else selects each result lane by lane, so no lane depends on its neighbours.
    Unless {
        condition: Operand,
        body: Vec<Stmt>,
        results: Vec<Choice>,
    },
}

#[derive(Debug)]
pub struct Choice {
    pub register: usize,
    /// Where the condition holds.
    pub usual: Operand,
    /// Where it does not. It may be a register of the body.
    pub rare: Operand,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    Register(usize),
    Constant(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    /// On `f64`, except that `And` and `Or` are on truth values.
    Prim(Prim),
    Bits(BitOp),
}

/// Takes an `f64` for a 64-bit integer with the same bits, and gives one in the same way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BitOp {
    And(u64),
    /// It wraps.
    Add(u64),
    Xor,
    /// Shifts left by 52, which moves the lowest bits into the exponent.
    ToExponent,
    /// Shifts right by 52, and fills with zeros.
    FromExponent,
    /// The entry of [`TWO_OVER_PI`] that the lowest six bits give.
    Digit,
}

impl Op {
    pub fn gives_truth(self) -> bool {
        matches!(self, Op::Prim(it) if it.is_comparison() || matches!(it, Prim::And | Prim::Or))
    }

    /// A truth value is 1 or 0.
    #[inline]
    pub(super) fn eval(self, operand: impl Fn(usize) -> f64) -> f64 {
        let x = operand(0);
        match self {
            Op::Prim(Prim::Add) => x + operand(1),
            Op::Prim(Prim::Sub) => x - operand(1),
            Op::Prim(Prim::Mul | Prim::And) => x * operand(1),
            Op::Prim(Prim::Or) => x.max(operand(1)),
            Op::Prim(Prim::Select) => operand(if x == 1.0 { 1 } else { 2 }),
            Op::Prim(prim) if prim.is_comparison() => prim.compare(x, operand(1)).as_f64(),
            Op::Prim(prim) => prim.on_floats(x, operand(prim.arity() - 1)),
            Op::Bits(op) => f64::from_bits(match op {
                BitOp::And(mask) => x.to_bits() & mask,
                BitOp::Add(step) => x.to_bits().wrapping_add(step),
                BitOp::Xor => x.to_bits() ^ operand(1).to_bits(),
                BitOp::ToExponent => x.to_bits() << 52,
                BitOp::FromExponent => x.to_bits() >> 52,
                BitOp::Digit => TWO_OVER_PI[x.to_bits() as usize % 64].to_bits(),
            }),
        }
    }
}

impl Operand {
    #[inline]
    fn value(self, registers: &[f64]) -> f64 {
        match self {
            Operand::Register(register) => registers[register],
            Operand::Constant(constant) => constant,
        }
    }
}

impl Routine {
    /// Ignores arguments beyond its arity.
    pub fn eval(&self, arguments: [f64; 2]) -> f64 {
        let mut registers = vec![0.0; self.registers];
        registers[..self.arity].copy_from_slice(&arguments[..self.arity]);
        run(&self.body, &mut registers);
        self.result.value(&registers)
    }

    /// For each register, how many operands name it. A condition counts for its test and for
    /// each choice.
    pub fn uses(&self) -> Vec<usize> {
        fn collect(block: &[Stmt], all: &mut Vec<Operand>) {
            for stmt in block {
                match stmt {
                    Stmt::Let(_, _, operands) => all.extend(operands),
                    Stmt::Unless { condition, body, results } => {
                        all.push(*condition);
                        all.extend(results.iter().flat_map(|it| [*condition, it.usual, it.rare]));
                        collect(body, all);
                    }
                }
            }
        }
        let mut all = vec![self.result];
        collect(&self.body, &mut all);
        let count = |register| all.iter().filter(|&&it| it == Operand::Register(register)).count();
        (0..self.registers).map(count).collect()
    }
}

fn run(block: &[Stmt], registers: &mut [f64]) {
    for stmt in block {
        match stmt {
            Stmt::Let(register, op, operands) => {
                registers[*register] = op.eval(|at| operands[at].value(registers))
            }
            Stmt::Unless { condition, body, results } => {
                let is_usual = condition.value(registers) == 1.0;
                if !is_usual {
                    run(body, registers);
                }
                for &Choice { register, usual, rare } in results {
                    registers[register] = if is_usual { usual } else { rare }.value(registers);
                }
            }
        }
    }
}
