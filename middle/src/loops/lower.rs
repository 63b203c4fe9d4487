//! Lowering: spells a schedule out as loops.
//!
//! ```text
//! columns:   parallel tile { for k { for j { for i { ... } } } }
//! strands:   parallel tile { for j { for i { for k { ... } } } }
//! planes:    parallel tile and level { for j { for i { ... } } }
//! lockstep:  for k { parallel j { for i { ... } } }
//! ```
//!
//! Where k is contiguous, planes run as `parallel tile { for i { for j { for k { ... } } } }`.

mod threads;

use std::collections::{BTreeMap, BTreeSet};

use super::coalesce::coalesced;
use super::emit::{Defined, Emitter};
use super::setup::{self, Range};
use super::storage::Storage;
use super::tiles::{self, Tile};
use super::*;
use crate::geometry::{Direction, Extent, Interval, Offset};
use crate::schedule::flow::{Scope, Stage, Values};
use crate::schedule::{self, Body, Scheduled, Segment, Shape, Traversal};

pub fn lower(scheduled: Scheduled) -> Kernel {
    let Scheduled { signature, mut values, plans, assigned, may_stream } = scheduled;
    let target = values.target;
    let plan = |plan: &schedule::Plan| {
        let storage = Storage::of(&values, plan);
        let mut nests = Vec::new();
        for (nest, private) in plan.nests.iter().zip(&storage.private) {
            let outputs = if may_stream { outputs(&values, &storage, nest) } else { [].into() };
            let emitter = Emitter::new(&mut values, &storage);
            let lowerer = Lowerer { emitter, signature: &signature, plan, nest };
            let is_padded = nest.shape == Shape::Blocks;
            let loops = match &target.gpu {
                Some(gpu) => lowerer.launches(gpu),
                None => lowerer.nest(),
            };
            let mut nest = Nest { private: private.clone(), outputs, is_padded, ..loops };
            super::registers::promote(&mut nest);
            nests.push(nest);
        }
        if let Some(first) = nests.first_mut().filter(|_| plan.clears_scratch) {
            first.body.insert(0, Stmt::Clear);
        }
        if !assigned.is_empty() {
            let mut emitter = Emitter::new(&mut values, &storage);
            let body = assigned
                .iter()
                .map(|&(index, node)| Stmt::SetScalar(index, emitter.value(node)))
                .collect();
            nests.push(emitter.finish(body));
        }
        let in_memory: BTreeSet<_> = plan
            .stages()
            .flat_map(Stage::uses)
            .map(|it| it.field)
            .filter(|&it| !matches!(storage.array(it), Array::Private(_)))
            .collect();
        let volumes =
            in_memory.into_iter().map(|id| values.field(id)).filter(|it| it.axes == Axes::IJK);
        let bytes_per_point = volumes.map(|field| field.bytes().min(1e9) as i64).sum();
        Plan {
            aim: plan.aim,
            min_levels: plan.min_levels.unwrap_or(1),
            level_order: plan
                .level_order
                .iter()
                .map(|it| setup::in_order(&signature, *it))
                .collect(),
            layout: plan.layout,
            bytes_per_point,
            shared: storage.shared,
            nests,
        }
    };
    let plans = plans.iter().map(plan).collect();
    Kernel { signature, target, plans }
}

/// A field that the nest loads is in the cache anyway, and one stored twice should stay there.
fn outputs(values: &Values, storage: &Storage, nest: &schedule::Nest) -> BTreeSet<Array> {
    let mut uses = BTreeMap::<Array, Vec<(Scope, bool)>>::new();
    for stage in nest.stages().filter(|_| nest.shape != Shape::Lockstep) {
        for it in stage.uses().iter().filter(|it| values.field(it.field).axes == Axes::IJK) {
            uses.entry(storage.array(it.field)).or_default().push((stage.scope, it.is_write));
        }
    }
    let is_only_written_once = |uses: &[(Scope, bool)]| {
        uses.iter().enumerate().all(|(index, &(scope, is_write))| {
            let overlaps = |(other, _): &(Scope, bool)| {
                other.guard == scope.guard && other.levels.overlaps(scope.levels)
            };
            is_write && !uses[..index].iter().any(overlaps)
        })
    };
    uses.retain(|array, uses| !matches!(array, Array::Private(_)) && is_only_written_once(uses));
    uses.into_keys().collect()
}

