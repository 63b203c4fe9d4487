//! Constant evaluation of control code, as it is built. A front end can resolve an `if` with it,
//! which matters because an `if` in the IR stops the growth of extents.

use rustc_hash::FxHashMap;

use crate::scalar::Constant;
use crate::stencil::Value;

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

    /// Records a scalar, or a local as it is declared.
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

    pub fn forget(&mut self, locals: Vec<Value>) {
        locals.into_iter().for_each(|local| self.set(local, None));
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
