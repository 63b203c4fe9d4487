//! Shows what the scheduler decided, for `foehn opt` and for snapshots.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};

use super::flow::Use;
use super::graph::FieldId;
use super::plan::{Aim, Body, Nest, Scheduled};
use super::tiling::Shape;
use crate::geometry::{Axis, Extent, Offset, Window};
use crate::stencil::print::{interval, window};
use crate::target::Layout;
use crate::text::{Labels, Symbol, commas};

impl Display for Scheduled {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "scheduled {} {{", Symbol('@', &self.signature.name))?;
        for plan in &self.plans {
            let stages = plan.stages();
            let used: BTreeSet<_> =
                stages.flat_map(|stage| stage.uses()).map(|it| it.field).collect();
            let mut fresh = Labels::default();
            let label = |id: FieldId| (id, fresh.fresh(Some(&self.values.field(id).name)));
            let printer =
                Printer { scheduled: self, labels: used.into_iter().map(label).collect() };
            let layout = if plan.layout == Layout::KContiguous { " contiguous k" } else { "" };
            match plan.aim {
                Aim::Fast => {
                    writeln!(f, "  plan min_levels {}{layout} {{", plan.min_levels.unwrap_or(1))?
                }
                Aim::Short => writeln!(f, "  plan short {{")?,
                Aim::Plain => writeln!(f, "  plan plain {{")?,
            }
            plan.nests.iter().try_for_each(|nest| printer.nest(f, nest))?;
            writeln!(f, "  }}")?;
        }
        writeln!(f, "}}")
    }
}

struct Printer<'a> {
    scheduled: &'a Scheduled,
    labels: std::collections::BTreeMap<FieldId, String>,
}

impl Printer<'_> {
    fn nest(&self, f: &mut Formatter<'_>, nest: &Nest) -> fmt::Result {
        let [i, j] = nest.tile;
        match nest.shape {
            Shape::Planes => writeln!(f, "    planes tile {i}, {j} {{")?,
            Shape::Columns => writeln!(f, "    columns tile {i}, {j} {{")?,
            Shape::Strands { rows } => writeln!(f, "    strands tile {i}, {j} rows {rows} {{")?,
            Shape::Blocks => writeln!(f, "    blocks of {i} {{")?,
            Shape::Lockstep => writeln!(f, "    lockstep {{")?,
        }
        let contexts = self.scheduled.signature.context_labels();
        for traversal in &nest.traversals {
            for segment in &traversal.segments {
                let direction = if nest.shape == Shape::Planes {
                    "parallel"
                } else {
                    traversal.direction.name()
                };
                writeln!(
                    f,
                    "      {direction} {} {{",
                    interval(Axis::K, segment.levels, &contexts)
                )?;
                segment.bodies.iter().try_for_each(|body| self.body(f, nest, body))?;
                writeln!(f, "      }}")?;
            }
        }
        writeln!(f, "    }}")
    }

    fn body(
        &self,
        f: &mut Formatter<'_>,
        nest: &Nest,
        Body { stage, halo, rows }: &Body,
    ) -> fmt::Result {
        write!(f, "        loop cost {}{}", stage.cost(), window(stage.scope.window))?;
        if stage.scope.within != Window::WHOLE {
            write!(f, " within{}", window(stage.scope.within))?;
        }
        for (what, extent) in [("extent", stage.scope.extent), ("tile_halo", *halo)] {
            if extent != Extent::ZERO {
                write!(f, " {what} {extent}")?;
            }
        }
        if *rows > 1 {
            write!(f, " rows {rows}")?;
        }
        let is_guarded = !self.scheduled.values.graph.is_always(stage.scope.guard);
        writeln!(f, "{}", if is_guarded { " guarded" } else { "" })?;
        for (verb, is_write) in [("loads", false), ("stores", true)] {
            let uses: Vec<_> = stage.uses().iter().filter(|it| it.is_write == is_write).collect();
            let fields: BTreeSet<_> = uses.iter().map(|it| it.field).collect();
            let describe = |field| {
                self.field(nest, field, uses.iter().copied().filter(|it| it.field == field))
            };
            if !fields.is_empty() {
                writeln!(f, "          {verb} {}", commas(fields.into_iter().map(describe)))?;
            }
        }
        Ok(())
    }

    /// `%phi (5 in [-1, -1, 0] to [1, 1, 0])`
    fn field<'a>(
        &self,
        nest: &Nest,
        field: FieldId,
        uses: impl Iterator<Item = &'a Use>,
    ) -> String {
        let kind = if nest.halos.of_field(field).is_some() { "private " } else { "" };
        let name = format!("{kind}{}", Symbol('%', &self.labels[&field]));
        let points: Vec<_> = uses.map(|it| Extent::ZERO.shift(it.offset)).collect();
        match points[..] {
            [Extent { low: Offset::ZERO, .. }] => name,
            [Extent { low, .. }] => format!("{name}{low}"),
            _ => format!(
                "{name} ({} in {})",
                points.len(),
                points.iter().fold(points[0], |all, &it| all.hull(it))
            ),
        }
    }
}
