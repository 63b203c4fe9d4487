//! A schedule as a value, and the file that stores it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::diagnostic::Diagnostic;
use crate::source::{FileId, Span};
use crate::text::{Cursor, Parse, Symbol};

const FORMAT_VERSION: u32 = 1;

/// Choices that override the cost model. Each is a wish that is granted wherever it is legal, so
/// every schedule gives the same bits, and none goes stale when a program or the compiler changes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    /// One loop nest for each statement, as written.
    pub plain: bool,
    /// Fields to recompute where they are read.
    pub recompute: BTreeSet<String>,
    /// Fields to load from a register, a buffer or memory.
    pub store: BTreeSet<String>,
    /// Fields whose writers start a new loop nest.
    pub cut: BTreeSet<String>,
    /// The most points of a tile along i and j, where i is contiguous.
    pub tile: Option<[i64; 2]>,
    /// How many rows a loop computes at once.
    pub rows: Option<i64>,
    /// Solvers sweep whole rows, also where they could sweep a vector of columns at a time.
    pub slabs: bool,
    /// Independent columns run in blocks, however short their code.
    pub blocks: bool,
    pub streaming: Streaming,
    /// How many bytes ahead to prefetch on a domain beyond the cache. 0 turns it off.
    pub prefetch: Option<i64>,
}

/// When results bypass the cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Streaming {
    #[default]
    BeyondCache,
    Never,
}

impl Schedule {
    pub fn plain() -> Schedule {
        Schedule { plain: true, ..Schedule::default() }
    }
}

/// The content of a schedule file: a schedule for each stencil that it names, and where.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schedules(pub BTreeMap<String, (Schedule, Span)>);

impl Schedules {
    pub fn parse(file: FileId, text: &str) -> Result<Schedules, Vec<Diagnostic>> {
        parse_file(&mut Cursor::new(file, text)).map_err(|error| vec![*error])
    }
}

fn parse_file(cursor: &mut Cursor) -> Parse<Schedules> {
    cursor.header("foehn_schedule", FORMAT_VERSION)?;
    let mut schedules = Schedules::default();
    while !cursor.is_at_end() {
        cursor.expect("stencil")?;
        let start = cursor.here();
        let (name, span) = (cursor.symbol('@')?, cursor.since(start));
        let mut schedule = Schedule::default();
        cursor.expect("{")?;
        while !cursor.eat("}") {
            parse_choice(cursor, &mut schedule)?;
        }
        if schedules.0.insert(name, (schedule, span)).is_some() {
            return cursor.fail(span, "this stencil has two schedules");
        }
    }
    Ok(schedules)
}

fn parse_choice(cursor: &mut Cursor, schedule: &mut Schedule) -> Parse<()> {
    let number = |cursor: &mut Cursor, low: i64, high: i64| {
        let in_range = |word: &str| word.parse().ok().filter(|it| (low..=high).contains(it));
        cursor.word(&format!("a number from {low} to {high}"), in_range)
    };
    let sets = [
        ("recompute", &mut schedule.recompute),
        ("store", &mut schedule.store),
        ("cut", &mut schedule.cut),
    ];
    if let Some((_, fields)) = sets.into_iter().find(|(keyword, _)| cursor.eat(keyword)) {
        fields.insert(cursor.symbol('%')?);
    } else if cursor.eat("plain") {
        schedule.plain = true;
    } else if cursor.eat("tile") {
        let along_i = number(cursor, 1, 1 << 16)?;
        cursor.expect(",")?;
        schedule.tile = Some([along_i, number(cursor, 1, 1 << 16)?]);
    } else if cursor.eat("rows") {
        schedule.rows = Some(number(cursor, 1, 8)?);
    } else if cursor.eat("slabs") {
        schedule.slabs = true;
    } else if cursor.eat("blocks") {
        schedule.blocks = true;
    } else if cursor.eat("no_streaming") {
        schedule.streaming = Streaming::Never;
    } else if cursor.eat("prefetch") {
        schedule.prefetch = Some(number(cursor, 0, 1 << 16)?);
    } else {
        return cursor.expected("`recompute`, `store`, `cut`, `tile`, `rows`, `slabs`, `blocks`, `no_streaming`, `prefetch`, `plain` or `}`");
    }
    Ok(())
}

impl Schedule {
    /// Every field that it names.
    pub fn fields(&self) -> impl Iterator<Item = &String> {
        self.recompute.iter().chain(&self.store).chain(&self.cut)
    }

    /// Each choice as the file spells it.
    pub fn choices(&self) -> Vec<String> {
        let mut lines = Vec::new();
        lines.extend(self.plain.then(|| "plain".to_owned()));
        for (keyword, fields) in
            [("recompute", &self.recompute), ("store", &self.store), ("cut", &self.cut)]
        {
            lines.extend(fields.iter().map(|field| format!("{keyword} {}", Symbol('%', field))));
        }
        lines.extend(self.tile.map(|[i, j]| format!("tile {i}, {j}")));
        lines.extend(self.rows.map(|rows| format!("rows {rows}")));
        lines.extend(self.slabs.then(|| "slabs".to_owned()));
        lines.extend(self.blocks.then(|| "blocks".to_owned()));
        lines.extend((self.streaming == Streaming::Never).then(|| "no_streaming".to_owned()));
        lines.extend(self.prefetch.map(|bytes| format!("prefetch {bytes}")));
        lines
    }
}

impl fmt::Display for Schedules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "foehn_schedule {FORMAT_VERSION}")?;
        for (name, (schedule, _)) in &self.0 {
            writeln!(f, "\nstencil {} {{", Symbol('@', name))?;
            schedule.choices().iter().try_for_each(|choice| writeln!(f, "  {choice}"))?;
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}
