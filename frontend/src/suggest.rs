//! Guesses at the name that a misspelt one stands for.

use foehn_middle::diagnostic::Diagnostic;

/// Adds "did you mean" if one of the candidates is a slip of the finger away from `wrong`.
pub fn suggest<'a>(
    diagnostic: Diagnostic,
    wrong: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Diagnostic {
    const LONGEST: usize = 64;
    let (wrong, tolerance) = (wrong.to_lowercase(), (wrong.len() + 1) / 3);
    let closest = candidates
        .into_iter()
        .filter(|name| name.len() <= LONGEST && name.len().abs_diff(wrong.len()) <= tolerance)
        .map(|name| (strsim::osa_distance(&wrong, &name.to_lowercase()), name))
        .min();
    match closest {
        Some((distance, name)) if distance <= tolerance && distance < name.len() => {
            diagnostic.help(format!("did you mean `{name}`?"))
        }
        _ => diagnostic,
    }
}
