//! Times choices of formats and expansions on the user's data.
//!
//! Few choices are all tried. Among many, the search starts from the uniform ones and then keeps
//! trying every single change to the fastest so far.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use foehn_driver::Result;
use foehn_driver::run::Compiler;

use super::{Inputs, Library, link_flags};
use crate::{Expansion, Format, Level, Plan, Program, Role, Tensor, TensorSource};

/// Up to this many choices are all tried.
const EXHAUSTIVE: usize = 160;
/// Programs in one run of the C compiler.
const BATCH: usize = 24;
/// A format is left out if its dense levels have more positions than the first number, and more
/// than the second for each value in the inputs.
const WASTEFUL: (f64, f64) = (4e6, 100.0);

pub struct Timing {
    /// The least of several runs.
    pub time: Duration,
    pub plan: Plan,
    /// The arguments that choose it.
    pub flags: String,
    choice: Choice,
}

#[derive(Default)]
pub struct Findings {
    /// The fastest first.
    pub timings: Vec<Timing>,
    /// What was not tried, and why.
    pub notes: Vec<String>,
}

/// For each tensor an index into its formats, then for each statement one into its expansions.
type Choice = Vec<usize>;

pub struct Search<'a> {
    pub source: &'a TensorSource,
    pub inputs: &'a Inputs,
    /// Whether the statements that have no forced expansion keep theirs too.
    pub keeps_expansions: bool,
    pub compiler: &'a Compiler,
    pub budget: Duration,
}

struct Space {
    formats: Vec<Vec<Format>>,
    expansions: Vec<Vec<Expansion>>,
}

impl Search<'_> {
    /// `progress` gets the share of the budget that is spent.
    pub fn run(&self, progress: impl Fn(f64)) -> Result<Findings> {
        let (start, mut findings, mut seen) = (Instant::now(), Findings::default(), HashSet::new());
        let space = self.space(&mut findings.notes);
        let counts: Vec<_> = space.counts().collect();
        let is_exhaustive =
            counts.iter().map(|&it| it as f64).product::<f64>() <= EXHAUSTIVE as f64;
        let mut waiting = space.starts(&self.source.program);
        waiting.extend(if is_exhaustive { every_choice(&counts) } else { Vec::new() });
        let mut first_failure = None;
        'search: while !waiting.is_empty() {
            let mut fresh: Vec<_> =
                waiting.drain(..).filter_map(|it| self.plan_of(&space, it)).collect();
            fresh.retain(|it| seen.insert(it.flags.clone()));
            fresh.sort_by_key(|it| Expansion::ALL.map(|library| it.plan.calls(library)));
            let is_alike = |a: &Timing, b: &Timing| {
                Expansion::ALL.iter().all(|&it| a.plan.calls(it) == b.plan.calls(it))
            };
            for batch in fresh.chunk_by(is_alike).flat_map(|it| it.chunks(BATCH)) {
                let library = Library::build(
                    batch.iter().map(|it| it.plan.clone()).collect(),
                    self.compiler,
                )?;
                for (number, Timing { plan, flags, choice, .. }) in batch.iter().enumerate() {
                    if start.elapsed() > self.budget && !findings.timings.is_empty() {
                        findings.notes.push("the time was up before the search ended".into());
                        break 'search;
                    }
                    match self.time(&library, number) {
                        Ok(time) => findings.timings.push(Timing {
                            time,
                            plan: plan.clone(),
                            flags: flags.clone(),
                            choice: choice.clone(),
                        }),
                        Err(error) => {
                            findings
                                .notes
                                .push(format!("{flags}: {}", error.diagnostics[0].message));
                            first_failure.get_or_insert(error);
                        }
                    }
                    progress(start.elapsed().as_secs_f64() / self.budget.as_secs_f64());
                }
            }
            let best =
                findings.timings.iter().min_by_key(|it| it.time).filter(|_| !fresh.is_empty());
            waiting.extend(best.map_or(Vec::new(), |best| neighbours(&best.choice, &counts)));
        }
        if !is_exhaustive {
            findings
                .notes
                .push("there are too many choices to try all; these led to the fastest".into());
        }
        findings.timings.sort_by_key(|it| it.time);
        first_failure.filter(|_| findings.timings.is_empty()).map_or(Ok(findings), Err)
    }

    fn space(&self, notes: &mut Vec<String>) -> Space {
        let program = &self.source.program;
        let values: usize = self.inputs.data.iter().map(|it| it.1.stored_count()).sum();
        let mut formats =
            |tensor: &Tensor| {
                if tensor.is_chosen || tensor.dense_use.is_some() {
                    return vec![tensor.format.clone()];
                }
                let is_wasteful = |format: &Format| {
                    let dense = format.levels.iter().filter(|it| it.0 == Level::Dense);
                    let positions: f64 =
                        dense.map(|it| self.inputs.sizes[tensor.shape[it.1].0] as f64).product();
                    positions > WASTEFUL.0.max(WASTEFUL.1 * values as f64)
                };
                let (left_out, kept): (Vec<_>, _) =
                    usual_formats(tensor.shape.len()).into_iter().partition(is_wasteful);
                notes.extend(left_out.iter().map(|it| {
                    format!("{}={it} would hold far more than the inputs do", tensor.name)
                }));
                kept
            };
        let formats = program.tensors.iter().map(&mut formats).collect();
        let mut installed = vec![Expansion::Loops];
        for library in
            [Expansion::Blas, Expansion::Mkl].into_iter().filter(|_| !self.keeps_expansions)
        {
            match self.has(library) {
                true => installed.push(library),
                false => notes.push(format!("{library} is not installed")),
            }
        }
        let expansions =
            program.statements.iter().map(|it| match it.is_forced || self.keeps_expansions {
                true => vec![it.expansion],
                false => installed.clone(),
            });
        Space { formats, expansions: expansions.collect() }
    }

    fn has(&self, library: Expansion) -> bool {
        let probe = || {
            let mut source =
                TensorSource::inline("y(i) = A(i,j) * x(j)", self.source.program.element)?;
            source.set_expansion(None, library)?;
            let plans = vec![source.plan()?];
            link_flags(&plans)?;
            // Only whether it links matters, which is quick to learn without optimising.
            let flags = [&self.compiler.flags[..], &["-O0".into()]].concat();
            Library::build(plans, &Compiler { flags, ..self.compiler.clone() })
        };
        probe().is_ok()
    }

    /// The plan of a choice, if it is legal. A statement that its library cannot serve gets loops,
    /// so that one change of format can also change the expansion.
    fn plan_of(&self, space: &Space, choice: Choice) -> Option<Timing> {
        let mut source = self.source.clone();
        let (program, (of_tensors, of_statements)) =
            (&mut source.program, choice.split_at(space.formats.len()));
        for ((tensor, formats), &at) in
            program.tensors.iter_mut().zip(&space.formats).zip(of_tensors)
        {
            (tensor.format, tensor.is_chosen) = (formats[at].clone(), true);
        }
        for ((statement, all), &at) in
            program.statements.iter_mut().zip(&space.expansions).zip(of_statements)
        {
            (statement.expansion, statement.is_forced) = (all[at], true);
        }
        for error in crate::plan(program).err().unwrap_or_default() {
            let at = program.statements.iter().position(|it| it.span == error.primary.span)?;
            if self.source.program.statements[at].is_forced {
                return None;
            }
            program.statements[at].expansion = Expansion::Loops;
        }
        let tensors = program.tensors.iter().filter(|it| !it.shape.is_empty());
        let formats = tensors.map(|it| format!("--format {}={}", it.name, it.format));
        let calls = program.statements.iter().filter(|it| it.expansion != Expansion::Loops);
        let expansions = calls
            .map(|it| format!("--expansion {}={}", program[it.target.tensor].name, it.expansion));
        let flags = formats.chain(expansions).collect::<Vec<_>>().join(" ");
        Some(Timing { time: Duration::MAX, plan: source.plan().ok()?, flags, choice })
    }

    /// Storing the inputs does not count, since that is done once for many runs.
    fn time(&self, library: &Library, number: usize) -> Result<Duration> {
        let mut instance = library.create(number);
        self.inputs.data.iter().try_for_each(|(id, data)| instance.give(*id, data))?;
        let (start, mut least) = (Instant::now(), Duration::MAX);
        for runs in 1..=200 {
            let before = Instant::now();
            instance.run()?;
            least = least.min(before.elapsed());
            if start.elapsed() > Duration::from_millis(if runs < 3 { 300 } else { 20 }) {
                break;
            }
        }
        Ok(least)
    }
}

