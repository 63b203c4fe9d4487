//! Gives the arrays from outside a region their last subscripts, once all of those have been read.

use std::collections::BTreeSet;

use foehn_middle::affine::guard::{Footprint, Points};
use foehn_middle::affine::{Atom, Role, Writes};

use super::delinearize::{Dimensions, delinearize};
use super::reader::{Reader, Reference};

impl Reader<'_> {
    pub fn finish_arrays(&mut self) {
        let references = std::mem::take(&mut self.references);
        for array in 0..self.arrays.len() {
            let is_own = |it: &&Reference| {
                self.statements[it.statement].accesses[it.access].cell.array == array
            };
            let own: Vec<_> = references.iter().filter(is_own).collect();
            if self.arrays[array].role == Role::Temporary || own.is_empty() {
                continue;
            }
            if self.arrays[array].rank > 0 {
                self.split_last_subscript(array, &own);
            }
            let footprints = own.iter().map(|it| self.footprint(it, &own)).collect::<Vec<_>>();
            for (reference, _) in own.iter().zip(&footprints).filter(|(_, it)| !it.is_exact) {
                self.overapproximate(reference);
            }
            self.add_array(array, footprints, own.iter().any(|it| it.escapes));
        }
    }

    fn split_last_subscript(&mut self, array: usize, references: &[&Reference]) {
        let known: Vec<_> = references.iter().filter_map(|it| it.last.clone()).collect();
        let Dimensions { strides, subscripts } = delinearize(&known, &mut |it| self.product(it));
        let (mut each, last) = (subscripts.into_iter(), self.arrays[array].rank - 1);
        for it in references {
            let parts = match it.last.as_ref().and_then(|_| each.next()) {
                Some(parts) => parts.into_iter().map(Some).collect(),
                None => vec![None; strides.len()],
            };
            self.statements[it.statement].accesses[it.access].cell.subscripts.splice(last.., parts);
        }
        self.arrays[array].rank = last + strides.len();
        if strides.len() > 1 {
            self.listing.strides.insert(array, strides);
        }
    }

    fn footprint(&self, reference: &Reference, all: &[&Reference]) -> Footprint {
        let statement = &self.statements[reference.statement];
        Footprint {
            points: Points { depth: statement.loops.len(), condition: statement.domain.clone() },
            is_certain: reference.is_certain,
            is_exact: !self.may_cross_rows(reference, all),
            subscripts: statement.accesses[reference.access].cell.subscripts.clone(),
        }
    }

    /// Whether it is like the `a[k]` of a loop to `size`, where others are like `a[i * n + j]`. The
    /// sign is a bound that the loops over rows and columns know nothing of.
    fn may_cross_rows(&self, reference: &Reference, all: &[&Reference]) -> bool {
        let has_rows = |it: &Reference| {
            let mut terms = it.last.iter().flat_map(|it| &it.0);
            terms.any(|(stride, multiple)| !stride.is_empty() && multiple.varies())
        };
        let bounds = |it: &Reference| {
            let domain = &self.statements[it.statement].domain;
            (0..self.params.len()).filter(move |&at| domain.has(&|atom| *atom == Atom::Param(at)))
        };
        let with_rows = || all.iter().filter(|it| has_rows(it));
        let usual: BTreeSet<_> = with_rows().flat_map(|it| bounds(it)).collect();
        with_rows().next().is_some()
            && !has_rows(reference)
            && reference.last.as_ref().is_some_and(|it| it.varies())
            && bounds(reference).any(|it| !usual.contains(&it))
    }

    /// Lets an access touch any element of its flat array. Its old cell only says how it is spelled.
    fn overapproximate(&mut self, reference: &Reference) {
        let accesses = &mut self.statements[reference.statement].accesses;
        let spelled = &mut accesses[reference.access];
        let mut anywhere = spelled.clone();
        (spelled.reads, spelled.writes) = (false, Writes::Never);
        let count = self.listing.strides[&anywhere.cell.array].len();
        anywhere.cell.subscripts.iter_mut().rev().take(count).for_each(|it| *it = None);
        accesses.push(anywhere);
    }
}
