//! Mutates valid programs at random. Whatever comes of it is translated to valid IR or refused at
//! a place in the file, and never panics.
//!
//! `FOEHN_FUZZ_ROUNDS=1000000 FOEHN_FUZZ_SEED=7 cargo test -p foehn-frontend fuzz` runs for long.

use std::fs;

use foehn_frontend::gtclang::Options;
use foehn_frontend::sir;
use foehn_middle::diagnostic::Diagnostic;
use foehn_middle::source::Sources;
use foehn_middle::{pipeline, stencil};

use crate::harness::*;

const DSL: &str = "( ) [ ] { } ; , = += %= ++ - * / % < > ! ~ && || ? : :: . & \" ' \\ /* // # \u{1a} é i j k 0 1 2.5 1e999 \
    2147483647 true if else return for auto const static int bool double void var storage storage_k offset direction \
    interval k_start k_end i_end Do stencil stencil_function globals vertical_region iteration_space boundary_condition \
    math::min std::isnan static_cast<int> namespace using typedef enum struct template k_from public";
const PREPROCESSOR: &str = "\n#define \n#undef \n#if \n#ifdef \n#elif \n#else\n \n#endif\n \n#include \n#pragma \n# \n ## # ( ) , \
    ... __VA_ARGS__ defined __has_include __LINE__ _Pragma gtclang once \"main.cpp\" <cmath> \\\n R\"( 0 / A A( \n#define\tA(x) \n#define\tA";
const JSON: &str = "{ } [ ] , : null true 0 -1 1 7 2147483647 -2147483648 1e99 \"\" \"End\" \"=\" \"++\" \"i\" \"é\" \\ {} []";
const IR: &str = "{ } ( ) [ ] , : = % @ \" \n - + * 0 1 99999999999 2147483647 i1 i32 f16 f64 if else yield local temp lazy \
    call read write fence statement é";

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }
}

/// Runs of letters and digits, and other characters, each with the white space that follows.
fn words(text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let pairs = text.char_indices().skip(1).zip(text.chars());
    let cuts = pairs.filter(|&((_, next), previous)| {
        !(next.is_whitespace() || is_word(next) && is_word(previous))
    });
    let cuts: Vec<_> =
        [0].into_iter().chain(cuts.map(|((at, _), _)| at)).chain([text.len()]).collect();
    cuts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

fn fuzz(
    seeds: &[String],
    dictionary: &str,
    check: impl Fn(&str) -> bool + std::panic::RefUnwindSafe,
) {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (rounds, mut random) =
        (setting("FOEHN_FUZZ_ROUNDS", 1500), Random(setting("FOEHN_FUZZ_SEED", 1)));
    let seeds: Vec<_> = seeds.iter().map(|seed| words(seed)).collect();
    let dictionary: Vec<_> = dictionary.split(' ').map(|word| format!("{word} ")).collect();
    let mut accepted = 0;
    for _ in 0..rounds {
        let mut text = random.pick(&seeds).clone();
        for _ in 0..*random.pick(&[1, 1, 1, 2, 2, 5]) {
            let (at, donor) = (random.below(text.len() + 1), random.pick(&seeds));
            let (from, length) = (random.below(donor.len()), *random.pick(&[0, 1, 1, 1, 2, 8]));
            let inserted = match random.below(4) {
                0 => vec![],
                1 => vec![random.pick(&dictionary).as_str()],
                2 => text.get(random.below(text.len() + 1)).copied().into_iter().collect(),
                _ => donor[from..].iter().copied().take(1 + random.below(12)).collect(),
            };
            text.splice(at..text.len().min(at + length), inserted);
        }
        let text = text.concat();
        let outcome = std::panic::catch_unwind(|| check(&text));
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("on this input:\n{text}")));
    }
    assert!(0 < accepted && accepted < rounds, "{accepted} of {rounds} were accepted");
}

fn assert_located(diagnostics: &[Diagnostic], sources: &Sources) {
    for diagnostic in diagnostics {
        assert!(sources.locate(diagnostic.primary.span).is_some(), "{diagnostic:?}");
    }
}

fn accepts(name: &str, text: &str) -> bool {
    let program = named(name, text);
    let (translation, sources) = translate(&program.main, &program.options);
    assert_located(&translation.diagnostics, &sources);
    let Some(module) = &translation.module else { return false };
    assert_located(&pipeline::check(module).err().unwrap_or_default(), &sources);
    named("saved.sir", sir::write(&translation, name, &sources).unwrap()).module();
    true
}

fn cases<T>(convert: impl Fn(&std::path::Path) -> T) -> Vec<T> {
    conformance("cases").iter().map(|case| convert(&case.join("stencil.cpp"))).collect()
}

fn sources() -> Vec<String> {
    let mut seeds = cases(|path| fs::read_to_string(path).unwrap());
    seeds.extend(conformance("rejected").iter().map(|path| fs::read_to_string(path).unwrap()));
    seeds
}

#[test]
fn source() {
    fuzz(&sources(), DSL, |text| accepts("main.cpp", text));
}

#[test]
fn preprocessor() {
    let seeds: Vec<_> =
        sources().into_iter().filter(|seed| seed.matches('#').count() > 2).collect();
    fuzz(&seeds, PREPROCESSOR, |text| accepts("main.cpp", text));
}

#[test]
fn sir() {
    let seeds = cases(|path| {
        let (translation, sources) = translate(path, &Options::default());
        sir::write(&translation, "seed", &sources).unwrap()
    });
    fuzz(&seeds, JSON, |text| accepts("main.sir", text));
}

#[test]
fn textual_ir() {
    let seeds = cases(|path| translate(path, &Options::default()).0.module.unwrap().to_string());
    fuzz(&seeds, IR, |text| {
        let mut sources = Sources::default();
        let file = sources.add("main.ir", text);
        let module = stencil::parse(file, text).map_err(|errors| assert_located(&errors, &sources));
        let Ok(module) = module else { return false };
        let printed = module.to_string();
        assert_eq!(stencil::parse(file, &printed).unwrap().to_string(), printed);
        assert_located(&pipeline::check(&module).err().unwrap_or_default(), &sources);
        true
    });
}
