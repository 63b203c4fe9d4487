//! Finds the values that can be printed inside their only use, so that expressions read as written.

use foehn_middle::loops::{Nest, Op, Stmt, Value};

pub struct Uses {
    counts: Vec<usize>,
    /// It is used in the stretch of its block where it is defined, before anything changes.
    is_near: Vec<bool>,
}

impl Uses {
    pub fn of(nest: &Nest) -> Uses {
        let mut uses =
            Uses { counts: vec![0; nest.values.len()], is_near: vec![true; nest.values.len()] };
        uses.visit(&nest.body, &mut vec![0; nest.values.len()], &mut 0);
        uses
    }

    fn visit(&mut self, block: &[Stmt], defined_in: &mut [usize], stretch: &mut usize) {
        for stmt in block {
            // A splat is printed at each of its own uses, and a call once for each lane.
            let is_repeated = matches!(stmt, Stmt::Define(_, Op::Splat(_) | Op::Extern { .. }));
            for Value(operand) in stmt.operands() {
                self.counts[operand as usize] += 1;
                self.is_near[operand as usize] &=
                    defined_in[operand as usize] == *stretch && !is_repeated;
            }
            match stmt {
                Stmt::Define(value, _) => defined_in[value.0 as usize] = *stretch,
                _ => *stretch += 1,
            }
            if let Some(body) = stmt.body() {
                self.visit(body, defined_in, stretch);
                *stretch += 1;
            }
        }
    }

    pub fn count(&self, value: Value) -> usize {
        self.counts[value.0 as usize]
    }

    pub fn can_inline(&self, value: Value) -> bool {
        self.count(value) == 1 && self.is_near[value.0 as usize]
    }
}
