//! Maps a contraction to a library's matrix product, reshaping for free and transposing by copy.
//!
//! ```text
//! Q(p,h,b,k) = W(p,h,i) * X(b,k,i)   =>   Q[ph, bk] = W[ph, i] * transpose(X[bk, i])
//! ```

use std::fmt;

use super::plan::{Contraction, Planner};
use super::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expansion {
    Loops,
    /// Any CBLAS, for dense operands.
    Blas,
    /// Intel's MKL, for dense and sparse ones.
    Mkl,
}

impl Expansion {
    pub const ALL: [Expansion; 3] = [Expansion::Loops, Expansion::Blas, Expansion::Mkl];
}

impl fmt::Display for Expansion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["loops", "blas", "mkl"][*self as usize])
    }
}

/// Sparse matrices are CSR, and dense ones are stored by rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    DenseByDense,
    SparseByDense,
    /// Into a dense result. This and the next neither scale, add nor transpose.
    SparseBySparse,
    AllSparse,
}

/// `target = scale * left * right` for each matrix of a batch.
#[derive(Clone, Debug)]
pub struct Product {
    pub routine: Routine,
    pub target: TensorId,
    /// Each with whether it is stored transposed.
    pub operands: [(TensorId, bool); 2],
    /// The batch, the rows, the columns and the inner length, each a product of sizes.
    pub lengths: [Vec<SizeId>; 4],
    pub scale: f64,
    pub adds: bool,
}

/// Plans nothing if it fails, and says why.
pub(super) fn expand(
    planner: &mut Planner,
    expansion: Expansion,
    contraction: &Contraction,
) -> Result<(), &'static str> {
    let &Contraction { target, value, adds } = contraction;
    let (scale, mut left, mut right) = two_operands(value)?;
    let program = &planner.plan.program;
    let in_target = program.stored_order(target);
    let owns = |access: &Access, other: &Access, index: &IndexId| {
        access.indices.contains(index) && !other.indices.contains(index)
    };
    let first_own = in_target.iter().find(|it| owns(left, right, it) || owns(right, left, it));
    if match (program.is_dense(left), program.is_dense(right)) {
        (x, y) if x == y => first_own.is_some_and(|it| owns(right, left, it)),
        (is_left_dense, _) => is_left_dense,
    } {
        (left, right) = (right, left);
    }
    let routine = match [left, right, target].map(|it| program.is_dense(it)) {
        _ if expansion == Expansion::Loops => return Err("no library is wanted"),
        [true, true, _] => Routine::DenseByDense,
        _ if expansion == Expansion::Blas => return Err("an operand is sparse"),
        [_, true, _] => Routine::SparseByDense,
        [_, _, true] => Routine::SparseBySparse,
        _ => Routine::AllSparse,
    };

    let select = |from: &Access, membership: [bool; 3]| {
        let is_in = |index: &IndexId| [left, right, target].map(|it| it.indices.contains(index));
        let stored = program.stored_order(from).into_iter();
        stored.filter(|it| is_in(it) == membership).collect::<Vec<_>>()
    };
    let batch = select(target, [true, true, true]);
    let rows = select(if program.is_dense(left) { target } else { left }, [true, false, true]);
    let columns = select(target, [false, true, true]);
    let inner = select(left, [true, true, false]);
    let is_matrix = |access: &Access, own: &[IndexId]| {
        access.indices.len() == batch.len() + own.len() + inner.len() && !access.is_diagonal()
    };
    if inner.is_empty()
        || target.is_diagonal()
        || !is_matrix(left, &rows)
        || !is_matrix(right, &columns)
    {
        return Err("it is not a matrix product, however it is reshaped");
    }
    let is_plain = matches!(routine, Routine::SparseBySparse | Routine::AllSparse);
    let fits_csr = match routine {
        Routine::DenseByDense => true,
        Routine::SparseByDense => batch.is_empty() && (inner.len() == 1 || rows.len() == 1),
        _ => batch.is_empty() && inner.len() == 1 && columns.len() == 1,
    };
    if !fits_csr {
        return Err("a sparse operand is not one matrix with a single index for its columns");
    }

    let lengths = [&batch, &rows, &columns, &inner].map(|it| program.sizes_of(it));
    let as_left = matrix(planner, left, [&batch, &rows, &inner], !is_plain);
    let as_right =
        matrix(planner, right, [&batch, &inner, &columns], routine == Routine::DenseByDense);
    let indices = [batch, rows, columns].concat();
    let format = format_of(routine != Routine::AllSparse, indices.len());
    let is_direct = is_stored_as(&planner.plan.program, target, &indices, &format)
        && !(is_plain && (adds || scale != 1.0));
    let result =
        if is_direct { target.clone() } else { planner.temporary("product", &indices, format) };
    let (early, late) = if is_direct { (scale, 1.0) } else { (1.0, scale) };
    let scaled = |scale: f64, reads: &[&Access]| {
        let reads = reads.iter().map(|&it| Expr::Read(it.clone()));
        Expr::product((scale != 1.0).then_some(Expr::Number(scale)).into_iter().chain(reads))
    };
    let value = &scaled(early, &[&as_left.0, &as_right.0]);
    let call = Contraction { target: &result, value, adds: adds && is_direct };
    let operands =
        [as_left, as_right].map(|(access, is_transposed)| (access.tensor, is_transposed));
    let product = Product {
        routine,
        target: result.tensor,
        operands,
        lengths,
        scale: early,
        adds: call.adds,
    };
    planner.push(&call, &expansion.to_string(), Work::Library(product));
    if !is_direct {
        planner.loops(&Contraction { target, value: &scaled(late, &[&result]), adds });
    }
    Ok(())
}

