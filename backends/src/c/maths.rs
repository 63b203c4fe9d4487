//! foehn's own maths functions. A routine is printed once for all its calls, as a function on
//! vectors. A scalar is computed as a vector, and floats as doubles. CUDA has only scalars.

use foehn_middle::maths::{BitOp, Choice, Elementary, Op, Operand, Routine, Stmt, TWO_OVER_PI};
use foehn_middle::scalar::{Constant, Prim, Scalar};

use super::helpers::{Helpers, Lanes};
use super::prims::{self, Binding, Expr};
use super::scalars::{literal, scalar_type};
use crate::code::{Code, commas, emit};

const DOUBLES: Lanes = Lanes(8);
/// A longer expression gets a name.
const LONGEST_INLINED: usize = 72;

pub fn on_scalars(helpers: &mut Helpers, function: Elementary, ty: Scalar) -> String {
    helpers.require(format!("foehn_{}_{ty}", function.name()), |helpers, name| {
        if helpers.options.cuda {
            return for_one_thread(helpers, function, ty, name);
        }
        let (float, splat) = (scalar_type(ty), helpers.splat(ty, DOUBLES));
        let arguments = commas(arguments(function).map(|name| format!("{splat}({name})")));
        let call = format!("{}({arguments})", on_vectors(helpers, function, ty, DOUBLES));
        let params = params(function, float);
        format!("FOEHN_INLINE {float} {name}({params}) {{ return FOEHN_LANE({call}, 0); }}\n")
    })
}

fn for_one_thread(helpers: &mut Helpers, function: Elementary, ty: Scalar, name: &str) -> String {
    helpers.require("foehn_bits".into(), |_, _| {
        include_str!("text/bits.c")
            .replace("foehn_u64v", "uint64_t")
            .replace("foehn_f64v", "double")
    });
    let (routine, float) = (function.routine(ty), scalar_type(ty));
    let mut printer = Printer::new(helpers, routine, 1);
    emit!(printer.code, "FOEHN_ROUTINE {float} {name}({}) {{", params(function, float));
    let (widen, narrow) = if ty == Scalar::F32 { ("(double)", "(float)") } else { ("", "") };
    for (register, name) in arguments(function).enumerate() {
        printer.define(register, |_| Expr::atom(format!("{widen}{name}")));
    }
    printer.block(&routine.body);
    let result = Expr::prefix(narrow, &printer.vector(routine.result));
    emit!(printer.code, "return {};", result.text);
    emit!(printer.code, "}}");
    printer.code.finish()
}

pub fn on_vectors(helpers: &mut Helpers, function: Elementary, ty: Scalar, lanes: Lanes) -> String {
    // What takes an argument to each vector of doubles, and what takes their results back.
    let (parts, whole): (&[_], _) = match (ty, lanes) {
        (Scalar::F64, _) => (&[""], ""),
        (_, DOUBLES) => (&["foehn_widen"], "foehn_narrow"),
        _ => (&["foehn_lower", "foehn_upper"], "foehn_join"),
    };
    helpers.on_vectors(function.name(), ty, lanes, |helpers| {
        require_basics(helpers, ty);
        let routine = function.routine(ty);
        let mut printer = Printer::new(helpers, routine, parts.len());
        emit!(printer.code, "FOEHN_STATIC $V $NAME({}) {{", params(function, "$V"));
        for (register, name) in arguments(function).enumerate() {
            printer.define(register, |it| match parts[it.part] {
                "" => Expr::atom(name),
                convert => it.declare("const foehn_f64v", Expr::atom(format!("{convert}({name})"))),
            });
        }
        printer.block(&routine.body);
        let results = printer.in_each_part(|it| it.vector(routine.result));
        let result =
            if whole.is_empty() { results[0].clone() } else { Expr::call(whole, &results) };
        emit!(printer.code, "return {};", result.text);
        emit!(printer.code, "}}");
        printer.code.finish()
    })
}

fn arguments(function: Elementary) -> impl Iterator<Item = &'static str> {
    ["x", "y"].into_iter().take(function.arity())
}

fn params(function: Elementary, ty: &str) -> String {
    commas(arguments(function).map(|name| format!("{ty} {name}")))
}

fn require_basics(helpers: &mut Helpers, ty: Scalar) {
    helpers.require("foehn_bits".into(), |helpers, _| {
        helpers.vector_type(Scalar::F64, DOUBLES);
        helpers.vector_type(Scalar::I1, DOUBLES);
        helpers.unsigned_type(Scalar::I64, DOUBLES);
        include_str!("text/bits.c").into()
    });
    if ty == Scalar::F32 {
        helpers.require("foehn_widen".into(), |helpers, _| {
            helpers.vector_type(ty, DOUBLES);
            helpers.vector_type(ty, Lanes(4));
            include_str!("text/widen.c").into()
        });
    }
}

/// A register full of floats has two parts. Their steps alternate, since a processor would not
/// look far enough ahead to overlap one long chain with the next.
struct Printer<'a> {
    code: Code,
    helpers: &'a mut Helpers,
    /// For each part and register, a name, or the expression if it goes straight into its only use.
    values: Vec<Vec<Expr>>,
    /// The part being printed.
    part: usize,
    uses: Vec<usize>,
    names: usize,
}

impl<'a> Printer<'a> {
    fn new(helpers: &'a mut Helpers, routine: &Routine, parts: usize) -> Printer<'a> {
        let values = vec![vec![Expr::atom(""); routine.registers]; parts];
        Printer { code: Code::default(), helpers, values, part: 0, uses: routine.uses(), names: 0 }
    }

    fn is_scalar(&self) -> bool {
        self.helpers.options.cuda
    }

    fn type_name(&self, is_truth: bool) -> &'static str {
        let names = if self.is_scalar() { ["double", "bool"] } else { ["foehn_f64v", "foehn_i1v"] };
        names[usize::from(is_truth)]
    }

