//! Lowering for a GPU. What stands outside the loops over threads runs on the host.
//!
//! ```text
//! planes:    threads k0, j, i { for k in k0..k0 + 4 { ... } }
//! columns:   threads j, i { for k { ... } }
//! lockstep:  for k { threads j, i { ... } }
//! ```

use super::*;
use crate::schedule::flow::{self, Sweep};
use crate::target::Gpu;

/// A loop over threads, before it has a body.
struct Threads {
    var: Var,
    range: Range,
    kind: LoopKind,
}

/// The loops are given from the outermost to the innermost.
fn launch(loops: Vec<Threads>, body: Block) -> Block {
    let around = |body, Threads { var, range: (from, to), kind }| {
        vec![Stmt::For { var, from, to, kind, body }]
    };
    loops.into_iter().rfold(body, around)
}

fn only_if_all(conditions: Vec<Condition>, block: Block) -> Block {
    conditions.into_iter().rfold(block, |inner, condition| only_if(condition, inner))
}

/// Takes out the conditions that every list has.
fn take_common(lists: &mut [Vec<Condition>]) -> Vec<Condition> {
    let mut common = lists.first().cloned().unwrap_or_default();
    common.retain(|it| lists.iter().all(|list| list.contains(it)));
    lists.iter_mut().for_each(|list| list.retain(|it| !common.contains(it)));
    common
}

fn hull<'a>(ranges: impl Iterator<Item = &'a Range>) -> Range {
    let mut distinct = Vec::new();
    for range in ranges {
        distinct.extend((!distinct.contains(range)).then(|| range.clone()));
    }
    let both = |a: Range, b: Range| (a.0.min(b.0), a.1.max(b.1));
    distinct.into_iter().reduce(both).expect("a nest has work")
}

