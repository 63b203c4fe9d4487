//! Orders the work inside a nest: as few trips through k as possible, and on each range of levels
//! as few loops over the plane as possible. A value that stays within one loop needs no memory.

use rustc_hash::FxHashMap;

use super::flow::{self, Depth, Scope, Stage, Sweep, Use, Values};
use super::graph::{Expr, FieldId};
use super::plan::{Body, Segment, Traversal};
use super::tiling::Halos;
use crate::geometry::{Axis, Direction, Interval};

/// `inner` is the axis of the innermost loops. With a `depth` it may rely on the order of bounds.
pub fn arrange(
    values: &mut Values,
    sweeps: &[Sweep],
    halos: &Halos,
    inner: Axis,
    depth: Option<&mut Depth>,
) -> Vec<Traversal> {
    let is_deep = depth.is_some();
    let arranged = |sweep: &Sweep| traversal(values, sweep, halos, inner, is_deep);
    let mut traversals: Vec<_> = merged(sweeps, is_deep).iter().map(arranged).collect();
    if let Some(depth) = depth {
        // A stage that was cut loads from new bounds.
        depth.note(traversals.iter().flat_map(Traversal::bodies).map(|body| &body.stage));
    }
    drop_unread_stores(values, &mut traversals, halos, is_deep);
    traversals
}

/// Joins the statements that share their levels and need only their own point of each other. That
/// holds on a domain of any depth. A stage whose levels are independent becomes a sweep of its own.
pub fn join_statements(values: &mut Values, sweeps: &[Sweep]) -> Vec<Sweep> {
    let mut joined = Vec::new();
    for sweep in merged(sweeps, false) {
        let Traversal { direction, segments } =
            traversal(values, &sweep, &Halos::default(), Axis::I, false);
        let stages = segments.into_iter().flat_map(|it| it.bodies).map(|body| body.stage);
        let sweep = Sweep { direction, stages: stages.collect() };
        match flow::has_independent_levels(std::slice::from_ref(&sweep)) {
            true => joined
                .extend(sweep.stages.into_iter().map(|it| Sweep { direction, stages: vec![it] })),
            false => joined.push(sweep),
        }
    }
    joined
}

fn merged(sweeps: &[Sweep], is_deep: bool) -> Vec<Sweep> {
    let mut merged: Vec<Sweep> = Vec::new();
    for sweep in sweeps {
        let host =
            merged.last_mut().and_then(|it| Some((common_direction(it, sweep, is_deep)?, it)));
        match host {
            Some((direction, last)) => {
                last.direction = direction;
                last.stages.extend_from_slice(&sweep.stages);
            }
            None => merged.push(sweep.clone()),
        }
    }
    merged
}

/// A direction in which two sweeps can advance together, level by level.
fn common_direction(first: &Sweep, second: &Sweep, is_deep: bool) -> Option<Direction> {
    if !is_deep && first.stages[0].scope.levels != second.stages[0].scope.levels {
        return None;
    }
    let allows = |sweep: &Sweep, direction| {
        sweep.direction == direction || flow::has_independent_levels(std::slice::from_ref(sweep))
    };
    let mut earlier = FxHashMap::<FieldId, Vec<(Interval, Use)>>::default();
    for stage in &first.stages {
        stage
            .uses()
            .iter()
            .for_each(|&it| earlier.entry(it.field).or_default().push((stage.scope.levels, it)));
    }
    let keeps_order =
        |direction: Direction, (a_levels, a): (Interval, Use), (b_levels, b): (Interval, Use)| {
            let is_apart = match direction {
                Direction::Forward => a_levels.last <= b_levels.first,
                Direction::Backward => a_levels.first >= b_levels.last,
            };
            let meets = !a.spans_levels && !b.spans_levels;
            !(a.is_write || b.is_write)
                || is_deep && is_apart
                || meets
                    && !(direction.is_ahead(b.offset.k() - a.offset.k())
                        && (!is_deep || a.levels(a_levels).overlaps(b.levels(b_levels))))
        };
    [second.direction, first.direction].into_iter().find(|&direction| {
        let is_legal = |stage: &Stage| {
            stage.uses().iter().all(|&later| {
                let mut conflicts = earlier.get(&later.field).into_iter().flatten();
                conflicts.all(|&it| keeps_order(direction, it, (stage.scope.levels, later)))
            })
        };
        allows(first, direction) && allows(second, direction) && second.stages.iter().all(is_legal)
    })
}

