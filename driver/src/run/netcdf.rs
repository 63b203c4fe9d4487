//! NetCDF files. Dimensions are matched to axes by name, since conventions differ on their order.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use foehn_middle::diagnostic::Code;
use foehn_middle::geometry::Axis;
use foehn_middle::interp::Array;
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::signature::FieldParam;
use netcdf_reader::{NcAttrValue, NcAttribute, NcFile, NcType, NcVariable};
use netcdf_writer::{NcFileBuilder, NcWriteOptions};

use crate::{Error, Result};

/// What dimensions along i, j and k are commonly called, up to a first `_` or digit.
const USUAL_NAMES: [&str; 3] = [
    "i x lon longitude rlon srlon",
    "j y lat latitude rlat srlat",
    "k z lev level ilev plev height depth",
];

/// Attributes that tell how numbers are stored, which no longer holds once they are decoded.
const ENCODING: [&str; 5] =
    ["scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned"];

/// Goes by how a file starts, since models often write theirs with no extension, or else by its name.
pub fn holds_netcdf(path: &Path) -> bool {
    let mut start = [0; 4];
    if path.is_file() {
        // The reader of either format reports a file that cannot be read.
        let _ = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
    }
    matches!(&start, [b'C', b'D', b'F', _] | b"\x89HDF") || is_netcdf(path)
}

pub fn is_netcdf(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| ["nc", "nc4", "cdf"].iter().any(|known| it.eq_ignore_ascii_case(known)))
}

/// All that an output takes over from an input, apart from the fields' values.
pub struct Description {
    attributes: Vec<NcAttribute>,
    /// One for each field, with the axis of each dimension that has one.
    fields: Vec<(Variable, Vec<Option<Axis>>)>,
    coordinates: Vec<(Variable, Vec<Constant>)>,
}

struct Variable {
    name: String,
    element: Scalar,
    dimensions: Vec<(String, usize)>,
    attributes: Vec<NcAttribute>,
}

type Fault<T> = std::result::Result<T, String>;

/// Reads one variable for each field. `named` gives the axes of dimensions with unusual names.
pub fn read(
    path: &Path,
    fields: &[FieldParam],
    named: &[(String, Axis)],
) -> Result<(Vec<Array>, Description)> {
    let bytes = std::fs::read(path).map_err(|it| Error::io("read", path, it))?;
    let refuse =
        |fault: String| Error::new(Code::BadInput, format!("`{}` {fault}", path.display()));
    let unreadable = |cause| refuse(format!("cannot be read as NetCDF: {cause}"));
    let size = bytes.len();
    let file = NcFile::from_vec(bytes).map_err(unreadable)?;
    let root = file.root_group().map_err(unreadable)?;
    let reader = Reader { file: &file, variables: &root.variables, named, size };
    if let Some((name, _)) =
        named.iter().find(|it| root.dimensions.iter().all(|known| known.name != it.0))
    {
        return Err(refuse(format!("has no dimension `{name}`")));
    }

    let (mut arrays, mut described) = (Vec::new(), Vec::new());
    for field in fields {
        let Some(variable) = reader.find(&field.name) else {
            let names: Vec<_> = root.variables.iter().map(|it| format!("`{}`", it.name)).collect();
            let held = if names.is_empty() { "no variables".into() } else { names.join(", ") };
            return Err(
                refuse(format!("has no variable `{}`", field.name)).help(format!("it has {held}"))
            );
        };
        let about = |fault| refuse(format!("has a variable `{}` that {fault}", field.name));
        let axes = reader.axes(variable, field).map_err(|fault| {
            about(fault).help("say which axis a dimension lies along, as in --dim west_east=i")
        })?;
        let (stored, values) = reader.decode(variable).map_err(about)?;
        check_fit(&values, stored.element, field.element).map_err(about)?;
        let mut shape = [1; 3];
        for (axis, (_, length)) in axes.iter().zip(&stored.dimensions) {
            axis.iter().for_each(|&axis| shape[axis] = *length);
        }
        arrays
            .push(Array::from_fn(field.element, shape, |at| values[position(&stored, &axes, at)]));
        described.push((Variable { element: field.element, ..stored }, axes));
    }

    let is_coordinate = |it: &&NcVariable| {
        let refers_to_it = |(user, _): &(Variable, _)| {
            let listed = text(&user.attributes, "coordinates").unwrap_or_default();
            listed
                .split(' ')
                .chain(user.dimensions.iter().map(|it| &*it.0))
                .any(|name| name == it.name)
        };
        described.iter().any(refers_to_it) && fields.iter().all(|field| field.name != it.name)
    };
    // Labels that are no numbers are left out.
    let numeric =
        root.variables.iter().filter(is_coordinate).filter(|it| element(&it.dtype).is_some());
    let decode = |it: &NcVariable| {
        reader
            .decode(it)
            .map_err(|fault| refuse(format!("has a variable `{}` that {fault}", it.name)))
    };
    let coordinates = numeric.map(decode).collect::<Result<_>>()?;
    Ok((
        arrays,
        Description { attributes: root.attributes.clone(), fields: described, coordinates },
    ))
}

