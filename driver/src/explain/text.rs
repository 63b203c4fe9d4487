//! The report of `foehn explain`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use foehn_middle::dims::Dims;
use foehn_middle::explain::{Explanation, Loop, Nest, Temporary, Work};
use foehn_middle::geometry::{Axes, Axis, Extent};
use foehn_middle::signature::Signature;
use foehn_middle::source::{Sources, Span};

/// The most characters of a list on one line.
const LIST_WIDTH: usize = 90;
/// The most names that are listed for one fate, and for one loop.
const MOST_TEMPORARIES: usize = 24;
const MOST_WRITES: usize = 6;

pub fn text(explanation: &Explanation, sources: &Sources) -> String {
    let signature = &explanation.signature;
    let mut parts = vec![
        format!("{} needs a halo of {}.\n", signature.name, halo(signature.halo(None))),
        fields(signature),
    ];
    if !explanation.temporaries.is_empty() {
        parts.push(temporaries(&explanation.temporaries));
    }
    parts.extend(
        explanation.is_plain.then(|| "Nothing is fused: plain loops were asked for.\n".into()),
    );
    parts.extend((1..).zip(&explanation.nests).map(|(number, it)| nest(number, it, sources)));
    if explanation.min_levels > 1 {
        parts
            .push(format!("With fewer than {} levels, other loops run.\n", explanation.min_levels));
    }
    let other_loops = |[lower, upper]: &[_; 2]| format!("If {lower} > {upper}, other loops run.\n");
    parts.extend(explanation.level_order.iter().map(other_loops));
    parts.push(work(explanation));
    parts.extend(
        signature
            .has_dims()
            .then(|| "Those count one trip of each loop, and one element of each field.\n".into()),
    );
    parts.join("\n")
}

/// `2, 1/2, 0`: along each axis, low/high where the sides differ.
pub(super) fn halo(extent: Extent) -> String {
    let width = |axis: Axis| match (-extent.low.0[axis], extent.high.0[axis]) {
        (low, high) if low == high => low.to_string(),
        (low, high) => format!("{low}/{high}"),
    };
    Axis::ALL.map(width).join(", ")
}

pub(super) fn table<const N: usize>(
    indent: &str,
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows = Vec::from_iter(rows);
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: [_; N] = std::array::from_fn(|column| widest(column).unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}"));
        format!("{indent}{}\n", Vec::from_iter(cells).join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

fn fields(signature: &Signature) -> String {
    let rows = signature.fields.iter_enumerated().map(|(index, field)| {
        let usage = match (signature.reads(index), signature.writes(index)) {
            (true, true) => "read, written",
            (true, false) => "read",
            (false, true) => "written",
            (false, false) => "unused",
        };
        let ty = match (field.axes, field.dims) {
            (axes, Dims::NONE) => format!("{} {axes}", field.element),
            (Axes::NONE, dims) => format!("{} {dims}", field.element),
            (axes, dims) => format!("{} {axes} {dims}", field.element),
        };
        [field.name.clone(), ty, usage.to_owned(), halo(signature.halo(Some(index)))]
    });
    let head = ["Field", "Type", "Use", "Halo along i, j, k"].map(String::from);
    table("", std::iter::once(head).chain(rows))
}

fn temporaries(all: &[Temporary]) -> String {
    let mut groups = BTreeMap::<_, Vec<&str>>::new();
    let mut seen = BTreeSet::new();
    for Temporary { name, fate, reason } in all {
        if seen.insert((name, fate, reason)) {
            groups.entry((fate, reason)).or_default().push(name);
        }
    }
    let group = |((fate, reason), names): ((_, &Option<&str>), Vec<&str>)| {
        let because = reason.map(|it| format!(", because {it}")).unwrap_or_default();
        format!("  {fate}{because}:\n{}", wrapped("    ", &shortened(&names, MOST_TEMPORARIES)))
    };
    format!("Temporaries\n{}", groups.into_iter().map(group).collect::<String>())
}

fn shortened(names: &[impl ToString], most: usize) -> Vec<String> {
    let shown = if names.len() > most { most - 1 } else { most };
    let rest = (names.len() > most).then(|| format!("and {} more", names.len() - shown));
    names.iter().take(shown).map(ToString::to_string).chain(rest).collect()
}

fn wrapped(indent: &str, words: &[String]) -> String {
    let mut lines = Vec::<String>::new();
    for word in words {
        match lines.last_mut().filter(|line| line.len() + word.len() < LIST_WIDTH) {
            Some(line) => line.extend([", ", word.as_str()]),
            None => lines.push(format!("{indent}{word}")),
        }
    }
    lines.join(",\n") + "\n"
}

fn nest(number: usize, nest: &Nest, sources: &Sources) -> String {
    let mut text = format!("Nest {number}: {}\n", nest.shape);
    let last = number - 1;
    text.extend(nest.boundary.iter().map(|why| format!("  Not fused with nest {last}: {why}.\n")));
    let loss = if nest.bytes.is_some() { "A kernel for each loop" } else { "No tiles" };
    text.extend(nest.lockstep.iter().map(|why| format!("  {loss}: {why}.\n")));
    text.extend(nest.bytes.map(|bytes| format!("  It moves {bytes:.0} bytes for each point.\n")));
    let Nest { arithmetic, memory, .. } = nest;
    text += &format!("  Estimated cost: {arithmetic:.0} for arithmetic, {memory:.0} for memory.\n");
    let row = |Loop { range, writes, spans }: &Loop| {
        [
            range.clone(),
            lines(spans, sources),
            format!("writes {}", shortened(writes, MOST_WRITES).join(", ")),
        ]
    };
    text + &table("  ", nest.loops.iter().map(row))
}

/// `hdiff.cpp:12-15`, for each file.
fn lines(spans: &[Span], sources: &Sources) -> String {
    let mut ranges = BTreeMap::new();
    for place in spans.iter().filter_map(|&span| sources.locate(span)) {
        let (first, last) = ranges.entry(place.file).or_insert((place.line, place.line));
        (*first, *last) = (place.line.min(*first), place.line.max(*last));
    }
    let spell = |(file, (first, last)): (&str, (usize, usize))| {
        let file = Path::new(file).file_name().unwrap_or_default().display();
        if first == last { format!("{file}:{first}") } else { format!("{file}:{first}-{last}") }
    };
    Vec::from_iter(ranges.into_iter().map(spell)).join(" ")
}

fn work(explanation: &Explanation) -> String {
    let row = |label: &str, Work { flops, divisions, calls, bytes }| {
        let [flops, divisions, calls, bytes] =
            [flops, divisions, calls, bytes].map(|it| ((it * 10.0).round() / 10.0).to_string());
        [label.to_owned(), flops, divisions, calls, bytes]
    };
    let head = [
        &format!("A point, on {} levels", explanation.depth),
        "Flops",
        "Divisions",
        "Calls",
        "Bytes",
    ];
    let rows = [
        head.map(String::from),
        row("as written", explanation.as_written),
        row("as scheduled", explanation.as_scheduled),
    ];
    table("", rows)
}
