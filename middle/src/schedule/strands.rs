//! Decides whether a solver runs as strands: one vector of columns through all levels at a time.
//!
//! What one level hands to the next then stays in registers, and what one sweep hands to the next
//! stays in the first cache. Slabs of whole rows have neither, but let columns see their neighbours.

use super::flow::Values;
use super::{Layout, Nest, Schedule, Shape};
use crate::geometry::{Extent, Offset, Window};

/// One row's recurrence leaves the processor idle, unless a level has more work than this.
const BUSY_LEVEL: f64 = 64.0;

/// Returns the nest as strands if its columns are independent, and otherwise as it is.
pub fn choose(values: &Values, mut nest: Nest, schedule: &Schedule, layout: Layout) -> Nest {
    let bodies = || nest.passes.iter().flat_map(|pass| pass.bodies());
    let is_independent = bodies().all(|body| {
        let scope = body.stage.scope;
        (body.halo, scope.extent, scope.window) == (Extent::ZERO, Extent::ZERO, Window::WHOLE)
            && body.stage.stores().iter().all(|it| it.offset.horizontal() == Offset::ZERO)
            && !body.stage.is_serial(values)
    });
    if nest.shape != Shape::Columns || !is_independent || schedule.slabs {
        return nest;
    }
    let is_idle = layout == Layout::IContiguous && bodies().all(|it| it.stage.cost() <= BUSY_LEVEL);
    nest.shape = Shape::Strands { rows: schedule.rows.unwrap_or(if is_idle { 2 } else { 1 }) };
    if layout == Layout::IContiguous {
        nest.tile = schedule.tile.unwrap_or([1024, 32]);
    }
    let segments = nest.passes.iter_mut().flat_map(|pass| &mut pass.segments);
    segments.flat_map(|it| &mut it.bodies).for_each(|body| body.rows = 1);
    nest
}
