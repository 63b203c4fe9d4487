//! Live-range splitting: gives each independent life of a temporary a field of its own.
//!
//! ```text
//! t = f(a); b = t[i+1]; t = g(b); c = t[i-1]     =>     t = f(a); b = t[i+1]; t' = g(b); c = t'[i-1]
//! ```
//!
//! Reuse of a name then no longer stands in the way of fusion or recomputation.

use rustc_hash::FxHashMap;

use super::flow::{Store, Sweep, Use, Values};
use super::graph::{Expr, FieldId};
use super::history::{At, History};
use crate::geometry::Axes;

/// A stage's loads of a field, or its store to it.
type Member = (At, FieldId, bool);

pub fn split(values: &mut Values, sweeps: &mut [Sweep]) {
    let history = History::new(sweeps);
    let is_renamed = |it: &&Use| {
        let field = values.field(it.field);
        !field.is_api && field.axes == Axes::IJK && !field.is_indexed()
    };
    let mut ranges = Ranges::default();
    let mut members = Vec::new();
    for (at, stage) in At::all(sweeps) {
        for access in stage.uses().iter().filter(is_renamed) {
            let member = (at, access.field, access.is_write);
            members.push(member);
            if !access.is_write {
                for source in history.sources(values, sweeps, at, *access).writers {
                    ranges.join(member, (source.at, access.field, true));
                }
            }
        }
    }

    // The first live range of each field keeps the field.
    let (mut field_of_range, mut taken) = (FxHashMap::default(), rustc_hash::FxHashSet::default());
    let mut renamed = FxHashMap::<At, FxHashMap<(FieldId, bool), FieldId>>::default();
    for member @ (at, old, is_write) in members {
        let fresh =
            || if taken.insert(old) { old } else { values.add_field(values.field(old).clone()) };
        let new = *field_of_range.entry(ranges.root(member)).or_insert_with(fresh);
        if new != old {
            renamed.entry(at).or_default().insert((old, is_write), new);
        }
    }

    let mut renamed: Vec<_> = renamed.into_iter().collect();
    renamed.sort_unstable_by_key(|(at, _)| *at);
    for (at, names) in renamed {
        let stage = at.get(sweeps).rewritten(values, |graph, _, def| {
            let expr = match def.expr {
                Expr::Load(field, offset) => Expr::Load(*names.get(&(field, false))?, offset),
                Expr::LoadAt(field, offset) => Expr::LoadAt(*names.get(&(field, false))?, offset),
                _ => return None,
            };
            Some(graph.add(expr, &def.operands, def.ty))
        });
        let store =
            |it: &Store| Store { field: *names.get(&(it.field, true)).unwrap_or(&it.field), ..*it };
        sweeps[at.sweep].stages[at.stage] =
            stage.with_stores(values, stage.stores().iter().map(store).collect());
    }
}

/// Disjoint sets. A member without a parent is a root.
#[derive(Default)]
struct Ranges(FxHashMap<Member, Member>);

impl Ranges {
    fn root(&mut self, mut member: Member) -> Member {
        while let Some(&parent) = self.0.get(&member) {
            let grandparent = self.0.get(&parent).copied().unwrap_or(parent);
            self.0.insert(member, grandparent);
            member = grandparent;
        }
        member
    }

    fn join(&mut self, a: Member, b: Member) {
        let (a, b) = (self.root(a), self.root(b));
        if a != b {
            self.0.insert(a, b);
        }
    }
}
