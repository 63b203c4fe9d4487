//! A stencil as a flat list of sweeps, which is what the scheduler rearranges.

use std::collections::{BTreeMap, BTreeSet};

use super::graph::{Def, Expr, FieldId, Graph, Node};
use crate::dims::Dims;
use crate::geometry::{Anchor, Axes, Axis, Bound, Direction, Extent, Interval, Offset, Window};
use crate::scalar::Scalar;
use crate::source::Span;
use crate::target::Target;

#[derive(Clone, Debug)]
pub struct Field {
    pub name: String,
    pub element: Scalar,
    pub axes: Axes,
    pub dims: Dims,
    pub is_api: bool,
    /// Its levels cannot be told apart, so a whole column counts as one cell.
    pub is_column: bool,
    /// Holds every level of a use that [spans levels](Use::spans_levels), on a domain of any depth.
    pub span: Interval,
}

impl Field {
    pub fn temporary(name: &str, element: Scalar, axes: Axes) -> Field {
        let (name, dims, span) = (name.into(), Dims::NONE, Interval::WHOLE);
        Field { name, element, axes, dims, is_api: false, is_column: false, span }
    }

    /// Whether each level has a cell of its own.
    pub fn has_levels(&self) -> bool {
        self.axes.has(Axis::K) && !self.is_column
    }

    /// Whether a cell has many elements, of which a stage updates some in place.
    pub fn is_indexed(&self) -> bool {
        self.is_column || !self.dims.is_empty()
    }

    /// Of a cell on one level. A length that is left open counts as a few.
    pub fn bytes(&self) -> f64 {
        let elements: f64 = self.dims.iter().map(|it| f64::from(it.unwrap_or(4))).product();
        self.element.bytes() as f64 * elements
    }
}

/// The fields and expressions that stages refer to, and the target that prices them.
#[derive(Clone, Debug, Default)]
pub struct Values {
    pub graph: Graph,
    pub fields: Vec<Field>,
    pub target: Target,
}

impl Values {
    pub fn field(&self, id: FieldId) -> &Field {
        &self.fields[id.0]
    }

    pub fn cost(&self, nodes: &[Node]) -> f64 {
        nodes.iter().map(|&node| self.graph.cost(node, &self.target.costs)).sum()
    }

    pub fn add_field(&mut self, field: Field) -> FieldId {
        let [i, j, _] = field.axes.0;
        self.graph.declare_field(Axes([i, j, field.has_levels()]));
        self.fields.push(field);
        FieldId(self.fields.len() - 1)
    }
}

#[derive(Clone, Debug)]
pub struct Sweep {
    pub direction: Direction,
    /// On each level, those that cover it run in this order.
    pub stages: Vec<Stage>,
}

/// Where and when a stage runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scope {
    pub levels: Interval,
    pub window: Window,
    pub extent: Extent,
    /// The part of the widened plane that it runs on.
    pub within: Window,
    /// A condition that is fixed for a run.
    pub guard: Node,
}

