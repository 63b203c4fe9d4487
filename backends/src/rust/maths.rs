//! foehn's own maths functions. Each routine is printed once, as a function on vectors of `f64`.

use foehn_middle::loops::Kernel;
use foehn_middle::maths::{BitOp, Elementary, Op, Operand, Stmt, TWO_OVER_PI};
use foehn_middle::scalar::{Constant, Scalar};

use super::{Writer, commas, names, nest};

/// Prints the routines that a kernel calls.
pub fn print(out: &mut Writer, kernel: &Kernel) {
    let called = kernel.elementary_calls();
    for &(function, ty) in &called {
        let (routine, vector) = (function.routine(ty), "Vector<f64, S>");
        let (arity, name) = (function.arity(), function.name());
        let params = commas((0..arity).map(|register| operand(Operand::Register(register))));
        out.line("");
        out.line("#[inline(always)]");
        out.open(format!("fn {ty}_{name}<S: Isa>([{params}]: [{vector}; {arity}]) -> {vector} {{"));
        out.open("t0.out_of_line(#[inline(always)] move || {");
        block(out, &routine.body);
        out.line(operand(routine.result));
        out.close("})");
        out.close("}");
    }
    let is_periodic = |it| matches!(it, Elementary::Sin | Elementary::Cos | Elementary::Tan);
    if called.iter().any(|&(function, _)| is_periodic(function)) {
        out.line("");
        out.line(format!("static TWO_OVER_PI: [f64; 64] = {TWO_OVER_PI:?};"));
    }
}

pub fn call(function: Elementary, ty: Scalar, arguments: &str) -> String {
    match ty {
        Scalar::F64 => format!("{ty}_{}([{arguments}])", function.name()),
        _ => format!("in_doubles([{arguments}], {ty}_{})", function.name()),
    }
}

fn block(out: &mut Writer, stmts: &[Stmt]) {
    for stmt in stmts {
        match stmt {
            Stmt::Let(register, op, operands) => {
                let operands: Vec<_> = operands.iter().copied().map(operand).collect();
                out.line(format!("let t{register} = {};", apply(*op, &operands)));
            }
            Stmt::Unless { condition, body, results } => {
                let condition = operand(*condition);
                for it in results {
                    out.line(format!("let mut t{} = {};", it.register, operand(it.usual)));
                }
                out.open(format!("if !{condition}.all() {{"));
                block(out, body);
                for it in results {
                    let (register, rare) = (it.register, operand(it.rare));
                    out.line(format!("t{register} = {condition}.select(t{register}, {rare});"));
                }
                out.close("}");
            }
        }
    }
}

fn apply(op: Op, operands: &[String]) -> String {
    let x = &operands[0];
    match op {
        Op::Prim(prim) => nest::operation(prim, x, &commas(&operands[1..])),
        Op::Bits(BitOp::And(mask)) => format!("{x}.and_bits({mask:#x})"),
        Op::Bits(BitOp::Xor) => format!("{x}.xor_bits({})", operands[1]),
        Op::Bits(BitOp::Add(step)) => format!("{x}.map_bits(|x| x.wrapping_add({step:#x}))"),
        Op::Bits(BitOp::ToExponent) => format!("{x}.map_bits(|x| x << 52)"),
        Op::Bits(BitOp::FromExponent) => format!("{x}.map_bits(|x| x >> 52)"),
        Op::Bits(BitOp::Digit) => format!("{x}.map(|x| TWO_OVER_PI[x.to_bits() as usize % 64])"),
    }
}

fn operand(operand: Operand) -> String {
    match operand {
        Operand::Register(register) => format!("t{register}"),
        Operand::Constant(value) => {
            format!("t0.filled({})", names::constant(Constant::float(Scalar::F64, value), ""))
        }
    }
}
