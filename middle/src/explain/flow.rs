//! The data flow of a stencil as written, as a graph without cycles.

use std::collections::{BTreeMap, BTreeSet};

use super::Fate;
use crate::geometry::{Axes, Extent, Offset};
use crate::schedule::Plan;
use crate::schedule::flow::{Use, Values};
use crate::schedule::graph::FieldId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
    Temporary(Fate),
}

/// A field from one write until it has been read by another field's statement and is written again.
#[derive(Clone, Debug)]
pub struct Life {
    pub name: String,
    pub axes: Axes,
    pub role: Role,
    /// The other lives that it is computed from, each with whether it is read at an offset.
    pub sources: BTreeMap<usize, bool>,
    /// It is greater than that of each source.
    pub depth: usize,
    /// The offsets at which it is read.
    pub footprint: BTreeSet<Offset>,
    /// The footprint, grown by how far into the halo its readers run.
    pub reach: Extent,
    is_read: bool,
}

pub(super) fn lives(values: &Values, plan: &Plan, fate: impl Fn(FieldId) -> Fate) -> Vec<Life> {
    let start = |id: FieldId, role: Role| {
        let field = values.field(id);
        Life {
            name: field.name.clone(),
            axes: field.axes,
            role: if field.is_api { role } else { Role::Temporary(fate(id)) },
            sources: BTreeMap::new(),
            depth: 0,
            footprint: BTreeSet::new(),
            reach: Extent::ZERO,
            is_read: false,
        }
    };
    let (mut lives, mut current) = (Vec::<Life>::new(), BTreeMap::<FieldId, usize>::new());
    for stage in plan.stages() {
        let mut sources = BTreeMap::<usize, bool>::new();
        for &Use { field, offset, .. } in stage.loads() {
            let index = *current.entry(field).or_insert_with(|| {
                lives.push(start(field, Role::Input));
                lives.len() - 1
            });
            let life = &mut lives[index];
            life.footprint.insert(offset);
            let Extent { low, high } = stage.scope.extent.shift(offset);
            life.reach =
                life.reach.hull(Extent { low: low.on(life.axes), high: high.on(life.axes) });
            let only_updates_it = matches!(stage.stores(), [store] if store.field == field);
            life.is_read |= life.role == Role::Input || !only_updates_it;
            *sources.entry(index).or_default() |= offset != Offset::ZERO;
        }
        for store in stage.stores() {
            let unread = current.get(&store.field).copied().filter(|&it| !lives[it].is_read);
            let index = unread.unwrap_or_else(|| {
                lives.push(start(store.field, Role::Output));
                lives.len() - 1
            });
            current.insert(store.field, index);
            for (&source, &is_shifted) in sources.iter().filter(|(source, _)| **source != index) {
                lives[index].depth = lives[index].depth.max(lives[source].depth + 1);
                *lives[index].sources.entry(source).or_default() |= is_shifted;
            }
        }
    }
    lives
}
