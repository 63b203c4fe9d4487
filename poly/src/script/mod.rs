//! Scripts, which `docs/loops.md` describes.
//!
//! A line may leave the schedule illegal if a later one mends it, as when a shift follows a
//! fusion. Only the result is checked, and a refusal blames the line since which it has been wrong.

mod commands;
mod edit;
mod names;

use foehn_middle::affine::Region;
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::{FileId, Span};

use crate::dependence::{Dependence, violation};
use crate::model::Model;
use crate::tree::Node;
use crate::words::Words;
use crate::{Result, Target};

/// Commands for one region.
const MOST_LINES: usize = 1000;

pub struct Script {
    /// Each command, with the number of its region.
    lines: Vec<(usize, Words)>,
    /// The highest region that it names.
    last_region: Option<(usize, Span)>,
}

/// A schedule that a script is working on.
struct Draft<'a> {
    model: &'a mut Model,
    region: &'a Region,
    target: Target,
    tree: Vec<Node>,
    /// The last schedule known to be legal. It defines the dependences.
    reference: Vec<Node>,
    /// The schedule after each line since.
    history: Vec<(Span, Vec<Node>)>,
}

impl Script {
    pub fn parse(file: FileId, text: &str) -> Result<Script> {
        let mut words = Words::new(file, text);
        if words.peek().text != "foehn_script" {
            return Err(words.expected("`foehn_script 1`"));
        }
        words.version("foehn_script")?;
        let (mut script, mut region) = (Script { lines: Vec::new(), last_region: None }, 1);
        while !words.is_done() {
            let mut line = words.line();
            if line.eat("region") {
                region = line.integer(1..=i32::MAX.into())? as usize;
                script.last_region = script.last_region.max(Some((region, line.last())));
                end_of(&line)?;
            } else if script.lines.len() == MOST_LINES {
                return Err(line
                    .peek()
                    .error(Code::Limit, format!("a script has at most {MOST_LINES} commands")));
            } else {
                script.lines.push((region, line));
            }
        }
        Ok(script)
    }

    /// Fails if it speaks of a region that the file lacks.
    pub fn suits(&self, regions: usize) -> Result<()> {
        match self.last_region {
            Some((number, span)) if number > regions => Err(Diagnostic::error(
                Code::UnknownName,
                span,
                format!("there is no region {number}"),
            )
            .into()),
            _ => Ok(()),
        }
    }

    pub(crate) fn apply(
        &self,
        number: usize,
        model: &mut Model,
        region: &Region,
        tree: Vec<Node>,
        target: Target,
    ) -> Result<Vec<Node>> {
        let mut draft =
            Draft { target, model, region, reference: tree.clone(), tree, history: Vec::new() };
        for (_, line) in self.lines.iter().filter(|(region, _)| *region == number) {
            let mut line = line.clone();
            draft.command(&mut line)?;
            end_of(&line)?;
            draft.refuse_excess(line.whole())?;
            draft.history.push((line.whole(), draft.tree.clone()));
        }
        draft.verify()?;
        Ok(draft.tree)
    }
}

fn end_of(line: &Words) -> Result<()> {
    if line.is_done() { Ok(()) } else { Err(line.expected("the end of the line")) }
}

impl Draft<'_> {
    fn verify(&mut self) -> Result<()> {
        let dependences = self.model.dependences(&self.reference)?;
        if let Some(found) = violation(&dependences, &self.tree, 0)? {
            let span = self.culprit(&found.broken)?;
            return Err(found.explain(self.model, Code::IllegalScript, span)?.into());
        }
        (self.reference, self.history) = (self.tree.clone(), Vec::new());
        Ok(())
    }

    fn culprit(&self, broken: &Dependence) -> Result<Span> {
        let mut culprit = Span::NONE;
        for (span, tree) in self.history.iter().rev() {
            if violation(std::slice::from_ref(broken), tree, 0)?.is_none() {
                break;
            }
            culprit = *span;
        }
        Ok(culprit)
    }

    /// Keeps a script from growing a schedule without bound.
    fn refuse_excess(&self, span: Span) -> Result<()> {
        const DEEPEST: usize = 24;
        const MOST_COPIES: i64 = 4096;
        const LARGEST_FACTOR: u64 = 1 << 24;
        let placed = crate::tree::placed(&self.tree);
        let copies = placed.iter().map(|it| {
            let unrolled =
                it.loops.iter().filter(|it| it.mode == foehn_middle::affine::Mode::Unrolled);
            unrolled.filter_map(|it| it.trips).fold(1, i64::saturating_mul)
        });
        let excess = if placed.iter().any(|it| it.loops.len() > DEEPEST) {
            format!("nests more than {DEEPEST} loops")
        } else if copies.fold(0, i64::saturating_add) > MOST_COPIES.max(placed.len() as i64) {
            format!("makes more than {MOST_COPIES} copies of statements")
        } else if placed
            .iter()
            .flat_map(|it| &it.leaf.rows)
            .any(|it| it.magnitude() > LARGEST_FACTOR)
        {
            format!("puts a number beyond {LARGEST_FACTOR} into the schedule")
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(Code::Limit, span, format!("this {excess}")).into())
    }
}
