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

use std::collections::BTreeSet;

use super::emit::Emitter;
use super::storage::Storage;
use super::tiles::{self, Tile};
use super::traffic::{Row, Traffic};
use super::*;
use crate::geometry::{Anchor, Bound, Direction, Extent, Interval, Offset};
use crate::schedule::flow::Stage;
use crate::schedule::{self, Body, Scheduled, Segment, Shape};

pub fn lower(scheduled: Scheduled) -> Kernel {
    let Scheduled { signature, schedule, mut values, plans, assigned } = scheduled;
    let plan = |plan: &schedule::Plan| {
        let storage = Storage::of(&values, plan);
        let mut nests = Vec::new();
        for (nest, private) in plan.nests.iter().zip(&storage.private) {
            let traffic = Traffic::new(&values, plan, nest, &schedule);
            let emitter = Emitter::new(&mut values, &storage);
            let lowerer =
                Lowerer { emitter, signature: &signature, traffic, nest, layout: plan.layout };
            nests.push(Nest { private: private.clone(), ..lowerer.nest() });
        }
        if !assigned.is_empty() {
            let mut emitter = Emitter::new(&mut values, &storage);
            let body = assigned
                .iter()
                .map(|&(index, node)| Stmt::SetScalar(index, emitter.value(node)))
                .collect();
            nests.push(emitter.finish(body));
        }
        let uses = plan.nests.iter().flat_map(schedule::Nest::stages).flat_map(Stage::uses);
        let in_memory: BTreeSet<_> = uses
            .map(|it| it.field)
            .filter(|&it| !matches!(storage.array(it), Array::Private(_)))
            .collect();
        let volumes =
            in_memory.into_iter().map(|id| values.field(id)).filter(|it| it.axes == Axes::IJK);
        let bytes_per_point = volumes.map(|field| field.element.bytes() as i64).sum();
        Plan {
            min_levels: plan.min_levels.unwrap_or(1),
            layout: plan.layout,
            bytes_per_point,
            shared: storage.shared,
            nests,
        }
    };
    let plans = plans.iter().map(plan).collect();
    Kernel { signature, plans }
}

/// A loop on no more levels than this is taken for a boundary condition.
const FEW_LEVELS: i32 = 4;

/// Half-open.
type Range = (Index, Index);

struct Lowerer<'a> {
    emitter: Emitter<'a>,
    signature: &'a Signature,
    traffic: Traffic<'a>,
    nest: &'a schedule::Nest,
    layout: Layout,
}

