//! Renders diagnostics for people, as excerpts, and for tools, as JSON.

use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use foehn_middle::diagnostic::{Diagnostic, Label, Severity};
use foehn_middle::source::{Location, Sources, Span};
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Human {
        color: bool,
    },
    /// One object a line; `docs/diagnostics.md` gives the keys.
    Json,
}

pub fn render(diagnostics: &[Diagnostic], sources: &Sources, format: Format) -> String {
    let render = |diagnostic| match format {
        Format::Human { color } => excerpt(diagnostic, sources, color) + "\n\n",
        Format::Json => format!("{}\n", object(diagnostic, sources)),
    };
    diagnostics.iter().map(render).collect()
}

fn object(diagnostic: &Diagnostic, sources: &Sources) -> Value {
    let place = |label: &Label| {
        let Span { end, .. } = label.span;
        let start = sources.locate(label.span)?;
        let end = sources.locate(Span { start: end, ..label.span }).unwrap_or(start);
        Some(json!({
            "file": start.file,
            "line": start.line,
            "column": start.column,
            "end_line": end.line,
            "end_column": end.column,
            "label": label.text,
        }))
    };
    json!({
        "severity": if diagnostic.is_error() { "error" } else { "warning" },
        "code": diagnostic.code.name(),
        "message": diagnostic.message,
        "primary": place(&diagnostic.primary),
        "related": diagnostic.related.iter().filter_map(place).collect::<Vec<_>>(),
        "help": diagnostic.help,
        "rendered": excerpt(diagnostic, sources, false),
    })
}

/// Bytes shown on each side of where a label starts. Only generated files have longer lines.
const MARGIN: usize = 400;

/// Labels this many bytes apart, or fewer, share an excerpt.
const NEARBY: usize = 1 << 16;

/// A label, cut down to its first line.
struct Mark<'a> {
    is_primary: bool,
    label: &'a Label,
    location: Location<'a>,
    source: &'a str,
    range: Range<usize>,
    /// The part of the line that is shown.
    shown: Range<usize>,
    starts_line: bool,
}

impl<'a> Mark<'a> {
    fn new(label: &'a Label, is_primary: bool, sources: &'a Sources) -> Option<Mark<'a>> {
        let location = sources.locate(label.span)?;
        let source = &sources.get(label.span.file)?.text;
        let start = label.span.start as usize;
        let boundary = |at: usize| (0..=at).rfind(|&at| source.is_char_boundary(at)).unwrap_or(0);
        let line_start = source[..start].rfind('\n').map_or(0, |at| at + 1);
        let line_length = source[start..].find(['\r', '\n']).unwrap_or(source.len() - start);
        let shown = boundary(line_start.max(start.saturating_sub(MARGIN)))
            ..boundary(start + line_length.min(MARGIN));
        let range = start..boundary((label.span.end as usize).clamp(start, shown.end));
        let starts_line = shown.start == line_start;
        Some(Mark { is_primary, label, location, source, range, shown, starts_line })
    }

    fn joins(&self, other: &Mark) -> bool {
        self.label.span.file == other.label.span.file
            && self.starts_line
            && other.starts_line
            && self.range.start.abs_diff(other.range.start) <= NEARBY
    }

    fn annotation(&self, origin: usize) -> Annotation<'a> {
        let kind = if self.is_primary { AnnotationKind::Primary } else { AnnotationKind::Context };
        let text = Some(printable(&self.label.text)).filter(|text| !text.is_empty());
        kind.span(self.range.start - origin..self.range.end - origin).label(text)
    }
}

