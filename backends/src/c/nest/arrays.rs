//! Arrays in a nest: their pointers and strides, and the addresses of their elements.

use std::collections::BTreeSet;

use foehn_middle::geometry::Axis;
use foehn_middle::loops::{self, Access, Array, Buffer, Index, Stmt, Var};
use foehn_middle::scalar::Scalar;

use super::super::prims::{Binding, Expr};
use super::super::scalars::element_type;
use super::{Printer, Vector};
use crate::code::{commas, emit};
use crate::names::c_identifier;

/// A pointer for each row that a vector loop runs along. The key has 0 along the loop's axis.
pub struct Rows(Vec<(Access, String)>);

/// The accesses that move with a vector loop.
fn moving(var: Var, axis: Axis, body: &[Stmt]) -> Vec<&Access> {
    let mut accesses = Vec::new();
    loops::walk(body, &mut |stmt| {
        let is_prefetch = matches!(stmt, Stmt::Prefetch(_));
        accesses.extend(stmt.access().filter(|it| !is_prefetch && it.moves_with(var, axis)))
    });
    accesses
}

/// The stride that `foehn_place` gives a dimension, where a row is exactly one cache line.
fn constant_stride(buffer: &Buffer, position: usize) -> Option<i64> {
    let lengths = buffer.dims[..position].iter().map(|dim| match dim.length {
        Index::Constant(length) if dim.low == 0 => Some(length),
        _ => None,
    });
    let lengths: Vec<_> = lengths.collect::<Option<_>>()?;
    (lengths[0] * buffer.element.bytes() as i64 == 64).then(|| lengths.iter().product())
}

fn row_of(access: &Access, axis: Axis) -> Access {
    let mut row = access.clone();
    row.index[axis] = Index::ZERO;
    row
}

