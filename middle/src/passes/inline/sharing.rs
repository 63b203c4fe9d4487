//! Expands equal work once. Without this, a five-point function nested eight deep would be expanded
//! 5⁷ times, although it is read at only 113 points.
//!
//! Results are kept for as long as the outermost call without effects lasts. Meanwhile nothing is
//! written but its own locals, so a closure that reads none of those has one value at each point.

use rustc_hash::FxHashMap;

use super::closures::ClosureId;
use super::{Inlined, Inliner};
use crate::geometry::Offset;
use crate::stencil::Value;

/// A block of the output that is being filled.
#[derive(Clone, Copy, PartialEq)]
pub struct Scope {
    pub serial: usize,
    /// No earlier value is defined in it.
    pub first_value: Value,
}

/// The outermost expansion of a closure without effects.
pub struct Shared {
    depth: usize,
    first_value: Value,
    /// For each closure and point, the result and the block that holds it.
    results: FxHashMap<(ClosureId, Offset), (Value, Scope)>,
}

impl Inliner<'_> {
    /// The value of a closure at the current point.
    pub(super) fn evaluate(&mut self, id: ClosureId) -> Inlined<Value> {
        let (needs, key) = (self.closures.get(id).needs, (id, self.shift));
        let shared = match &self.shared {
            _ if needs.has_effects => return self.expand(id),
            Some(shared) if needs.newest_local >= Some(shared.first_value) => {
                return self.expand(id);
            }
            Some(shared) => shared,
            None => return self.outermost(id),
        };
        let depth = match shared.results.get(&key) {
            Some(&(value, scope)) if self.scopes.contains(&scope) => {
                return Ok(value);
            }
            // It was computed in another branch. This time it goes before the branches, as far out
            // as its arguments allow. A check must not see it run where it is not needed.
            Some(_) if !self.module.is_checked => {
                let holds_argument = |it: &Scope| Some(it.first_value) <= needs.newest_scalar;
                self.scopes.partition_point(holds_argument).max(shared.depth)
            }
            _ => self.scopes.len(),
        };
        let scopes = self.scopes.split_off(depth);
        let blocks = self.out.suspend(scopes.len());
        let result = (self.expand(id)?, self.scopes[depth - 1]);
        self.out.resume(blocks);
        self.scopes.extend(scopes);
        self.shared.as_mut().expect("the outermost call is still open").results.insert(key, result);
        Ok(result.0)
    }

    fn outermost(&mut self, id: ClosureId) -> Inlined<Value> {
        let (depth, first_value) = (self.scopes.len(), self.out.next_value());
        self.shared = Some(Shared { depth, first_value, results: FxHashMap::default() });
        let value = self.expand(id);
        self.shared = None;
        value
    }
}
