//! Shares the functions of a unit among source files, which can then be compiled at the same time.

use std::cmp::Reverse;

/// Below this many statements, a file takes longer to read its headers than to compile.
const LEAST_WEIGHT: usize = 300;

/// A function that holds loops.
pub struct Function {
    /// What follows its linkage.
    pub head: String,
    pub body: String,
    /// The statements that the C compiler sees once it has copied each body for its kinds of strip.
    pub weight: usize,
}

/// The code of a unit's stencils, in order.
pub enum Section {
    /// Every file needs it.
    Shared(String),
    Loops(Function),
    /// It stands only in the first file.
    Public(String),
}

/// The text of at most `count` files of about equal weight, and of at least one.
pub fn split(sections: &[Section], count: usize) -> Vec<String> {
    let weight = |(at, section): (usize, &Section)| match section {
        Section::Loops(function) => Some((function.weight, at)),
        _ => None,
    };
    let mut weights: Vec<_> = sections.iter().enumerate().filter_map(weight).collect();
    weights.sort_by_key(|&(weight, _)| Reverse(weight));
    let total: usize = weights.iter().map(|(weight, _)| weight).sum();
    let count = count.min(weights.len()).min(total / LEAST_WEIGHT).max(1);
    let (mut totals, mut homes) = (vec![0; count], vec![0; sections.len()]);
    for (weight, at) in weights {
        homes[at] = (0..count).rev().min_by_key(|&file| totals[file]).expect("there is a file");
        totals[homes[at]] += weight;
    }

    let linkage = match count {
        1 => "FOEHN_STATIC",
        _ => r#"__attribute__((noinline, visibility("hidden")))"#,
    };
    let text = |file: usize, (section, &home): (&Section, &usize)| match section {
        Section::Public(_) if home != file => String::new(),
        Section::Shared(text) | Section::Public(text) => format!("\n{text}"),
        Section::Loops(Function { head, .. }) if home != file => format!("\n{linkage} {head};\n"),
        Section::Loops(Function { head, body, .. }) => format!("\n{linkage} {head} {{\n{body}}}\n"),
    };
    (0..count).map(|file| sections.iter().zip(&homes).map(|it| text(file, it)).collect()).collect()
}
