//! Chooses how a nest goes through columns that do not depend on each other.
//!
//! A short solver runs as *strands*: one vector of columns through all levels at a time. What one
//! level hands to the next then stays in registers, and what one sweep hands to the next stays in
//! the first cache.
//!
//! A long scheme has more values than registers anyway, and so many fields that it must read each
//! in long runs. It runs in *blocks*: one level of a few hundred columns at a time.

use super::choices::Schedule;
use super::flow::Values;
use super::plan::{Nest, Segment};
use super::tiling::Shape;
use crate::geometry::{Axes, Axis, Extent, Offset, Window};
use crate::target::Layout;

/// Nothing can prefetch a computed level, so it had better lie in a row that is streaming in.
fn searches_levels(values: &Values, nest: &Nest) -> bool {
    let mut loads = nest.stages().flat_map(|stage| stage.loads());
    loads.any(|it| {
        it.spans_levels && values.field(it.field).is_api && values.field(it.field).axes == Axes::IJK
    })
}

/// Leaves the nest as it is unless its columns are independent.
pub fn choose(values: &Values, mut nest: Nest, schedule: &Schedule, layout: Layout) -> Nest {
    let is_independent = nest.bodies().all(|body| {
        let scope = body.stage.scope;
        (body.halo, scope.extent, scope.window) == (Extent::ZERO, Extent::ZERO, Window::WHOLE)
            && scope.within == Window::WHOLE
            && body.stage.stores().iter().all(|it| it.offset.horizontal() == Offset::ZERO)
            && !body.stage.is_serial(values)
    });
    let is_along_i = nest.shape != Shape::Lockstep && nest.shape.inner_axis(layout) == Axis::I;
    if !is_independent || !is_along_i || schedule.slabs {
        return nest;
    }
    let (target, tile) = (&values.target, schedule.tile.filter(|_| layout == Layout::IContiguous));
    let cost = |it: &Segment| it.bodies.iter().map(|body| body.stage.cost()).sum::<f64>();
    let mut segments = nest.traversals.iter().flat_map(|it| &it.segments);
    if schedule.blocks || segments.any(|it| cost(it) >= target.code.long) {
        (nest.shape, nest.tile) =
            (Shape::Blocks, [tile.map_or(target.memory.block, |it| it[0]), 1]);
    } else if nest.shape == Shape::Columns && !searches_levels(values, &nest) {
        let has_rows = layout == Layout::IContiguous && target.domain[Axis::J] > 1;
        let is_idle = has_rows && nest.stages().all(|it| it.cost() <= target.core.busy_level);
        nest.shape = Shape::Strands { rows: schedule.rows.unwrap_or(if is_idle { 2 } else { 1 }) };
        if layout == Layout::IContiguous {
            nest.tile = tile.unwrap_or(target.memory.tile_of_strands);
        }
    } else {
        return nest;
    }
    let segments = nest.traversals.iter_mut().flat_map(|it| &mut it.segments);
    segments.flat_map(|it| &mut it.bodies).for_each(|body| body.rows = 1);
    nest
}
