//! Recomputation: replaces a load with the expression that was stored, moved by the load's offset.
//!
//! ```text
//! t = a * b;  y = t[i+1] - t     =>     y = a[i+1] * b[i+1] - a * b
//! ```
//!
//! Where a field is defined differently on different levels, its reader is cut at those levels.

use rustc_hash::{FxHashMap, FxHashSet};

use super::choices::Schedule;
use super::flow::{self, Scope, Stage, Sweep, Use, Values};
use super::graph::{Expr, FieldId, Node};
use super::history::{At, History, Source};
use crate::geometry::{Interval, Offset};

/// A stage is not cut into more pieces than this.
const MOST_PIECES: usize = 12;

/// Returns the fields that it set out to recompute.
pub fn recompute(
    values: &mut Values,
    sweeps: &mut [Sweep],
    schedule: &Schedule,
) -> FxHashSet<FieldId> {
    // What a field costs depends on which of its inputs are recomputed, which a first round finds.
    let first_round = choose(values, sweeps, schedule, |_| true);
    let chosen = choose(values, sweeps, schedule, |field| first_round.contains(&field));
    let history = History::new(sweeps);
    for sweep in 0..sweeps.len() {
        let readers = (0..sweeps[sweep].stages.len()).map(|stage| At { sweep, stage });
        let pieces =
            readers.flat_map(|reader| substitute(values, sweeps, &history, &chosen, reader));
        sweeps[sweep].stages = pieces.collect();
    }
    chosen
}

/// Drops every store that can no longer reach an API field.
pub fn remove_dead(values: &Values, sweeps: &mut Vec<Sweep>) {
    let mut inputs = FxHashMap::<FieldId, Vec<&Stage>>::default();
    for stage in flow::stages(sweeps) {
        stage.stores().iter().for_each(|store| inputs.entry(store.field).or_default().push(stage));
    }
    let mut pending: Vec<_> =
        inputs.keys().copied().filter(|&it| values.field(it).is_api).collect();
    let mut live: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(field) = pending.pop() {
        let loads = inputs.get(&field).into_iter().flatten().flat_map(|stage| stage.loads());
        pending.extend(loads.map(|load| load.field).filter(|&it| live.insert(it)));
    }
    sweeps.retain_mut(|sweep| {
        sweep.stages.retain_mut(|stage| stage.retain_stores(values, |field| live.contains(&field)));
        !sweep.stages.is_empty()
    });
}

/// The cost model: from the last stage to the first, finds at how many offsets each field is
/// needed, and recomputes it if the copies cost less than a buffer.
fn choose(
    values: &Values,
    sweeps: &[Sweep],
    schedule: &Schedule,
    may_be_recomputed: impl Fn(FieldId) -> bool,
) -> FxHashSet<FieldId> {
    let (largest, buffer) = (values.target.code.recomputed, values.target.costs.buffer);
    let costs = amortised_costs(values, sweeps, may_be_recomputed);
    let mut needs = FxHashMap::<FieldId, (FxHashSet<Offset>, FxHashSet<At>)>::default();
    let is_long = flow::stages(sweeps).map(Stage::cost).sum::<f64>() > values.target.code.body;
    let mut decisions = FxHashMap::default();
    for (at, stage) in At::all(sweeps).rev() {
        let (mut offsets, mut roots) = (FxHashSet::default(), FxHashSet::default());
        for store in stage.stores() {
            let (wanted_at, wanted_by) = needs.get(&store.field).cloned().unwrap_or_default();
            let field = values.field(store.field);
            let is_recomputed = *decisions.entry(store.field).or_insert_with(|| {
                // Several readers often end up in one loop, where they share the value.
                // Those of a long scheme do not, and its buffers stay in the first cache.
                let is_scattered = is_long && wanted_by.len() > 1 && wanted_at.len() == 1;
                let copies = wanted_at.len() as f64 - if wanted_by.len() > 1 { 0.75 } else { 1.0 };
                let cost = costs[&store.field];
                // An API field is stored anyway, so only a read at an offset gains anything.
                let gains = !field.is_api || wanted_at.iter().any(|&offset| offset != Offset::ZERO);
                let limit = match schedule.recompute.contains(&field.name) {
                    true => largest,
                    false if is_scattered => 0.0,
                    false => buffer,
                };
                gains
                    && !stage.updates_in_place(values)
                    && cost <= largest
                    && copies * cost <= limit
                    && !schedule.store.contains(&field.name)
            });
            if is_recomputed {
                offsets.extend(wanted_at);
                roots.extend(wanted_by);
            }
            if field.is_api || !is_recomputed {
                offsets.insert(Offset::ZERO);
                roots.insert(at);
            }
        }
        for load in stage.loads() {
            let (wanted_at, wanted_by) = needs.entry(load.field).or_default();
            wanted_at.extend(offsets.iter().map(|&offset| offset + load.offset));
            // It matters only whether there are several.
            if wanted_by.len() < 2 {
                wanted_by.extend(&roots);
            }
        }
    }
    decisions
        .into_iter()
        .filter_map(|(field, is_recomputed)| is_recomputed.then_some(field))
        .collect()
}

