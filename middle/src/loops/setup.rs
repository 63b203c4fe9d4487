//! What a run works out before its loops, as expressions that each back end prints: the cells that
//! it touches, the plan that it takes, whether it is large, and where its buffers lie.

use std::collections::BTreeMap;

use super::*;
use crate::geometry::{Anchor, Bound, Extent, Interval, Window};
use crate::signature::Footprint;
use crate::target::Memory;

/// Half-open.
pub type Range = (Index, Index);

fn level(signature: &Signature, Bound { anchor, offset }: Bound) -> Index {
    match anchor {
        Anchor::Start => Index::from(offset),
        Anchor::End => Index::from(Param::Points(Axis::K)) - 1 + offset,
        Anchor::Context(id) => Index::from(Param::Level(signature.scalar_of(id))) + offset,
    }
}

pub(super) fn levels(signature: &Signature, levels: Interval) -> Range {
    (level(signature, levels.first), level(signature, levels.last + 1))
}

/// Two indices, of which the first is less if the first bound is not above the second.
pub(super) fn in_order(signature: &Signature, [lower, upper]: [Bound; 2]) -> (Index, Index) {
    (level(signature, lower - 1), level(signature, upper))
}

/// The points of this block that lie in a window of the global domain.
pub(super) fn window(axis: Axis, side: Option<Interval>) -> Range {
    cut(axis, (Index::ZERO, Param::Points(axis).into()), side)
}

/// The same for a plane that is widened first.
pub(super) fn part(axis: Axis, extent: Extent, within: Window) -> Range {
    let end = Index::from(Param::Points(axis)) + extent.high.0[axis];
    cut(axis, (extent.low.0[axis].into(), end), within.along(axis))
}

fn cut(axis: Axis, (from, to): Range, side: Option<Interval>) -> Range {
    let Some(Interval { first, last }) = side else { return (from, to) };
    let index = |bound: Bound| match bound.anchor {
        Anchor::End => Index::from(Param::Points(axis)) + Param::After(axis) - 1 + bound.offset,
        _ => Index::from(bound.offset) - Param::Before(axis),
    };
    (index(first).max(from), index(last + 1).min(to))
}

/// A box of cells that a field must hold.
pub struct Reach {
    pub field: FieldIndex,
    pub is_write: bool,
    /// It counts only if none of these is empty.
    pub points: Vec<Range>,
    /// `0..1` along an axis that the field lacks.
    pub cells: [Range; 3],
}

impl Reach {
    /// A run checks the box around all that count, so each face needs only one that is as far out.
    fn is_implied_by(&self, others: &[Reach]) -> bool {
        let counts_too = |it: &&Reach| {
            it.field == self.field
                && (it.is_write || !self.is_write)
                && it.points.iter().all(|range| self.points.contains(range))
        };
        // A domain has at least one point along each axis.
        let is_below = |x: &Index, y: &Index| {
            let room = (y.clone() - x.clone()).split();
            matches!(room, (Index::ZERO, 0..) | (Index::Param(Param::Points(_)), -1..))
        };
        Axis::ALL.into_iter().all(|axis| {
            let (from, to) = &self.cells[axis];
            let theirs = others.iter().filter(counts_too).map(|it| &it.cells[axis]);
            theirs.clone().any(|it| is_below(&it.0, from))
                && theirs.clone().any(|it| is_below(to, &it.1))
        })
    }
}

/// Together they hold every cell of a field that a run may touch.
pub fn reaches(signature: &Signature) -> Vec<Reach> {
    let reach = |it: &Footprint| {
        let points = Axis::ALL.map(|axis| match axis {
            Axis::K => levels(signature, it.levels),
            _ => match it.part {
                Some((extent, within)) => part(axis, extent, within),
                None => window(axis, it.window.along(axis)),
            },
        });
        let cells = Axis::ALL.map(|axis| match points[axis].clone() {
            _ if !signature.fields[it.field].axes.has(axis) => (Index::ZERO, 1.into()),
            (_, to) if axis == Axis::K && it.is_column => {
                let end = Index::from(Param::Highest(it.field, Dimension::Level)) + 1;
                (Param::Lowest(it.field, Dimension::Level).into(), end.max(to))
            }
            (from, to) => (from + it.reach.low.0[axis], to + it.reach.high.0[axis]),
        });
        let may_be_empty = |(from, to): &Range| {
            !matches!(
                (to.clone() - from.clone()).split(),
                (Index::ZERO, 1..) | (Index::Param(Param::Points(_)), 0..)
            )
        };
        let points = points.into_iter().filter(may_be_empty).collect();
        Reach { field: it.field, is_write: it.is_write, points, cells }
    };
    let is_empty =
        |(from, to): &Range| matches!((to.clone() - from.clone()).split(), (Index::ZERO, ..=0));
    let mut all: Vec<_> = signature.footprints.iter().map(reach).collect();
    all.retain(|it| !it.points.iter().any(is_empty));
    for at in (0..all.len()).rev() {
        let one = all.remove(at);
        if !one.is_implied_by(&all) {
            all.insert(at, one);
        }
    }
    all
}

/// When a run takes a plan, if it has taken no earlier one.
pub struct Choice<'a> {
    pub plan: &'a Plan,
    /// Earlier plans take every domain with this many levels or more, so it needs no buffers there.
    pub too_many_levels: Option<i64>,
    /// This field must have a stride of 1 along k, and not along i.
    pub along_k: Option<FieldIndex>,
}

