//! Axes, offsets, extents and ranges: small value types, so that no pass does its own index sums.

use std::fmt;
use std::ops::{Add, Index, IndexMut, Neg, Sub};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Axis {
    I,
    J,
    K,
}

impl Axis {
    pub const ALL: [Axis; 3] = [Axis::I, Axis::J, Axis::K];
    pub const HORIZONTAL: [Axis; 2] = [Axis::I, Axis::J];

    pub fn name(self) -> &'static str {
        ["i", "j", "k"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Axis> {
        Axis::ALL.into_iter().find(|axis| axis.name() == name)
    }
}

impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl<T> Index<Axis> for [T; 3] {
    type Output = T;

    fn index(&self, axis: Axis) -> &T {
        &self[axis as usize]
    }
}

impl<T> IndexMut<Axis> for [T; 3] {
    fn index_mut(&mut self, axis: Axis) -> &mut T {
        &mut self[axis as usize]
    }
}

/// The axes that a field has. It holds one cell for all positions along the others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Axes(pub [bool; 3]);

impl Axes {
    pub const NONE: Axes = Axes([false; 3]);
    pub const IJ: Axes = Axes([true, true, false]);
    pub const IJK: Axes = Axes([true; 3]);

    /// Reads `"ijk"`, `"j"`, `""` and so on.
    pub fn from_name(name: &str) -> Option<Axes> {
        let axes = Axes(Axis::ALL.map(|axis| name.contains(axis.name())));
        (axes.to_string() == name).then_some(axes)
    }

    pub fn has(self, axis: Axis) -> bool {
        self.0[axis]
    }

    pub fn iter(self) -> impl Iterator<Item = Axis> {
        Axis::ALL.into_iter().filter(move |&axis| self.has(axis))
    }

    pub fn union(self, other: Axes) -> Axes {
        Axes(Axis::ALL.map(|axis| self.has(axis) || other.has(axis)))
    }

    /// Whether each point of a level has a cell of its own.
    pub fn spans_plane(self) -> bool {
        self.has(Axis::I) && self.has(Axis::J)
    }
}

impl fmt::Display for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.iter().try_for_each(|axis| axis.fmt(f))
    }
}

/// A distance from the point being computed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Offset(pub [i32; 3]);

impl Offset {
    /// For a name: `_ip1_jm2` for i + 1, j - 2, and nothing for the point itself.
    pub fn suffix(self) -> String {
        let part = |axis: Axis| match self.0[axis] {
            0 => String::new(),
            distance @ 1.. => format!("_{axis}p{distance}"),
            distance => format!("_{axis}m{}", distance.unsigned_abs()),
        };
        Axis::ALL.map(part).concat()
    }

    pub const ZERO: Offset = Offset([0; 3]);

    pub fn along(axis: Axis, distance: i32) -> Offset {
        let mut offset = Offset::ZERO;
        offset.0[axis] = distance;
        offset
    }

    pub fn k(self) -> i32 {
        self.0[Axis::K]
    }

    /// Drops the distance along every other axis.
    pub fn on(self, axes: Axes) -> Offset {
        Offset(Axis::ALL.map(|axis| if axes.has(axis) { self.0[axis] } else { 0 }))
    }

    pub fn horizontal(self) -> Offset {
        self.on(Axes::IJ)
    }

    /// Saturates, like all sums of offsets, so that [`Offset::is_within_limit`] can be asked last.
    pub fn times(self, factor: i32) -> Offset {
        Offset(self.0.map(|distance| distance.saturating_mul(factor)))
    }

    pub fn is_within_limit(self) -> bool {
        self.0.iter().all(|distance| distance.unsigned_abs() <= crate::limits::OFFSET as u32)
    }
}

impl Add for Offset {
    type Output = Offset;

    fn add(self, other: Offset) -> Offset {
        Offset(Axis::ALL.map(|axis| self.0[axis].saturating_add(other.0[axis])))
    }
}

impl Neg for Offset {
    type Output = Offset;

    fn neg(self) -> Offset {
        self.times(-1)
    }
}

