//! Gives each field of a plan its memory: an argument, a shared buffer, or a thread's own.

use std::collections::BTreeMap;

use super::{Access, Array, Buffer, Dim, Index, IndexOp, Layout, Param};
use crate::geometry::{Anchor, Axis, Extent, Interval, Offset};
use crate::scalar::Scalar;
use crate::schedule::flow::Values;
use crate::schedule::graph::FieldId;
use crate::schedule::{Plan, Shape};
use crate::signature::FieldIndex;

#[derive(Default)]
pub struct Storage {
    pub shared: Vec<Buffer>,
    /// For each nest.
    pub private: Vec<Vec<Buffer>>,
    homes: BTreeMap<FieldId, Home>,
}

struct Home {
    array: Array,
    /// Only this many levels are kept, a power of two, and they are reused in turn.
    ring: Option<i64>,
    /// It holds only the columns of one strand.
    is_in_lanes: bool,
    /// Nothing passes through it from point to point, so each lane has just one cell.
    is_local: bool,
}

/// All that a plan does with one temporary.
struct Usage {
    nest: usize,
    traversal: usize,
    is_in_one_traversal: bool,
    is_loaded: bool,
    /// The cells touched, relative to the compute domain on all three axes.
    reach: Extent,
    /// How far behind the sweep it is read, unless it is also read elsewhere.
    lag: Option<i64>,
}

impl Storage {
    pub fn of(values: &Values, plan: &Plan) -> Storage {
        let mut storage =
            Storage { private: vec![Vec::new(); plan.nests.len()], ..Storage::default() };
        for (id, usage) in usages(values, plan) {
            let (field, nest) = (values.field(id), &plan.nests[usage.nest]);
            let elements = field.dims.elements().expect("a temporary's lengths are known") as i64;
            let buffer =
                |dims| Buffer { name: field.name.clone(), element: field.element, dims, elements };
            let is_gpu = values.target.gpu.is_some();
            let lanes = if is_gpu { 1 } else { values.target.memory.lanes_per_line(field.element) };
            if field.is_indexed() && !usage.is_loaded && usage.is_in_one_traversal {
                let private = &mut storage.private[usage.nest];
                let array = Array::Private(private.len());
                private.push(buffer(vec![Dim { axis: Axis::I, low: 0, length: lanes.into() }]));
                storage
                    .homes
                    .insert(id, Home { array, ring: None, is_in_lanes: true, is_local: true });
                continue;
            }
            let halo = nest.halos.of_field(id);
            let levels_are_in_order = match nest.shape {
                Shape::Planes => halo.is_some() && plan.layout == Layout::IContiguous,
                Shape::Columns | Shape::Strands { .. } | Shape::Blocks => halo.is_some(),
                Shape::Lockstep => !plan.clears_scratch && !is_gpu,
            };
            let lag = usage.lag.filter(|&lag| {
                levels_are_in_order
                    && usage.is_in_one_traversal
                    && (lag == 0 || plan.min_levels.is_some())
            });
            let ring = lag.map(|lag| (lag as u64 + 1).next_power_of_two() as i64);
            // A GPU's thread keeps a few levels for itself, and a whole column in main memory.
            let halo = halo.filter(|_| !is_gpu || ring.is_some() || !field.axes.has(Axis::K));
            let fixed_tile = match nest.shape {
                _ if is_gpu => Some([1, 1]),
                Shape::Strands { rows } => Some([lanes, rows]),
                Shape::Blocks => {
                    let line = values.target.memory.lanes_per_line(Scalar::F32);
                    Some([(nest.tile[0] + line - 1) / line * line, 1])
                }
                _ => None,
            };
            let dim = |axis: Axis| {
                let points = Index::from(Param::Points(axis));
                let (length, extent) = match (axis, halo, ring) {
                    (Axis::K, _, Some(ring)) => (ring.into(), Extent::ZERO),
                    (Axis::K, ..) | (_, None, _) => (points, usage.reach),
                    (_, Some(halo), _) => {
                        let tiled = points + super::tiles::margins(nest).growth(axis);
                        let tiled = tiled.min(match axis {
                            Axis::I => nest.tile[0].into(),
                            _ => super::tiles::most_rows(nest, plan.layout, &values.target.memory),
                        });
                        (fixed_tile.map_or(tiled, |it| it[axis as usize].into()), halo)
                    }
                };
                Dim { axis, low: extent.low.0[axis].into(), length: length + extent.growth(axis) }
            };
            let along_k = plan.layout == Layout::KContiguous
                && (halo.is_none() || nest.shape == Shape::Planes);
            let order = if along_k { [Axis::K, Axis::J, Axis::I] } else { Axis::ALL };
            let dims = order.into_iter().filter(|&axis| field.axes.has(axis)).map(dim).collect();
            let buffers =
                if halo.is_some() { &mut storage.private[usage.nest] } else { &mut storage.shared };
            let array = if halo.is_some() {
                Array::Private(buffers.len())
            } else {
                Array::Shared(buffers.len())
            };
            buffers.push(buffer(dims));
            let is_in_lanes = halo.is_some() && matches!(nest.shape, Shape::Strands { .. });
            storage.homes.insert(id, Home { array, ring, is_in_lanes, is_local: false });
        }
        storage
    }

