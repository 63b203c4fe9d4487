//! Comments that point back at the source.

use std::collections::{BTreeMap, BTreeSet};

use foehn_middle::loops::Layout;
use foehn_middle::source::Span;

use super::Printer;
use crate::code::{commas, emit, harmless};

const LONGEST_QUOTE: usize = 72;
const NUMBERS_PER_LINE: usize = 16;

impl Printer<'_> {
    /// The main plan quotes each statement where a nest first computes it. Otherwise a line number
    /// is enough.
    pub fn cite(&mut self, spans: &[Span]) {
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

fn quote(text: &str) -> String {
    let text = Vec::from_iter(text.split_whitespace().take(LONGEST_QUOTE)).join(" ");
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((cut, _)) => harmless(&text[..cut]) + " ...",
        None => harmless(&text),
    }
}