/// The plans that some run may take. The last has no condition.
pub fn choices(kernel: &Kernel) -> Vec<Choice<'_>> {
    let is_rival = |it: &Plan| (it.aim, it.layout) == (Aim::Fast, Layout::IContiguous);
    let (mut choices, mut too_many_levels) = (Vec::new(), None);
    for (at, plan) in kernel.plans.iter().enumerate() {
        if plan.layout == Layout::KContiguous && kernel.plans[at..].iter().any(is_rival) {
            let choice = |field| Choice { plan, too_many_levels, along_k: Some(field) };
            choices.extend(kernel.leading_field().map(choice));
        } else if too_many_levels.is_none_or(|levels| plan.min_levels < levels) {
            choices.push(Choice { plan, too_many_levels, along_k: None });
            if plan.level_order.is_empty() {
                too_many_levels = Some(plan.min_levels);
            }
        }
    }
    choices
}

/// A run is large if this exceeds [`cache_bytes`].
pub fn run_bytes(plan: &Plan) -> Index {
    let [ni, nj, nk] = Axis::ALL.map(|axis| Index::from(Param::Points(axis)));
    (ni * nj).capped_mul(nk * plan.bytes_per_point)
}

pub fn cache_bytes(memory: &Memory) -> Index {
    let of_threads = Index::from(Param::Threads) * memory.cache_per_thread;
    Index::from(Param::Cache).min(memory.shared_cache).max(of_threads)
}

/// Buffers, laid out one after another from the start of a cache line.
#[derive(Default)]
pub struct Area {
    /// Each defines the [`Var`] of its own position, in terms of earlier ones and the domain.
    pub definitions: Vec<(&'static str, Index)>,
    pub places: Vec<Place>,
    /// A multiple of the cache line. [`IndexOp::CAP`] or more stands for too many.
    pub bytes: Option<Index>,
}

pub struct Place {
    /// The byte of the cell at index 0, 0, 0.
    pub origin: Index,
    /// In elements.
    pub strides: [Index; 3],
    /// The same for its data dimension, or 0 if it has only one element.
    pub data_stride: Index,
}

impl Place {
    pub fn is_fixed(&self) -> bool {
        self.strides
            .iter()
            .chain([&self.origin, &self.data_stride])
            .all(|it| matches!(it, Index::Constant(_)))
    }
}

impl Area {
    pub fn shared(plan: &Plan, memory: &Memory) -> Area {
        Area::of(&plan.shared, memory)
    }

    /// One for each thread. Nests take turns, so they can use the same bytes.
    pub fn private(nest: &Nest, memory: &Memory) -> Area {
        let area = Area::of(&nest.private, memory);
        Area { bytes: area.bytes.clone().map(|bytes| bytes + memory.page), ..area }
    }

    /// Each row starts a cache line at its index 0. Rows and buffers take an odd number of lines,
    /// which keeps them out of each other's cache sets.
    fn of(buffers: &[Buffer], memory: &Memory) -> Area {
        let mut area = Area::default();
        // Those of a fixed size come first, and so have fixed places.
        let is_fixed =
            |it: &Buffer| it.dims.iter().all(|it| matches!(it.length, Index::Constant(_)));
        let mut order: Vec<_> = buffers.iter().enumerate().collect();
        order.sort_by_key(|(_, buffer)| !is_fixed(buffer));
        let mut places = BTreeMap::new();
        for (at, buffer) in order {
            let element = buffer.element.bytes() as i64;
            let line = memory.line / element;
            let in_odd_lines = |cells: Index| (cells + (line - 1)) / (2 * line) * (2 * line) + line;
            let mut strides = [Index::ZERO, Index::ZERO, Index::ZERO];
            let (mut cells, mut origin) = (Index::from(1), Index::ZERO);
            for (position, dim) in buffer.dims.iter().enumerate() {
                let (mut before, mut length) = (-dim.low, dim.length.clone());
                if position == 0 {
                    before = (before + line - 1) / line * line;
                    length = in_odd_lines(length + (before + dim.low));
                }
                strides[dim.axis] = area.named(if position == 1 { "row" } else { "plane" }, cells);
                origin = origin + strides[dim.axis].clone().capped_mul(before);
                cells = strides[dim.axis].clone().capped_mul(length);
            }
            let (mut cells, mut data_stride) = (in_odd_lines(cells), Index::ZERO);
            if buffer.elements > 1 {
                data_stride = area.named("volume", cells);
                cells = data_stride.clone().capped_mul(buffer.elements);
            }
            let size = area.named("size", cells * element);
            let start = area.bytes.take().map_or(Index::ZERO, |it| area.named("start", it));
            places.insert(
                at,
                Place { origin: start.clone() + origin * element, strides, data_stride },
            );
            area.bytes = Some(start + size);
        }
        Area { places: places.into_values().collect(), ..area }
    }

    fn named(&mut self, name: &'static str, value: Index) -> Index {
        if !matches!(value, Index::Binary(..)) {
            return value;
        }
        let at = self.definitions.iter().position(|it| it.1 == value).unwrap_or_else(|| {
            self.definitions.push((name, value));
            self.definitions.len() - 1
        });
        Var(at as u32).into()
    }
}