impl Sub for Offset {
    type Output = Offset;

    fn sub(self, other: Offset) -> Offset {
        self + -other
    }
}

impl fmt::Display for Offset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [i, j, k] = self.0;
        write!(f, "[{i}, {j}, {k}]")
    }
}

/// A box of offsets. Applied to a set of points, it moves their low edges by `low` and their high
/// edges by `high`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Extent {
    pub low: Offset,
    pub high: Offset,
}

impl Extent {
    pub const ZERO: Extent = Extent { low: Offset::ZERO, high: Offset::ZERO };

    pub fn shift(self, offset: Offset) -> Extent {
        Extent { low: self.low + offset, high: self.high + offset }
    }

    pub fn hull(self, other: Extent) -> Extent {
        Extent {
            low: Offset(Axis::ALL.map(|axis| self.low.0[axis].min(other.low.0[axis]))),
            high: Offset(Axis::ALL.map(|axis| self.high.0[axis].max(other.high.0[axis]))),
        }
    }

    /// The effect of applying both extents, one after the other.
    pub fn plus(self, other: Extent) -> Extent {
        Extent { low: self.low + other.low, high: self.high + other.high }
    }

    pub fn contains(self, other: Extent) -> bool {
        self.hull(other) == self
    }

    /// How many points it adds along an axis.
    pub fn growth(self, axis: Axis) -> i32 {
        self.high.0[axis] - self.low.0[axis]
    }

    pub fn is_within_limit(self) -> bool {
        self.low.is_within_limit() && self.high.is_within_limit()
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {}", self.low, self.high)
    }
}

/// A run-time constant that the user names: an index into the module's `contexts`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContextId(pub u32);

/// What a bound is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Anchor {
    /// The first index of the compute domain.
    Start,
    /// A level that is given at run time, from `Start` to one above `End`. Only on the k axis.
    Context(ContextId),
    /// The last index of the compute domain.
    End,
}

/// An index along one axis. Bounds are ordered as on a domain of unlimited size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bound {
    pub anchor: Anchor,
    pub offset: i32,
}

impl Bound {
    pub const START: Bound = Bound { anchor: Anchor::Start, offset: 0 };
    pub const END: Bound = Bound { anchor: Anchor::End, offset: 0 };

    /// Whether `self <= other` on every domain, however small.
    pub fn is_always_at_most(self, other: Bound) -> bool {
        match (self.anchor, other.anchor) {
            (Anchor::Context(_), Anchor::End) => self.offset < other.offset,
            (low, high) => (low == high || low == Anchor::Start) && self.offset <= other.offset,
        }
    }
}

impl Add<i32> for Bound {
    type Output = Bound;

    fn add(self, distance: i32) -> Bound {
        Bound { offset: self.offset.saturating_add(distance), ..self }
    }
}

impl Sub<i32> for Bound {
    type Output = Bound;

    fn sub(self, distance: i32) -> Bound {
        Bound { offset: self.offset.saturating_sub(distance), ..self }
    }
}

/// The indices from `first` to `last`, both included. It is empty where they cross.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Interval {
    pub first: Bound,
    pub last: Bound,
}

impl Interval {
    /// The compute domain.
    pub const WHOLE: Interval = Interval { first: Bound::START, last: Bound::END };

    pub fn shift(self, distance: i32) -> Interval {
        Interval { first: self.first + distance, last: self.last + distance }
    }

    pub fn is_static(self) -> bool {
        ![self.first, self.last].iter().any(|bound| matches!(bound.anchor, Anchor::Context(_)))
    }

    /// Its part of a domain of so many levels, where a level given at run time lies halfway up.
    pub fn typical_levels(self, levels: i64) -> std::ops::Range<i64> {
        let level = |Bound { anchor, offset }| match anchor {
            Anchor::Start => i64::from(offset),
            Anchor::Context(_) => i64::from(offset) + levels / 2,
            Anchor::End => i64::from(offset) + levels - 1,
        };
        level(self.first).max(0)..(level(self.last) + 1).min(levels)
    }

