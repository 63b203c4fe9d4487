//! Decides whether a solver runs as strands: one vector of columns through all levels at a time.
//!
//! What one level hands to the next then stays in registers, and what one sweep hands to the next
//! stays in the first cache. Slabs of whole rows have neither, but let columns see their neighbours.

use super::choices::Schedule;
use super::flow::Values;
use super::plan::Nest;
use super::tiling::Shape;
use crate::geometry::{Axis, Extent, Offset, Window};
use crate::target::Layout;

/// Strands keep nothing for a whole tile, so tiles only share out the work.
const TILE: [i64; 2] = [1024, 32];

/// Returns the nest as strands if its columns are independent, and otherwise as it is.
pub fn choose(values: &Values, mut nest: Nest, schedule: &Schedule, layout: Layout) -> Nest {
    let is_independent = nest.bodies().all(|body| {
        let scope = body.stage.scope;
        (body.halo, scope.extent, scope.window) == (Extent::ZERO, Extent::ZERO, Window::WHOLE)
            && body.stage.stores().iter().all(|it| it.offset.horizontal() == Offset::ZERO)
            && !body.stage.is_serial(values)
    });
    if nest.shape != Shape::Columns || !is_independent || schedule.slabs {
        return nest;
    }
    let has_rows = layout == Layout::IContiguous && values.target.domain[Axis::J] > 1;
    let is_idle = has_rows && nest.stages().all(|it| it.cost() <= values.target.core.busy_level);
    nest.shape = Shape::Strands { rows: schedule.rows.unwrap_or(if is_idle { 2 } else { 1 }) };
    if layout == Layout::IContiguous {
        nest.tile = schedule.tile.unwrap_or(TILE);
    }
    let segments = nest.traversals.iter_mut().flat_map(|it| &mut it.segments);
    segments.flat_map(|it| &mut it.bodies).for_each(|body| body.rows = 1);
    nest
}
