//! What a checked stencil can report, and the words for it.
//!
//! A run leaves its first fault in a *report*: one more field than the caller passes, with a number
//! in each [`Slot`]. A back end needs only to fill these into the [text](Site::template) of a site.

use std::fmt::Write;

use crate::diagnostic::{Code, Diagnostic};
use crate::dims::Dims;
use crate::geometry::Axes;
use crate::scalar::Scalar;
use crate::signature::FieldParam;
use crate::source::{Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// The number of the site, from 1. It is 0 if all went well.
    Site,
    First,
    Second,
    Third,
    K,
    I,
    J,
    /// Rises with the regions, and with the levels in the order of their sweep.
    Time,
}

impl Slot {
    pub const ALL: [Slot; 8] = {
        use Slot::*;
        [Site, First, Second, Third, K, I, J, Time]
    };
    pub const OPERANDS: [Slot; 3] = [Slot::First, Slot::Second, Slot::Third];

    /// What stands for it in a template: the control character with its number.
    pub fn mark(self) -> char {
        char::from(self as u8)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Checks {
    pub report: FieldParam,
    pub sites: Vec<Site>,
}

/// One thing that may go wrong.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    /// With [marks](Slot::mark).
    pub message: String,
    pub span: Span,
    /// Outermost first.
    pub calls: Vec<Span>,
}

impl Default for Checks {
    fn default() -> Checks {
        let dims = Dims::new(&[Some(Slot::ALL.len() as u32)]).expect("it has one dimension");
        let report =
            FieldParam { name: "report".into(), element: Scalar::F64, axes: Axes::NONE, dims };
        Checks { report, sites: Vec::new() }
    }
}

impl Checks {
    /// Turns what a run has said back into a diagnostic.
    pub fn diagnostic(&self, said: &str, sources: &Sources) -> Option<Diagnostic> {
        let (message, excerpts) = said.split_at(said.find('\n')?);
        let site = self.sites.iter().find(|site| site.excerpts(sources) == excerpts)?;
        Some(Diagnostic::error(Code::FailedCheck, site.span, message).called_from(&site.calls))
    }
}

impl Site {
    pub fn template(&self, sources: &Sources) -> String {
        format!("{}{}", self.message, self.excerpts(sources))
    }

    fn excerpts(&self, sources: &Sources) -> String {
        let place = Diagnostic::error(Code::FailedCheck, self.span, "").called_from(&self.calls);
        let mut text = String::new();
        for (label, lead) in [(&place.primary, "  -->")]
            .into_iter()
            .chain(place.related.iter().map(|it| (it, "  in the call at")))
        {
            let Some((at, file)) = sources.locate(label.span).zip(sources.get(label.span.file))
            else {
                continue;
            };
            // A long line is shown from a little before the place.
            let line = file.text.lines().nth(at.line - 1).unwrap_or_default();
            let skipped = at.column.saturating_sub(SHOWN / 2);
            let shown = printable(line.chars().skip(skipped));
            let caret = at.column - skipped;
            let _ = write!(
                text,
                "\n{lead} {}:{}:{}",
                printable(at.file.chars().rev()).chars().rev().collect::<String>(),
                at.line,
                at.column
            );
            let _ = write!(text, "\n   | {shown}\n   | {:>caret$}", "^");
        }
        text
    }
}

/// The most characters that are shown of a line or a name.
const SHOWN: usize = 120;

pub(crate) fn printable(text: impl Iterator<Item = char>) -> String {
    text.take(SHOWN).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
