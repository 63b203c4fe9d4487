//! What build systems need: the CMake module, and dependency files.

/// `Foehn.cmake`
pub const MODULE: &str = include_str!("Foehn.cmake");

/// A rule as Make, Ninja and CMake read it. Each input but the first is also a target of its own,
/// so that the build goes on after a header has been removed.
pub fn depfile(outputs: &[String], inputs: &[String]) -> String {
    let list = |paths: &[String]| paths.iter().map(|it| escape(it)).collect::<Vec<_>>();
    let (outputs, inputs) = (list(outputs), list(inputs));
    let mut text = format!("{}: \\\n  {}\n", outputs.join(" "), inputs.join(" \\\n  "));
    text.extend(inputs.iter().skip(1).map(|input| format!("\n{input}:\n")));
    text
}

fn escape(path: &str) -> String {
    let spell = |c: char| match c {
        ' ' | '\t' | '#' | ':' => format!("\\{c}"),
        '$' => "$$".to_owned(),
        _ => c.to_string(),
    };
    path.chars().map(spell).collect()
}