impl Lowerer<'_> {
    pub(super) fn launches(mut self, gpu: &Gpu) -> Nest {
        let mut block = Block::new();
        if self.nest.shape == Shape::Lockstep {
            for Traversal { direction, segments } in &self.nest.traversals {
                block.extend(segments.iter().flat_map(|it| self.in_lockstep(it, *direction, gpu)));
            }
        } else {
            block = self.fused(gpu);
        }
        self.emitter.finish(block)
    }

    fn threads(
        &mut self,
        axis: Axis,
        range: Range,
        step: i64,
        block: i64,
        is_hot: bool,
    ) -> Threads {
        let is_chunk = axis == Axis::K && step > 1;
        let var = self.emitter.nest.add_var(if is_chunk { "k0" } else { axis.name() });
        Threads { var, range, kind: LoopKind::Threads { axis, step, block, is_hot } }
    }

    /// One kernel for the whole nest, and another for any rows that it leaves over.
    fn fused(&mut self, gpu: &Gpu) -> Block {
        let nest = self.nest;
        let (mut conditions, planes): (Vec<_>, Vec<_>) =
            nest.stages().map(|stage| self.plane(stage)).unzip();
        let on_host = take_common(&mut conditions);
        let [along_i, along_j] = [0, 1].map(|axis| hull(planes.iter().map(|it| &it[axis])));
        let levels = nest.stages().map(|it| it.scope.levels).reduce(Interval::hull);
        let levels = levels.expect("a nest has work");
        let rows = nest.bodies().map(|body| body.rows).max().unwrap_or(1);

        let kernel = |(step, own_rows): (i64, Range)| {
            let is_hot = step == rows && self.is_hot(levels) && !self.is_long();
            let chunks = (nest.shape == Shape::Planes)
                .then(|| self.threads(Axis::K, self.levels(levels), gpu.levels, 1, false));
            let j = self.threads(Axis::J, own_rows, step, nest.tile[1], false);
            let i = self.threads(Axis::I, along_i.clone(), 1, nest.tile[0], is_hot);
            let column = Column {
                point: [i.var, j.var],
                rows: step,
                plane: [along_i.clone(), along_j.clone()],
                known: &on_host,
                chunk: chunks.as_ref().map(|it| (it.var, gpu.levels, levels)),
            };
            let body = self.column(&column);
            launch(chunks.into_iter().chain([j, i]).collect(), body)
        };
        let kernels = in_steps(along_j.clone(), rows).into_iter().flat_map(kernel).collect();
        only_if_all(on_host, kernels)
    }

    /// Its code is too long to have twice.
    fn is_long(&self) -> bool {
        let cost = |it: &Segment| it.bodies.iter().map(|body| body.stage.cost()).sum::<f64>();
        let mut segments = self.nest.traversals.iter().flat_map(|it| &it.segments);
        segments.any(|it| cost(it) >= self.emitter.values.target.code.long)
    }

    /// All that one thread does.
    fn column(&mut self, column: &Column) -> Block {
        self.emitter.corner = column.point.map(Index::from);
        let mut block = Block::new();
        for Traversal { direction, segments } in &self.nest.traversals {
            let segments = match self.plan.min_levels {
                Some(_) if self.is_long() => &coalesced(segments, Axis::I),
                _ => segments,
            };
            for segment in segments {
                block.extend(self.part_of_column(column, segment, *direction));
            }
        }
        block
    }

    fn part_of_column(
        &mut self,
        column: &Column,
        segment: &Segment,
        direction: Direction,
    ) -> Block {
        let mut conditions: Vec<_> =
            segment.bodies.iter().map(|body| self.takes_part(column, &body.stage)).collect();
        // A loop without branches can carry values from level to level.
        let around_loop = take_common(&mut conditions);
        let ([i, j], k) = (column.point, self.emitter.nest.add_var("k"));
        let level = |(Body { stage, .. }, conditions): (&Body, _)| {
            let block = only_if_all(conditions, self.point(stage, [i, j, k], column.rows));
            self.on_levels(stage.scope.levels, segment.levels, k, block)
        };
        let level = segment.bodies.iter().zip(conditions).flat_map(level).collect();
        let (mut from, mut to) = self.levels(segment.levels);
        if let Some((first, count, all)) = column.chunk {
            from = if segment.levels.first == all.first { first.into() } else { from.max(first) };
            to = to.min(Index::from(first) + count);
        }
        only_if_all(around_loop, vec![sweep(k, (from, to), direction, level)])
    }

    /// What a thread must test before it runs a stage.
    fn takes_part(&mut self, column: &Column, stage: &Stage) -> Vec<Condition> {
        let (mut conditions, plane) = self.plane(stage);
        conditions.retain(|it| !column.known.contains(it));
        for (((from, to), all), var) in plane.into_iter().zip(&column.plane).zip(column.point) {
            conditions.extend((from != all.0).then(|| Condition::Less(from - 1, var.into())));
            conditions.extend((to != all.1).then(|| Condition::Less(var.into(), to)));
        }
        conditions
    }

    /// One kernel for each stage, and for each level too if those depend on each other.
    fn in_lockstep(&mut self, segment: &Segment, direction: Direction, gpu: &Gpu) -> Block {
        let stages: Vec<_> = segment.bodies.iter().map(|body| body.stage.clone()).collect();
        let (sweeps, levels) = ([Sweep { direction, stages }], self.levels(segment.levels));
        let level =
            (!flow::has_independent_levels(&sweeps)).then(|| self.emitter.nest.add_var("k"));
        let kernels = flow::stages(&sweeps).flat_map(|it| self.alone(it, level, gpu)).collect();
        match level {
            Some(k) => vec![sweep(k, levels, direction, kernels)],
            None => kernels,
        }
    }

    /// Along an axis on which its points share a cell, they take turns on one thread.
    fn alone(&mut self, stage: &Stage, level: Option<Var>, gpu: &Gpu) -> Block {
        let (conditions, plane) = self.plane(stage);
        let values = &*self.emitter.values;
        let is_parallel = Axis::HORIZONTAL.map(|axis| stage.has_own_cells_along(values, axis));
        let block = if is_parallel == [true; 2] { gpu.block } else { [gpu.block[0]; 2] };
        let mut loops = Vec::new();
        let k = level.unwrap_or_else(|| {
            loops.push(self.threads(Axis::K, self.levels(stage.scope.levels), 1, 1, false));
            loops[0].var
        });
        let [i, j] = Axis::HORIZONTAL.map(|axis| {
            let at = axis as usize;
            (self.threads(axis, plane[at].clone(), 1, block[at], false), is_parallel[at])
        });
        let mut body = self.point(stage, [i.0.var, j.0.var, k], 1);
        for (threads, is_parallel) in [j, i] {
            match is_parallel {
                true => loops.push(threads),
                false => body = vec![rising(threads.var, threads.range, 1, body)],
            }
        }
        if loops.is_empty() {
            loops.push(self.threads(Axis::I, (Index::ZERO, 1.into()), 1, 1, false));
        }
        only_if_all(conditions, launch(loops, body))
    }
}

/// The share of one thread in a fused nest.
struct Column<'a> {
    point: [Var; 2],
    rows: i64,
    /// The points of all threads.
    plane: [Range; 2],
    /// What the host has tested.
    known: &'a [Condition],
    /// Unless it takes all levels: its first, how many it takes, and those of the nest.
    chunk: Option<(Var, i64, Interval)>,
}
