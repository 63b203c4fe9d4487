//! Holds compiled code to the interpreter, on random data, awkward sizes, layouts and thread counts.

use foehn_middle::diagnostic::Code;
use foehn_middle::domain::Domain;
use foehn_middle::geometry::Axis;
use foehn_middle::interp::Scalars;
use foehn_middle::loops::Kernel;

use super::{Arrangement, Library, Trial};
use crate::{Error, Program, Result};

/// How close the results must be. Only `--fma` and a GPU's maths library may change any bit.
pub const EXACT: f64 = 0.0;
pub const CLOSE: f64 = 1e-9;

/// How well a result has matched that passed with this tolerance.
pub fn closeness(tolerance: f64) -> &'static str {
    if tolerance == EXACT { "bit for bit" } else { "closely" }
}

/// How many runs on nudged data measure the sensitivity of the results.
const NUDGES: u64 = 12;

/// Compute domains of one point, of less than a vector, of odd sizes, and wider than a tile. Both
/// sides of the depth at which a kernel changes its plan are among them.
pub fn awkward_sizes(kernel: &Kernel) -> Vec<[i64; 3]> {
    let deep = kernel.plans[0].min_levels.min(200);
    let mut sizes = vec![
        [1, 1, 1],
        [2, 7, 2],
        [7, 2, deep + 66],
        [67, 7, deep + 6],
        [19, 67, deep],
        [1061, 3, deep + 1],
    ];
    sizes.extend((deep > 1).then_some([7, 7, deep - 1]));
    sizes
}

/// Each layout for all fields, then a mixture.
pub fn arrangements() -> impl Iterator<Item = &'static [Arrangement]> {
    Arrangement::ALL.chunks(1).chain([&Arrangement::ALL[..]])
}

/// A stencil of a program, and the kernel of a library that was made from it.
pub struct Subject<'a> {
    pub program: &'a Program,
    pub stencil: usize,
    pub library: &'a Library,
    pub kernel: usize,
    pub tolerance: f64,
}

impl Subject<'_> {
    /// Compares on random data on one compute domain. Returns how many runs agreed.
    pub fn on_size(&self, points: [i64; 3], given: &Scalars, seed: u64) -> Result<usize> {
        let trial =
            Trial::random(&self.program.checked.signatures[self.stencil], points, given, seed)?;
        let mut expected = trial.clone();
        expected.interpret_random(self.program, self.stencil)?;
        self.against(&trial, &expected, seed)
    }

    /// Compares on one small domain that reaches the tuned loops.
    pub fn quickly(&self, kernel: &Kernel, given: &Scalars) -> Result<()> {
        let mut given = given.clone();
        // A level that suits another domain may lie outside this one.
        given.retain(|name, _| {
            kernel.signature.levels.iter().all(|&it| kernel.signature.scalars[it].name != *name)
        });
        self.on_size([37, 11, kernel.plans[0].min_levels.min(200) + 8], &given, 0).map(drop)
    }

    /// Compares with results that the interpreter has given.
    pub fn against(&self, trial: &Trial, expected: &Trial, seed: u64) -> Result<usize> {
        let signature = &self.program.checked.signatures[self.stencil];
        let (usual_threads, mut nearby) = (self.library.threads(), Vec::new());
        for (number, arrangements) in arrangements().enumerate() {
            let threads = [2, 1, 3][(number + seed as usize % 3) % 3];
            let mut found = trial.clone();
            self.library.set_threads(threads);
            let outcome = found.execute(self.library, self.kernel, arrangements, 1);
            self.library.set_threads(usual_threads);
            outcome?;
            let mut difference = found.difference(expected, signature, self.tolerance);
            // Random data can make a sound method ill-conditioned, as they do a tridiagonal solver
            // whose diagonal they fail to make dominant. Only the interpreter can tell where.
            if difference.is_some() && self.tolerance != EXACT {
                for number in nearby.len() as u64..NUDGES {
                    let mut nudged = trial.nudged(signature, number);
                    nudged.interpret_random(self.program, self.stencil)?;
                    nearby.push(nudged);
                }
                difference = found.difference_beyond(expected, &nearby, signature, self.tolerance);
            }
            if let Some(difference) = difference {
                let error =
                    Error::new(Code::Mismatch, format!("in `{}`, {difference}", signature.name));
                return Err(setting(
                    trial,
                    self.library.device.is_none().then_some(threads),
                    arrangements,
                )
                .into_iter()
                .fold(error, Error::help));
            }
        }
        Ok(arrangements().count())
    }
}

/// How to repeat a run, in sentences.
fn setting(trial: &Trial, threads: Option<usize>, arrangements: &[Arrangement]) -> Vec<String> {
    let Domain { size: [ni, nj, nk], halo_low, halo_high, .. } = trial.domain;
    let halos =
        Axis::ALL.map(|axis| format!("{} and {} along {axis}", halo_low[axis], halo_high[axis]));
    let threads = match threads {
        None => "CUDA's threads".into(),
        Some(1) => "one thread".into(),
        Some(count) => format!("{count} threads"),
    };
    let layout = match arrangements {
        [only] => format!("in every field {only}"),
        _ => "the fields have different layouts".into(),
    };
    let mut lines = vec![
        format!("the grid has {ni} x {nj} x {nk} points, with halos of {}", halos.join(", ")),
        format!("the code ran on {threads}, and {layout}"),
    ];
    let scalars: Vec<_> =
        trial.scalars.iter().map(|(name, value)| format!("{name}={value}")).collect();
    lines.extend((!scalars.is_empty()).then(|| format!("the scalars are {}", scalars.join(", "))));
    lines
}
