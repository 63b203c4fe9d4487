//! Source texts held in memory, and positions in them.

use std::fmt;

/// A text in [`Sources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// A range of bytes in a source text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The place of something that no source text spells.
    pub const NONE: Span = Span { file: FileId(u32::MAX), start: 0, end: 0 };

    pub fn new(file: FileId, range: std::ops::Range<usize>) -> Span {
        Span { file, start: range.start as u32, end: range.end as u32 }
    }

    /// Covers both spans, or only `self` if they lie in different files.
    pub fn to(self, other: Span) -> Span {
        if self.file != other.file {
            return self;
        }
        Span { file: self.file, start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Where the source computes a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// It may lie in a function that the statement calls.
    pub operation: Span,
    pub statement: Span,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
    line_starts: Vec<u32>,
}

/// Every text that took part in a compilation.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    files: Vec<SourceFile>,
}

/// A position as people count it: from 1, in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location<'a> {
    pub file: &'a str,
    pub line: usize,
    pub column: usize,
}

impl Sources {
    pub fn add(&mut self, name: impl Into<String>, text: impl Into<String>) -> FileId {
        let text = text.into();
        let after_newlines = text.match_indices('\n').map(|(at, _)| at as u32 + 1);
        let line_starts = std::iter::once(0).chain(after_newlines).collect();
        self.files.push(SourceFile { name: name.into(), text, line_starts });
        FileId(self.files.len() as u32 - 1)
    }

    pub fn get(&self, file: FileId) -> Option<&SourceFile> {
        self.files.get(file.0 as usize)
    }

    pub fn iter(&self) -> impl Iterator<Item = &SourceFile> {
        self.files.iter()
    }

    /// The byte at a line and a column, which may be just past the line's last character.
    pub fn offset(&self, file: FileId, line: usize, column: usize) -> Option<usize> {
        let file = self.get(file)?;
        let start = *file.line_starts.get(line.checked_sub(1)?)? as usize;
        let text = file.text[start..].split('\n').next()?;
        let mut columns = text.char_indices().map(|(at, _)| at).chain([text.len()]);
        Some(start + columns.nth(column.checked_sub(1)?)?)
    }

    /// Where a span starts, unless it is [`Span::NONE`].
    pub fn locate(&self, span: Span) -> Option<Location<'_>> {
        let file = self.get(span.file)?;
        let line = file.line_starts.partition_point(|&start| start <= span.start);
        let before = file.text.get(file.line_starts[line - 1] as usize..span.start as usize)?;
        Some(Location { file: &file.name, line, column: before.chars().count() + 1 })
    }
}

impl fmt::Display for Location<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