struct Reader<'a> {
    file: &'a NcFile,
    variables: &'a [NcVariable],
    named: &'a [(String, Axis)],
    /// Of the file, in bytes.
    size: usize,
}

impl Reader<'_> {
    fn find(&self, name: &str) -> Option<&NcVariable> {
        self.variables.iter().find(|it| it.name == name)
    }

    fn axis(&self, dimension: &str) -> Option<Axis> {
        let given = self.named.iter().rfind(|it| it.0 == dimension).map(|it| it.1);
        let marked = || {
            let mark = text(&self.find(dimension)?.attributes, "axis")?;
            Some(Axis::ALL[["X", "Y", "Z"].iter().position(|&it| it == mark)?])
        };
        let usual = || {
            let stem = dimension.split(|c: char| c == '_' || c.is_ascii_digit()).next()?;
            let is_usual =
                |&axis: &Axis| USUAL_NAMES[axis].split(' ').any(|it| it.eq_ignore_ascii_case(stem));
            Axis::ALL.into_iter().find(is_usual)
        };
        given.or_else(marked).or_else(usual)
    }

    /// Each of the field's axes must occur once. Any other dimension must have length 1.
    fn axes(&self, variable: &NcVariable, field: &FieldParam) -> Fault<Vec<Option<Axis>>> {
        let dimensions = &variable.dimensions;
        let axes: Vec<_> = dimensions
            .iter()
            .map(|it| self.axis(&it.name).filter(|&axis| field.axes.has(axis)))
            .collect();
        let occurs_once = |axis| axes.iter().filter(|&&it| it == Some(axis)).count() == 1;
        let is_placed =
            dimensions.iter().zip(&axes).all(|(it, axis)| axis.is_some() || it.size == 1);
        if is_placed && field.axes.iter().all(occurs_once) {
            return Ok(axes);
        }
        let found: Vec<_> =
            dimensions.iter().map(|it| format!("{} = {}", it.name, it.size)).collect();
        let wanted: Vec<_> = field.axes.iter().map(Axis::name).collect();
        Err(format!(
            "has the dimensions ({}), but the field has the axes ({})",
            found.join(", "),
            wanted.join(", ")
        ))
    }

    /// Unpacks the values, and makes missing floats NaN.
    fn decode(&self, variable: &NcVariable) -> Fault<(Variable, Vec<Constant>)> {
        let mut element = element(&variable.dtype).ok_or(format!("holds {:?}", variable.dtype))?;
        // A header may promise any size. No compression packs more than this into a byte.
        let count =
            variable.num_elements().ok().filter(|&count| count / (1 << 12) <= self.size as u64);
        count.ok_or("is far larger than the file")?;
        macro_rules! read {
            ($($case:ident $ty:ty => $make:ident as $wide:ty),*) => {
                match variable.dtype {
                    $(NcType::$case => self.file.read_variable::<$ty>(&variable.name).map(|values| {
                        values.iter().map(|&it| Constant::$make(element, <$wide>::from(it))).collect()
                    }),)*
                    _ => unreachable!("only these types have an element"),
                }
            };
        }
        let values: netcdf_reader::Result<Vec<_>> = read!(
            Byte i8 => int as i64, UByte u8 => int as i64, Short i16 => int as i64, UShort u16 => int as i64,
            Int i32 => int as i64, UInt u32 => int as i64, Int64 i64 => int as i64,
            Float f32 => float as f64, Double f64 => float as f64
        );
        let mut values = values.map_err(|cause| format!("cannot be read: {cause}"))?;
        if count != Some(values.len() as u64) {
            return Err("does not hold the data for its dimensions".into());
        }
        if text(&variable.attributes, "_Unsigned").is_some_and(|it| it == "true") {
            return Err("keeps unsigned numbers in a signed type".into());
        }

        let numbers = |name| {
            variable.attribute(name).and_then(|it| it.value.as_f64_vec()).unwrap_or_default()
        };
        let (scale, offset) = (numbers("scale_factor").pop(), numbers("add_offset").pop());
        let missing = [numbers("_FillValue"), numbers("missing_value")].concat();
        let is_packed = scale.is_some() || offset.is_some();
        let mut attributes = variable.attributes.clone();
        if is_packed || element.is_float() {
            element = if is_packed { Scalar::F64 } else { element };
            let decoded = |it: f64| match it {
                _ if missing.contains(&it) => f64::NAN,
                _ if is_packed => it * scale.unwrap_or(1.0) + offset.unwrap_or(0.0),
                _ => it,
            };
            values.iter_mut().for_each(|it| *it = Constant::float(element, decoded(it.as_f64())));
        }
        // A range of valid values may be in packed units, and the stencil need not keep to it.
        attributes.retain(|it| !ENCODING.contains(&&*it.name) && !it.name.starts_with("valid_"));
        let dimensions =
            variable.dimensions.iter().map(|it| (it.name.clone(), it.size as usize)).collect();
        Ok((Variable { name: variable.name.clone(), element, dimensions, attributes }, values))
    }
}

