//! Whether the data from files suits a program.

use foehn_driver::Result;
use foehn_middle::diagnostic::{Code, Diagnostic};

use super::data::{Caveat, Data};
use crate::{Expr, Format, Program, Role, TensorId, TensorSource};

/// Data for every input of a program, with shapes that agree.
pub struct Inputs {
    pub data: Vec<(TensorId, Data)>,
    /// For each of the program's sizes.
    pub sizes: Vec<usize>,
    pub warnings: Vec<Diagnostic>,
}

impl Inputs {
    pub fn new(source: &TensorSource, mut data: Vec<(TensorId, Data)>) -> Result<Inputs> {
        let program = &source.program;
        let fault = |id: TensorId, message: String| {
            let tensor = &program[id];
            Diagnostic::error(Code::BadInput, tensor.span, format!("`{}` {message}", tensor.name))
        };
        if let Some(id) =
            program.with_role(Role::Input).find(|id| data.iter().all(|it| it.0 != *id))
        {
            let help = format!("give it with --input {}=FILE", program[id].name);
            return Err(source.refuse(fault(id, "has no data".into()).help(help)));
        }
        for (id, data) in &mut data {
            let (rank, shape) = (program[*id].shape.len(), data.shape.clone());
            data.squeeze(rank);
            if data.shape.len() != rank {
                let message =
                    format!("has rank {rank}, but {} gives the shape {shape:?}", data.origin);
                return Err(source.refuse(fault(*id, message)));
            }
        }
        data.sort_by_key(|(id, data)| (data.may_grow, *id));
        let mut found: Vec<Option<(usize, &(TensorId, Data))>> = vec![None; program.sizes];
        for input @ (id, own) in &data {
            for (mode, (size, &length)) in program[*id].shape.iter().zip(&own.shape).enumerate() {
                match found[size.0] {
                    Some((known, _)) if known == length || own.may_grow && length < known => {}
                    Some((known, (other_id, other))) if !other.may_grow => {
                        let name = &program[*other_id].name;
                        let message = format!(
                            "has the length {length} along mode {mode} in {}, but must match the \
                             {known} of `{name}` in {}",
                            own.origin, other.origin
                        );
                        let error =
                            fault(*id, message).label(format!("has the shape {:?}", own.shape));
                        let shape = format!("has the shape {:?}", other.shape);
                        return Err(source.refuse(match id == other_id {
                            true => error,
                            false => error.related(program[*other_id].span, shape),
                        }));
                    }
                    _ => found[size.0] = Some((length, input)),
                }
            }
        }
        let sizes: Vec<_> = found.iter().map(|it| it.map_or(0, |(length, _)| length)).collect();
        let is_guessed =
            Vec::from_iter(found.iter().map(|it| it.is_some_and(|(_, it)| it.1.may_grow)));
        for (id, data) in &mut data {
            data.shape = program[*id].shape.iter().map(|size| sizes[size.0]).collect();
        }
        let warnings =
            data.iter().filter_map(|(id, data)| warning(program, *id, data, &is_guessed)).collect();
        Ok(Inputs { data, sizes, warnings })
    }

    /// Keeps the inputs from sparse files sparse, unless their format is chosen.
    pub fn suggest_formats(&self, source: &mut TensorSource) {
        for (id, data) in self.data.iter().filter(|it| it.1.is_sparse()) {
            let tensor = &mut source.program[*id];
            if !tensor.is_chosen && tensor.dense_use.is_none() {
                tensor.format = Format::usual_sparse(data.shape.len());
            }
        }
    }
}

/// `is_guessed` says for each size whether only the largest index in some file gives it.
fn warning(
    program: &Program,
    id: TensorId,
    data: &Data,
    is_guessed: &[bool],
) -> Option<Diagnostic> {
    fn divides<A>(expr: &Expr<A>) -> bool {
        matches!(expr, Expr::Divisor(_)) || expr.children().iter().any(divides)
    }
    const NORMALISE: &str = "for means, divide by the sum of each cell's weights, as in \
                             `s(i) = W(i,j); y(i) = W(i,j) * x(j) / s(i)`";
    let (tensor, file) = (&program[id], &data.origin);
    let (fault, help) = match data.caveat? {
        Caveat::NoEntries => {
            ("has no entries, so it is zero".to_owned(), "a failed export leaves such a file too")
        }
        Caveat::NoSizes => {
            let mode = tensor.shape.iter().position(|size| is_guessed[size.0])?;
            let (grid, cells) = (["destination", "source"].get(mode)?, data.shape[mode]);
            let fault =
                format!("takes the {grid} grid to end at cell {cells}, the last with a weight");
            let help =
                "the file states no sizes; any other input that has this index would give one";
            (fault, help)
        }
        // A program that divides is taken to see to this itself.
        _ if program.statements.iter().any(|it| divides(&it.value)) => return None,
        Caveat::Areas => ("holds areas, since its normalization is `none`".to_owned(), NORMALISE),
        Caveat::PartlyCovered(count) => {
            let fault = format!(
                "has weights that add up to less than 1 in {count} of its destination cells, which \
                 the source grid covers only in part"
            );
            (fault, NORMALISE)
        }
    };
    let message = format!("{file}: `{}` {fault}", tensor.name);
    Some(Diagnostic::warning(Code::DoubtfulInput, tensor.span, message).help(help))
}