struct Lowerer<'a> {
    emitter: Emitter<'a>,
    signature: &'a Signature,
    plan: &'a schedule::Plan,
    nest: &'a schedule::Nest,
}

impl Lowerer<'_> {
    fn nest(mut self) -> Nest {
        let nest = self.nest;
        let segments = nest.traversals.iter().flat_map(|it| &it.segments);
        let all_levels =
            segments.map(|it| it.levels).reduce(Interval::hull).expect("a nest has work");
        let (all_range, memory) = (self.levels(all_levels), self.emitter.values.target.memory);
        let tile = (nest.shape != Shape::Lockstep)
            .then(|| Tile::new(&mut self.emitter.nest, nest, self.plan.layout, all_range, &memory));
        if let Some(tile) = &tile {
            self.emitter.corner = tile.ranges.clone().map(|(from, _)| from);
        }
        let mut block = Block::new();
        match (nest.shape, &tile) {
            (Shape::Strands { rows }, Some(tile)) => block = self.strands(tile, rows),
            _ => {
                for Traversal { direction, segments } in &nest.traversals {
                    let segments = match self.plan.min_levels {
                        Some(_) => &coalesced(segments, nest.shape.inner_axis(self.plan.layout)),
                        None => segments,
                    };
                    for segment in segments {
                        block.extend(self.segment(segment, *direction, tile.as_ref(), all_levels));
                    }
                }
            }
        }
        let block = match tile {
            Some(tile) => tile.into_loop(block),
            None => block,
        };
        self.emitter.finish(block)
    }

    fn segment(
        &mut self,
        segment: &Segment,
        direction: Direction,
        tile: Option<&Tile>,
        all_levels: Interval,
    ) -> Block {
        let (from, to) = self.levels(segment.levels);
        let bodies = |this: &mut Self, level: Option<Var>| -> Block {
            let guarded = |body: &Body| {
                let (own, block) = (body.stage.scope.levels, this.body(body, tile, level));
                match level {
                    Some(k) => this.on_levels(own, segment.levels, k, block),
                    None => block,
                }
            };
            segment.bodies.iter().flat_map(guarded).collect()
        };
        match tile.map(|tile| tile.level) {
            Some(Some(k)) => {
                // The tiles cover all levels of the nest, and one level if there are none.
                let mut body = bodies(self, Some(k));
                if segment.levels.last == all_levels.last && self.may_be_empty(all_levels) {
                    body = only_if(Condition::Less(k.into(), to), body);
                }
                self.on_levels(segment.levels, all_levels, k, body)
            }
            Some(None) if self.nest.shape == Shape::Planes => bodies(self, None),
            _ => {
                let var = self.emitter.nest.add_var("k");
                vec![sweep(var, (from, to), direction, bodies(self, Some(var)))]
            }
        }
    }

    /// Confines a block to some of the levels that `k` goes through.
    fn on_levels(&self, some: Interval, all: Interval, k: Var, mut block: Block) -> Block {
        let (from, to) = self.levels(some);
        if some.last != all.last {
            block = only_if(Condition::Less(k.into(), to), block);
        }
        if some.first != all.first {
            block = only_if(Condition::Less(from - 1, k.into()), block);
        }
        block
    }

    fn may_be_empty(&self, levels: Interval) -> bool {
        let (from, to) = self.levels(levels);
        match (to - from).split() {
            (Index::ZERO, count) => count < 1,
            (Index::Param(Param::Points(_)), more) => self.plan.min_levels.unwrap_or(1) + more < 1,
            _ => true,
        }
    }

    /// A boundary is rare work only if the plan has other work.
    fn is_hot(&self, levels: Interval) -> bool {
        let code = self.emitter.values.target.code;
        !code.is_boundary(levels) || self.plan.stages().all(|it| code.is_boundary(it.scope.levels))
    }

    fn strands(&mut self, tile: &Tile, rows: i64) -> Block {
        let [along_i, along_j] = tile.ranges.clone();
        let strand = |(step, along_j): (i64, Range)| {
            let [j, i] = ["j", "i"].map(|name| self.emitter.nest.add_var(name));
            self.emitter.corner[Axis::J as usize] = j.into();
            let mut body = Block::new();
            for traversal in &self.nest.traversals {
                for segment in &traversal.segments {
                    let k = self.emitter.nest.add_var("k");
                    let level = |body: &Body| self.level_of_strand(&body.stage, [i, j, k], step);
                    let level = segment.bodies.iter().flat_map(level).collect();
                    body.push(sweep(k, self.levels(segment.levels), traversal.direction, level));
                }
            }
            let (from, to) = along_i.clone();
            let kind = LoopKind::Independent { axis: Axis::I, is_hot: step == rows };
            rising(j, along_j, step, vec![Stmt::For { var: i, from, to, kind, body }])
        };
        in_steps(along_j, rows).into_iter().map(strand).collect()
    }

    fn level_of_strand(&mut self, stage: &Stage, point: [Var; 3], rows: i64) -> Block {
        let block = self.point(stage, point, rows);
        match self.guard(stage) {
            Some(guard) => only_if(guard, block),
            None => block,
        }
    }

    /// All that a stage does at a point and on the rows after it.
    fn point(&mut self, stage: &Stage, point: [Var; 3], rows: i64) -> Block {
        self.emitter.enter_point(point.map(Index::from), None);
        let stores = self.stores(stage, rows);
        let (_, values) = self.emitter.leave_point();
        [vec![Stmt::Source(stage.statements())], values, stores].concat()
    }

    fn guard(&mut self, stage: &Stage) -> Option<Condition> {
        let guard = stage.scope.guard;
        (!self.emitter.values.graph.is_always(guard))
            .then(|| Condition::Value(self.emitter.value(guard)))
    }

    /// When a stage runs, and on which points along i and j.
    fn plane(&mut self, stage: &Stage) -> (Vec<Condition>, [Range; 2]) {
        let scope = stage.scope;
        let mut conditions = Vec::from_iter(self.guard(stage));
        let ranges = Axis::HORIZONTAL.map(|axis| {
            let (from, to) = setup::window(axis, scope.window.along(axis));
            // An extent grows a window only if that holds a point.
            conditions.extend(
                scope.window.along(axis).map(|_| Condition::Less(from.clone(), to.clone())),
            );
            let mut own = (from + scope.extent.low.0[axis], to + scope.extent.high.0[axis]);
            if scope.within.along(axis).is_some() {
                own = setup::part(axis, scope.extent, scope.within);
                conditions.push(Condition::Less(own.0.clone(), own.1.clone()));
            }
            own
        });
        (conditions, ranges)
    }

    /// The loops of one body. Without a `level` they include the one over k, innermost.
    fn body(&mut self, body: &Body, tile: Option<&Tile>, level: Option<Var>) -> Block {
        let (scope, (mut conditions, plane)) = (body.stage.scope, self.plane(&body.stage));
        let [along_i, along_j] = Axis::HORIZONTAL.map(|axis| {
            let own = plane[axis as usize].clone();
            tile.map_or(own.clone(), |tile| self.clip(own, body, tile, axis))
        });
        let loops = match level {
            Some(k) if body.stage.is_serial(self.emitter.values) => {
                self.serial(body, along_i, along_j, k)
            }
            Some(k) => self.rows(body, along_j, (Axis::I, along_i), k),
            None => {
                let i = self.emitter.nest.add_var("i");
                let (from, to) = self.levels(scope.levels);
                // Without levels, a row must not load even what is the same on all of them.
                if self.may_be_empty(scope.levels) {
                    conditions.push(Condition::Less(from.clone(), to.clone()));
                }
                let rows = self.rows(body, along_j, (Axis::K, (from, to)), i);
                vec![rising(i, along_i, 1, rows)]
            }
        };
        let mut block = vec![Stmt::Source(body.stage.statements())];
        block.extend(
            conditions.into_iter().rfold(loops, |inner, condition| only_if(condition, inner)),
        );
        block
    }

    /// The part of a body's range that a tile computes.
    fn clip(&self, (from, to): Range, body: &Body, tile: &Tile, axis: Axis) -> Range {
        let (first, end) = tile.ranges[axis as usize].clone();
        let (first, end) = (first + body.halo.low.0[axis], end + body.halo.high.0[axis]);
        let (scope, farthest): (_, Extent) =
            (body.stage.scope, tiles::margins(self.nest).plus(body.halo));
        let is_whole = scope.window.along(axis).or(scope.within.along(axis)).is_none();
        let holds_low = is_whole && scope.extent.low.0[axis] <= farthest.low.0[axis];
        let holds_high = is_whole && scope.extent.high.0[axis] >= farthest.high.0[axis];
        (
            if holds_low { first } else { first.max(from) },
            if holds_high { end } else { end.min(to) },
        )
    }

    /// Points that share a cell take turns, with i outside and j inside.
    fn serial(&mut self, body: &Body, along_i: Range, along_j: Range, k: Var) -> Block {
        let [i, j] = ["i", "j"].map(|name| self.emitter.nest.add_var(name));
        self.emitter.enter_point([i.into(), j.into(), k.into()], None);
        let stores = self.stores(&body.stage, 1);
        let (_, mut point) = self.emitter.leave_point();
        point.extend(stores);
        vec![rising(i, along_i, 1, vec![rising(j, along_j, 1, point)])]
    }

    /// The loop over j and the innermost one. `outer` is the variable of the third axis.
    fn rows(&mut self, body: &Body, (from, to): Range, inner: (Axis, Range), outer: Var) -> Block {
        let Scope { levels, within, .. } = body.stage.scope;
        let is_hot = self.is_hot(levels);
        let span = if inner.0 == Axis::K { Some(levels) } else { within.along(inner.0) };
        let is_too_short = span.is_some_and(|it| self.emitter.values.target.code.is_boundary(it));
        let row = |(rows, (from, to)): (i64, Range)| {
            let (j, (axis, range)) = (self.emitter.nest.add_var("j"), inner.clone());
            let var = self.emitter.nest.add_var(axis.name());
            let point = if axis == Axis::I { [var, j, outer] } else { [outer, j, var] };
            self.emitter.enter_point(point.map(Index::from), Some(axis));
            let stores = self.stores(&body.stage, rows);
            let (mut block, values) = self.emitter.leave_point();
            let independent = LoopKind::Independent { axis, is_hot: is_hot && rows == body.rows };
            let (kind, along_row) = match self.nest.shape {
                Shape::Lockstep => (LoopKind::Parallel, independent),
                _ if is_too_short => {
                    (LoopKind::Rising { step: rows }, LoopKind::Rising { step: 1 })
                }
                _ => (LoopKind::Rows { step: rows }, independent),
            };
            let body = [values, stores].concat();
            block.push(Stmt::For { var, from: range.0, to: range.1, kind: along_row, body });
            Stmt::For { var: j, from, to, kind, body: block }
        };
        in_steps((from, to), body.rows).into_iter().map(row).collect()
    }

    /// Defines the values of `rows` rows, and returns their stores.
    fn stores(&mut self, stage: &Stage, rows: i64) -> Block {
        let mut stores = Block::new();
        for row in (0..rows).map(|row| Offset::along(Axis::J, row as i32)) {
            let graph = &mut self.emitter.values.graph;
            let nodes: Vec<_> =
                stage.stores().iter().map(|it| graph.shift(it.value, row)).collect();
            if stage.updates_in_place(self.emitter.values) {
                self.emitter.order_updates(&nodes);
            }
            for (store, node) in stage.stores().iter().zip(nodes) {
                if let Defined::Value(value) = self.emitter.define_all(node) {
                    let access = self.emitter.access(store.field, store.offset + row);
                    stores.push(Stmt::Store { access, value, is_streaming: false });
                }
            }
        }
        stores
    }

    fn levels(&self, levels: Interval) -> Range {
        setup::levels(self.signature, levels)
    }
}

/// The part of a range that goes in whole steps, and the rest, each with its step.
fn in_steps((from, to): Range, step: i64) -> Vec<(i64, Range)> {
    if step == 1 {
        return vec![(1, (from, to))];
    }
    // If the range is reversed, the remainder is not positive and both loops are empty.
    let rest = to.clone() - (to.clone() - from.clone()) % step;
    vec![(step, (from, rest.clone())), (1, (rest, to))]
}

fn sweep(var: Var, (from, to): Range, direction: Direction, body: Block) -> Stmt {
    match direction {
        Direction::Forward => rising(var, (from, to), 1, body),
        Direction::Backward => Stmt::For { var, from, to, kind: LoopKind::Falling, body },
    }
}

fn rising(var: Var, (from, to): Range, step: i64, body: Block) -> Stmt {
    Stmt::For { var, from, to, kind: LoopKind::Rising { step }, body }
}

fn only_if(condition: Condition, body: Block) -> Block {
    vec![Stmt::If { condition, body }]
}
