//! Whether a stencil can run on some columns alone, and give them what a run on all would.

use crate::diagnostic::{Code, Diagnostic};
use crate::exchange::Exchange;
use crate::geometry::{Extent, Offset};
use crate::stencil::{self, Function, OpKind};

/// Takes a checked entry.
pub fn require_independent(entry: &Function) -> Result<(), Box<Diagnostic>> {
    let refuse = |span, reason: String| {
        let message = format!("`{}` cannot run on active columns: {reason}", entry.name);
        Err(Box::new(Diagnostic::error(Code::CoupledColumns, span, message)))
    };
    let mut assignment = None;
    stencil::walk(&entry.body, &mut |op| {
        assignment = assignment.or(matches!(op.kind, OpKind::SetGlobal(..)).then_some(op.span));
    });
    if let Some(span) = assignment {
        return refuse(span, "it assigns a global".into());
    }
    let mut accesses = Vec::new();
    for region in stencil::regions(&entry.body) {
        for (statement, _) in stencil::statements(&region.body) {
            let is_grown = statement.extent.unwrap_or_default() != Extent::ZERO;
            let own = stencil::accesses(&statement.body).into_iter();
            accesses.extend(own.map(|it| (it, is_grown)));
        }
    }
    for (write, _) in accesses.iter().filter(|(it, _)| it.is_write) {
        let name = entry.name_of(write.field);
        if !entry.axes(write.field).spans_plane() {
            return refuse(write.span, format!("several columns write each cell of `{name}`"));
        }
        let uses = accesses.iter().filter(|(it, _)| it.field == write.field);
        let reach = |(it, is_grown): &&(stencil::Access, bool)| {
            (it.offset.horizontal() != Offset::ZERO, *is_grown)
        };
        if entry.params.contains(&write.field)
            && let Some((access, _)) =
                uses.filter(|it| reach(it) != (false, false)).max_by_key(reach)
        {
            return refuse(access.span, format!("`{name}` is written, and used in other columns"));
        }
    }
    if Exchange::of(entry).is_ok_and(|it| it.is_divisible) {
        return Ok(());
    }
    let span = accesses.first().map_or(crate::source::Span::NONE, |it| it.0.span);
    refuse(span, "a temporary carries values from one column to the next".into())
}