impl Printer<'_> {
    fn buffer(&self, array: Array) -> Option<&Buffer> {
        match array {
            Array::Field(_) => None,
            Array::Shared(index) => Some(&self.plan.shared[index]),
            Array::Private(index) => Some(&self.nest.private[index]),
        }
    }

    fn name_and_element(&self, array: Array) -> (&str, Scalar) {
        match (array, self.buffer(array)) {
            (Array::Field(index), _) => {
                let field = &self.kernel.signature.fields[index];
                (&field.name, field.element)
            }
            (_, buffer) => buffer.map(|it| (it.name.as_str(), it.element)).expect("it is a buffer"),
        }
    }

    pub fn element(&self, array: Array) -> Scalar {
        self.name_and_element(array).1
    }

    pub fn stride(&self, array: Array, axis: Axis) -> String {
        format!("{}_s{axis}", self.arrays[&array])
    }

    pub fn name_arrays(&mut self) {
        let mut used = BTreeSet::new();
        loops::walk(&self.nest.body, &mut |stmt| used.extend(stmt.access().map(|it| it.array)));
        for array in used {
            let name = c_identifier(self.name_and_element(array).0);
            self.arrays.insert(array, self.scope.family(&name, &["_si", "_sj", "_sk"]));
        }
    }

    fn pointer_type(&self, array: Array) -> String {
        let is_read_only =
            matches!(array, Array::Field(index) if !self.kernel.signature.writes(index));
        format!(
            "{}{} *",
            if is_read_only { "const " } else { "" },
            element_type(self.element(array))
        )
    }

    /// Declares the private arrays, or all the others.
    pub fn declare_arrays(&mut self, private: bool) {
        for (&array, name) in
            self.arrays.iter().filter(|(array, _)| matches!(array, Array::Private(_)) == private)
        {
            let (base, record) = match array {
                Array::Field(index) => ("", format!("views[{index}]")),
                Array::Shared(index) => {
                    ("core->scratch + ", format!("self->buffers[{}]", self.place.shared + index))
                }
                Array::Private(index) => (
                    "foehn_private(core) + ",
                    format!("self->buffers[{}]", self.place.private + index),
                ),
            };
            let stride = |axis: Axis| {
                let position = match (array, self.buffer(array)) {
                    (Array::Field(index), _) => {
                        self.kernel.signature.fields[index].axes.has(axis).then_some(1)
                    }
                    (_, buffer) => {
                        buffer.and_then(|it| it.dims.iter().position(|dim| dim.axis == axis))
                    }
                };
                match position {
                    None => format!("{name}_s{axis} = 0"),
                    Some(0) => format!("{name}_s{axis} = 1"),
                    Some(at) => match self.buffer(array).and_then(|it| constant_stride(it, at)) {
                        Some(stride) => format!("{name}_s{axis} = {stride}"),
                        None => format!("{name}_s{axis} = {record}.stride[{}]", axis as usize),
                    },
                }
            };
            let (ty, strides) = (self.pointer_type(array), commas(Axis::ALL.map(stride)));
            let origin = if base.is_empty() {
                format!("{record}.origin")
            } else {
                format!("(void *)({base}{record}.origin)")
            };
            emit!(self.code, "{ty}const {name} = ({ty}){origin};");
            emit!(self.code, "const int64_t {strides};");
        }
    }

    /// The strides that must be 1 for the vectors of a loop to be contiguous, and may not be.
    pub fn strides_to_check(&self, var: Var, axis: Axis, body: &[Stmt]) -> Vec<String> {
        let arrays: BTreeSet<_> = moving(var, axis, body).into_iter().map(|it| it.array).collect();
        arrays
            .into_iter()
            .filter(|&it| !self.is_contiguous(it, axis))
            .map(|it| self.stride(it, axis))
            .collect()
    }

    pub fn is_contiguous(&self, array: Array, axis: Axis) -> bool {
        self.buffer(array).and_then(|it| it.dims.first()).is_some_and(|dim| dim.axis == axis)
    }

    pub fn declare_rows(&mut self, var: Var, axis: Axis, body: &[Stmt]) -> Rows {
        let mut rows = Rows(Vec::new());
        for row in moving(var, axis, body).into_iter().map(|access| row_of(access, axis)) {
            if rows.0.iter().all(|(known, _)| *known != row) {
                let name = self.scope.fresh(&format!(
                    "{}_row{}",
                    self.arrays[&row.array].trim_end_matches('_'),
                    tag(&row)
                ));
                emit!(
                    self.code,
                    "{}const {name} = &{};",
                    self.pointer_type(row.array),
                    self.cell(&row)
                );
                rows.0.push((row, name));
            }
        }
        rows
    }

    /// An element, as something to read or assign.
    pub fn cell(&mut self, access: &Access) -> String {
        let index = commas(access.index.each_ref().map(|index| self.index(index)));
        format!("FOEHN_AT({}, {index})", self.arrays[&access.array])
    }

    /// The address of the first lane, inside a vector loop.
    pub fn address(&mut self, access: &Access) -> String {
        let vector = self.vector.as_ref().expect("lanes exist only in a vector loop");
        let (axis, is_strided, row) = (vector.axis, vector.is_strided, row_of(access, vector.axis));
        let Some((_, row)) = vector.rows.0.iter().find(|(known, _)| *known == row).cloned() else {
            return format!("&{}", self.cell(access));
        };
        let binding =
            if access.index[axis].precedence() < 3 { Binding::Loose } else { Binding::Atom };
        let along =
            Expr { text: self.index(&access.index[axis]), binding }.at_least(Binding::Product);
        if is_strided {
            format!("{row} + {along} * {}", self.stride(access.array, axis))
        } else {
            format!("{row} + {along}")
        }
    }

    /// Where an element would be, even outside its array.
    pub fn integer_address(&mut self, access: &Access) -> String {
        let index = commas(access.index.each_ref().map(|index| self.index(index)));
        format!("FOEHN_ADDRESS({}, {index})", self.arrays[&access.array])
    }

    /// Finds the rows to prefetch. They are kept in memory, which leaves the registers to the loop.
    pub fn declare_prefetches(&mut self, axis: Axis, body: &[Stmt]) {
        let rows: Vec<_> = prefetches(body).collect();
        if rows.is_empty() {
            return;
        }
        emit!(self.code, "volatile uintptr_t ahead[{}];", rows.len());
        emit!(self.code, "if ({}) {{", self.large());
        for (number, access) in rows.into_iter().enumerate() {
            let mut start = access.clone();
            start.index[axis] = access.index[axis].clone().split().1.into();
            emit!(self.code, "ahead[{number}] = {};", self.integer_address(&start));
        }
        emit!(self.code, "}}");
    }

    /// Only vector loops have use for prefetches.
    pub fn prefetch(&mut self, run: &[Stmt]) {
        let Some(&Vector { var, axis, has_sweeps, .. }) = self.vector.as_ref() else { return };
        emit!(self.code, "if ({}) {{", self.large());
        for (number, access) in prefetches(run).enumerate() {
            let size = self.element(access.array).bytes();
            let address = match has_sweeps {
                // Spelled from the point's own cell, it shares a register with the load.
                true => {
                    let (mut own, distance) =
                        (access.clone(), access.index[axis].clone().split().1);
                    own.index[axis] = var.into();
                    let mut ahead = distance.to_string();
                    if self.unit.options.columns && axis == Axis::I {
                        let is_past = format!("{} + {ahead} >= core->points[0]", self.vars[&var]);
                        ahead = format!("(uintptr_t)({ahead} + ({is_past} ? core->leap : 0))");
                    }
                    format!("(uintptr_t)&{} + {ahead} * {size}", self.cell(&own))
                }
                false => format!("ahead[{number}] + (uintptr_t){} * {size}", self.vars[&var]),
            };
            emit!(self.code, "FOEHN_PREFETCH({address});");
        }
        emit!(self.code, "}}");
    }
}

fn prefetches(body: &[Stmt]) -> impl Iterator<Item = &Access> {
    body.iter().filter_map(|stmt| match stmt {
        Stmt::Prefetch(access) => Some(access),
        _ => None,
    })
}

/// `_ip1_jm2` for an access at i + 1, j - 2, and nothing for one at the point itself.
pub fn tag(access: &Access) -> String {
    let part = |axis: Axis| match access.index[axis].clone().split() {
        (Index::ZERO, _) | (_, 0) => String::new(),
        (_, distance) => {
            format!("_{axis}{}{}", if distance < 0 { 'm' } else { 'p' }, distance.abs())
        }
    };
    Axis::ALL.map(part).concat()
}
