//! Writes a program to disk, translates it and runs it.

use std::fs;
use std::path::{Path, PathBuf};

use foehn_frontend::gtclang::{self, Options, Translation};
use foehn_frontend::sir;
use foehn_middle::domain::Domain;
use foehn_middle::interp::{self, Array, Scalars};
use foehn_middle::pipeline;
use foehn_middle::scalar::Constant;
use foehn_middle::source::Sources;
use foehn_middle::stencil::{self, Module};
use tempfile::TempDir;

const SIZE: [usize; 3] = [10, 9, 12];
const HALO: usize = 3;
/// The last level of the compute domain. The first is 0.
pub const TOP: i32 = 5;

pub struct Program {
    folder: TempDir,
    pub main: PathBuf,
    pub options: Options,
    pub scalars: Scalars,
}

pub fn file(source: impl AsRef<[u8]>) -> Program {
    named("main.cpp", source)
}

pub fn named(name: &str, source: impl AsRef<[u8]>) -> Program {
    let folder = tempfile::Builder::new().prefix("a b é ").tempdir().unwrap();
    let main = folder.path().join(name);
    Program { folder, main, options: Options::default(), scalars: Scalars::new() }
        .with(name, source)
}

/// A stencil with the fields `x`, `y`, `a`, `b` and `c`, and the temporary `t`.
pub fn stencil(before: &str, body: &str) -> Program {
    file(format!("{before}\nstencil s {{ storage x, y, a, b, c; var t; Do {{\n{body}\n}} }};\n"))
}

/// The same with one region over all levels.
pub fn region(before: &str, body: &str) -> Program {
    stencil(before, &format!("vertical_region(k_start, k_end) {{\n{body}\n}}"))
}

pub fn conformance(folder: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/conformance").join(folder);
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    assert!(paths.len() > 30);
    paths
}

/// Also checks what must hold of every translation.
pub fn translate(path: &Path, options: &Options) -> (Translation, Sources) {
    let mut sources = Sources::default();
    let is_sir = path.extension().is_some_and(|extension| extension == "sir");
    let translate = if is_sir { sir::translate } else { gtclang::translate };
    let translation = translate(path, options, &mut sources);
    let has_errors = translation.diagnostics.iter().any(|diagnostic| diagnostic.is_error());
    assert_eq!(translation.module.is_none(), has_errors, "{:?}", translation.diagnostics);
    assert_eq!(translation.module.as_ref().map_or(Vec::new(), stencil::verify), []);
    (translation, sources)
}

impl Program {
    pub fn with(self, name: &str, contents: impl AsRef<[u8]>) -> Program {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn config(mut self, json: impl AsRef<[u8]>) -> Program {
        self.options.config = Some(self.path("config.json"));
        self.with("config.json", json)
    }

    pub fn set(mut self, global: &str, value: Constant) -> Program {
        self.scalars.insert(global.into(), value);
        self
    }

    #[track_caller]
    pub fn module(&self) -> Module {
        let (translation, _) = translate(&self.main, &self.options);
        let Some(module) = translation.module else { panic!("{:#?}", translation.diagnostics) };
        module
    }

    /// The codes of the errors.
    pub fn errors(&self) -> Vec<&'static str> {
        let diagnostics = translate(&self.main, &self.options).0.diagnostics;
        diagnostics.iter().filter(|one| one.is_error()).map(|error| error.code.name()).collect()
    }

    /// Runs the last stencil. By way of SIR it must give the same.
    #[track_caller]
    pub fn run(&self) -> Outcome {
        let outcome = run(&self.module(), &self.scalars);
        let (translation, sources) = translate(&self.main, &self.options);
        let json = sir::write(&translation, "main.cpp", &sources).unwrap().into_bytes();
        for content in [json, sir::write_binary(&translation, "main.cpp", &sources).unwrap()] {
            let mut saved = named("main.sir", content);
            saved.options.precision = self.options.precision;
            assert_eq!(run(&saved.module(), &self.scalars), outcome, "through SIR");
        }
        outcome
    }
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    fields: Vec<(String, Array)>,
    pub scalars: Scalars,
}

#[track_caller]
pub fn run(module: &Module, scalars: &Scalars) -> Outcome {
    pipeline::check(module).unwrap();
    let entry = module.entries().last().unwrap();
    let names: Vec<_> = entry.params.iter().map(|&param| entry.name_of(param).to_owned()).collect();
    let fill = |(&param, name): (_, &String)| {
        let axes = entry.axes(param).0;
        let shape = [0, 1, 2].map(|axis| if axes[axis] { SIZE[axis] } else { 1 });
        Array::from_fn(entry.element(param), shape, |at| {
            let [i, j, k] =
                [0, 1, 2].map(|axis| if axes[axis] { at[axis] as i32 - HALO as i32 } else { 0 });
            Constant::float(entry.element(param), Point { i, j, k }.old(name))
        })
    };
    let mut arrays: Vec<_> = entry.params.iter().zip(&names).map(fill).collect();
    let (domain, mut scalars) =
        (Domain::new(SIZE.map(|n| n as i64), [HALO as i64; 3]), scalars.clone());
    interp::run(module, entry, &domain, &mut arrays, &mut scalars).unwrap();
    Outcome { fields: names.into_iter().zip(arrays).collect(), scalars }
}

/// Counted from the first point of the compute domain.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub i: i32,
    pub j: i32,
    pub k: i32,
}

impl Point {
    pub fn at(self, i: i32, j: i32, k: i32) -> Point {
        Point { i: self.i + i, j: self.j + j, k: self.k + k }
    }

    /// What a field holds here before the run: a multiple of 1/64 between -4 and 4.
    pub fn old(self, field: &str) -> f64 {
        let seed = field.bytes().map(i32::from).sum::<i32>() * 977;
        let mixed =
            seed + self.i * 389 + self.j * 4021 + self.k * 1597 + self.i * self.j * self.k * 31;
        f64::from(mixed.rem_euclid(509) - 254) / 64.0
    }

    pub fn x(self) -> f64 {
        self.old("x")
    }

    pub fn y(self) -> f64 {
        self.old("y")
    }

    pub fn is_computed(self) -> bool {
        [self.i, self.j, self.k]
            .iter()
            .zip(SIZE)
            .all(|(&at, size)| (0..(size - 2 * HALO) as i32).contains(&at))
    }
}

impl Outcome {
    /// Compares the compute domain, bit for bit.
    #[track_caller]
    pub fn gives(self, field: &str, expected: impl Fn(Point) -> f64) -> Outcome {
        let array = &self.fields.iter().find(|(name, _)| name == field).unwrap().1;
        for at in Array::indices(SIZE) {
            let [i, j, k] = at.map(|index| index as i32 - HALO as i32);
            let point = Point { i, j, k };
            if point.is_computed() {
                let (found, expected) = (array.get(at).as_f64(), expected(point));
                assert_eq!(format!("{found:?}"), format!("{expected:?}"), "`{field}` at {point:?}");
            }
        }
        self
    }
}

/// Checks `a = expression`.
#[track_caller]
pub fn value(before: &str, expression: &str, expected: impl Fn(Point) -> f64) {
    region(before, &format!("a = {expression};")).run().gives("a", expected);
}

pub fn pick<T>(condition: bool, then: T, otherwise: T) -> T {
    if condition { then } else { otherwise }
}
