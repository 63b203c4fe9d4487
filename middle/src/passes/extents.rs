//! Extent inference: a statement whose result is read at a horizontal offset runs that much further.
//!
//! ```text
//! t = x                       t = x          extent [-1, 0, 0] to [1, 0, 0]
//! y = t[i-1] + t[i+1]   =>    y = ...        extent [0, 0, 0] to [0, 0, 0]
//! ```
//!
//! Afterwards every statement states its extent, and every access to a temporary's column its levels,
//! so later passes may reorder and drop code freely.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::{Code, Diagnostic};
use crate::geometry::{Extent, Interval, Window};
use crate::limits;
use crate::source::Span;
use crate::stencil::*;

/// Takes an inlined entry.
pub fn infer_extents(entry: &mut Function) -> Result<(), Vec<Diagnostic>> {
    let mut needs = Needs { api: entry.params.iter().copied().collect(), ..Needs::default() };
    needs.control(&mut entry.body);
    fix_columns(&mut entry.body, &needs.api);
    let Some(span) = needs.too_large else { return Ok(()) };
    let message =
        format!("this would be computed more than {} points into the halo", limits::OFFSET);
    Err(vec![Diagnostic::error(Code::Limit, span, message)])
}

/// A temporary has the levels of the domain, and those beyond its ends that regions write.
fn fix_columns(body: &mut Block, api: &FxHashSet<Value>) {
    let mut columns = FxHashMap::<Value, Interval>::default();
    for region in regions(body) {
        for write in accesses(&region.body).iter().filter(|it| it.is_write && !it.any_level()) {
            let column = columns.entry(write.field).or_insert(Interval::WHOLE);
            *column = column.hull(region.levels.shift(write.offset.k()));
        }
    }
    walk_mut(body, &mut |op| {
        if let OpKind::Read(place) | OpKind::Write(place, _) = &mut op.kind
            && let Some((_, Levels::Column(levels))) = &mut place.level
        {
            let inferred = columns.get(&place.field).copied().unwrap_or(Interval::WHOLE);
            *levels = levels.or(Some(inferred)).filter(|_| !api.contains(&place.field));
        }
    });
}

/// Where the statements seen so far, going backward, read each field.
#[derive(Default)]
struct Needs {
    api: FxHashSet<Value>,
    of_api: FxHashMap<Value, Extent>,
    of_temporaries: FxHashMap<Value, Extent>,
    too_large: Option<Span>,
}

impl Needs {
    fn control(&mut self, block: &mut Block) {
        for op in block.iter_mut().rev() {
            match &mut op.kind {
                OpKind::Region(region) => {
                    for op in region.body.iter_mut().rev() {
                        if let OpKind::Statement(statement) = &mut op.kind {
                            self.statement(statement, region.window, op.span);
                        }
                    }
                }
                OpKind::If { .. } | OpKind::Fence => {
                    for branch in op.blocks_mut().rev() {
                        self.of_api.clear();
                        self.control(branch);
                    }
                    self.of_api.clear();
                }
                _ => {}
            }
        }
        block.retain(|op| !matches!(op.kind, OpKind::Fence));
    }

    fn statement(&mut self, statement: &mut Statement, window: Window, span: Span) {
        let (writes, reads): (Vec<_>, Vec<_>) =
            accesses(&statement.body).into_iter().partition(|access| access.is_write);
        let need = |write: &Access| {
            self.of_api.get(&write.field).or(self.of_temporaries.get(&write.field))
        };
        let is_whole = window == Window::WHOLE;
        let grown = writes.iter().filter(|_| is_whole).filter_map(need).copied();
        let extent = *statement.extent.get_or_insert(grown.fold(Extent::ZERO, Extent::hull));
        if !extent.is_within_limit() {
            self.too_large.get_or_insert(span);
        }
        for read in reads {
            let needs = match self.api.contains(&read.field) {
                true if !is_whole => continue,
                true => &mut self.of_api,
                false => &mut self.of_temporaries,
            };
            let need = needs.entry(read.field).or_default();
            *need = need.hull(extent.shift(read.offset.horizontal()));
        }
    }
}