impl Scope {
    /// Whether both run on the same points of a level.
    pub fn has_plane_of(&self, other: &Scope) -> bool {
        *self == Scope { levels: self.levels, guard: self.guard, ..*other }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Store {
    pub field: FieldId,
    pub offset: Offset,
    pub value: Node,
}

/// At each of its points, a stage computes all its values and then stores them. An array is stored
/// as it is computed.
#[derive(Clone, Debug)]
pub struct Stage {
    pub scope: Scope,
    /// The statements that it was made from.
    pub spans: Vec<Span>,
    /// The other statements whose work it repeats.
    pub recomputed: BTreeSet<Span>,
    stores: Vec<Store>,
    /// Its loads, then its stores.
    uses: Vec<Use>,
    cost: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub field: FieldId,
    pub offset: Offset,
    pub is_write: bool,
    /// It may touch the same cell from any level: the level is computed, or the field has no levels.
    pub spans_levels: bool,
    span: Interval,
}

impl Use {
    /// The use that a node makes of a field, if it is a load.
    pub fn of_load(fields: &[Field], def: &Def) -> Option<Use> {
        let (Expr::Load(field, offset) | Expr::LoadAt(field, offset)) = def.expr else {
            return None;
        };
        let spans_levels = !def.operands.is_empty() || !fields[field.0].has_levels();
        Some(Use { field, offset, is_write: false, spans_levels, span: fields[field.0].span })
    }

    /// The levels of the field that it touches when it runs on `levels`.
    pub fn levels(self, levels: Interval) -> Interval {
        if self.spans_levels { self.span } else { levels.shift(self.offset.k()) }
    }

    pub fn stays_on_level(self) -> bool {
        !self.spans_levels && self.offset.k() == 0
    }
}

impl Stage {
    pub fn new(values: &Values, scope: Scope, stores: Vec<Store>, spans: Vec<Span>) -> Stage {
        let Values { graph, fields, .. } = values;
        let nodes = graph.reachable(stores.iter().map(|store| store.value));
        let loads = nodes.iter().filter_map(|&node| Use::of_load(fields, graph.def(node)));
        let writes = stores.iter().map(|&Store { field, offset, .. }| Use {
            field,
            offset,
            is_write: true,
            spans_levels: !fields[field.0].has_levels(),
            span: fields[field.0].span,
        });
        let uses = loads.chain(writes).collect();
        Stage { scope, spans, recomputed: BTreeSet::new(), stores, uses, cost: values.cost(&nodes) }
    }

    pub fn with_stores(&self, values: &Values, stores: Vec<Store>) -> Stage {
        let recomputed = self.recomputed.clone();
        Stage { recomputed, ..Stage::new(values, self.scope, stores, self.spans.clone()) }
    }

    /// Every statement that it computes, in the order of the source.
    pub fn statements(&self) -> Vec<Span> {
        let all: BTreeSet<_> = self.spans.iter().chain(&self.recomputed).copied().collect();
        all.into_iter().collect()
    }

    /// Applies [`Graph::rewrite`] to its values.
    pub fn rewritten(
        &self,
        values: &mut Values,
        replace: impl FnMut(&mut Graph, Node, &Def) -> Option<Node>,
    ) -> Stage {
        let mut roots: Vec<_> = self.stores.iter().map(|store| store.value).collect();
        values.graph.rewrite(&mut roots, replace);
        let stores = self.stores.iter().zip(roots).map(|(store, value)| Store { value, ..*store });
        self.with_stores(values, stores.collect())
    }

    /// Drops the stores that `keep` rejects, and says whether any is left.
    pub fn retain_stores(&mut self, values: &Values, keep: impl Fn(FieldId) -> bool) -> bool {
        // An array that the other results are picked from needs its memory.
        let mut arrays = Vec::new();
        if self.updates_in_place(values) {
            let roots = self.stores.iter().filter(|it| keep(it.field)).map(|it| it.value);
            for node in values.graph.reachable(roots) {
                if let Expr::Load(field, _) | Expr::Zeros(field, _) = values.graph.def(node).expr {
                    arrays.extend(values.field(field).is_indexed().then_some(field));
                }
            }
        }
        let is_kept = |store: &Store| keep(store.field) || arrays.contains(&store.field);
        let kept: Vec<_> = self.stores.iter().copied().filter(is_kept).collect();
        if kept.len() < self.stores.len() {
            *self = self.with_stores(values, kept);
        }
        !self.stores.is_empty()
    }

    pub fn stores(&self) -> &[Store] {
        &self.stores
    }

    pub fn store_to(&self, field: FieldId) -> Option<&Store> {
        self.stores.iter().find(|store| store.field == field)
    }

    pub fn uses(&self) -> &[Use] {
        &self.uses
    }

    pub fn loads(&self) -> &[Use] {
        &self.uses[..self.uses.len() - self.stores.len()]
    }

    /// The time for each vector of points, in units of one addition.
    pub fn cost(&self) -> f64 {
        self.cost
    }

    /// Whether several of its points write one cell, so that they must take turns.
    pub fn is_serial(&self, values: &Values) -> bool {
        self.stores.iter().any(|store| !values.field(store.field).axes.spans_plane())
    }

    pub fn updates_in_place(&self, values: &Values) -> bool {
        self.stores.iter().any(|store| values.field(store.field).is_indexed())
    }

    /// Whether points that differ along an axis never meet in a cell that it writes.
    pub fn has_own_cells_along(&self, values: &Values, axis: Axis) -> bool {
        self.uses.iter().all(|access| {
            self.store_to(access.field).is_none_or(|store| {
                values.field(store.field).axes.has(axis)
                    && store.offset.0[axis] == access.offset.0[axis]
            })
        })
    }

    /// Whether this stage is sure to have written the points of a level that `reader` loads.
    pub fn covers(&self, values: &Values, reader: &Scope, load: Use) -> bool {
        let (Scope { window, extent, within, guard, .. }, field) =
            (self.scope, values.field(load.field));
        self.store_to(load.field).is_some_and(|store| store.offset == Offset::ZERO)
            && (field.axes == Axes::IJK && !field.is_column)
            && (within == Window::WHOLE || within == reader.within.shift(load.offset))
            && (guard == reader.guard || values.graph.is_always(guard))
            && (window == reader.window || window == Window::WHOLE)
            && extent.contains(reader.extent.shift(load.offset.horizontal()))
    }
}

pub fn stages(sweeps: &[Sweep]) -> impl DoubleEndedIterator<Item = &Stage> + Clone {
    sweeps.iter().flat_map(|sweep| &sweep.stages)
}

/// Whether each level depends only on itself, so that levels may run in any order.
pub fn has_independent_levels(sweeps: &[Sweep]) -> bool {
    let written: rustc_hash::FxHashSet<_> =
        stages(sweeps).flat_map(Stage::stores).map(|it| it.field).collect();
    stages(sweeps)
        .flat_map(Stage::uses)
        .all(|it| it.stays_on_level() || !written.contains(&it.field))
}

/// Finds what makes a run *deep*: the intervals that the scheduler has compared lie in the order
/// that it assumed.
#[derive(Clone, Debug)]
pub struct Depth {
    /// The lowest and the highest cut that is counted from each anchor.
    cuts: BTreeMap<Anchor, [Bound; 2]>,
}

impl Depth {
    pub fn new() -> Depth {
        Depth { cuts: [Bound::START, Bound::END + 1].map(|cut| (cut.anchor, [cut; 2])).into() }
    }

    pub fn note<'a>(&mut self, stages: impl Iterator<Item = &'a Stage> + Clone) {
        let written: rustc_hash::FxHashSet<_> =
            stages.clone().flat_map(Stage::stores).map(|it| it.field).collect();
        for stage in stages {
            let touched = stage.uses().iter().filter(|it| written.contains(&it.field));
            for levels in
                touched.map(|it| it.levels(stage.scope.levels)).chain([stage.scope.levels])
            {
                // Cuts lie between levels, so two of them may coincide.
                for cut in [levels.first, levels.last + 1] {
                    let [lowest, highest] = self.cuts.entry(cut.anchor).or_insert([cut; 2]);
                    (*lowest, *highest) = (cut.min(*lowest), cut.max(*highest));
                }
            }
        }
    }

    /// The pairs of cuts, from neighbouring anchors, of which the first must not be above the second.
    fn steps(&self) -> impl Iterator<Item = [Bound; 2]> {
        let all = self.cuts.values();
        all.clone().zip(all.skip(1)).map(|(&[_, lower], &[upper, _])| [lower, upper])
    }

    pub fn min_levels(&self) -> i64 {
        let step = |[lower, upper]: [Bound; 2]| i64::from(lower.offset) - i64::from(upper.offset);
        (self.steps().map(step).sum::<i64>() + 1).max(1)
    }

    /// The steps that depend on the levels of a run.
    pub fn level_order(&self) -> Vec<[Bound; 2]> {
        let is_open = |&[first, last]: &[Bound; 2]| {
            !Interval { first, last }.is_static() && !first.is_always_at_most(last)
        };
        self.steps().filter(is_open).collect()
    }
}

/// Cuts an interval wherever one of `others` starts or ends.
pub fn cut_at(whole: Interval, others: impl Iterator<Item = Interval>) -> Vec<Interval> {
    let inside = |cut: &_| whole.first < *cut && *cut <= whole.last;
    let mut cuts: Vec<_> = others.flat_map(|it| [it.first, it.last + 1]).filter(inside).collect();
    cuts.extend([whole.first, whole.last + 1]);
    cuts.sort_unstable();
    cuts.dedup();
    cuts.windows(2).map(|pair| Interval { first: pair[0], last: pair[1] - 1 }).collect()
}