    fn in_each_part<T>(&mut self, mut print: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let count = self.values.len();
        let in_part = |part| {
            self.part = part;
            print(self)
        };
        (0..count).map(in_part).collect()
    }

    fn define(&mut self, register: usize, mut value: impl FnMut(&mut Self) -> Expr) {
        self.in_each_part(|it| it.values[it.part][register] = value(it));
    }

    fn block(&mut self, block: &[Stmt]) {
        for stmt in block {
            match stmt {
                Stmt::Let(register, op, operands) => self.define(*register, |it| {
                    let value = it.op(*op, operands);
                    if it.uses[*register] == 1 && value.text.len() <= LONGEST_INLINED {
                        return value;
                    }
                    it.declare(&format!("const {}", it.type_name(op.gives_truth())), value)
                }),
                Stmt::Unless { condition, body, results } => self.unless(*condition, body, results),
            }
        }
    }

    fn unless(&mut self, condition: Operand, body: &[Stmt], results: &[Choice]) {
        for result in results {
            self.define(result.register, |it| {
                let usual = it.vector(result.usual);
                it.declare(it.type_name(false), usual)
            });
        }
        let is_usual = self.in_each_part(|it| it.vector(condition).text).join(" & ");
        let are_all_usual = match self.is_scalar() {
            true => is_usual,
            false => {
                format!("!{}((foehn_i1v)~({is_usual}), 0, FOEHN_V)", self.helpers.any(DOUBLES))
            }
        };
        emit!(self.code, "if (!FOEHN_LIKELY({are_all_usual})) {{");
        self.block(body);
        for result in results {
            let variable = Operand::Register(result.register);
            self.in_each_part(|it| {
                let chosen = it.prim(Prim::Select, &[condition, variable, result.rare]);
                emit!(it.code, "{} = {};", it.vector(variable).text, chosen.text);
            });
        }
        emit!(self.code, "}}");
    }

    fn declare(&mut self, ty: &str, value: Expr) -> Expr {
        self.names += 1;
        emit!(self.code, "{ty} t{} = {};", self.names, value.text);
        Expr::atom(format!("t{}", self.names))
    }

    fn op(&mut self, op: Op, operands: &[Operand]) -> Expr {
        let op = match op {
            Op::Prim(prim) => return self.prim(prim, operands),
            Op::Bits(op) => op,
        };
        let mut bits = |at: usize| {
            let real = self.vector(operands[at]);
            match real.text.strip_prefix("foehn_real") {
                Some(bits) if real.binding == Binding::Atom => bits.to_owned(),
                _ => format!("foehn_bits({})", real.text),
            }
        };
        let (x, value) = (bits(0), |bits: String| Expr::atom(format!("foehn_real({bits})")));
        match op {
            BitOp::And(mask) => value(format!("{x} & {mask:#x}u")),
            BitOp::Add(step) => value(format!("{x} + {step:#x}u")),
            BitOp::Xor => value(format!("{x} ^ {}", bits(1))),
            BitOp::ToExponent => value(format!("{x} << 52")),
            BitOp::FromExponent => value(format!("{x} >> 52")),
            BitOp::Digit => Expr::atom(format!("{}({x})", digit(self.helpers))),
        }
    }

    fn prim(&mut self, prim: Prim, operands: &[Operand]) -> Expr {
        let ty = if Op::Prim(prim).gives_truth() { Scalar::I1 } else { Scalar::F64 };
        let types = match prim {
            Prim::Select => vec![Scalar::I1, ty, ty],
            _ => vec![if prim.is_comparison() { Scalar::F64 } else { ty }; operands.len()],
        };
        let operand = |&operand: &Operand| match operand {
            Operand::Constant(value) if prims::broadcasts(prim, ty) => number(value),
            _ => self.vector(operand),
        };
        let operands: Vec<_> = operands.iter().map(operand).collect();
        match self.is_scalar() {
            true => prims::scalar(self.helpers, prim, &types, ty, &operands),
            false => prims::vector(self.helpers, DOUBLES, prim, &types, ty, &operands),
        }
    }

    fn vector(&mut self, operand: Operand) -> Expr {
        match operand {
            Operand::Register(register) => self.values[self.part][register].clone(),
            Operand::Constant(value) if self.is_scalar() => number(value),
            Operand::Constant(value) => {
                Expr::call(&self.helpers.splat(Scalar::F64, DOUBLES), &[number(value)])
            }
        }
    }
}

fn number(value: f64) -> Expr {
    Expr::atom(literal(Constant::float(Scalar::F64, value)))
}

fn digit(helpers: &mut Helpers) -> String {
    let line = |digits: &[f64]| format!("    {},\n", commas(digits.iter().map(f64::to_string)));
    let table: String = TWO_OVER_PI.chunks(8).map(line).collect();
    let table = format!("  static const double two_over_pi[64] = {{\n{table}  }};\n");
    if helpers.options.cuda {
        return helpers.require("foehn_digit".into(), |_, name| {
            format!("FOEHN_INLINE double {name}(uint64_t at) {{\n{table}  return two_over_pi[at % 64];\n}}\n")
        });
    }
    helpers.on_vectors("digit", Scalar::F64, DOUBLES, |helpers| {
        let body = helpers.fill(Scalar::F64, DOUBLES, "two_over_pi[FOEHN_LANE(at, l) % 64]");
        format!("FOEHN_STATIC $V $NAME(foehn_u64v at) {{\n{table}{body}}}\n")
    })
}
