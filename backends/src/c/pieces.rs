//! Shares the nests of a unit among source files, which can then be compiled at the same time.

use std::cmp::Reverse;

use foehn_middle::loops::{self, Kernel, Nest, Stmt, setup};

/// Below this many statements, a file takes longer to read its headers than to compile.
const LEAST_WEIGHT: usize = 800;

/// The nests that one file defines.
#[derive(Default)]
pub struct Piece<'a> {
    /// It also has the objects and their functions, which call the nests of all pieces.
    pub is_main: bool,
    nests: Vec<&'a Nest>,
    weight: usize,
}

impl Piece<'_> {
    pub fn has(&self, nest: &Nest) -> bool {
        self.nests.iter().any(|&it| std::ptr::eq(it, nest))
    }
}

/// At most `count` pieces of about equal weight, and at least one.
pub fn split(kernels: &[Kernel], count: usize) -> Vec<Piece<'_>> {
    let plans = kernels.iter().flat_map(setup::choices).map(|choice| choice.plan);
    let mut nests: Vec<_> = plans.flat_map(|it| &it.nests).map(|it| (weight(it), it)).collect();
    nests.sort_by_key(|&(weight, _)| Reverse(weight));
    let total: usize = nests.iter().map(|(weight, _)| weight).sum();
    let count = count.min(nests.len()).min(total / LEAST_WEIGHT).max(1);
    let mut pieces: Vec<_> = (0..count).map(|_| Piece::default()).collect();
    for (weight, nest) in nests {
        let lightest = pieces.iter_mut().min_by_key(|it| it.weight).expect("there is a piece");
        lightest.nests.push(nest);
        lightest.weight += weight;
    }
    pieces.sort_by_key(|it| it.weight);
    pieces[0].is_main = true;
    pieces
}

/// The statements that the C compiler sees once it has copied each body for its kinds of strip.
fn weight(nest: &Nest) -> usize {
    let mut weight = loops::size(&nest.body);
    loops::walk(&nest.body, &mut |stmt| {
        if let Stmt::Strips(strips, body) = stmt {
            weight += loops::size(body) * if strips.is_unswitched { 3 } else { 1 };
        }
    });
    weight
}
