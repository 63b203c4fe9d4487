//! Writes fields with all that described them in the input and still does.

use std::collections::BTreeMap;

use foehn_middle::geometry::Axis;
use foehn_middle::interp::Array;
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::signature::FieldParam;
use netcdf_reader::{NcAttribute, NcGroup};
use netcdf_writer::{NcFileBuilder, NcWriteOptions};

use super::references;
use super::variable::{Values, Variable, attribute, text, value_of};

/// All that an output takes over from an input, apart from the fields' values.
#[derive(Default)]
pub struct Description {
    attributes: Vec<NcAttribute>,
    fields: Vec<Field>,
    /// Coordinates, their bounds and the like, which are copied as they were stored.
    companions: Vec<Variable>,
    /// The input's other variables, and its groups.
    pub left_out: Vec<String>,
}

/// What a dimension of a variable is to a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Axis(Axis),
    /// Data dimensions keep their order.
    Data,
}

pub struct Field {
    pub name: String,
    pub dimensions: Vec<(String, usize)>,
    /// One for each dimension. Those that have no role have length 1.
    pub roles: Vec<Option<Role>>,
    pub attributes: Vec<NcAttribute>,
}

impl Field {
    pub fn shape(&self) -> [usize; 3] {
        let along = |axis| self.roles.iter().position(|&it| it == Some(Role::Axis(axis)));
        Axis::ALL.map(|axis| along(axis).map_or(1, |at| self.dimensions[at].1))
    }

    /// The lengths of its data dimensions.
    pub fn dims(&self) -> Vec<usize> {
        let all = self.dimensions.iter().zip(&self.roles);
        all.filter(|(_, role)| **role == Some(Role::Data)).map(|(it, _)| it.1).collect()
    }

    /// Where an element of a cell lies among the variable's values.
    pub fn position(&self, at: [usize; 3], mut number: usize) -> usize {
        let (mut position, mut stride) = (0, 1);
        for (&(_, length), role) in self.dimensions.iter().zip(&self.roles).rev() {
            match role {
                Some(Role::Axis(axis)) => position += at[*axis] * stride,
                Some(Role::Data) => {
                    (position, number) = (position + number % length * stride, number / length)
                }
                None => {}
            }
            stride *= length;
        }
        position
    }

    fn variable(&self, array: &Array) -> Variable {
        let (element, cells) = (array.element(), array.shape().iter().product::<usize>());
        let mut values = vec![Constant::zero(element); cells * array.elements()];
        for (at, number) in array.places() {
            values[self.position(at, number)] = array.get_element(at, number);
        }

        let mut attributes = self.attributes.clone();
        if let Some(nan) = values.iter().find(|it| it.as_f64().is_nan()) {
            attributes.push(attribute("_FillValue", values_of(element, [*nan])));
        }
        if attributes.extract_if(.., |it| it.name == "actual_range").count() > 0 {
            let markers = ["_FillValue", "missing_value"].into_iter();
            let markers = markers.filter_map(|name| value_of(&attributes, name)?.as_f64_vec());
            let markers: Vec<_> = markers.flatten().collect();
            let is_data = |it: &Constant| !it.as_f64().is_nan() && !markers.contains(&it.as_f64());
            let data = values.iter().copied().filter(is_data);
            let order = |a: &Constant, b: &Constant| a.as_f64().total_cmp(&b.as_f64());
            if let Some(range) = data.clone().min_by(order).zip(data.max_by(order)) {
                attributes.push(attribute("actual_range", values_of(element, [range.0, range.1])));
            }
        }
        let (name, dimensions) = (self.name.clone(), self.dimensions.clone());
        Variable {
            name,
            dimensions,
            attributes,
            values: values_of(element, values),
            is_text: false,
        }
    }
}

/// Constants in the NetCDF type that holds a field's.
pub fn values_of(element: Scalar, constants: impl IntoIterator<Item = Constant>) -> Values {
    let all = constants.into_iter();
    match element {
        Scalar::I1 => Values::Bytes(all.map(|it| it.is_true().into()).collect()),
        Scalar::I8 => Values::Bytes(all.map(|it| it.as_i64() as i8).collect()),
        Scalar::I16 => Values::Shorts(all.map(|it| it.as_i64() as i16).collect()),
        Scalar::I32 => Values::Ints(all.map(|it| it.as_i64() as i32).collect()),
        Scalar::I64 => Values::Int64s(all.map(Constant::as_i64).collect()),
        Scalar::F16 | Scalar::F32 => Values::Floats(all.map(|it| it.as_f64() as f32).collect()),
        Scalar::F64 => Values::Doubles(all.map(Constant::as_f64).collect()),
    }
}

impl Description {
    pub(super) fn new(
        root: &NcGroup,
        fields: Vec<Field>,
        companions: Vec<Variable>,
    ) -> Description {
        let attributes = root.attributes.clone();
        let mut description = Description { attributes, fields, companions, left_out: Vec::new() };
        let others = root.variables.iter().map(|it| &it.name).filter(|it| !description.has(it));
        description.left_out =
            others.chain(root.groups.iter().map(|it| &it.name)).cloned().collect();
        description
    }

