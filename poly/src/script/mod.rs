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
use foehn_middle::text::Cursor;

use crate::dependence::{Dependence, violation};
use crate::model::Model;
use crate::notation::{self, NOTATION};
use crate::tree::Node;
use crate::{Result, Target};

/// Commands for one region.
const MOST_LINES: usize = 1000;

pub struct Script {
    file: FileId,
    text: String,
    /// For each line that is not blank, the number of its region if it is a command.
    regions: Vec<Option<usize>>,
    /// The highest region that it names.
    last_region: Option<(usize, Span)>,
}

/// A schedule that a script is working on.
struct Draft<'a> {
    model: &'a mut Model,
    region: &'a Region,
    target: Target,
    tree: Vec<Node>,
    /// The command that is being followed.
    line: Span,
    /// The last schedule known to be legal. It defines the dependences.
    reference: Vec<Node>,
    /// The schedule after each line since.
    history: Vec<(Span, Vec<Node>)>,
}

impl Script {
    pub fn parse(file: FileId, text: &str) -> Result<Script> {
        let (mut regions, mut last_region, mut region, mut commands) = (Vec::new(), None, 1, 0);
        for mut line in lines(file, text)? {
            let is_command = !line.eat("region");
            if !is_command {
                let start = line.here();
                region = notation::integer(&mut line, 1..=i32::MAX.into())? as usize;
                last_region = last_region.max(Some((region, line.since(start))));
                end_of(&line)?;
            } else if commands == MOST_LINES {
                let message = format!("a script has at most {MOST_LINES} commands");
                return Err(line.token().error(Code::Limit, message));
            }
            commands += usize::from(is_command);
            regions.push(is_command.then_some(region));
        }
        Ok(Script { file, text: text.into(), regions, last_region })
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
        let (reference, line, history) = (tree.clone(), Span::NONE, Vec::new());
        let mut draft = Draft { target, model, region, tree, line, reference, history };
        let all = lines(self.file, &self.text)?.zip(&self.regions);
        for (mut line, _) in all.filter(|(_, region)| **region == Some(number)) {
            draft.line = line.ahead().fold(line.here(), |all, token| all.to(token.span));
            draft.command(&mut line)?;
            end_of(&line)?;
            draft.refuse_excess(draft.line)?;
            draft.history.push((draft.line, draft.tree.clone()));
        }
        draft.verify()?;
        Ok(draft.tree)
    }
}

/// Those after the version.
fn lines(file: FileId, text: &str) -> Result<impl Iterator<Item = Cursor<'_>>> {
    let mut cursor = Cursor::with_notation(&NOTATION, file, text);
    if cursor.peek() != "foehn_script" {
        return cursor.expected("`foehn_script 1`");
    }
    notation::version(&mut cursor, "foehn_script")?;
    Ok(std::iter::from_fn(move || (!cursor.is_at_end()).then(|| cursor.line())))
}

fn end_of(line: &Cursor) -> Result<()> {
    if line.is_at_end() { Ok(()) } else { line.expected("the end of the line") }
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
