//! isl's scheduler, a descendant of Pluto's.

use std::ffi::c_int;

use super::ffi::{Raw, call, context, count, failure, object, truth};
use super::{Map, Set, Uniform};
use crate::Result;

object!(Constraints, isl_schedule_constraints_free, isl_schedule_constraints_copy);
object!(Schedule, isl_schedule_free);
object!(Node, isl_schedule_node_free);

pub enum Tree {
    /// Loops, as a map from each instance to their counters. Any order of them is legal if the
    /// band is permutable.
    Band {
        rows: Map,
        count: usize,
        is_permutable: bool,
        body: Box<Tree>,
    },
    Sequence(Vec<(Set, Tree)>),
    Leaf,
}

/// Looks for deep permutable bands, and keeps statements apart unless a cycle ties them.
pub fn schedule(instances: &Set, params: &Uniform, dependences: &Map) -> Result<Tree> {
    // Larger factors only ever come from merging two loops into one, and slow the search.
    const LARGEST_FACTOR: c_int = 16;
    call!(isl_options_set_schedule_max_coefficient(context(), LARGEST_FACTOR) -> c_int);
    call!(isl_options_set_schedule_serialize_sccs(context(), 1 as c_int) -> c_int);
    call!(isl_options_set_schedule_maximize_band_depth(context(), 1 as c_int) -> c_int);
    let mut constraints = call!(isl_schedule_constraints_on_domain(instances.copy()) -> Raw);
    constraints = call!(isl_schedule_constraints_set_context(constraints, params.copy()) -> Raw);
    constraints =
        call!(isl_schedule_constraints_set_validity(constraints, dependences.copy()) -> Raw);
    constraints =
        call!(isl_schedule_constraints_set_coincidence(constraints, dependences.copy()) -> Raw);
    constraints =
        call!(isl_schedule_constraints_set_proximity(constraints, dependences.copy()) -> Raw);
    let constraints = Constraints(constraints);
    let attempt = |avoids_merging: bool| {
        call!(isl_options_set_schedule_treat_coalescing(context(), c_int::from(avoids_merging)) -> c_int);
        Schedule(call!(isl_schedule_constraints_compute_schedule(constraints.copy()) -> Raw))
    };
    // isl's own precaution against merging loops can leave it no schedule at all where a loop is
    // very short, such as that over the two colours of a red-black sweep.
    let schedule =
        Some(attempt(true)).filter(|it| !it.0.is_null()).unwrap_or_else(|| attempt(false));
    Node(call!(isl_schedule_get_root(schedule.0) -> Raw)).child(0).tree()
}

impl Node {
    fn child(&self, position: usize) -> Node {
        Node(call!(isl_schedule_node_get_child(self.0, position as c_int) -> Raw))
    }

    fn tree(&self) -> Result<Tree> {
        const BAND: c_int = 0;
        const LEAF: c_int = 6;
        const SEQUENCE: c_int = 9;
        const SET: c_int = 10;
        match call!(isl_schedule_node_get_type(self.0) -> c_int) {
            BAND => Ok(Tree::Band {
                rows: Map(
                    call!(isl_schedule_node_band_get_partial_schedule_union_map(self.0) -> Raw),
                ),
                count: count(call!(isl_schedule_node_band_n_member(self.0) -> c_int))?,
                is_permutable: truth(
                    call!(isl_schedule_node_band_get_permutable(self.0) -> c_int),
                )?,
                body: Box::new(self.child(0).tree()?),
            }),
            SEQUENCE | SET => {
                let part = |position| {
                    let filter = self.child(position);
                    let instances =
                        Set(call!(isl_schedule_node_filter_get_filter(filter.0) -> Raw));
                    Ok((instances, filter.child(0).tree()?))
                };
                let parts = 0..count(call!(isl_schedule_node_n_children(self.0) -> c_int))?;
                parts.map(part).collect::<Result<_>>().map(Tree::Sequence)
            }
            LEAF => Ok(Tree::Leaf),
            _ => Err(failure()),
        }
    }
}
