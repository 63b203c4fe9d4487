//! Tensors as files hold them, and whether they suit a program.

use crate::{Format, Role, TensorId};
use foehn_middle::diagnostic::{Code, Diagnostic};

use crate::TensorSource;
use foehn_driver::Result;

#[derive(Clone, Debug, PartialEq)]
pub struct Data {
    pub shape: Vec<usize>,
    pub content: Content,
    /// The file, and the line that gives the shape if one does.
    pub origin: String,
    /// The shape only bounds the entries, and may grow to match other tensors.
    pub may_grow: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// The modes are stored in `order`, the slowest first.
    Dense { order: Vec<usize>, values: Vec<f64> },
    /// The indices along each mode. Entries come in any order, and duplicates add up.
    Entries { indices: Vec<Vec<i32>>, values: Vec<f64> },
}

/// The longest that a mode may be.
pub(super) const MOST: usize = i32::MAX as usize;

/// Whether this many bytes exceed the machine's memory, as far as that is known.
pub(super) fn exceeds_memory(bytes: f64) -> bool {
    let total = || {
        let text = std::fs::read_to_string("/proc/meminfo").ok()?;
        text.strip_prefix("MemTotal:")?.split_whitespace().next()?.parse::<f64>().ok()
    };
    bytes > 1e8 && bytes > total().map_or(1e12, |kilobytes| 1024.0 * kilobytes)
}

impl Data {
    pub fn new(shape: Vec<usize>, content: Content) -> Data {
        Data { shape, content, origin: String::new(), may_grow: false }
    }

    pub fn scalar(value: f64) -> Data {
        Data::new(Vec::new(), Content::Dense { order: Vec::new(), values: vec![value] })
    }

    pub fn is_sparse(&self) -> bool {
        matches!(self.content, Content::Entries { .. })
    }

    pub fn stored_count(&self) -> usize {
        let (Content::Dense { values, .. } | Content::Entries { values, .. }) = &self.content;
        values.len()
    }

    /// Visits the stored values with their indices, in the order of storage.
    pub fn for_each(&self, mut visit: impl FnMut(&[usize], f64)) {
        let mut at = vec![0; self.shape.len()];
        match &self.content {
            Content::Dense { order, values } => values.iter().for_each(|&value| {
                visit(&at, value);
                for &mode in order.iter().rev() {
                    at[mode] += 1;
                    if at[mode] < self.shape[mode] {
                        break;
                    }
                    at[mode] = 0;
                }
            }),
            Content::Entries { indices, values } => {
                for (entry, &value) in values.iter().enumerate() {
                    at.iter_mut().zip(indices).for_each(|(at, it)| *at = it[entry] as usize);
                    visit(&at, value);
                }
            }
        }
    }

    /// The indices along each mode and the values, of all that is not zero.
    pub fn entries(&self) -> (Vec<Vec<i32>>, Vec<f64>) {
        let (mut indices, mut values) = (vec![Vec::new(); self.shape.len()], Vec::new());
        self.for_each(|at, value| {
            if value != 0.0 {
                indices.iter_mut().zip(at).for_each(|(all, &index)| all.push(index as i32));
                values.push(value);
            }
        });
        (indices, values)
    }

    /// Every element, with the modes in `order`. Nothing if memory cannot hold them.
    pub fn dense(&self, order: &[usize]) -> Option<Vec<f64>> {
        let count: f64 = self.shape.iter().map(|&length| length as f64).product();
        let mut values = Vec::new();
        if exceeds_memory(16.0 * count) || values.try_reserve_exact(count as usize).is_err() {
            return None;
        }
        values.resize(count as usize, 0.0);
        let adds = self.is_sparse();
        self.for_each(|at, value| {
            let cell = &mut values[order.iter().fold(0, |it, &m| it * self.shape[m] + at[m])];
            *cell = if adds { *cell + value } else { value };
        });
        Some(values)
    }

    /// Drops modes of length 1 down to `rank`, since a matrix file is how vectors are stored too.
    fn squeeze(&mut self, rank: usize) {
        while self.shape.len() == 2 && rank < 2 || self.shape == [1] && rank == 0 {
            let Some(mode) = self.shape.iter().rposition(|&length| length == 1) else { return };
            self.shape.remove(mode);
            match &mut self.content {
                Content::Dense { order, .. } => *order = (0..self.shape.len()).collect(),
                Content::Entries { indices, .. } => drop(indices.remove(mode)),
            }
        }
    }
}

/// Data for every input of a program, with shapes that agree.
pub struct Inputs {
    pub data: Vec<(TensorId, Data)>,
    /// For each of the program's sizes.
    pub sizes: Vec<usize>,
}

impl Inputs {
    pub fn new(source: &TensorSource, mut data: Vec<(TensorId, Data)>) -> Result<Inputs> {
        let program = &source.program;
        let fault = |id, message: String| {
            let tensor = program.tensor(id);
            Diagnostic::error(Code::BadInput, tensor.span, format!("`{}` {message}", tensor.name))
        };
        if let Some(id) =
            program.with_role(Role::Input).find(|id| data.iter().all(|it| it.0 != *id))
        {
            let help = format!("give it with --input {}=FILE", program.tensor(id).name);
            return Err(source.refuse(fault(id, "has no data".into()).help(help)));
        }
        for (id, data) in &mut data {
            let (rank, shape) = (program.tensor(*id).shape.len(), data.shape.clone());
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
            for (mode, (size, &length)) in
                program.tensor(*id).shape.iter().zip(&own.shape).enumerate()
            {
                match found[size.0] {
                    Some((known, _)) if known == length || own.may_grow && length < known => {}
                    Some((known, (other_id, other))) if !other.may_grow => {
                        let name = &program.tensor(*other_id).name;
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
                            false => error.related(program.tensor(*other_id).span, shape),
                        }));
                    }
                    _ => found[size.0] = Some((length, input)),
                }
            }
        }
        let sizes: Vec<_> = found.iter().map(|it| it.map_or(0, |(length, _)| length)).collect();
        for (id, data) in &mut data {
            data.shape = program.tensor(*id).shape.iter().map(|size| sizes[size.0]).collect();
        }
        Ok(Inputs { data, sizes })
    }

    /// Keeps the inputs from sparse files sparse, unless their format is chosen.
    pub fn suggest_formats(&self, source: &mut TensorSource) {
        for (id, data) in self.data.iter().filter(|it| it.1.is_sparse()) {
            let tensor = &mut source.program.tensors[id.0];
            if !tensor.is_chosen && tensor.dense_use.is_none() {
                tensor.format = Format::usual_sparse(data.shape.len());
            }
        }
    }
}
