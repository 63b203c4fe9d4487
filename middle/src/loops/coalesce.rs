//! Shares the loops that neighbouring ranges of levels have in common.
//!
//! ```text
//! for k in 0..1 { a; c }  for k in 1..nk { b; c }   =>   for k in 0..nk { if k < 1 { a }  if k >= 1 { b }  c }
//! ```
//!
//! The scheduler cuts the levels wherever any statement starts or ends, so that it can join
//! statements. Without this, each boundary condition would copy all other loops of its sweep.

use crate::geometry::{Axis, Interval};
use crate::schedule::flow::{Scope, Stage, Use};
use crate::schedule::{Body, Segment};

/// A body of the result may cover only some levels of its segment. If `inner` is k, it runs on all
/// of these before the next body starts.
pub fn coalesced(segments: &[Segment], inner: Axis) -> Vec<Segment> {
    let mut all: Vec<Segment> = Vec::new();
    for segment in segments {
        match all.last_mut().and_then(|last| Some((merged(last, segment, inner)?, last))) {
            Some((both, last)) => *last = both,
            None => all.push(segment.clone()),
        }
    }
    all
}

/// Keeps the order of the bodies of each. `second` runs after `first`.
fn merged(first: &Segment, second: &Segment, inner: Axis) -> Option<Segment> {
    let (mut bodies, mut rest, mut taken) = (Vec::new(), &first.bodies[..], 0);
    for (at, body) in second.bodies.iter().enumerate() {
        let Some(twin) = rest.iter().position(|it| continues(it, body)) else { continue };
        let (moved, passed) = (&second.bodies[taken..=at], &rest[twin + 1..]);
        let depends = |it: &Body| passed.iter().any(|other| conflict(&it.stage, &other.stage));
        if inner == Axis::K && moved.iter().any(depends) {
            continue;
        }
        bodies.extend(rest[..twin].iter().chain(&second.bodies[taken..at]).cloned());
        bodies.push(union(&rest[twin], body));
        (rest, taken) = (passed, at + 1);
    }
    bodies.extend(rest.iter().chain(&second.bodies[taken..]).cloned());
    (taken > 0).then(|| Segment { levels: first.levels.hull(second.levels), bodies })
}

/// Whether two bodies do the same on adjacent levels.
fn continues(a: &Body, b: &Body) -> bool {
    let (x, y) = (a.stage.scope, b.stage.scope);
    (x.levels.last + 1 == y.levels.first || y.levels.last + 1 == x.levels.first)
        && (x, a.halo) == (Scope { levels: x.levels, ..y }, b.halo)
        && a.stage.stores() == b.stage.stores()
}

fn union(a: &Body, b: &Body) -> Body {
    let mut stage = a.stage.clone();
    stage.scope.levels = Interval::hull(stage.scope.levels, b.stage.scope.levels);
    stage.recomputed.extend(b.stage.spans.iter().chain(&b.stage.recomputed));
    Body { stage, halo: a.halo, rows: a.rows.max(b.rows) }
}

/// Whether one may write a cell that the other touches.
fn conflict(a: &Stage, b: &Stage) -> bool {
    let meet = |x: &Use, y: &Use| {
        x.field == y.field
            && (x.is_write || y.is_write)
            && (x.spans_levels
                || y.spans_levels
                || x.levels(a.scope.levels).overlaps(y.levels(b.scope.levels)))
    };
    a.uses().iter().any(|x| b.uses().iter().any(|y| meet(x, y)))
}