impl Space {
    fn counts(&self) -> impl Iterator<Item = usize> {
        self.formats.iter().map(Vec::len).chain(self.expansions.iter().map(Vec::len))
    }

    /// With each library: the inputs as they are and the results dense or sparse, and all dense.
    fn starts(&self, program: &Program) -> Vec<Choice> {
        let libraries = self.expansions.iter().map(Vec::len).max().unwrap_or(1);
        let start = |(style, library): (usize, usize)| {
            let format = |(tensor, formats): (&Tensor, &Vec<Format>)| {
                let rank = tensor.shape.len();
                let wanted = match (style, tensor.role) {
                    (0 | 1, Role::Input) => tensor.format.clone(),
                    (1, _) if rank > 1 => Format::usual_sparse(rank),
                    _ => Format::dense(rank),
                };
                formats.iter().position(|it| *it == wanted).unwrap_or(0)
            };
            let formats = program.tensors.iter().zip(&self.formats).map(format);
            formats.chain(self.expansions.iter().map(|it| library.min(it.len() - 1))).collect()
        };
        (0..3)
            .flat_map(|style| (0..libraries).map(move |library| (style, library)))
            .map(start)
            .collect()
    }
}

fn usual_formats(rank: usize) -> Vec<Format> {
    let rows = format!("{}compressed", "dense,".repeat(rank.saturating_sub(1)));
    let names = match rank {
        0 => &["dense"][..],
        1 => &["dense", "compressed"],
        2 => &["dense", "csr", "csc", "dcsr", "coo"],
        _ => &["dense", &rows, "csf", "coo"],
    };
    names.iter().filter_map(|name| Format::parse(name, rank).ok()).collect()
}

fn every_choice(counts: &[usize]) -> Vec<Choice> {
    let extend = |choices: Vec<Choice>, &count: &usize| {
        choices
            .iter()
            .flat_map(|it| (0..count).map(move |next| [it, &[next][..]].concat()))
            .collect()
    };
    counts.iter().fold(vec![Choice::new()], extend)
}

fn neighbours(choice: &Choice, counts: &[usize]) -> Vec<Choice> {
    let changes =
        counts.iter().enumerate().flat_map(|(at, &count)| (0..count).map(move |to| (at, to)));
    changes.map(|(at, to)| [&choice[..at], &[to], &choice[at + 1..]].concat()).collect()
}