fn traversal(
    values: &mut Values,
    sweep: &Sweep,
    halos: &Halos,
    inner: Axis,
    is_deep: bool,
) -> Traversal {
    let all = sweep.stages.iter().map(|stage| stage.scope.levels);
    let whole = all.clone().reduce(Interval::hull).expect("a sweep has stages");
    let mut segments = Vec::new();
    for levels in if is_deep { flow::cut_at(whole, all) } else { vec![whole] } {
        let mut bodies = Vec::new();
        for stage in sweep.stages.iter().filter(|it| !is_deep || it.scope.levels.overlaps(levels)) {
            let mut stage = stage.clone();
            stage.scope = Scope { levels, ..stage.scope };
            let body = Body { halo: halos.of_stage(&stage), stage, rows: 1 };
            place(values, &mut bodies, body, inner);
        }
        segments.push(Segment { levels, bodies });
    }
    if sweep.direction == Direction::Backward {
        segments.reverse();
    }
    Traversal { direction: sweep.direction, segments }
}

/// Joins a body to the latest one that can take it, passing over those it has nothing to do with.
fn place(values: &mut Values, bodies: &mut Vec<Body>, new: Body, inner: Axis) {
    const FARTHEST: usize = 8;
    for host in bodies.iter_mut().rev().take(FARTHEST) {
        let conflicts = conflicts(&host.stage, &new.stage, inner);
        let outputs = host.stage.stores().iter().filter(|it| values.field(it.field).is_api);
        let fits = (host.stage.scope, host.halo) == (new.stage.scope, new.halo)
            && host.stage.cost() + new.stage.cost() <= values.target.code.body
            && outputs.count() < values.target.memory.write_streams
            && !host.stage.is_serial(values)
            && !new.stage.is_serial(values);
        if fits && conflicts.iter().all(|(a, b)| is_same_cell(values, *a, *b)) {
            host.stage = join(values, &host.stage, &new.stage);
            return;
        }
        if !conflicts.is_empty() {
            break;
        }
    }
    bodies.push(new);
}

/// The pairs of uses that may touch one cell within one loop, and of which at least one writes.
fn conflicts(first: &Stage, second: &Stage, inner: Axis) -> Vec<(Use, Use)> {
    let is_in_reach = |it: &&Use| inner == Axis::K || it.spans_levels || it.offset.k() == 0;
    let mut pairs = Vec::new();
    for (writer, other) in [(first, second), (second, first)] {
        for &write in writer.uses().iter().filter(|it| it.is_write) {
            let same_field =
                other.uses().iter().filter(is_in_reach).filter(|it| it.field == write.field);
            pairs.extend(same_field.map(|&access| (write, access)));
        }
    }
    pairs
}

fn is_same_cell(values: &Values, write: Use, access: Use) -> bool {
    let is_computed_level = access.spans_levels && !write.spans_levels;
    write.offset == access.offset
        && !is_computed_level
        && values.field(write.field).axes.spans_plane()
}

/// One stage with the effect of two: the second takes its operands straight from the first.
fn join(values: &mut Values, first: &Stage, second: &Stage) -> Stage {
    let second = second.rewritten(values, |_, _, def| match def.expr {
        Expr::Load(field, offset) => {
            first.store_to(field).filter(|it| it.offset == offset).map(|it| it.value)
        }
        _ => None,
    });
    let kept = first.stores().iter().filter(|store| second.store_to(store.field).is_none());
    let stores = kept.chain(second.stores()).copied().collect();
    let mut both = first.with_stores(values, stores);
    both.spans.extend(second.spans);
    both.recomputed.extend(second.recomputed);
    both
}

fn drop_unread_stores(
    values: &Values,
    traversals: &mut Vec<Traversal>,
    halos: &Halos,
    is_deep: bool,
) {
    let mut loaded = FxHashMap::<FieldId, Vec<Interval>>::default();
    for Body { stage, .. } in traversals.iter().flat_map(Traversal::bodies) {
        for load in stage.loads() {
            loaded.entry(load.field).or_default().push(load.levels(stage.scope.levels));
        }
    }
    traversals.retain_mut(|traversal| {
        traversal.segments.retain_mut(|Segment { levels, bodies }| {
            let is_read = |field: FieldId| {
                let has_levels = values.field(field).has_levels();
                loaded
                    .get(&field)
                    .into_iter()
                    .flatten()
                    .any(|it| !is_deep || !has_levels || it.overlaps(*levels))
            };
            let is_needed = |field| halos.of_field(field).is_none() || is_read(field);
            bodies.retain_mut(|body| body.stage.retain_stores(values, is_needed));
            !bodies.is_empty()
        });
        !traversal.segments.is_empty()
    });
}
