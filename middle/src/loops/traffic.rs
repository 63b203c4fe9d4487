//! Traffic to main memory: which stores bypass the cache, and what to fetch ahead of its use.

use std::collections::{BTreeMap, BTreeSet};

use super::emit::Emitter;
use super::{Block, Index, Layout, Stmt, Var, tiles};
use crate::geometry::{Axes, Axis, Direction, Offset};
use crate::schedule::flow::{FieldId, Scope, Stage, Values};
use crate::schedule::{Nest, Plan, Schedule, Shape, Streaming};

/// How far ahead to prefetch, by default.
const PREFETCH_BYTES: i64 = 2048;
/// What a row is taken to hold, to turn that into rows.
const ROW_BYTES: i64 = 1024;

/// A strand fetches on every level at once, so it looks this many times less far.
const STRAND_SHARE: i64 = 16;

/// An iteration of a loop over j.
pub struct Row {
    pub j: Var,
    /// How many rows it computes.
    pub rows: i64,
    /// The axis that they run along.
    pub axis: Axis,
    pub direction: Direction,
    /// The half-open range of all rows of the tile.
    pub band: (Index, Index),
}

pub struct Traffic<'a> {
    nest: &'a Nest,
    layout: Layout,
    prefetch_bytes: i64,
    in_memory: BTreeSet<FieldId>,
    streamed: BTreeSet<FieldId>,
}

impl<'a> Traffic<'a> {
    pub fn new(values: &Values, plan: &Plan, nest: &'a Nest, schedule: &Schedule) -> Traffic<'a> {
        let mut uses = BTreeMap::<FieldId, Vec<(Scope, bool)>>::new();
        for stage in nest.stages().filter(|_| nest.shape != Shape::Lockstep) {
            let is_in_memory = |field| {
                nest.halos.of_field(field).is_none() && values.field(field).axes == Axes::IJK
            };
            for access in stage.uses().iter().filter(|it| is_in_memory(it.field)) {
                uses.entry(access.field).or_default().push((stage.scope, access.is_write));
            }
        }
        // A field that the nest loads is in the cache anyway, and one stored twice should stay there.
        let is_only_written_once = |uses: &[(Scope, bool)]| {
            uses.iter().enumerate().all(|(index, &(scope, is_write))| {
                let overlaps = |(other, _): &(Scope, bool)| {
                    other.guard == scope.guard && other.levels.overlaps(scope.levels)
                };
                is_write && !uses[..index].iter().any(overlaps)
            })
        };
        let may_stream = schedule.streaming == Streaming::BeyondCache;
        let streamed = uses
            .iter()
            .filter(|(_, uses)| may_stream && is_only_written_once(uses))
            .map(|(&field, _)| field)
            .collect();
        let prefetch_bytes = schedule.prefetch.unwrap_or(PREFETCH_BYTES);
        Traffic {
            nest,
            layout: plan.layout,
            prefetch_bytes,
            in_memory: uses.into_keys().collect(),
            streamed,
        }
    }

    pub fn streams(&self, field: FieldId) -> bool {
        self.streamed.contains(&field)
    }

    /// Prefetches each input where the loops will first meet it, some rows from now. Returns the
    /// code for before the innermost loop, and the code for inside it.
    pub fn prefetches(&self, emitter: &mut Emitter, stage: &Stage, row: &Row) -> (Block, Block) {
        let is_sweep = self.nest.shape == Shape::Columns;
        let leading = self.leading_loads(stage, |offset| match row.axis {
            Axis::K => offset.0,
            _ => [self.onward(row) * offset.k(), offset.0[Axis::J], offset.0[Axis::I]],
        });
        if leading.is_empty()
            || self.prefetch_bytes == 0
            || is_sweep && self.layout == Layout::KContiguous
        {
            return Default::default();
        }
        let distance = (self.prefetch_bytes as u64).div_ceil(ROW_BYTES as u64) as i64 * row.rows;
        let mut ahead = [Index::ZERO, distance.into(), Index::ZERO];
        let mut before = Block::new();
        // After a tile's last row comes its first again, one step along the outer axis.
        let outer = match row.axis {
            Axis::K => Some((Axis::I, 1)),
            _ if is_sweep => Some((Axis::K, self.onward(row))),
            _ => tiles::looks_vertically(self.nest).then_some((Axis::K, 1)),
        };
        if let Some((axis, step)) = outer {
            let height = row.band.1.clone() - row.band.0.clone();
            let laps = if self.nest.tile[1] == 1 && is_sweep {
                ahead[Axis::J] = Index::ZERO;
                Index::from(distance)
            } else {
                let laps = emitter.nest.add_var("laps");
                before.push(Stmt::Let(
                    laps,
                    (Index::from(row.j) - row.band.0.clone() + distance) / height.clone(),
                ));
                ahead[Axis::J] = Index::from(distance) - Index::from(laps) * height;
                laps.into()
            };
            ahead[axis] = laps * step;
        }
        let mut inside = Block::new();
        for (field, offset) in leading {
            for row in (0..row.rows).map(|row| Offset::along(Axis::J, row as i32)) {
                let mut access = emitter.access(field, offset + row);
                access.index =
                    Axis::ALL.map(|axis| access.index[axis].clone() + ahead[axis].clone());
                inside.push(Stmt::Prefetch(access));
            }
        }
        (before, inside)
    }

    /// Prefetches for a later strand of the same rows what this pass is the first to load.
    pub fn strand_prefetches(
        &self,
        emitter: &Emitter,
        stage: &Stage,
        rows: i64,
        pass: usize,
    ) -> Block {
        let earlier = self.nest.passes[..pass].iter().flat_map(|it| it.bodies());
        let cached: BTreeSet<_> =
            earlier.flat_map(|it| it.stage.uses()).map(|it| it.field).collect();
        let mut block = Block::new();
        for (field, offset) in
            self.leading_loads(stage, |it| [it.0[Axis::J], it.k(), it.0[Axis::I]])
        {
            let distance = self.prefetch_bytes
                / STRAND_SHARE
                / emitter.values.field(field).element.bytes() as i64;
            if distance > 0 && self.layout == Layout::IContiguous && !cached.contains(&field) {
                let ahead = |row| Offset([distance as i32, row as i32, 0]) + offset;
                block
                    .extend((0..rows).map(|row| Stmt::Prefetch(emitter.access(field, ahead(row)))));
            }
        }
        block
    }

    fn onward(&self, row: &Row) -> i32 {
        if self.nest.shape == Shape::Columns && row.direction == Direction::Backward {
            -1
        } else {
            1
        }
    }

    /// For each field in main memory, the load that reaches new cells first.
    fn leading_loads(
        &self,
        stage: &Stage,
        lead: impl Fn(&Offset) -> [i32; 3],
    ) -> BTreeMap<FieldId, Offset> {
        let mut leading = BTreeMap::new();
        for load in
            stage.loads().iter().filter(|it| !it.spans_levels && self.in_memory.contains(&it.field))
        {
            let best = leading.entry(load.field).or_insert(load.offset);
            *best = std::cmp::max_by_key(*best, load.offset, &lead);
        }
        leading
    }
}
