//! NumPy's `.npz` archives.

use std::io::{BufReader, Cursor, Read, Write};
use std::path::Path;

use foehn_middle::diagnostic::Code;
use foehn_middle::geometry::Axis;
use foehn_middle::interp::Array;
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::signature::FieldParam;
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use crate::{Error, Result};

/// An array from a file, and the shape that it had there.
pub type Stored = (Array, Vec<usize>);

/// Reads one array for each field. Floats of any width serve a float field, and integers that fit
/// serve an integer field. Other arrays in the file are ignored.
pub fn read(path: &Path, fields: &[FieldParam]) -> Result<Vec<Stored>> {
    let file = std::fs::File::open(path).map_err(|it| Error::io("read", path, it))?;
    let refuse =
        |fault: String| Error::new(Code::BadInput, format!("`{}` {fault}", path.display()));
    let mut archive = zip::ZipArchive::new(BufReader::new(file)).map_err(|cause| {
        refuse(format!("is not an .npz file: {cause}"))
            .help("write it with `numpy.savez(path, name=array, ...)`")
    })?;
    let mut names: Vec<_> = archive
        .file_names()
        .filter_map(|it| it.strip_suffix(".npy"))
        .map(|it| format!("`{it}`"))
        .collect();
    names.sort();
    let array = |field: &FieldParam| match archive.by_name(&format!("{}.npy", field.name)) {
        Ok(entry) => decode(entry, field)
            .map_err(|fault| refuse(format!("has an array `{}` that {fault}", field.name))),
        Err(zip::result::ZipError::FileNotFound) => {
            let held = if names.is_empty() { "no arrays".into() } else { names.join(", ") };
            Err(refuse(format!("has no array `{}`", field.name)).help(format!("it has {held}")))
        }
        Err(cause) => {
            Err(refuse(format!("has an array `{}` that cannot be read: {cause}", field.name)))
        }
    };
    fields.iter().map(array).collect()
}

fn decode(mut entry: impl Read, field: &FieldParam) -> std::result::Result<Stored, String> {
    let damaged = |cause: std::io::Error| format!("is damaged: {cause}");
    let header = NpyHeader::from_reader(&mut entry).map_err(damaged)?;
    let wrong_type =
        || format!("holds {}, but the field holds {}", header.dtype().descr(), field.element);
    let DType::Plain(dtype) = header.dtype() else { return Err(wrong_type()) };
    let stored = Scalar::ALL
        .into_iter()
        .find(|&ty| type_char(ty) == dtype.type_char() && ty.bytes() as u64 == dtype.size_field());
    let stored =
        stored.filter(|&ty| type_char(ty) == type_char(field.element)).ok_or_else(wrong_type)?;

    let given: Vec<_> = header.shape().iter().map(|&length| length as usize).collect();
    let shape = full_shape(&given, field).ok_or_else(|| {
        let axes: Vec<_> = field.axes.iter().map(Axis::name).collect();
        format!("has the shape {given:?}, but the field has the axes ({})", axes.join(", "))
    })?;
    // The data is read before anything is allocated for it, since a header may promise any size.
    let promised = shape
        .iter()
        .try_fold(stored.bytes() as u64, |bytes, &length| bytes.checked_mul(length as u64));
    let mut bytes = Vec::new();
    entry.take(promised.unwrap_or(0).saturating_add(1)).read_to_end(&mut bytes).map_err(damaged)?;
    if promised != Some(bytes.len() as u64) {
        return Err(format!("does not hold the data for its shape {given:?}"));
    }

    let [ni, nj, nk] = shape;
    let (is_fortran, is_big_endian) =
        (header.order() == Order::Fortran, dtype.endianness() == Endianness::Big);
    let mut misfit = None;
    let array = Array::from_fn(field.element, shape, |[i, j, k]| {
        let position = if is_fortran { (k * nj + j) * ni + i } else { (i * nj + j) * nk + k };
        let element = &bytes[position * stored.bytes()..][..stored.bytes()];
        let push = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        let value = Constant::from_bits(
            stored,
            if is_big_endian {
                element.iter().fold(0, push)
            } else {
                element.iter().rfold(0, push)
            },
        );
        if stored.is_integer() && value.cast(field.element).as_i64() != value.as_i64() {
            misfit = Some(value);
        }
        value
    });
    misfit.map_or(Ok((array, given)), |value| {
        Err(format!("holds {value}, which is too large for {}", field.element))
    })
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

fn type_char(ty: Scalar) -> TypeChar {
    match ty {
        Scalar::I1 => TypeChar::Bool,
        _ if ty.is_integer() => TypeChar::Int,
        _ => TypeChar::Float,
    }
}

/// An archive of these arrays, in C order and uncompressed.
pub fn encode<'a>(
    arrays: impl Iterator<Item = (&'a str, &'a Array, &'a [usize])>,
) -> std::io::Result<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default()
        .compression_method(zip::CompressionMethod::Stored)
        .large_file(true);
    for (name, array, shape) in arrays {
        let (ty, lengths) =
            (array.element(), shape.iter().map(|length| format!("{length},")).collect::<String>());
        let header = format!(
            "{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({lengths}), }}",
            type_char(ty),
            ty.bytes()
        );
        // The data starts at a multiple of 64 bytes.
        let mut bytes =
            [b"\x93NUMPY\x01\x00\xb6\x00", format!("{header:181}\n").as_bytes()].concat();
        for at in Array::indices(array.shape()) {
            bytes.extend(&array.get(at).to_bits().to_le_bytes()[..ty.bytes()]);
        }
        archive.start_file(format!("{name}.npy"), options)?;
        archive.write_all(&bytes)?;
    }
    Ok(archive.finish()?.into_inner())
}
