//! Index-set splitting, for a statement that reads a row or a column of what it writes.
//!
//! In `a[i][j] = f(a[i][k])`, one iteration of `j` writes what all the others read, which ties the
//! whole loop together. The parts with `j < k`, `j = k` and `j > k` are each parallel.

use foehn_middle::affine::{Cond, Expr, Region, Statement, Writes};

use crate::Result;
use crate::isl::{Set, constraint, counters};

/// Each makes three parts of one.
const MOST_SPLITS: usize = 2;

/// Also returns the statement that each new one is a part of.
pub fn index_sets(region: &Region) -> Result<(Region, Vec<usize>)> {
    let (mut statements, mut origins) = (Vec::new(), Vec::new());
    for (index, statement) in region.statements.iter().enumerate() {
        let exists = |domain: &Cond| {
            let tuple = counters('x', statement.loops.len());
            Set::parse(&format!("[{tuple}] : {}", constraint(domain, 'x'))).is_empty().map(|it| !it)
        };
        let (mut parts, mut splits) = (vec![statement.domain.clone()], 0);
        for distance in distances(statement) {
            let sides =
                [distance.clone().below(0), distance.clone().equals(0), distance.at_least(1)];
            let found =
                sides.iter().map(|side| exists(&statement.domain.clone().and(side.clone())));
            if splits < MOST_SPLITS && !found.collect::<Result<Vec<_>>>()?.contains(&false) {
                parts = parts
                    .iter()
                    .flat_map(|it| sides.clone().map(|side| it.clone().and(side)))
                    .collect();
                splits += 1;
            }
        }
        for (letter, domain) in ('a'..).zip(parts) {
            let mut name = statement.name.clone();
            name.extend((splits > 0).then_some(letter));
            statements.push(Statement { name, domain, ..statement.clone() });
            origins.push(index);
        }
    }
    Ok((Region { statements, ..region.clone() }, origins))
}

/// Between the cell written and each cell read that differs from it in one subscript, by an amount
/// that varies.
fn distances(statement: &Statement) -> Vec<Expr> {
    let mut all = Vec::new();
    for write in statement.accesses.iter().filter(|it| it.writes != Writes::Never) {
        for read in
            statement.accesses.iter().filter(|it| it.reads && it.cell.array == write.cell.array)
        {
            let Some((written, read)) = write.cell.exact().zip(read.cell.exact()) else { continue };
            let mut differences: Vec<_> =
                written.into_iter().zip(read).map(|(x, y)| x - y).collect();
            differences.retain(|it| it.as_constant() != Some(0));
            if let [only] = &differences[..]
                && only.is_linear()
                && only.varies()
                && !all.contains(only)
            {
                all.push(only.clone());
            }
        }
    }
    all
}