impl Lowerer<'_> {
    fn nest(mut self) -> Nest {
        let nest = self.nest;
        let segments =
            nest.passes.iter().flat_map(|pass| pass.segments.iter().map(|it| (pass.direction, it)));
        let all_levels = segments
            .clone()
            .map(|(_, it)| it.levels)
            .reduce(Interval::hull)
            .expect("a nest has work");
        let all_range = self.levels(all_levels);
        let tile = (nest.shape != Shape::Lockstep)
            .then(|| Tile::new(&mut self.emitter.nest, nest, self.layout, all_range));
        if let Some(tile) = &tile {
            self.emitter.corner = tile.ranges.clone().map(|(from, _)| from);
        }
        let mut block = Block::new();
        match (nest.shape, &tile) {
            (Shape::Strands { rows }, Some(tile)) => block = self.strands(tile, rows),
            _ => {
                for (direction, segment) in segments {
                    block.extend(self.segment(segment, direction, tile.as_ref()));
                }
            }
        }
        let block = match tile {
            Some(tile) => {
                block.extend(
                    nest.stages()
                        .flat_map(Stage::stores)
                        .any(|it| self.traffic.streams(it.field))
                        .then_some(Stmt::Drain),
                );
                tile.into_loop(block)
            }
            None => block,
        };
        self.emitter.finish(block)
    }

    fn segment(&mut self, segment: &Segment, direction: Direction, tile: Option<&Tile>) -> Block {
        let (from, to) = self.levels(segment.levels);
        let bodies = |this: &mut Self, level: Option<Var>| -> Block {
            segment.bodies.iter().flat_map(|body| this.body(body, direction, tile, level)).collect()
        };
        match tile.map(|tile| tile.level) {
            Some(Some(k)) => {
                let body = bodies(self, Some(k));
                let is_only =
                    self.nest.passes.iter().map(|it| it.segments.len()).sum::<usize>() == 1;
                if is_only && segment.levels == Interval::WHOLE {
                    return body;
                }
                only_if(
                    Condition::Less(from - 1, k.into()),
                    only_if(Condition::Less(k.into(), to), body),
                )
            }
            Some(None) if self.nest.shape == Shape::Planes => bodies(self, None),
            _ => {
                let var = self.emitter.nest.add_var("k");
                vec![sweep(var, (from, to), direction, bodies(self, Some(var)))]
            }
        }
    }

    fn strands(&mut self, tile: &Tile, rows: i64) -> Block {
        let [along_i, along_j] = tile.ranges.clone();
        let strand = |(rows, along_j): (i64, Range)| {
            let [j, i] = ["j", "i"].map(|name| self.emitter.nest.add_var(name));
            self.emitter.corner[Axis::J as usize] = j.into();
            let mut body = Block::new();
            for (number, pass) in self.nest.passes.iter().enumerate() {
                for segment in &pass.segments {
                    let k = self.emitter.nest.add_var("k");
                    let level =
                        |body: &Body| self.level_of_strand(&body.stage, [i, j, k], rows, number);
                    let level = segment.bodies.iter().flat_map(level).collect();
                    body.push(sweep(k, self.levels(segment.levels), pass.direction, level));
                }
            }
            let (from, to) = along_i.clone();
            let columns =
                Stmt::For { var: i, from, to, kind: LoopKind::Independent(Axis::I), body };
            rising(j, along_j, rows, vec![columns])
        };
        in_steps(along_j, rows).into_iter().map(strand).collect()
    }

    fn level_of_strand(&mut self, stage: &Stage, point: [Var; 3], rows: i64, pass: usize) -> Block {
        self.emitter.enter_point(point.map(Index::from), None);
        let prefetches = self.traffic.strand_prefetches(&self.emitter, stage, rows, pass);
        let stores = self.stores(stage, rows);
        let (_, values) = self.emitter.leave_point();
        let block = [vec![Stmt::Source(stage.spans.clone())], prefetches, values, stores].concat();
        match self.guard(stage) {
            Some(guard) => only_if(guard, block),
            None => block,
        }
    }

    fn guard(&mut self, stage: &Stage) -> Option<Condition> {
        let guard = stage.scope.guard;
        (!self.emitter.values.graph.is_always(guard))
            .then(|| Condition::Value(self.emitter.value(guard)))
    }

    /// The loops of one body. Without a `level` they include the one over k, innermost.
    fn body(
        &mut self,
        body: &Body,
        direction: Direction,
        tile: Option<&Tile>,
        level: Option<Var>,
    ) -> Block {
        let scope = body.stage.scope;
        let mut conditions = Vec::from_iter(self.guard(&body.stage));
        let [along_i, along_j] = Axis::HORIZONTAL.map(|axis| {
            let (from, to) = window(axis, scope.window.along(axis));
            // An extent grows a window only if that holds a point.
            conditions.extend(
                scope.window.along(axis).map(|_| Condition::Less(from.clone(), to.clone())),
            );
            let own = (from + scope.extent.low.0[axis], to + scope.extent.high.0[axis]);
            tile.map_or(own.clone(), |tile| self.clip(own, body, tile, axis))
        });
        let loops = match level {
            Some(k) if body.stage.is_serial(self.emitter.values) => {
                self.serial(body, along_i, along_j, k)
            }
            Some(k) => self.rows(body, direction, along_j, (Axis::I, along_i), k),
            None => {
                let i = self.emitter.nest.add_var("i");
                let (from, to) = self.levels(scope.levels);
                // Without levels, a row must not load even what is the same on all of them.
                if scope.levels != Interval::WHOLE {
                    conditions.push(Condition::Less(from.clone(), to.clone()));
                }
                let rows = self.rows(body, direction, along_j, (Axis::K, (from, to)), i);
                vec![rising(i, along_i, 1, rows)]
            }
        };
        let mut block = vec![Stmt::Source(body.stage.spans.clone())];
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
        let is_whole = scope.window.along(axis).is_none();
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
    fn rows(
        &mut self,
        body: &Body,
        direction: Direction,
        (from, to): Range,
        inner: (Axis, Range),
        outer: Var,
    ) -> Block {
        let band = (from.clone(), to.clone());
        // Only loops that do most of the work are worth the code that a back end spends on rows.
        let Interval { first, last } = body.stage.scope.levels;
        let is_hot = (self.layout, self.nest.tile[1] > 1) == (Layout::IContiguous, true)
            && (first.anchor != last.anchor || last.offset - first.offset >= FEW_LEVELS);
        let row = |(rows, (from, to)): (i64, Range)| {
            let (j, (axis, range)) = (self.emitter.nest.add_var("j"), inner.clone());
            let var = self.emitter.nest.add_var(axis.name());
            let point = if axis == Axis::I { [var, j, outer] } else { [outer, j, var] };
            self.emitter.enter_point(point.map(Index::from), Some(axis));
            let row = Row { j, rows, axis, direction, band: band.clone() };
            let (ahead, prefetches) = self.traffic.prefetches(&mut self.emitter, &body.stage, &row);
            let stores = self.stores(&body.stage, rows);
            let (invariants, values) = self.emitter.leave_point();
            let mut block = [ahead, invariants].concat();

            block.push(Stmt::For {
                var,
                from: range.0,
                to: range.1,
                kind: LoopKind::Independent(axis),
                body: [prefetches, values, stores].concat(),
            });
            let kind = if self.nest.shape == Shape::Lockstep {
                LoopKind::Parallel
            } else if is_hot && rows == body.rows {
                LoopKind::Rows { step: rows }
            } else {
                LoopKind::Rising { step: rows }
            };
            Stmt::For { var: j, from, to, kind, body: block }
        };
        in_steps((from, to), body.rows).into_iter().map(row).collect()
    }

    /// Defines the values of `rows` rows, and returns their stores.
    fn stores(&mut self, stage: &Stage, rows: i64) -> Block {
        let mut stores = Block::new();
        for row in (0..rows).map(|row| Offset::along(Axis::J, row as i32)) {
            for store in stage.stores() {
                let node = self.emitter.values.graph.shift(store.value, row);
                let (value, access) = (
                    self.emitter.value(node),
                    self.emitter.access(store.field, store.offset + row),
                );
                stores.push(Stmt::Store {
                    access,
                    value,
                    is_streaming: self.traffic.streams(store.field),
                });
            }
        }
        stores
    }

    fn levels(&self, levels: Interval) -> Range {
        let level = |Bound { anchor, offset }| match anchor {
            Anchor::Start => Index::from(offset),
            Anchor::End => Index::from(Param::Points(Axis::K)) - 1 + offset,
            Anchor::Context(id) => Index::from(Param::Level(self.signature.scalar_of(id))) + offset,
        };
        (level(levels.first), level(levels.last + 1))
    }
}

/// The points of this block that lie in a window of the global domain.
fn window(axis: Axis, side: Option<Interval>) -> Range {
    let points = Index::from(Param::Points(axis));
    let Some(Interval { first, last }) = side else { return (Index::ZERO, points) };
    let index = |bound: Bound| match bound.anchor {
        Anchor::End => points.clone() + Param::After(axis) - 1 + bound.offset,
        _ => Index::from(bound.offset) - Param::Before(axis),
    };
    (index(first).max(0), index(last + 1).min(points.clone()))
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