/// The cost of each field's dearest definition, with its share of the fields that it reads.
fn amortised_costs(
    values: &Values,
    sweeps: &[Sweep],
    may_be_recomputed: impl Fn(FieldId) -> bool,
) -> FxHashMap<FieldId, f64> {
    let mut loads = FxHashMap::<FieldId, f64>::default();
    flow::stages(sweeps)
        .flat_map(Stage::loads)
        .for_each(|load| *loads.entry(load.field).or_default() += 1.0);
    let mut costs = FxHashMap::<FieldId, f64>::default();
    for stage in flow::stages(sweeps) {
        let share = |load: &Use| {
            let cost =
                costs.get(&load.field).filter(|&&cost| cost <= values.target.code.recomputed)?;
            Some(cost / loads[&load.field])
        };
        let inherited: f64 = stage
            .loads()
            .iter()
            .filter(|it| !values.field(it.field).is_api && may_be_recomputed(it.field))
            .filter_map(share)
            .sum();
        for store in stage.stores() {
            let cost = costs.entry(store.field).or_default();
            *cost = cost.max(stage.cost() + inherited);
        }
    }
    costs
}

/// The pieces that a stage becomes.
fn substitute(
    values: &mut Values,
    sweeps: &[Sweep],
    history: &History,
    chosen: &FxHashSet<FieldId>,
    reader: At,
) -> Vec<Stage> {
    let stage = reader.get(sweeps);
    // For each load, the levels of the reader on which it can be replaced, and from which stage.
    let mut replacements = Vec::<(Use, Interval, At)>::new();
    for &load in stage.loads().iter().filter(|it| chosen.contains(&it.field) && !it.spans_levels) {
        let writers = history.sources(values, sweeps, reader, load).writers;
        // If some levels must be stored anyway, recomputing the rest would only add code.
        if writers
            .iter()
            .all(|it| it.is_certain && is_repeatable(values, sweeps, history, it, reader, load))
        {
            replacements
                .extend(writers.iter().map(|it| (load, it.levels.shift(-load.offset.k()), it.at)));
        }
    }
    let mut pieces = flow::cut_at(stage.scope.levels, replacements.iter().map(|it| it.1));
    if pieces.len() > MOST_PIECES {
        pieces = vec![stage.scope.levels];
    }
    let piece = |levels: Interval| {
        let (mut stored, mut recomputed) = (FxHashMap::<Expr, Node>::default(), Vec::new());
        for (load, _, writer) in
            replacements.iter().filter(|it| it.1.intersect(levels) == Some(levels))
        {
            let writer = writer.get(sweeps);
            let store = writer.store_to(load.field).expect("a source stores the field");
            recomputed.extend(writer.spans.iter().chain(&writer.recomputed).copied());
            stored.insert(
                Expr::Load(load.field, load.offset),
                values.graph.shift(store.value, load.offset),
            );
        }
        let mut piece = stage.rewritten(values, |_, _, def| stored.get(&def.expr).copied());
        piece.scope = Scope { levels, ..stage.scope };
        piece.recomputed.extend(recomputed);
        piece
    };
    pieces.into_iter().map(piece).collect()
}

/// Whether everything that the source read is still unchanged when the reader runs.
fn is_repeatable(
    values: &Values,
    sweeps: &[Sweep],
    history: &History,
    source: &Source,
    reader: At,
    load: Use,
) -> bool {
    let writer = source.at.get(sweeps);
    let direction = sweeps[reader.sweep].direction;
    source.at.sweep < reader.sweep
        && !writer.updates_in_place(values)
        && writer.cost() <= 2.0 * values.target.code.recomputed
        && writer.loads().iter().all(|input| {
            let offset = input.offset + load.offset;
            history.writers(sweeps, input.field, source.at.sweep, reader.sweep).all(
                |(at, other)| {
                    let is_own_point = at == reader
                        && other.store_to(input.field).is_some_and(|store| store.offset == offset)
                        && values.field(input.field).axes.spans_plane()
                        && !values.field(input.field).is_indexed();
                    let is_later = at.sweep == reader.sweep
                        && (direction.is_ahead(offset.k())
                            || offset.k() == 0 && (at > reader || is_own_point));
                    !input.spans_levels
                        && (is_later || !other.scope.levels.overlaps(input.levels(source.levels)))
                },
            )
        })
}
