//! What is known at compile time while a stencil's `Do` is lowered. An `if` on such a value is
//! resolved here, because an `if` in the IR stops the growth of extents and this one must not.

use foehn_middle::scalar::Constant;
use foehn_middle::stencil::Value;
use rustc_hash::FxHashMap;

/// The values of scalars, and the present contents of locals.
#[derive(Default)]
pub struct Known {
    values: FxHashMap<Value, Constant>,
    /// Each change of a local, with what it held before.
    journal: Vec<(Value, Option<Constant>)>,
}

impl Known {
    pub fn get(&self, value: Value) -> Option<Constant> {
        self.values.get(&value).copied()
    }

    /// Records a scalar, which never changes.
    pub fn define(&mut self, value: Value, constant: Option<Constant>) {
        match constant {
            Some(constant) => self.values.insert(value, constant),
            None => self.values.remove(&value),
        };
    }

    pub fn set(&mut self, local: Value, contents: Option<Constant>) {
        self.journal.push((local, self.get(local)));
        self.define(local, contents);
    }

    pub fn mark(&self) -> usize {
        self.journal.len()
    }

    /// Takes back the changes since the mark, and returns the locals that they touched.
    pub fn undo(&mut self, mark: usize) -> Vec<Value> {
        let changes = self.journal.split_off(mark);
        changes.iter().rev().for_each(|&(local, before)| self.define(local, before));
        changes.into_iter().map(|(local, _)| local).collect()
    }
}