fn text(attributes: &[NcAttribute], name: &str) -> Option<String> {
    attributes.iter().find(|it| it.name == name)?.value.as_string()
}

/// A type that holds every value of a stored one.
fn element(stored: &NcType) -> Option<Scalar> {
    Some(match stored {
        NcType::Byte | NcType::UByte | NcType::Short => Scalar::I16,
        NcType::UShort | NcType::Int => Scalar::I32,
        NcType::UInt | NcType::Int64 => Scalar::I64,
        NcType::Float => Scalar::F32,
        NcType::Double => Scalar::F64,
        _ => return None,
    })
}

/// Floats of any width serve a float field, and integers that fit serve any other.
fn check_fit(values: &[Constant], stored: Scalar, wanted: Scalar) -> Fault<()> {
    if stored.is_float() != wanted.is_float() {
        let kind = if stored.is_float() { "floats" } else { "integers" };
        return Err(format!("holds {kind}, but the field holds {wanted}"));
    }
    let is_misfit = |it: &&Constant| !stored.is_float() && it.cast(wanted).cast(stored) != **it;
    values
        .iter()
        .find(is_misfit)
        .map_or(Ok(()), |it| Err(format!("holds {it}, which is too large for {wanted}")))
}

/// Where a point lies among a variable's values.
fn position(variable: &Variable, axes: &[Option<Axis>], at: [usize; 3]) -> usize {
    let step = |so_far, ((_, length), axis): (&(String, usize), &Option<Axis>)| {
        so_far * length + axis.map_or(0, |axis| at[axis])
    };
    variable.dimensions.iter().zip(axes).fold(0, step)
}

impl Description {
    /// For arrays from elsewhere: dimensions `i`, `j` and `k`, and `k_41` for another length.
    pub fn plain(fields: &[FieldParam], arrays: &[Array]) -> Description {
        let mut usual = [None; 3];
        let describe = |(field, array): (&FieldParam, &Array)| {
            let dimension = |axis: Axis| match array.shape()[axis] {
                length if *usual[axis].get_or_insert(length) == length => {
                    (axis.to_string(), length)
                }
                length => (format!("{axis}_{length}"), length),
            };
            let dimensions = field.axes.iter().map(dimension).collect();
            let (name, element) = (field.name.clone(), field.element);
            (
                Variable { name, element, dimensions, attributes: Vec::new() },
                field.axes.iter().map(Some).collect(),
            )
        };
        let fields = fields.iter().zip(arrays).map(describe).collect();
        Description { attributes: Vec::new(), fields, coordinates: Vec::new() }
    }

    /// A file with these values of the fields, in the oldest classic format that holds it.
    pub fn encode(&self, arrays: &[Array]) -> netcdf_writer::Result<Vec<u8>> {
        let (mut file, mut dimensions) = (NcFileBuilder::new(), BTreeMap::new());
        for (name, value) in self.attributes.iter().filter_map(classic) {
            file.add_attribute(name, value)?;
        }
        let mut add = |variable: &Variable, values: &[Constant]| -> netcdf_writer::Result<()> {
            let mut ids = Vec::new();
            for (name, length) in &variable.dimensions {
                if !dimensions.contains_key(name) {
                    dimensions.insert(name.clone(), file.add_dimension(name, *length as u64)?);
                }
                ids.push(dimensions[name]);
            }
            macro_rules! write {
                ($ty:ty, $get:ident) => {{
                    let id = file.add_variable::<$ty>(&variable.name, &ids)?;
                    file.write_variable(
                        id,
                        &values.iter().map(|it| it.$get() as $ty).collect::<Vec<_>>(),
                    )?;
                    id
                }};
            }
            let id = match variable.element {
                Scalar::I1 => write!(i8, is_true),
                Scalar::I16 => write!(i16, as_i64),
                Scalar::I32 => write!(i32, as_i64),
                Scalar::I64 => write!(i64, as_i64),
                Scalar::F16 | Scalar::F32 => write!(f32, as_f64),
                Scalar::F64 => write!(f64, as_f64),
            };
            let mut attributes = variable.attributes.iter().filter_map(classic);
            attributes.try_for_each(|(name, value)| file.add_variable_attribute(id, name, value))
        };
        self.coordinates.iter().try_for_each(|(variable, values)| add(variable, values))?;
        for ((variable, axes), array) in self.fields.iter().zip(arrays) {
            let mut values = vec![Constant::zero(array.element()); array.shape().iter().product()];
            Array::indices(array.shape())
                .for_each(|at| values[position(variable, axes, at)] = array.get(at));
            add(variable, &values)?;
        }
        Ok(file.to_vec(NcWriteOptions::default())?.1)
    }
}

/// An attribute as the classic formats can hold it. Those with a leading `_` are the library's own.
fn classic(NcAttribute { name, value }: &NcAttribute) -> Option<(&str, NcAttrValue)> {
    match value {
        _ if name.starts_with('_') => None,
        NcAttrValue::UserDefined { .. } => None,
        NcAttrValue::Strings(lines) => Some((name, NcAttrValue::Chars(lines.join("\n")))),
        _ => Some((name, value.clone())),
    }
}
