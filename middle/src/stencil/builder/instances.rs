//! Instantiation. One function of the source may become several of the IR, one for each set of
//! whatever its body depends on: the levels of the calling region, or a float type.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::Builder;
use crate::source::Span;
use crate::stencil::{Argument, Function, FunctionId, FunctionKind, Module, OpKind, Value};

/// Adds functions to a module, and finds them again by a key of the front end's.
pub struct Instances<'m, Key> {
    pub module: &'m mut Module,
    ids: FxHashMap<Key, FunctionId>,
    /// In the functions that have been added.
    values: usize,
}

impl<'m, Key: Eq + Hash> Instances<'m, Key> {
    pub fn new(module: &'m mut Module) -> Self {
        Instances { module, ids: FxHashMap::default(), values: 0 }
    }

    pub fn get(&self, key: &Key) -> Option<FunctionId> {
        self.ids.get(key).copied()
    }

    /// A function that nothing calls needs no key.
    pub fn add(&mut self, key: Option<Key>, function: Function) -> FunctionId {
        self.values += function.values.len();
        let id = self.module.add_function(function);
        self.ids.extend(key.zip(Some(id)));
        id
    }

    /// The values so far, with those of the function being built. Arrays, unrolling and instances
    /// make far more of them than the source has tokens, so a front end must bound this.
    pub fn size(&self, open: &Builder) -> usize {
        self.values + open.function.values.len()
    }

    /// Appends a call, and gives its result if the callee has one.
    pub fn call(
        &self,
        caller: &mut Builder,
        callee: FunctionId,
        arguments: Vec<Argument>,
        span: Span,
    ) -> Option<Value> {
        let call = OpKind::Call { callee, arguments };
        if let FunctionKind::Function(ty) = self.module.function(callee).kind {
            return Some(caller.scalar(call, ty, span));
        }
        caller.effect(call, span);
        None
    }
}
