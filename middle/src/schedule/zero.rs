//! Clears the parts of temporaries that may be read before anything writes them.

use std::collections::BTreeMap;

use super::flow::{Scope, Stage, Store, Sweep, Use, Values};
use super::graph::{Expr, FieldId, Node};
use super::history::{At, History};
use crate::geometry::{Axis, Bound, Direction, Extent, Interval, Offset, Window};
use crate::scalar::{Constant, Scalar};

/// Puts a clearing sweep before the first use of each such temporary. With `is_deep` it may rely
/// on the order of bounds, and so proves more writes. Says whether there was any.
pub fn clear_unwritten(values: &mut Values, sweeps: &mut Vec<Sweep>, is_deep: bool) -> bool {
    let history = History::new(sweeps);
    let mut first_use = BTreeMap::new();
    let mut gaps = BTreeMap::<(FieldId, Interval), Extent>::new();
    for (at, stage) in At::all(sweeps) {
        for &access in stage.uses().iter().filter(|it| !values.field(it.field).is_api) {
            first_use.entry(access.field).or_insert((at.sweep, stage.spans[0]));
            let unwritten = match access {
                Use { is_write: true, .. } => continue,
                _ if !values.field(access.field).axes.has(Axis::K) => {
                    vec![Interval { first: Bound::START, last: Bound::START }]
                }
                _ if values.field(access.field).is_column => vec![values.field(access.field).span],
                _ if is_deep => history.sources(values, sweeps, at, access).initial,
                _ if has_one_sure_writer(values, sweeps, &history, at, access) => continue,
                _ => vec![access.levels(stage.scope.levels)],
            };
            for levels in unwritten {
                let extent = gaps.entry((access.field, levels)).or_default();
                *extent = extent.hull(stage.scope.extent.shift(access.offset.horizontal()));
            }
        }
    }

    let has_gaps = !gaps.is_empty();
    let guard = values.graph.constant(Constant::bool(true));
    let mut before = vec![Vec::new(); sweeps.len()];
    for ((field, levels), extent) in gaps {
        let (sweep, span) = first_use[&field];
        let value = zeros(values, field);
        let scope = Scope { levels, window: Window::WHOLE, extent, within: Window::WHOLE, guard };
        let stage = Stage::new(
            values,
            scope,
            vec![Store { field, offset: Offset::ZERO, value }],
            vec![span],
        );
        before[sweep].push(Sweep { direction: Direction::Forward, stages: vec![stage] });
    }
    let old = std::mem::take(sweeps);
    sweeps.extend(
        before.into_iter().zip(old).flat_map(|(clears, sweep)| clears.into_iter().chain([sweep])),
    );
    has_gaps
}

/// What a field holds once its cell on the current level is cleared.
fn zeros(Values { graph, fields, .. }: &mut Values, id: FieldId) -> Node {
    let field = &fields[id.0];
    if field.is_column {
        let column = graph.add(Expr::Load(id, Offset::ZERO), &[], field.element);
        let level = graph.add(Expr::Position(Axis::K, 0), &[], Scalar::I32);
        graph.add(Expr::Clear, &[column, level], field.element)
    } else if field.is_indexed() {
        graph.add(Expr::Zeros(id, Offset::ZERO), &[], field.element)
    } else {
        graph.constant(Constant::zero(field.element))
    }
}

fn has_one_sure_writer(
    values: &Values,
    sweeps: &[Sweep],
    history: &History,
    reader: At,
    load: Use,
) -> bool {
    let scope = &reader.get(sweeps).scope;
    history.writers(sweeps, load.field, 0, reader.sweep).rev().any(|(at, writer)| {
        (at.sweep < reader.sweep || load.stays_on_level() && at.stage < reader.stage)
            && writer.scope.levels.always_contains(load.levels(scope.levels))
            && writer.covers(values, scope, load)
    })
}