    pub fn array(&self, field: FieldId) -> Array {
        self.homes.get(&field).map_or(Array::Field(FieldIndex::new(field.0)), |home| home.array)
    }

    /// The cell `offset` away from `point`, in a tile whose first point is `corner`.
    pub fn access(
        &self,
        values: &Values,
        field: FieldId,
        offset: Offset,
        point: &[Index; 3],
        corner: &[Index; 2],
    ) -> Access {
        let (array, home) = (self.array(field), self.homes.get(&field));
        let ring = home.and_then(|home| home.ring);
        let index = Axis::ALL.map(|axis| {
            let index = point[axis].clone() + offset.0[axis];
            match (axis, array, ring) {
                (Axis::I, ..) if home.is_some_and(|home| home.is_in_lanes) => Param::Lane.into(),
                _ if home.is_some_and(|home| home.is_local) => Index::ZERO,
                _ if !values.field(field).axes.has(axis) => Index::ZERO,
                (Axis::K, ..) if values.field(field).is_column => Index::ZERO,
                (Axis::K, _, Some(ring)) => Index::binary(IndexOp::And, index, (ring - 1).into()),
                (Axis::I | Axis::J, Array::Private(_), _) => index - corner[axis as usize].clone(),
                _ => index,
            }
        });
        Access::new(array, index)
    }
}

fn usages(values: &Values, plan: &Plan) -> BTreeMap<FieldId, Usage> {
    let mut usages = BTreeMap::new();
    for (nest, traversals) in plan.nests.iter().map(|nest| &nest.traversals).enumerate() {
        for (traversal, bodies) in traversals.iter().enumerate() {
            for stage in bodies.bodies().map(|body| &body.stage) {
                for access in stage.uses().iter().filter(|it| !values.field(it.field).is_api) {
                    let fresh = Usage {
                        nest,
                        traversal,
                        is_in_one_traversal: true,
                        is_loaded: false,
                        reach: Extent::ZERO,
                        lag: Some(0),
                    };
                    let usage = usages.entry(access.field).or_insert(fresh);
                    usage.is_in_one_traversal &= (usage.nest, usage.traversal) == (nest, traversal);
                    usage.is_loaded |= !access.is_write;
                    let levels =
                        beyond_domain(access.levels(stage.scope.levels), plan.min_levels.is_some());
                    usage.reach = usage
                        .reach
                        .hull(stage.scope.extent.shift(access.offset.horizontal()))
                        .hull(levels);
                    let distance = access.offset.k();
                    let is_behind = !access.spans_levels && !bodies.direction.is_ahead(distance);
                    usage.lag =
                        usage.lag.filter(|_| is_behind).map(|lag| lag.max(distance.abs().into()));
                }
            }
        }
    }
    usages
}

/// How far levels may lie outside the compute domain.
fn beyond_domain(Interval { first, last }: Interval, is_deep: bool) -> Extent {
    let low = if is_deep && first.anchor == Anchor::End { 0 } else { first.offset };
    let high = match last.anchor {
        Anchor::Start if is_deep => 0,
        Anchor::Context(_) => last.offset + 1,
        _ => last.offset,
    };
    Extent { low: Offset::along(Axis::K, low), high: Offset::along(Axis::K, high) }
}
