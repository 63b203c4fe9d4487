//! What a caller must know about a stencil. Wrappers are printed from this alone.

use std::collections::{BTreeMap, BTreeSet};

use index_vec::IndexVec;

use crate::checks::Checks;
use crate::diagnostic::{Code, Diagnostic};
use crate::dims::Dims;
use crate::geometry::{Anchor, Axes, Axis, Bound, ContextId, Extent, Interval, Window};
use crate::scalar::Constant;
use crate::scalar::Scalar;
use crate::source::Span;
use crate::stencil::{self, Context, Function, GlobalId, Levels, Module, OpKind};

index_vec::define_index_type! {
    /// The place of a field among the arguments of a run.
    pub struct FieldIndex = usize;
    DISPLAY_FORMAT = "{}";
}

index_vec::define_index_type! {
    pub struct ScalarIndex = usize;
    DISPLAY_FORMAT = "{}";
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    /// `::` separates namespaces.
    pub name: String,
    pub fields: IndexVec<FieldIndex, FieldParam>,
    /// Every global of the module, then the context constants that the stencil reads.
    pub scalars: IndexVec<ScalarIndex, ScalarParam>,
    /// Together they hold every cell of an API field that a run may touch.
    pub footprints: Vec<Footprint>,
    /// The scalars that serve as levels. A run is refused unless they lie in the compute domain.
    pub levels: Vec<ScalarIndex>,
    /// Those of the levels that count levels, as `n` does in `0..n`. They may lie one above the
    /// compute domain, since regions end below them and none ends at or above them.
    pub counts: Vec<ScalarIndex>,
    /// The user's C++ functions that it calls, each with its first call.
    pub externs: Vec<(String, Span)>,
    /// Set for a checked stencil.
    pub checks: Option<Checks>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FieldParam {
    pub name: String,
    pub element: Scalar,
    pub axes: Axes,
    pub dims: Dims,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ScalarParam {
    pub name: String,
    pub initial: Constant,
    /// Set for a context constant, and absent for a global.
    pub context: Option<ContextId>,
    /// It has no default, and a run may read the value that it starts with.
    pub is_expected: bool,
}

/// The cells of a field that some regions access: their points, if they have any, moved by `reach`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Footprint {
    pub field: FieldIndex,
    pub is_write: bool,
    pub window: Window,
    pub levels: Interval,
    pub reach: Extent,
    /// The points are first widened by an extent, and then cut to a part of the plane.
    pub part: Option<(Extent, Window)>,
    /// It takes in all levels that the array has.
    pub is_column: bool,
}

impl Signature {
    /// Takes an entry whose extents are inferred. The result is a promise to callers, so it is
    /// taken before optimisation can drop an access.
    pub fn of(module: &Module, entry: &Function) -> Result<Signature, Vec<Diagnostic>> {
        let field = |&param| FieldParam {
            name: entry.name_of(param).to_owned(),
            element: entry.element(param),
            axes: entry.axes(param),
            dims: entry.dims(param),
        };
        let (mut contexts, mut levels) = (BTreeSet::new(), BTreeSet::new());
        // For each level that ends a region, how far above it the highest region ends.
        let mut ends = BTreeMap::new();
        let mut externs: Vec<(String, Span)> = Vec::new();
        stencil::walk(&entry.body, &mut |op| match &op.kind {
            OpKind::Context(Context::Constant(id)) => drop(contexts.insert(*id)),
            OpKind::Region(region) if stencil::statements(&region.body).next().is_some() => {
                for bound in [region.levels.first, region.levels.last] {
                    if let Anchor::Context(id) = bound.anchor {
                        levels.insert(id);
                    }
                }
                if let Bound { anchor: Anchor::Context(id), offset } = region.levels.last {
                    ends.entry(id).and_modify(|end| *end = offset.max(*end)).or_insert(offset);
                }
            }
            OpKind::Extern { name, .. } if externs.iter().all(|(known, _)| known != name) => {
                externs.push((name.clone(), op.span));
            }
            _ => {}
        });
        let given = globals_from_caller(entry);
        let global = |(id, it): (GlobalId, &stencil::Global)| ScalarParam {
            name: it.name.clone(),
            initial: it.initial,
            context: None,
            is_expected: !it.has_default && given.contains(&id),
        };
        let mut scalars: IndexVec<ScalarIndex, _> =
            module.globals.iter_enumerated().map(global).collect();
        for &id in contexts.union(&levels) {
            let stencil::ContextConstant { name, ty, span } = module.context(id);
            if scalars.iter().any(|scalar| scalar.name == *name) {
                let message = format!("`{}` has two scalars named `{name}`", entry.name);
                return Err(vec![Diagnostic::error(Code::InvalidIr, *span, message)]);
            }
            scalars.push(ScalarParam {
                name: name.clone(),
                initial: Constant::zero(*ty),
                context: Some(id),
                is_expected: true,
            });
        }
        let is_level =
            |&index: &ScalarIndex| scalars[index].context.is_some_and(|id| levels.contains(&id));
        let is_count = |&index: &ScalarIndex| {
            scalars[index].context.and_then(|id| ends.get(&id)).is_some_and(|&end| end < 0)
        };
        Ok(Signature {
            name: entry.name.clone(),
            fields: entry.params.iter().map(field).collect(),
            footprints: footprints(entry),
            levels: scalars.indices().filter(is_level).collect(),
            counts: scalars.indices().filter(is_count).collect(),
            scalars,
            externs,
            checks: None,
        })
    }

    /// The name without its namespaces.
    pub fn short_name(&self) -> &str {
        self.name.rsplit("::").next().unwrap_or(&self.name)
    }

    /// The index in `scalars` of a context constant that the stencil reads.
    pub fn scalar_of(&self, id: ContextId) -> ScalarIndex {
        let found = self.scalars.position(|scalar| scalar.context == Some(id));
        found.expect("the signature lists every context constant in use")
    }

    /// The highest value that one of `levels` may have, counted from the last level.
    pub fn highest_level(&self, scalar: ScalarIndex) -> i64 {
        self.counts.contains(&scalar).into()
    }

    /// The textual form of each context constant that the stencil reads, by its id.
    pub(crate) fn context_labels(&self) -> Vec<String> {
        let mut labels = Vec::new();
        for scalar in &self.scalars {
            let Some(ContextId(id)) = scalar.context else { continue };
            labels.resize(labels.len().max(id as usize + 1), String::new());
            labels[id as usize] = crate::text::Symbol('@', &scalar.name).to_string();
        }
        labels
    }

    /// One of its fields, or the report of its checks, which follows them.
    pub fn field(&self, index: FieldIndex) -> Option<&FieldParam> {
        let report = self.checks.as_ref().filter(|_| index == self.fields.len());
        self.fields.get(index).or(report.map(|checks| &checks.report))
    }

    pub fn has_dims(&self) -> bool {
        self.fields.iter().any(|field| !field.dims.is_empty())
    }

    pub fn reads(&self, field: FieldIndex) -> bool {
        self.footprints.iter().any(|it| it.field == field && !it.is_write)
    }

    pub fn writes(&self, field: FieldIndex) -> bool {
        self.footprints.iter().any(|it| it.field == field && it.is_write)
    }

    /// How far beyond the compute domain a field is accessed, on a domain deep enough for its
    /// regions and with every run-time level inside it. `None` asks about all fields.
    pub fn halo(&self, field: Option<FieldIndex>) -> Extent {
        self.halo_of(|it| field.is_none_or(|field| it.field == field))
    }

    /// The part of its [halo](Signature::halo) in which a field is read.
    pub fn read_halo(&self, field: FieldIndex) -> Extent {
        self.halo_of(|it| it.field == field && !it.is_write)
    }

    /// Whether a field may be read on any level that its array has.
    pub fn reads_column(&self, field: FieldIndex) -> bool {
        let has_levels = self.fields[field].axes.has(Axis::K);
        has_levels
            && self.footprints.iter().any(|it| it.field == field && it.is_column && !it.is_write)
    }

    fn halo_of(&self, is_chosen: impl Fn(&&Footprint) -> bool) -> Extent {
        let beyond = |it: &Footprint| {
            let points = it.part.map_or(it.window.envelope(), |(extent, part)| part.cut(extent));
            let mut extent = points.plus(it.reach);
            let Interval { first, last } = it.levels;
            extent.low.0[Axis::K] =
                if first.anchor == Anchor::End { 0 } else { first.offset + it.reach.low.k() };
            extent.high.0[Axis::K] =
                if last.anchor == Anchor::Start { 0 } else { last.offset + it.reach.high.k() };
            let axes = self.fields[it.field].axes;
            Extent { low: extent.low.on(axes), high: extent.high.on(axes) }
        };
        self.footprints.iter().filter(is_chosen).map(beyond).fold(Extent::ZERO, Extent::hull)
    }
}

/// The globals that an entry may read before it has surely assigned them.
fn globals_from_caller(entry: &Function) -> Vec<GlobalId> {
    let (mut read, mut assigned) = (Vec::new(), Vec::new());
    for op in &entry.body {
        if let OpKind::SetGlobal(id, _) = op.kind {
            assigned.push(id);
        }
        stencil::walk(std::slice::from_ref(op), &mut |op| match op.kind {
            OpKind::GetGlobal(id) if !assigned.contains(&id) && !read.contains(&id) => {
                read.push(id)
            }
            _ => {}
        });
    }
    read
}

fn footprints(entry: &Function) -> Vec<Footprint> {
    let fields: rustc_hash::FxHashMap<_, _> =
        entry.params.iter().zip((0..).map(FieldIndex::new)).collect();
    let mut found = rustc_hash::FxHashMap::default();
    let mut all: Vec<Footprint> = Vec::new();
    for region in stencil::regions(&entry.body) {
        for (statement, _) in stencil::statements(&region.body) {
            for access in stencil::accesses(&statement.body) {
                let Some(&field) = fields.get(&access.field) else { continue };
                let (levels, offset) = match access.any_level() {
                    true => (Interval::WHOLE, access.offset.horizontal()),
                    false => (region.levels, access.offset),
                };
                let (is_write, window) = (access.is_write, region.window);
                let (extent, within) = (statement.extent.unwrap_or_default(), statement.within);
                let part = (within != Window::WHOLE).then_some((extent, within));
                let reach = if part.is_some() { Extent::ZERO } else { extent }.shift(offset);
                let is_column = matches!(access.levels, Some(Levels::Column(_)));
                let key = (field, is_write, window, levels, part, is_column);
                let index = *found.entry(key).or_insert_with(|| {
                    all.push(Footprint { field, is_write, window, levels, reach, part, is_column });
                    all.len() - 1
                });
                all[index].reach = all[index].reach.hull(reach);
            }
        }
    }
    // To know where a column ends, a run must look at its array.
    stencil::walk(&entry.body, &mut |op| {
        if let OpKind::ColumnEnd(field, _) = &op.kind {
            let (field, window, levels, reach) =
                (fields[field], Window::WHOLE, Interval::WHOLE, Extent::ZERO);
            all.push(Footprint {
                field,
                is_write: false,
                window,
                levels,
                reach,
                part: None,
                is_column: true,
            });
        }
    });
    all.sort_by_key(|footprint| footprint.field);
    all
}
