//! Traffic to main memory in a large run: results bypass the cache, and inputs are fetched ahead of
//! their use. A target without [`Traffic`] gets neither.
//!
//! ```text
//! for j rows { for i vector {            for j rows { for i vector {
//!                                  =>      prefetch x[i, j + 3]
//!   store y[i, j], x[i, j + 1] } }         stream y[i, j], x[i, j + 1] } }
//! ```

use std::collections::BTreeMap;

use super::*;
use crate::target::Traffic;

pub fn traffic(kernel: &mut Kernel) {
    let (Some(traffic), line) = (kernel.target.traffic, kernel.target.memory.line) else { return };
    let lane_bytes = kernel.lane_bytes();
    for plan in &mut kernel.plans {
        let fields = kernel.signature.fields.iter_enumerated();
        let fields = fields.filter(|(_, it)| it.axes == Axes::IJK);
        let buffers = plan.shared.iter().enumerate().filter(|(_, it)| it.dims.len() == 3);
        let volumes: BTreeMap<_, _> = fields
            .map(|(at, it)| (Array::Field(at), it.element))
            .chain(buffers.map(|(at, it)| (Array::Shared(at), it.element)))
            .collect();
        for nest in &mut plan.nests {
            let mut body = std::mem::take(&mut nest.body);
            let looks_vertically = body.iter().any(|it| it.holds(&is_vertical_load));
            let mut pass =
                Pass { nest, traffic, line, lane_bytes, volumes: &volumes, looks_vertically };
            pass.block(&mut body, &Around::default());
            nest.body = body;
        }
    }
}

/// Whether each whole vector of an access starts at a multiple of its length.
pub(super) fn is_aligned(access: &Access, var: Var, strips: &Strips) -> bool {
    strips.dense.contains(&access.array)
        && access.index[strips.axis] == Index::from(var) + strips.phase.clone()
}

fn is_vertical_load(stmt: &Stmt) -> bool {
    matches!(stmt, Stmt::Define(_, Op::Load(access)) if offset(access)[Axis::K] != 0)
}

fn offset(access: &Access) -> [i64; 3] {
    access.index.each_ref().map(|index| index.clone().split().1)
}

/// The loops around a statement.
#[derive(Clone, Default)]
struct Around {
    /// It is in a parallel loop that gives each thread tiles, and not single rows.
    is_in_tile: bool,
    /// The step of the innermost sequential loop.
    step: Option<i64>,
    /// The variable, the range and the step of the loop over rows.
    rows: Option<(Var, Index, Index, i64)>,
}

struct Pass<'a> {
    nest: &'a mut Nest,
    traffic: Traffic,
    line: i64,
    lane_bytes: usize,
    /// The arrays that may exceed the cache, with their elements.
    volumes: &'a BTreeMap<Array, Scalar>,
    looks_vertically: bool,
}