fn excerpt(diagnostic: &Diagnostic, sources: &Sources, color: bool) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
    };
    let title = level.primary_title(printable(&diagnostic.message)).id(diagnostic.code.name());
    let related = diagnostic.related.iter().filter_map(|label| Mark::new(label, false, sources));
    let mut clusters: Vec<Vec<Mark>> = Vec::new();
    for mark in Mark::new(&diagnostic.primary, true, sources).into_iter().chain(related) {
        match clusters.iter_mut().find(|cluster| cluster[0].joins(&mark)) {
            Some(cluster) => cluster.push(mark),
            None => clusters.push(vec![mark]),
        }
    }
    let group = clusters.iter().fold(Group::with_title(title), |group, marks| quote(group, marks));
    // Help may quote the C compiler, line by line.
    let lines = |help: &String| Vec::from_iter(help.lines().take(50).map(printable)).join("\n");
    let help = diagnostic.help.iter().map(|help| Level::HELP.message(lines(help)));
    let renderer = if color { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&[group.elements(help)])
}

/// `marks` is not empty.
fn quote<'a>(group: Group<'a>, marks: &[Mark<'a>]) -> Group<'a> {
    let first = marks.iter().min_by_key(|mark| mark.shown.start).unwrap_or(&marks[0]);
    let end = marks.iter().map(|mark| mark.shown.end).max().unwrap_or(first.shown.end);
    let snippet = Snippet::source(&first.source[first.shown.start..end])
        .line_start(first.location.line)
        .annotations(marks.iter().map(|mark| mark.annotation(first.shown.start)));
    let Location { file, line, column } = first.location;
    if first.starts_line {
        return group.element(snippet.path(printable(file)));
    }
    // The excerpt starts in the middle of its line, and would give the wrong column.
    group.element(Origin::path(printable(file)).line(line).char_column(column)).element(snippet)
}

/// Keeps text from the user's files from steering the terminal, or from filling it.
fn printable(text: &str) -> String {
    const LONGEST: usize = 4096;
    let shown = |c: char| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c };
    let mut characters = text.chars().map(shown);
    let start: String = characters.by_ref().take(LONGEST).collect();
    if characters.next().is_some() { start + "..." } else { start }
}

#[cfg(test)]
mod tests {
    use foehn_middle::diagnostic::Code;

    use super::*;

    fn report(text: &str, range: Range<usize>, format: Format) -> String {
        let mut sources = Sources::default();
        let span = Span::new(sources.add("a b.cpp", text), range);
        let error = Diagnostic::error(Code::Syntax, span, "wrong").related(Span::NONE, "nowhere");
        render(&[error.help("mend it")], &sources, format)
    }

    const PLAIN: Format = Format::Human { color: false };

    #[test]
    fn every_place_of_an_awkward_text_is_reported_with_its_line_and_column() {
        let text = "\tµ = 風\u{1a}\u{1b}[0m;\r\n\n\u{202e}e\u{301}\0 x";
        let (mut line, mut column) = (1, 1);
        for (start, character) in text.char_indices().chain([(text.len(), ' ')]) {
            for end in start..=text.len() + 1 {
                let output = report(text, start..end, PLAIN);
                assert!(output.contains(&format!("a b.cpp:{line}:{column}\n")), "{output}");
                assert!(!output.contains('\u{1b}'), "{output}");
            }
            (line, column) = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
    }

    #[test]
    fn a_long_line_is_cut_and_keeps_its_column() {
        let text = format!("first\n{}culprit{}", "é ".repeat(100_000), " y".repeat(100_000));
        let output = report(&text, 300_006..300_013, PLAIN);
        assert!(output.contains("a b.cpp:2:200001\n") && output.contains("culprit"), "{output}");
        assert!(output.len() < 1000, "{output}");
    }

    #[test]
    fn a_diagnostic_without_a_place_is_its_message() {
        let error = Diagnostic::error(Code::Limit, Span::NONE, "too much");
        assert_eq!(render(&[error], &Sources::default(), PLAIN), "error[limit]: too much\n\n");
    }

    #[test]
    fn json_is_one_object_a_line() {
        let output = report("ab\ncd\"ef", 4..7, Format::Json);
        let object: Value = serde_json::from_str(output.strip_suffix('\n').unwrap()).unwrap();
        let place = json!({
            "file": "a b.cpp", "line": 2, "column": 2, "end_line": 2, "end_column": 5, "label": ""
        });
        assert_eq!((&object["primary"], &object["related"]), (&place, &json!([])));
        assert_eq!(output.lines().count(), 1);
    }
}