fn two_operands(value: &Expr<Access>) -> Result<(f64, &Access, &Access), &'static str> {
    let other = "it is not a product of two tensors and numbers";
    let Expr::Product(factors) = value else { return Err(other) };
    let (mut scale, mut reads) = (1.0, Vec::new());
    for factor in factors {
        match factor {
            Expr::Number(number) => scale *= number,
            Expr::Read(read) => reads.push(read),
            _ => return Err(other),
        }
    }
    if let [left, right] = reads[..] { Ok((scale, left, right)) } else { Err(other) }
}

/// Dense, or CSR with all modes but the last as its rows.
fn format_of(is_dense: bool, rank: usize) -> Format {
    let is_compressed = |level| !is_dense && level + 1 == rank;
    Format::of((0..rank).map(|it| if is_compressed(it) { Level::Compressed } else { Level::Dense }))
}

fn is_stored_as(program: &Program, access: &Access, indices: &[IndexId], format: &Format) -> bool {
    program.stored_order(access) == indices
        && program[access.tensor].format.initials() == format.initials()
}

/// The operand or a copy of it as a batch of matrices, and whether they are stored transposed.
fn matrix(
    planner: &mut Planner,
    access: &Access,
    [batch, rows, columns]: [&[IndexId]; 3],
    may_transpose: bool,
) -> (Access, bool) {
    let program = &planner.plan.program;
    let is_dense = program.is_dense(access);
    let format = format_of(is_dense, access.indices.len());
    let layouts = [(rows, columns, false), (columns, rows, true)].into_iter();
    let mut layouts = layouts
        .filter(|&(_, last, is_transposed)| {
            (is_dense || last.len() == 1) && (may_transpose || !is_transposed)
        })
        .map(|(first, last, is_transposed)| ([batch, first, last].concat(), is_transposed));
    if let Some(found) = layouts.clone().find(|it| is_stored_as(program, access, &it.0, &format)) {
        return (access.clone(), found.1);
    }
    let (indices, is_transposed) = layouts.next().expect("the caller has checked that one fits");
    (planner.copy(access, &indices, format), is_transposed)
}
