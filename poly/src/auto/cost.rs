//! What it costs to make a loop the innermost.

use foehn_middle::affine::{Expr, Writes};

use super::shape::Shaper;
use crate::Result;
use crate::dependence::links;
use crate::isl::{Set, counters, formula};
use crate::tree::Leaf;

/// For one iteration, in about the time of a load.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// Of the accesses that move to the next element.
    contiguous: u32,
    /// Of those that move further.
    strided: u32,
    /// An iteration waits for an earlier one.
    pub is_chained: bool,
    /// Accesses that stay where they are.
    pub invariant: u32,
}

impl Cost {
    pub fn suits_vectors(self) -> bool {
        !self.is_chained && self.strided == 0 && self.contiguous > 0
    }

    pub fn is_strided(self) -> bool {
        self.strided > 0
    }

    pub fn total(self) -> u32 {
        const LANES: u32 = 4;
        match self.contiguous + 4 * self.strided {
            // The loop does not move these statements at all.
            0 if !self.is_chained => u32::MAX,
            sum if self.suits_vectors() => sum,
            sum => LANES * (sum + u32::from(self.is_chained)),
        }
    }
}

/// The rows of a leaf, apart from one, that are not the numbers of tiles.
fn other_rows(leaf: &Leaf, depth: usize) -> impl Iterator<Item = usize> + '_ {
    (0..leaf.rows.len()).filter(move |&it| it != depth && leaf.rows[it].is_linear())
}

/// How much an expression changes when the counters move by `step`.
fn change(expr: &Expr, step: &[Expr]) -> Expr {
    expr.at(step) - expr.at(&vec![Expr::default(); step.len()])
}

impl Shaper<'_> {
    /// Counts only the leaves with the most loops, which take nearly all the time.
    pub fn cost(&self, leaves: &[&Leaf], depth: usize) -> Result<Cost> {
        let deepest = leaves.iter().map(|it| it.rank).max().unwrap_or(0);
        let leaves: Vec<_> = leaves.iter().filter(|it| it.rank == deepest).collect();
        let mut cost = Cost::default();
        for leaf in &leaves {
            let Some(step) = direction(leaf, depth)? else { continue };
            for access in &self.model.statements[leaf.statement].accesses {
                let moves = access.cell.subscripts.iter().map(|subscript| match subscript {
                    Some(it) if it.is_linear() => change(it, &step).constant.abs(),
                    Some(it)
                        if !(0..leaf.rank).any(|at| it.mentions(at) && step[at].constant != 0) =>
                    {
                        0
                    }
                    _ => i64::MAX,
                });
                let weight = u32::from(access.reads) + u32::from(access.writes != Writes::Never);
                // Storage shrinks a private scalar to whatever the loops need.
                let is_scalar = self.model.arrays[self.model.origins[access.cell.array]].rank == 0;
                match moves.collect::<Vec<_>>().split_last() {
                    Some((last, outer)) if *last > 1 || outer.iter().any(|&it| it > 0) => {
                        cost.strided += if is_scalar { 0 } else { weight }
                    }
                    Some((1, _)) => cost.contiguous += if is_scalar { 0 } else { weight },
                    _ => cost.invariant += 1,
                }
            }
            // A dependence from an earlier statement goes away when the loop is cut between them.
            let is_tied =
                |other: &&&&Leaf| self.leaders[other.statement] <= self.leaders[leaf.statement];
            for other in leaves.iter().filter(is_tied).filter(|it| it.rows.len() == leaf.rows.len())
            {
                let apart = leaf.compare(depth, "!=", other);
                let carried =
                    format!("{} and {apart}", leaf.agrees(other_rows(leaf, depth), other));
                cost.is_chained |= links(self.dependences, leaf, other, &carried)?;
            }
        }
        Ok(cost)
    }
}

/// How the counters move when one row rises and the others stay.
fn direction(leaf: &Leaf, depth: usize) -> Result<Option<Vec<Expr>>> {
    let unknowns: Vec<_> = (0..leaf.rank).map(Expr::counter).collect();
    let moved = |row: usize| formula(&change(&leaf.rows[row], &unknowns), 'x');
    if !leaf.rows[depth].is_linear() || !leaf.rows[depth].varies() {
        return Ok(None);
    }
    let fixed: String =
        other_rows(leaf, depth).map(|row| format!(" and 0 = {}", moved(row))).collect();
    let steps =
        Set::parse(&format!("[{}] : 1 = {}{fixed}", counters('x', leaf.rank), moved(depth)));
    Ok(steps.sample()?.map(|it| it.coordinates.into_iter().map(Expr::from).collect()))
}
