//! Finds reads at a computed level that is sure to lie outside the compute domain.
//!
//! ```text
//! y = p / p.at(k_end + 1)     // reads level k_end
//! ```

use rustc_hash::FxHashMap;

use super::tested_axes;
use crate::diagnostic::{Code, Diagnostic};
use crate::geometry::{Anchor, Axis, Bound};
use crate::scalar::{Prim, Scalar};
use crate::source::Span;
use crate::stencil::*;

pub fn clamped_levels(entry: &Function) -> Vec<Diagnostic> {
    let mut levels = KnownLevels::default();
    for write in accesses(&entry.body).iter().filter(|access| access.is_write) {
        *levels.writes.entry(write.field).or_default() += 1;
    }
    levels.block(&entry.body, 0);
    let mut warnings = Vec::new();
    for region in regions(&entry.body) {
        // A program that compares levels may skip the read, or discard it, where it is clamped.
        let (tests_k, tests_bounds) =
            (tested_axes(region).has(Axis::K), levels.is_compared(region));
        for (statement, _) in statements(&region.body) {
            walk(&statement.body, &mut |op| {
                if let OpKind::Read(Place { field, offset, level, .. }) = &op.kind
                    && let Some((level, Levels::Before | Levels::Domain)) = level
                    && let Some(level) = levels.known.get(level)
                    && let Some(level) = level.plus(Level::constant(offset.constant.k()), 1)
                    && !(if level.k == 0 { tests_bounds } else { tests_k })
                {
                    let warning = clamped(entry.name_of(*field), level, region, op.span);
                    warnings.extend(warning.map(|it| it.called_from(&statement.calls)));
                }
            });
        }
    }
    warnings
}

/// A sum of multiples of `k`, of `k_end` and of 1.
#[derive(Clone, Copy, Default)]
struct Level {
    k: i32,
    end: i32,
    constant: i32,
}

impl Level {
    fn constant(constant: i32) -> Level {
        Level { constant, ..Level::default() }
    }

    fn plus(self, other: Level, factor: i32) -> Option<Level> {
        let sum = |own: i32, other: i32| own.checked_add(other.checked_mul(factor)?);
        Some(Level {
            k: sum(self.k, other.k)?,
            end: sum(self.end, other.end)?,
            constant: sum(self.constant, other.constant)?,
        })
    }

    /// What it comes to where `k` is this bound.
    fn on(self, Bound { anchor, offset }: Bound) -> Option<Bound> {
        let end = match anchor {
            Anchor::Context(_) if self.k != 0 => return None,
            _ => i32::from(anchor == Anchor::End),
        };
        let sum = Level { k: 0, ..self }.plus(Level { k: 0, end, constant: offset }, self.k)?;
        let anchor = [Anchor::Start, Anchor::End].get(usize::try_from(sum.end).ok()?)?;
        Some(Bound { anchor: *anchor, offset: sum.constant })
    }
}

/// The scalars, and the locals with one assignment, that are a [`Level`].
#[derive(Default)]
struct KnownLevels {
    known: FxHashMap<Value, Level>,
    writes: FxHashMap<Value, usize>,
    /// How many branches and loops stand around the declaration of each local.
    depths: FxHashMap<Value, usize>,
}

impl KnownLevels {
    fn block(&mut self, block: &[Op], depth: usize) {
        for op in block {
            let is_conditional = matches!(op.kind, OpKind::If { .. }) || op.kind.is_loop();
            op.blocks().for_each(|nested| self.block(nested, depth + usize::from(is_conditional)));
            match op.kind {
                OpKind::Local => self.depths.extend(op.result.zip(Some(depth))),
                OpKind::Write(Place { field, ref indices, .. }, value) if indices.is_empty() => {
                    if self.writes[&field] == 1 && self.depths.get(&field) == Some(&depth) {
                        self.known.extend(Some(field).zip(self.known.get(&value).copied()));
                    }
                }
                _ => self.known.extend(op.result.zip(self.level(&op.kind))),
            }
        }
    }

    fn level(&self, kind: &OpKind) -> Option<Level> {
        let (zero, known) = (Level::default(), |value| self.known.get(value).copied());
        match kind {
            OpKind::Constant(constant) if constant.ty() == Scalar::I32 => {
                Some(Level::constant(constant.as_i64() as i32))
            }
            OpKind::Context(Context::Start(_)) => Some(zero),
            OpKind::Context(Context::End(Axis::K)) => Some(Level { end: 1, ..zero }),
            OpKind::Position(Axis::K) => Some(Level { k: 1, ..zero }),
            OpKind::Read(place) => known(&place.field),
            OpKind::Prim(Prim::Neg, operands) => zero.plus(known(&operands[0])?, -1),
            OpKind::Prim(prim @ (Prim::Add | Prim::Sub), operands) => {
                let sign = if *prim == Prim::Add { 1 } else { -1 };
                known(&operands[0])?.plus(known(&operands[1])?, sign)
            }
            _ => None,
        }
    }

    /// Whether the region compares two levels that do not depend on `k`.
    fn is_compared(&self, region: &Region) -> bool {
        let is_fixed = |value| self.known.get(value).is_some_and(|level| level.k == 0);
        let mut is_compared = false;
        walk(&region.body, &mut |op| {
            if let OpKind::Prim(prim, operands) = &op.kind {
                is_compared |= prim.is_comparison() && operands.iter().all(is_fixed);
            }
        });
        is_compared
    }
}

fn clamped(name: &str, level: Level, region: &Region, span: Span) -> Option<Diagnostic> {
    if region.levels.is_static() && region.levels.is_empty() {
        return None;
    }
    let (k, wanted, edge) =
        [region.levels.first, region.levels.last].into_iter().find_map(|k| {
            let wanted = level.on(k)?;
            let edge = wanted.clamp(Bound::START, Bound::END);
            (edge != wanted).then_some((k, wanted, edge))
        })?;
    let spell = |bound| print::bound(Axis::K, bound, &[]);
    let beside = |distance: i32| {
        let sign = if distance < 0 { '-' } else { '+' };
        let offset = format!("[k {sign} {}]", distance.unsigned_abs());
        format!("`{name}{}`", if distance == 0 { "" } else { &offset })
    };
    let (instead, limit) = (spell(edge), if edge == Bound::END { "min" } else { "max" });
    let message =
        format!("`{name}` is read at level {}, which is clamped to {instead}", spell(wanted));
    let mut warning = Diagnostic::warning(Code::ClampedLevel, span, message);
    if level.k != 0 {
        warning = warning.label(format!("where k is {}", spell(k)));
    }
    let remedy = match level {
        Level { k: 1, end: 0, constant } => format!("write {}", beside(constant)),
        _ => format!(
            "save {} in a `Field<_, IJ>` in a sweep `for k in {instead}..={instead}`, and read that",
            beside(wanted.offset)
        ),
    };
    let help = format!("only an offset reaches beyond the compute domain: {remedy}");
    Some(warning.help(help).help(match level.k {
        0 => format!("if level {instead} is meant, write `{name}.at({instead})`"),
        _ => format!("if level {instead} is meant, end the level in `.{limit}({instead})`"),
    }))
}
