//! Comments and marks that point back at the source.

use std::collections::{BTreeMap, BTreeSet};

use foehn_middle::loops::{Layout, Nest, Stmt, Value};
use foehn_middle::source::Span;

use super::super::{Unit, lines};
use super::Printer;
use crate::code::{commas, emit, harmless};

const LONGEST_QUOTE: usize = 72;
const NUMBERS_PER_LINE: usize = 16;

impl<'a> Printer<'a> {
    /// Statements share their equal operations. One that came from a statement which this loop does
    /// not compute gets the line of one that it does.
    pub fn line_mark(&self, stmt: &Stmt) -> Option<String> {
        let origin = self.nest.info(subject(stmt).filter(|_| self.unit.options.lines)?).origin;
        let own = origin.filter(|it| self.cited.is_empty() || self.cited.contains(&it.statement));
        let mut spans = own.iter().flat_map(|it| [&it.operation, &it.statement]).chain(self.cited);
        spans.find_map(|&span| self.unit.sources.locate(span)).map(lines::mark)
    }

    /// The main plan quotes each statement where a nest first computes it. Otherwise a line number
    /// is enough.
    pub fn cite(&mut self, spans: &'a [Span]) {
        self.cited = spans;
        let layout = self.kernel.target.layout.unwrap_or(Layout::IContiguous);
        let main = self.kernel.plans.iter().find(|plan| plan.layout == layout);
        let is_main = main.is_none_or(|main| std::ptr::eq(main, self.plan));
        let (sources, mut known) = (self.unit.sources, BTreeMap::<_, BTreeSet<_>>::new());
        for &span in spans {
            let Some(place) = sources.locate(span) else { continue };
            let file = harmless(place.file.rsplit(['/', '\\']).next().unwrap_or_default());
            let text = sources.get(span.file).and_then(|file| file.text.get(span.range()));
            match text.filter(|_| is_main && self.quoted.insert(span)) {
                Some(text) => emit!(self.code, "/* {file}:{}: {} */", place.line, quote(text)),
                None => _ = known.entry(file).or_default().insert(place.line),
            }
        }
        for (file, lines) in known {
            for lines in Vec::from_iter(lines.iter().map(usize::to_string)).chunks(NUMBERS_PER_LINE)
            {
                emit!(self.code, "/* {file}:{} */", commas(lines));
            }
        }
    }
}

/// The value whose line a statement takes.
fn subject(stmt: &Stmt) -> Option<Value> {
    match stmt {
        Stmt::Define(value, _) | Stmt::Store { value, .. } | Stmt::While(value) => Some(*value),
        Stmt::Assign(pairs) => Some(pairs.first()?.1),
        _ => None,
    }
}

/// With marks, a line of C holds the operations of only one line of the source.
pub fn may_share_line(unit: &Unit, nest: &Nest, value: Value, user: &Stmt) -> bool {
    let line = |value: Value| {
        let place = unit.sources.locate(nest.info(value).origin?.operation)?;
        Some((place.file, place.line))
    };
    !unit.options.lines || line(value) == subject(user).and_then(line)
}

fn quote(text: &str) -> String {
    let text = Vec::from_iter(text.split_whitespace().take(LONGEST_QUOTE)).join(" ");
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((cut, _)) => harmless(&text[..cut]) + " ...",
        None => harmless(&text),
    }
}
