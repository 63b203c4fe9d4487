//! `#line` directives, through which debuggers, sanitizers and profilers find the user's source.
//!
//! The printer of nests puts marks around the code of an operation. Only the whole file has line
//! numbers of its own, so [`resolve`] then turns the marks into directives.

use foehn_middle::source::Location;

pub(super) const END_MARK: &str = "#line end";

pub(super) fn mark(place: Location) -> String {
    directive(place.line, place.file)
}

fn directive(line: usize, file: &str) -> String {
    let spell = |c: char| match c {
        // Two question marks may start a trigraph.
        '"' | '\\' | '?' => format!("\\{c}"),
        _ if c.is_ascii_graphic() || c == ' ' || c.is_alphanumeric() => c.to_string(),
        _ => c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect(),
    };
    format!("#line {line} \"{}\"", String::from_iter(file.chars().map(spell)))
}

/// Each marked line gets its place in the source, and every other its place in the file `path`.
pub fn resolve(marked: &str, path: &str) -> String {
    let mut lines = marked.lines();
    // The banner stays first, since it is how foehn knows its own files.
    let mut resolved: Vec<_> = lines.next().map(str::to_owned).into_iter().collect();
    let (mut mark, mut is_in_step) = (None, false);
    for line in lines {
        if line.starts_with("#line ") {
            mark = Some(line).filter(|&it| it != END_MARK);
            continue;
        }
        match mark {
            Some(mark) => resolved.push(mark.into()),
            None if !is_in_step => resolved.push(directive(resolved.len() + 2, path)),
            None => {}
        }
        is_in_step = mark.is_none();
        resolved.push(line.into());
    }
    resolved.join("\n") + "\n"
}
