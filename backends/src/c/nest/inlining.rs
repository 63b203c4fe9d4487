//! Finds the values that can be printed inside their only use, so that expressions read as written.

use foehn_middle::loops::{Nest, Op, Stmt, Value};

pub struct Uses {
    counts: Vec<usize>,
    is_inlined: Vec<bool>,
}

impl Uses {
    /// A value goes into the statement that uses it only if `may_join` agrees.
    pub fn of(nest: &Nest, may_join: &dyn Fn(Value, &Stmt) -> bool) -> Uses {
        let is_inlined = vec![false; nest.values.len()];
        let mut uses = Uses { counts: nest.use_counts(), is_inlined };
        uses.visit(nest, &nest.body, may_join);
        uses
    }

    /// Inlining must not change the order of operations, so candidates wait on a stack.
    fn visit(&mut self, nest: &Nest, block: &[Stmt], may_join: &dyn Fn(Value, &Stmt) -> bool) {
        let mut waiting: Vec<Value> = Vec::new();
        for stmt in block {
            // A splat is printed at each of its own uses, and a call once for each lane.
            let takes_any = !matches!(stmt, Stmt::Define(_, Op::Splat(_) | Op::Extern { .. }));
            let operands = stmt.operands();
            while let Some(value) = waiting.pop_if(|it| takes_any && operands.contains(it)) {
                self.is_inlined[value.index()] = may_join(value, stmt);
            }
            match stmt {
                Stmt::Define(_, Op::Splat(_) | Op::Constant(_) | Op::Variable(_)) => {}
                Stmt::Define(value, op) => {
                    // A load or a store shows the name anyway.
                    let is_stored =
                        |it: &Stmt| matches!(it, Stmt::Store { value: own, .. } if own == value);
                    let needs_name = nest.info(*value).name.is_some()
                        && !matches!(op, Op::Load(_))
                        && !block
                            .iter()
                            .rev()
                            .take_while(|it| !matches!(it, Stmt::Define(..)))
                            .any(is_stored);
                    let is_candidate = self.count(*value) == 1 && !needs_name;
                    waiting.extend(is_candidate.then_some(*value));
                }
                _ => waiting.clear(),
            }
            stmt.body().into_iter().for_each(|body| self.visit(nest, body, may_join));
        }
    }

    pub fn count(&self, value: Value) -> usize {
        self.counts[value.index()]
    }

    pub fn can_inline(&self, value: Value) -> bool {
        self.is_inlined[value.index()]
    }
}