    /// Describes one more field, on the dimensions of the others where they fit, and in their order.
    pub fn add(&mut self, field: &FieldParam, array: &Array) -> Result<(), String> {
        if self.has(&field.name) {
            return Err(format!("it already has a variable `{}`", field.name));
        }
        let mut new = Description::plain(std::slice::from_ref(field), std::slice::from_ref(array))
            .fields
            .remove(0);
        let known = || self.fields.iter().flat_map(|it| it.dimensions.iter().zip(&it.roles));
        let mut dimensions: Vec<_> = new.dimensions.drain(..).zip(new.roles.drain(..)).collect();
        for (dimension, axis) in dimensions.iter_mut().filter(|it| it.1 != Some(Role::Data)) {
            if let Some((same, _)) = known().find(|it| it.1 == axis && it.0.1 == dimension.1) {
                dimension.clone_from(same);
            }
        }
        if let Some(model) = self.fields.iter().max_by_key(|it| it.roles.iter().flatten().count()) {
            let place = |role| model.roles.iter().position(|&it| it == role).unwrap_or(usize::MAX);
            dimensions.sort_by_key(|it| place(it.1));
        }
        (new.dimensions, new.roles) = dimensions.into_iter().unzip();
        self.fields.push(new);
        Ok(())
    }

    /// For arrays from elsewhere: dimensions `i`, `j` and `k`, and `k_41` for another length.
    /// A data dimension is named by its length too, as in `data_5`, and by its place if it is not the first.
    pub fn plain(fields: &[FieldParam], arrays: &[Array]) -> Description {
        let mut usual = [None; 3];
        let describe = |(field, array): (&FieldParam, &Array)| {
            let dimension = |axis: Axis| match array.shape()[axis] {
                length if *usual[axis].get_or_insert(length) == length => {
                    (axis.to_string(), length)
                }
                length => (format!("{axis}_{length}"), length),
            };
            let data = array.dims().iter().zip(1..).map(|(&length, place)| match place {
                1 => (format!("data_{length}"), length),
                _ => (format!("data{place}_{length}"), length),
            });
            let roles = field.axes.iter().map(Role::Axis).chain(data.clone().map(|_| Role::Data));
            Field {
                name: field.name.clone(),
                dimensions: field.axes.iter().map(dimension).chain(data).collect(),
                roles: roles.map(Some).collect(),
                attributes: Vec::new(),
            }
        };
        Description {
            fields: fields.iter().zip(arrays).map(describe).collect(),
            ..Default::default()
        }
    }

    fn has(&self, name: &str) -> bool {
        self.fields.iter().any(|it| it.name == name)
            || self.companions.iter().any(|it| it.name == name)
    }

    /// A file with these values of the fields, in the oldest classic format that holds it.
    pub fn encode(&self, arrays: &[Array]) -> netcdf_writer::Result<Vec<u8>> {
        let (mut file, mut dimensions) = (NcFileBuilder::new(), BTreeMap::new());
        for NcAttribute { name, value } in self.writable(&self.attributes) {
            file.add_attribute(name, value)?;
        }
        let mut add = |variable: &Variable| -> netcdf_writer::Result<()> {
            let mut ids = Vec::new();
            for (name, length) in &variable.dimensions {
                if !dimensions.contains_key(name) {
                    dimensions.insert(name.clone(), file.add_dimension(name, *length as u64)?);
                }
                ids.push(dimensions[name]);
            }
            macro_rules! write {
                ($($case:ident $ty:ty),+) => {
                    match &variable.values {
                        Values::UBytes(bytes) if variable.is_text => {
                            let id = file.add_char_variable(&variable.name, &ids)?;
                            file.write_char_variable(id, bytes).map(|()| id)?
                        }
                        $(Values::$case(values) => {
                            let id = file.add_variable::<$ty>(&variable.name, &ids)?;
                            file.write_variable(id, values).map(|()| id)?
                        })+
                        _ => unreachable!("a variable holds numbers or bytes of text"),
                    }
                };
            }
            let id = write!(
                Bytes i8, UBytes u8, Shorts i16, UShorts u16, Ints i32, UInts u32,
                Int64s i64, UInt64s u64, Floats f32, Doubles f64
            );
            let mut attributes = self.writable(&variable.attributes).into_iter();
            attributes.try_for_each(|it| file.add_variable_attribute(id, it.name, it.value))
        };
        self.companions.iter().try_for_each(&mut add)?;
        self.fields
            .iter()
            .zip(arrays)
            .try_for_each(|(field, array)| add(&field.variable(array)))?;
        Ok(file.to_vec(NcWriteOptions::default())?.1)
    }

    /// Attributes as the classic formats can hold them, with no name of a variable that is absent.
    fn writable(&self, attributes: &[NcAttribute]) -> Vec<NcAttribute> {
        let external = text(&self.attributes, "external_variables").unwrap_or_default();
        let is_present =
            |name: &str| self.has(name) || external.split_whitespace().any(|it| it == name);
        let classic = |NcAttribute { name, value }| match value {
            // The others with a leading `_` tell how the library wrote the input.
            _ if name.starts_with('_')
                && !["_FillValue", "_Unsigned", "_Encoding"].contains(&&*name) =>
            {
                None
            }
            Values::UserDefined { .. } => None,
            Values::Strings(lines) => Some(attribute(&name, Values::Chars(lines.join("\n")))),
            value => Some(NcAttribute { name, value }),
        };
        attributes
            .iter()
            .filter_map(|it| references::pruned(it, is_present))
            .filter_map(classic)
            .collect()
    }
}
