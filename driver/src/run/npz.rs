//! The fields of a stencil in NumPy's `.npz` archives.

use std::path::Path;

use foehn_middle::diagnostic::Code;
use foehn_middle::geometry::Axis;
use foehn_middle::interp::Array;
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::signature::FieldParam;

use super::npy::{self, Archive, Npy, Outcome};
use crate::{Error, Result};

/// An array from a file, and the shape that it had there.
pub type Stored = (Array, Vec<usize>);

/// Reads one array for each field. Floats of any width serve a float field, and integers that fit
/// serve an integer field. Of the other arrays in the file it gives only the names.
pub fn read(path: &Path, fields: &[FieldParam]) -> Result<(Vec<Stored>, Vec<String>)> {
    let file = std::fs::File::open(path).map_err(|it| Error::io("read", path, it))?;
    let refuse =
        |fault: String| Error::new(Code::BadInput, format!("`{}` {fault}", path.display()));
    let mut archive = Archive::new(file).map_err(|fault| {
        refuse(fault).help("write it with `numpy.savez(path, name=array, ...)`")
    })?;
    let mut names: Vec<_> = archive.names().iter().map(|it| format!("`{it}`")).collect();
    names.sort();
    let held = if names.is_empty() { "no arrays".into() } else { names.join(", ") };
    let others =
        archive.names().into_iter().filter(|it| fields.iter().all(|field| field.name != *it));
    let others = others.map(|it| it.to_string()).collect();
    let array = |field: &FieldParam| {
        let array = archive.array(&field.name).map_err(|fault| match archive.has(&field.name) {
            true => refuse(fault),
            false => refuse(fault).help(format!("it has {held}")),
        })?;
        convert(&array, field)
            .map_err(|fault| refuse(format!("has an array `{}` that {fault}", field.name)))
    };
    Ok((fields.iter().map(array).collect::<Result<_>>()?, others))
}

fn convert(source: &Npy, field: &FieldParam) -> Outcome<Stored> {
    let class = |ty: Scalar| (ty.is_float(), ty == Scalar::I1);
    let stored = (source.scalar().filter(|&ty| class(ty) == class(field.element)))
        .ok_or_else(|| format!("holds {}, but the field holds {}", source.descr, field.element))?;
    let given = source.shape.clone();
    let (spatial, dims) = given.split_at(given.len().saturating_sub(field.dims.rank()));
    let shape = full_shape(spatial, field).filter(|_| field.dims.check(&field.name, dims).is_ok());
    let shape = shape
        .ok_or_else(|| format!("has the shape {given:?}, but the field has {}", layout(field)))?;
    let ([ni, nj, nk], elements) = (shape, dims.iter().product::<usize>());
    let mut misfit = None;
    let array = Array::from_elements(field.element, shape, dims, |[i, j, k], number| {
        let position = match source.is_fortran {
            true => {
                let indices = dims.iter().zip(Array::data_indices(dims, number)).rev();
                let number = indices.fold(0, |outer, (length, index)| outer * length + index);
                ((number * nk + k) * nj + j) * ni + i
            }
            false => ((i * nj + j) * nk + k) * elements + number,
        };
        let value = Constant::from_bits(stored, source.bits(position));
        if stored.is_integer() && value.cast(field.element).as_i64() != value.as_i64() {
            misfit = Some(value);
        }
        value
    });
    misfit.map_or(Ok((array, given)), |value| {
        Err(format!("holds {value}, which is too large for {}", field.element))
    })
}

/// `the axes (i, j) and the data dimensions [3, ?]`
pub(super) fn layout(field: &FieldParam) -> String {
    let axes = Vec::from_iter(field.axes.iter().map(Axis::name)).join(", ");
    match field.dims.is_empty() {
        true => format!("the axes ({axes})"),
        false => format!("the axes ({axes}) and the data dimensions {}", field.dims),
    }
}

/// An array has the field's own axes, or all three with length 1 along the others.
fn full_shape(given: &[usize], field: &FieldParam) -> Option<[usize; 3]> {
    if let Ok(shape) = <[usize; 3]>::try_from(given) {
        return Axis::ALL
            .into_iter()
            .all(|axis| field.axes.has(axis) || shape[axis] == 1)
            .then_some(shape);
    }
    let mut shape = [1; 3];
    field.axes.iter().zip(given).for_each(|(axis, &length)| shape[axis] = length);
    (given.len() == field.axes.iter().count()).then_some(shape)
}

/// An archive of these arrays, in C order and uncompressed.
pub fn encode<'a>(
    arrays: impl Iterator<Item = (&'a str, &'a Array, &'a [usize])>,
) -> std::io::Result<Vec<u8>> {
    npy::encode_archive(arrays.map(|(name, array, shape)| {
        let ty = array.element();
        let value = |(at, number)| array.get_element(at, number).to_bits();
        let bytes =
            array.places().map(value).flat_map(|it| it.to_le_bytes().into_iter().take(ty.bytes()));
        (name, npy::encode(&npy::descr(ty), shape, bytes))
    }))
}
