//! Lets a generator of textual IR say which of its user's lines each operation comes from.
//!
//! ```text
//! declare_source @0 "model.py" "y = x\n"
//! at @0 1:1 to 1:6
//! ```

use crate::source::{FileId, Sources, Span};
use crate::text::{Cursor, Parse};

use super::parse::Names;

#[derive(Default)]
pub(super) struct Origins<'a> {
    /// Without them, the lines are read but have no effect.
    sources: Option<&'a mut Sources>,
    names: Names,
    files: Vec<FileId>,
    current: Option<Span>,
}

impl<'a> Origins<'a> {
    pub fn among(sources: &'a mut Sources) -> Origins<'a> {
        Origins { sources: Some(sources), ..Origins::default() }
    }

    /// The place to report for what is written at `span`.
    pub fn of(&self, span: Span) -> Span {
        self.current.unwrap_or(span)
    }

    /// Reads what follows `declare_source`.
    pub fn declare(&mut self, cursor: &mut Cursor) -> Parse<()> {
        self.names.define(cursor, '@')?;
        let (name, text) = (cursor.quoted()?, cursor.quoted()?);
        self.files.extend(self.sources.as_mut().map(|sources| sources.add(name, text)));
        Ok(())
    }

    /// Reads what follows `at`.
    pub fn go_to(&mut self, cursor: &mut Cursor) -> Parse<()> {
        let (written, number) = (cursor.here(), self.names.find(cursor, '@')?);
        let start = position(cursor)?;
        cursor.expect("to")?;
        let end = position(cursor)?;
        let Some(sources) = &self.sources else { return Ok(()) };
        let file = self.files[number as usize];
        match [start, end].map(|(line, column)| sources.offset(file, line, column)) {
            [Some(start), Some(end)] if start <= end => {
                self.current = Some(Span::new(file, start..end));
                Ok(())
            }
            _ => cursor.fail(cursor.since(written), "the source has no such place"),
        }
    }
}

fn position(cursor: &mut Cursor) -> Parse<(usize, usize)> {
    let line = cursor.integer()?;
    cursor.expect(":")?;
    Ok((line, cursor.integer()?))
}
