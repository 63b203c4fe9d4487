//! Turns the user's names into distinct identifiers that mean nothing else in the output.

use std::collections::{HashMap, HashSet};

use foehn_middle::scalar::Library;
use foehn_middle::signature::Signature;

/// Keywords of C and C++, and the lower-case macros that generated code meets.
const RESERVED_IN_C: &str = "alignas alignof and and_eq asm assert auto bitand bitor bool break case catch char \
    char16_t char32_t char8_t class co_await co_return co_yield compl complex concept const const_cast consteval \
    constexpr constinit continue decltype default delete do double dynamic_cast else enum errno explicit export \
    extern false float for friend goto i386 if inline int linux long math_errhandling mutable namespace new \
    noexcept not not_eq nullptr operator or or_eq pixel private protected public register reinterpret_cast \
    requires restrict return short signed sizeof static static_assert static_cast std stderr stdin stdout struct \
    sun switch template this thread_local throw true try typedef typeid typename typeof typeof_unqual union unix \
    unsigned using vector virtual void volatile while xor xor_eq";

/// Keeps letters, digits and `_`, spells anything else by its code, and never starts with a digit.
pub fn ascii(name: &str) -> String {
    let spell = |c: char| match c {
        _ if c.is_ascii_alphanumeric() || c == '_' => c.to_string(),
        _ => format!("u{:04x}", u32::from(c)),
    };
    let text: String = name.chars().map(spell).collect();
    if text.starts_with(|c: char| !c.is_ascii_digit()) { text } else { format!("u{text}") }
}

pub fn is_c_keyword(name: &str) -> bool {
    RESERVED_IN_C.split(' ').any(|word| word == name)
}

/// The user's name wherever C and C++ allow it.
pub fn c_identifier(name: &str) -> String {
    let name = ascii(name);
    let lower = name.to_ascii_lowercase();
    let is_library = |name| {
        Library::from_name(name).is_some()
            || ["ceil", "fabs", "floor", "fmod", "round", "sqrt", "trunc"].contains(&name)
    };
    if name.starts_with('_') || lower.starts_with("foehn") || lower.starts_with("omp_") {
        format!("u_{name}")
    } else if is_c_keyword(&name)
        // It may be a macro or a type of some system header.
        || name.starts_with(|c: char| c.is_ascii_uppercase())
        || name.ends_with("_t")
        || is_library(&name)
        || name.strip_suffix('f').is_some_and(is_library)
    {
        name + "_"
    } else {
        name
    }
}

/// What each stencil's functions and classes are called: its own name, with its namespaces only
/// where several stencils share that.
pub fn stencil_names<'a>(signatures: impl Iterator<Item = &'a Signature> + Clone) -> Vec<String> {
    let mut scope = Scope::default();
    let name = |it: &Signature| {
        let is_shared =
            signatures.clone().filter(|other| other.short_name() == it.short_name()).count() > 1;
        scope.fresh(&ascii(&if is_shared {
            it.name.replace("::", "_")
        } else {
            it.short_name().to_owned()
        }))
    };
    signatures.clone().map(name).collect()
}

/// The identifiers in use.
#[derive(Clone, Default)]
pub struct Scope {
    taken: HashSet<String>,
    /// How many variants of each name have been tried.
    attempts: HashMap<String, usize>,
    /// For each name given out: what was asked for, its attempts before, and all that it took.
    log: Vec<(String, usize, Vec<String>)>,
}

impl Scope {
    pub fn with<'a>(taken: impl IntoIterator<Item = &'a str>) -> Scope {
        Scope { taken: taken.into_iter().map(str::to_owned).collect(), ..Scope::default() }
    }

    /// `name`, or else `name_2`, `name_3` and so on.
    pub fn fresh(&mut self, name: &str) -> String {
        self.family(name, &[])
    }

    /// A fresh name for each, as `spell` would have it. Those that it leaves alone choose first, so
    /// that no name of the user's comes to stand for another.
    pub fn respell<'a>(
        &mut self,
        names: impl Iterator<Item = &'a str>,
        spell: impl Fn(&str) -> String,
    ) -> Vec<String> {
        let (mut spelled, is_changed): (Vec<_>, Vec<_>) = names
            .map(|name| (spell(name), name))
            .map(|(it, name)| (it.clone(), it != name))
            .unzip();
        let mut waiting = Vec::new();
        for (name, is_changed) in spelled.iter_mut().zip(is_changed) {
            if is_changed || !self.taken.insert(name.clone()) {
                waiting.push(name);
            }
        }
        waiting.into_iter().for_each(|name| *name = self.fresh(name));
        spelled
    }

    /// The same as `fresh`, where the name with each of the suffixes must be free too.
    pub fn family(&mut self, name: &str, suffixes: &[&str]) -> String {
        let attempts = self.attempts.entry(name.to_owned()).or_default();
        let before = *attempts;
        loop {
            *attempts += 1;
            let head = match *attempts {
                1 => name.to_owned(),
                // In upper case it could be a macro such as M_PI_2.
                number => format!("{}_{number}", name.trim_end_matches('_').to_ascii_lowercase()),
            };
            let members: Vec<_> =
                suffixes.iter().chain(&[""]).map(|suffix| format!("{head}{suffix}")).collect();
            if members.iter().all(|member| !self.taken.contains(member)) {
                self.taken.extend(members.iter().cloned());
                self.log.push((name.to_owned(), before, members));
                return head;
            }
        }
    }

    pub fn mark(&self) -> usize {
        self.log.len()
    }

    /// Frees the names given out since a mark.
    pub fn release(&mut self, mark: usize) {
        for (name, attempts, members) in self.log.drain(mark..).rev() {
            self.attempts.insert(name, attempts);
            for member in members {
                self.taken.remove(&member);
            }
        }
    }
}