    /// Whether it holds `other` on every domain, however small.
    pub fn always_contains(self, other: Interval) -> bool {
        self.first.is_always_at_most(other.first) && other.last.is_always_at_most(self.last)
    }

    /// Whether the two share no index on any domain, however small.
    pub fn is_always_apart_from(self, other: Interval) -> bool {
        (self.last + 1).is_always_at_most(other.first)
            || (other.last + 1).is_always_at_most(self.first)
    }
}

/// Set operations that hold on a *deep* domain: one where every bound counted from the start lies
/// below every bound counted from the end.
impl Interval {
    pub fn is_empty(self) -> bool {
        self.first > self.last
    }

    pub fn intersect(self, other: Interval) -> Option<Interval> {
        let both = Interval { first: self.first.max(other.first), last: self.last.min(other.last) };
        (!both.is_empty()).then_some(both)
    }

    pub fn overlaps(self, other: Interval) -> bool {
        self.intersect(other).is_some()
    }

    pub fn hull(self, other: Interval) -> Interval {
        Interval { first: self.first.min(other.first), last: self.last.max(other.last) }
    }

    /// What is left below and above `other`.
    pub fn without(self, other: Interval) -> impl Iterator<Item = Interval> {
        let below = Interval { first: self.first, last: self.last.min(other.first - 1) };
        let above = Interval { first: self.first.max(other.last + 1), last: self.last };
        [below, above].into_iter().filter(|part| !part.is_empty())
    }
}

/// The order in which a sweep visits its levels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    /// Whether the sweep has already finished the level `distance` away.
    pub fn is_behind(self, distance: i32) -> bool {
        match self {
            Direction::Forward => distance < 0,
            Direction::Backward => distance > 0,
        }
    }

    pub fn is_ahead(self, distance: i32) -> bool {
        distance != 0 && !self.is_behind(distance)
    }

    pub fn name(self) -> &'static str {
        match self {
            Direction::Forward => "forward",
            Direction::Backward => "backward",
        }
    }
}

/// The part of the plane that a region covers: an interval along i and one along j. Both refer to
/// the global domain and are clipped to the compute domain. `None` leaves an axis unrestricted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Window(pub [Option<Interval>; 2]);

impl Window {
    pub const WHOLE: Window = Window([None; 2]);

    pub fn along(self, axis: Axis) -> Option<Interval> {
        self.0.get(axis as usize).copied().flatten()
    }

    pub fn shift(self, by: Offset) -> Window {
        Window(Axis::HORIZONTAL.map(|axis| Some(self.along(axis)?.shift(by.0[axis]))))
    }

    /// Whether a step by `offset` from any of its points ends outside it.
    pub fn is_left_by(self, offset: Offset) -> bool {
        Axis::HORIZONTAL.iter().any(|&axis| {
            self.along(axis).is_some_and(|it| it.is_always_apart_from(it.shift(offset.0[axis])))
        })
    }

    /// How far this part of a widened plane reaches beyond a large domain. A side that it keeps away
    /// from gets a distance that no offset makes up for.
    pub fn cut(self, mut extent: Extent) -> Extent {
        let far = 2 * crate::limits::OFFSET;
        for axis in Axis::HORIZONTAL {
            let Some(Interval { first, last }) = self.along(axis) else { continue };
            let (low, high) = (&mut extent.low.0[axis], &mut extent.high.0[axis]);
            *low = if first.anchor == Anchor::Start { first.offset.max(*low) } else { far };
            *high = if last.anchor == Anchor::End { last.offset.min(*high) } else { -far };
        }
        extent
    }

    /// The smallest extent of the compute domain that holds the window, on a single block.
    pub fn envelope(self) -> Extent {
        let mut extent = Extent::ZERO;
        for axis in Axis::HORIZONTAL {
            let Some(Interval { first, last }) = self.along(axis) else { continue };
            if first.anchor == Anchor::Start {
                extent.low.0[axis] = first.offset.max(0);
            }
            if last.anchor == Anchor::End {
                extent.high.0[axis] = last.offset.min(0);
            }
        }
        extent
    }
}
