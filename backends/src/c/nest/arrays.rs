//! Arrays in a nest: their pointers and strides, and the addresses of their elements.

use foehn_middle::dims::Dimension;
use foehn_middle::geometry::Axis;
use foehn_middle::loops::setup::Area;
use foehn_middle::loops::{self, Access, Array, Index};
use foehn_middle::scalar::Scalar;

use super::super::prims::{Binding, Expr};
use super::super::scalars::element_type;
use super::super::setup::position;
use super::Printer;
use crate::code::{commas, emit};
use crate::names::c_identifier;

impl Printer<'_> {
    fn name_and_element(&self, array: Array) -> (&str, Scalar) {
        match (array, self.plan.buffer(self.nest, array)) {
            (Array::Field(index), _) => {
                let field = self.kernel.signature.field(index).expect("the kernel has it");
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

    fn stride_of_pick(&mut self, array: Array, along: Dimension) -> String {
        self.frame.data_strides.extend((along != Dimension::Level).then_some((array, along)));
        format!("{}_s{along}", self.arrays[&array])
    }

    pub fn name_arrays(&mut self) {
        for array in loops::arrays(&self.nest.body) {
            let name = c_identifier(self.name_and_element(array).0);
            let strides = ["_si", "_sj", "_sk", "_s0", "_s1", "_s2", "_s3", "_s4", "_s5"];
            self.arrays.insert(array, self.scope.family(&name, &strides));
        }
    }

    pub fn declare_arrays(&mut self) {
        let memory = &self.kernel.target.memory;
        let (shared, private) = (Area::shared(self.plan, memory), Area::private(self.nest, memory));
        if self.frame.arrays.iter().any(|it| matches!(it, Array::Private(_))) {
            let own = "self->core.shared_bytes + job->thread * self->core.private_bytes";
            emit!(self.code, "char *const own = self->core.scratch + {own};");
        }
        for &array in &self.frame.arrays {
            let (name, ty) = (&self.arrays[&array], element_type(self.element(array)));
            let picked = self.frame.data_strides.iter().filter(|it| it.0 == array).map(|it| it.1);
            let (start, place, number) = match array {
                Array::Field(at) => {
                    let signature = &self.kernel.signature;
                    let is_written = signature.writes(at) || at == signature.fields.len();
                    let qualifier = if is_written { "" } else { "const " };
                    emit!(self.code, "FOEHN_FIELD({qualifier}{ty}, {name}, job->views[{at}]);");
                    for along in picked {
                        let stride = format!("job->views[{at}].stride[{}]", position(along));
                        emit!(self.code, "const int64_t {name}_s{along} = {stride};");
                    }
                    continue;
                }
                Array::Shared(at) => {
                    ("self->core.scratch", &shared.places[at], self.place.shared + at)
                }
                Array::Private(at) => ("own", &private.places[at], self.place.private + at),
            };
            let known = |value: &Index, member: &str| match value {
                Index::Constant(constant) => constant.to_string(),
                _ => format!("self->buffers[{number}].{member}"),
            };
            let strides = commas(Axis::ALL.map(|it| known(&place.strides[it], &format!("s{it}"))));
            let origin = known(&place.origin, "origin");
            emit!(self.code, "FOEHN_ARRAY({ty}, {name}, {start} + {origin}, {strides});");
            for along in picked {
                emit!(
                    self.code,
                    "const int64_t {name}_s{along} = {};",
                    known(&place.data_stride, "sd")
                );
            }
        }
    }

    /// One of the macros that take an array and three indices.
    pub fn element_by(&mut self, how: &str, access: &Access) -> String {
        self.frame.arrays.insert(access.array);
        let index = commas(access.index.each_ref().map(|index| self.index(index)));
        format!("{how}({}, {index})", self.arrays[&access.array])
    }

    /// What the picks that all lanes share add to an address, such as ` + m * q_s0`.
    pub fn shared_picks(&mut self, access: &Access) -> String {
        let mut sum = String::new();
        for &(along, pick) in access.picks.iter().filter(|it| !self.nest.info(it.1).is_vector) {
            let pick = self.value(pick).at_least(Binding::Prefix);
            sum += &format!(" + {pick} * {}", self.stride_of_pick(access.array, along));
        }
        sum
    }

    /// An element, as something to read or assign.
    pub fn cell(&mut self, access: &Access) -> String {
        let cell = self.element_by("FOEHN_AT", access);
        match self.shared_picks(access).strip_prefix(" + ") {
            Some(offset) => format!("(&{cell})[{offset}]"),
            None => cell,
        }
    }

    /// The address of a vector's first lane, and the stride of its lanes unless they are adjacent.
    /// For a gather or a scatter, each vector of picks and its stride follow.
    pub fn lanes_of(&mut self, access: &Access) -> Vec<Expr> {
        let (strips, vector) = self.strips.zip(self.vector).expect("lanes exist only in strips");
        if strips.dense.contains(&access.array) && !access.is_scattered(&self.nest.values) {
            let along = if strips.axis == Axis::I { "FOEHN_I" } else { "FOEHN_K" };
            return vec![Expr::atom(self.element_by(along, access) + &self.shared_picks(access))];
        }
        let stride = match access.moves_with(vector.var, strips.axis) {
            _ if access.is_in_lanes() => "1".into(),
            true => self.stride(access.array, strips.axis),
            false => "0".into(),
        };
        let mut all = vec![Expr::atom(format!("&{}", self.cell(access))), Expr::atom(stride)];
        for &(along, picks) in access.picks.iter().filter(|it| self.nest.info(it.1).is_vector) {
            all.extend([self.value(picks), Expr::atom(self.stride_of_pick(access.array, along))]);
        }
        all
    }
}