impl Pass<'_> {
    fn block(&mut self, block: &mut Block, around: &Around) {
        for mut stmt in std::mem::take(block) {
            let mut inside = around.clone();
            match &mut stmt {
                Stmt::Strips(strips, body) => {
                    if let (true, [Stmt::For { var, body, .. }]) = (around.is_in_tile, &mut body[..])
                        // A leftover row of strands is all that a domain of one row has.
                        && (strips.is_hot || has_sweeps(body))
                    {
                        self.stream(strips, *var, body);
                        block.extend(self.prefetch(strips, body, around));
                    }
                }
                Stmt::For { kind: LoopKind::Parallel, body, .. } => {
                    let is_row = matches!(body.last(), Some(Stmt::Strips(..)));
                    self.block(body, &Around { is_in_tile: !is_row, ..Around::default() });
                    body.extend((!streamed(body).is_empty()).then_some(Stmt::Drain));
                }
                Stmt::For { var, from, to, kind, body } => {
                    match *kind {
                        LoopKind::Rising { step } => inside.step = Some(step),
                        LoopKind::Falling => inside.step = Some(-1),
                        LoopKind::Rows { step } => {
                            inside.rows = Some((*var, from.clone(), to.clone(), step));
                        }
                        _ => {}
                    }
                    match inside.step.filter(|_| self.nest.is_padded) {
                        Some(step) => self.prefetch_level(body, *var, step),
                        None => self.block(body, &inside),
                    }
                }
                other => other.body_mut().into_iter().for_each(|it| self.block(it, around)),
            }
            block.push(stmt);
        }
    }

    fn stream(&self, strips: &mut Strips, var: Var, body: &mut Block) {
        rewrite(body, &mut |stmt| {
            if let Stmt::Store { access, is_streaming, .. } = stmt {
                let fills_register = |ty: &Scalar| ty.is_float() && ty.bytes() == self.lane_bytes;
                *is_streaming = self.nest.outputs.contains(&access.array)
                    && access.picks.is_empty()
                    && self.volumes.get(&access.array).is_some_and(fills_register)
                    && is_aligned(access, var, strips);
            }
        });
        // In a sweep, the rest of a cache line would be written only many levels later.
        if has_sweeps(body) && !streamed(body).is_empty() {
            strips.streams_from = self.line;
        }
    }

    /// Returns what must stand before the strips.
    fn prefetch(&mut self, strips: &Strips, body: &mut Block, around: &Around) -> Option<Stmt> {
        if self.traffic.distance == 0 {
            return None;
        }
        self.prefetch_elements(strips, body);
        if !has_sweeps(body) {
            return self.prefetch_rows(strips, body, around);
        }
        // What a sweep in the other direction has touched is still in the cache.
        let (mut cached, mut touched, mut was_falling) = (BTreeSet::new(), BTreeSet::new(), None);
        for stmt in body {
            if let Stmt::For { kind, .. } = stmt {
                let is_falling = matches!(kind, LoopKind::Falling);
                if was_falling.replace(is_falling) == Some(!is_falling) {
                    cached.clone_from(&touched);
                }
            }
            let is_rare = !strips.is_hot && matches!(stmt, Stmt::With { .. });
            let Some(level) = stmt.body_mut().filter(|_| !is_rare) else { continue };
            touched.extend(arrays(level));
            self.prefetch_strand(strips, level, around.step.unwrap_or(1), &cached);
        }
        None
    }

    /// Fetches each input where the loops will first meet it, some rows from now.
    fn prefetch_rows(
        &mut self,
        strips: &Strips,
        body: &mut Block,
        around: &Around,
    ) -> Option<Stmt> {
        let (outer, onward) = match (strips.axis, around.step) {
            (Axis::K, _) => (Some(Axis::I), 1),
            (_, Some(step)) => (Some(Axis::K), step),
            (_, None) => (self.looks_vertically.then_some(Axis::K), 1),
        };
        let leading = self.leading_loads(strips, body, |[i, j, k]| match strips.axis {
            Axis::K => [i, j, k],
            _ => [onward * k, j, i],
        });
        if leading.is_empty() {
            return None;
        }
        let rows = around.rows.as_ref().map_or(1, |rows| rows.3);
        let distance =
            (self.traffic.distance as u64).div_ceil(self.traffic.row as u64) as i64 * rows;
        let (mut ahead, mut before) = ([Index::ZERO, distance.into(), Index::ZERO], None);
        match (outer, &around.rows) {
            (None, _) => {}
            (Some(outer), None) => ahead.swap(Axis::J as usize, outer as usize),
            // After a tile's last row comes its first again, one step along the outer axis.
            (Some(outer), Some((j, from, to, _))) => {
                let (wraps, height) = (self.nest.add_var("wraps"), to.clone() - from.clone());
                let row = Index::from(*j) - from.clone() + distance;
                before = Some(Stmt::Let(wraps, row / height.clone()));
                ahead[Axis::J] = Index::from(distance) - Index::from(wraps) * height;
                ahead[outer] = wraps.into();
            }
        }
        outer.into_iter().for_each(|outer| ahead[outer] = ahead[outer].clone() * onward);
        insert_prefetches(body, leading.iter().map(|it| moved(it, &ahead)), rows);
        before
    }

    /// Fetches all that a block will touch on its next level, outputs included. The loops share
    /// this by their lengths, so that memory is busy while the long ones compute.
    fn prefetch_level(&self, level: &mut Block, k: Var, step: i64) {
        let (mut leading, mut total) = (BTreeMap::new(), 0);
        walk(level, &mut |stmt| {
            if let Stmt::Strips(Strips { is_hot: true, .. }, body) = stmt {
                total += size(body);
            }
            let is_in_memory =
                |it: &&Access| it.picks.is_empty() && self.volumes.contains_key(&it.array);
            if let Some(access) =
                stmt.access().filter(is_in_memory).filter(|it| it.index[Axis::K].mentions(k))
            {
                let [_, j, k] = offset(access);
                let farthest = leading.entry((access.array, j)).or_insert(k * step);
                *farthest = (k * step).max(*farthest);
            }
        });
        let (count, mut done, mut waiting) = (leading.len(), 0, leading.into_iter());
        let mut share_out = |stmt: &mut Stmt, j: Var| {
            let Stmt::Strips(Strips { is_hot: true, .. }, body) = stmt else { return };
            done += size(body);
            let [Stmt::For { var: i, body, .. }] = &mut body[..] else { return };
            let share = count * done / total - (count - waiting.len());
            let accesses = waiting.by_ref().take(share).map(|((array, dj), dk)| {
                let index =
                    [Index::from(*i), Index::from(j) + dj, Index::from(k) + (dk + 1) * step];
                Access::new(array, index)
            });
            insert_prefetches(body, accesses, 1);
        };
        rewrite(level, &mut |stmt| {
            if let Stmt::With { var, body, .. } | Stmt::For { var, body, .. } = stmt
                && self.traffic.distance > 0
            {
                body.iter_mut().for_each(|it| share_out(it, *var));
            }
        });
    }

    /// A loop over tracers has more streams than the processor follows by itself. So each element
    /// that it picks, for a load or for a store, is fetched for a later vector of the same row.
    fn prefetch_elements(&self, strips: &Strips, body: &mut Block) {
        rewrite(body, &mut |stmt| {
            let Stmt::Repeat { body, .. } = stmt else { return };
            let mut leading = BTreeMap::new();
            for (at, access) in
                body.iter().enumerate().filter_map(|(at, it)| Some((at, it.access()?)))
            {
                let is_stream =
                    strips.dense.contains(&access.array) && !access.is_scattered(&self.nest.values);
                if is_stream && !access.picks.is_empty() && self.volumes.contains_key(&access.array)
                {
                    let [i, j, k] = offset(access);
                    let best = leading
                        .entry((access.array, access.picks.clone()))
                        .or_insert(([k, j, i], at));
                    *best = ([k, j, i], at).max(*best);
                }
            }
            for at in BTreeSet::from_iter(leading.into_values().map(|(_, at)| at)).into_iter().rev()
            {
                let access = body[at].access().expect("it was found there");
                let mut ahead = [Index::ZERO, Index::ZERO, Index::ZERO];
                ahead[strips.axis] = self.near_distance(access.array).into();
                body.insert(at, Stmt::Prefetch(moved(access, &ahead)));
            }
        });
    }

    /// In elements, for loops that do much work between one vector of a row and the next.
    fn near_distance(&self, array: Array) -> i64 {
        self.traffic.distance / self.traffic.strand_divisor / self.volumes[&array].bytes() as i64
    }

    /// Fetches for a later strand of the same rows.
    fn prefetch_strand(
        &self,
        strips: &Strips,
        level: &mut Block,
        rows: i64,
        cached: &BTreeSet<Array>,
    ) {
        for stmt in level.iter_mut() {
            if let Stmt::If { body, .. } = stmt {
                self.prefetch_strand(strips, body, rows, cached);
            }
        }
        let leading = self.leading_loads(strips, level, |[i, j, k]| [j, k, i]);
        let ahead = leading.iter().filter(|it| !cached.contains(&it.array)).filter_map(|access| {
            let distance = self.near_distance(access.array);
            (distance > 0).then(|| moved(access, &[distance.into(), Index::ZERO, Index::ZERO]))
        });
        insert_prefetches(level, ahead, rows);
    }

    /// For each dense array in main memory, the load that reaches new cells first.
    fn leading_loads(
        &self,
        strips: &Strips,
        block: &[Stmt],
        lead: impl Fn([i64; 3]) -> [i64; 3],
    ) -> Vec<Access> {
        let mut leading = BTreeMap::new();
        for stmt in block {
            if let Stmt::Define(value, Op::Load(access)) = stmt
                && self.nest.info(*value).is_vector
                && access.picks.is_empty()
                && self.volumes.contains_key(&access.array)
                && strips.dense.contains(&access.array)
            {
                let best = leading.entry(access.array).or_insert(access);
                *best = std::cmp::max_by_key(*best, access, |it| lead(offset(it)));
            }
        }
        leading.into_values().cloned().collect()
    }
}

fn moved(access: &Access, by: &[Index; 3]) -> Access {
    access.map(|axis, index| index.clone() + by[axis].clone())
}

/// Each access is that of the last of `rows` rows, which are computed together.
fn insert_prefetches(body: &mut Block, accesses: impl Iterator<Item = Access>, rows: i64) {
    let of_all_rows = |access: Access| {
        (1 - rows..=0).map(move |row| moved(&access, &[Index::ZERO, row.into(), Index::ZERO]))
    };
    let at = body.iter().take_while(|it| matches!(it, Stmt::Start(_) | Stmt::Source(_))).count();
    body.splice(at..at, accesses.flat_map(of_all_rows).map(Stmt::Prefetch));
}
