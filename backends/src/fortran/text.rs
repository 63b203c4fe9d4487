//! Fortran's rules for names and lines.

use std::collections::HashSet;

use crate::names::ascii;

pub const LONGEST_NAME: usize = 63;

/// The standard allows 132.
const LONGEST_LINE: usize = 120;

/// Names of at most `longest` characters that differ from each other and from the `reserved` words
/// in more than case. Names that can stay as they are choose first, and then those that only lose
/// their capitals.
pub fn identifiers<'a>(
    names: impl Iterator<Item = &'a str>,
    reserved: &str,
    longest: usize,
) -> Vec<String> {
    let spell = |name: &str| match ascii(name).to_ascii_lowercase() {
        name if name.starts_with('_') => format!("u{name}"),
        name if name.starts_with("foehn_") => format!("u_{name}"),
        name => name,
    };
    let mut taken: HashSet<_> = reserved.split_whitespace().map(str::to_owned).collect();
    let mut names: Vec<_> = names.map(|name| (name, spell(name), None)).collect();
    for is_exact in [true, false] {
        for (name, spelled, chosen) in names.iter_mut().filter(|it| it.2.is_none()) {
            let is_same =
                if is_exact { name == spelled } else { name.eq_ignore_ascii_case(spelled) };
            if is_same && spelled.len() <= longest && taken.insert(spelled.clone()) {
                *chosen = Some(spelled.clone());
            }
        }
    }
    let mut vary = |name: String| {
        let suffixes = [String::new()].into_iter().chain((2..).map(|number| format!("_{number}")));
        suffixes
            .map(|suffix| name[..name.len().min(longest - suffix.len())].to_owned() + &suffix)
            .find(|candidate| taken.insert(candidate.clone()))
            .expect("there is no end of suffixes")
    };
    names.into_iter().map(|(_, spelled, chosen)| chosen.unwrap_or_else(|| vary(spelled))).collect()
}

/// Continues long lines, after a space where there is one. With `&` on both sides, a line may
/// break anywhere, even within a string.
pub fn wrap(source: &str) -> String {
    let mut text = String::new();
    for line in source.lines() {
        let mut rest = line.trim_start();
        let indent = &line[..line.len() - rest.len()];
        let (end, start) = if rest.starts_with('!') { ("", "!   ") } else { ("&", "    &") };
        let room = LONGEST_LINE - indent.len() - start.len() - end.len();
        text += indent;
        while let Some((limit, _)) = rest.char_indices().nth(room) {
            let (head, tail) = rest.split_at(rest[..limit].rfind(", ").map_or(limit, |at| at + 2));
            text += &format!("{head}{end}\n{indent}{start}");
            rest = tail;
        }
        text += &format!("{rest}\n");
    }
    text
}
