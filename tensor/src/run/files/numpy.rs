//! NumPy's `.npy` files, and the `.npz` archives in which SciPy stores sparse arrays.

use std::fs::File;
use std::io::{self, BufReader};

use foehn_driver::run::npy::{self, Archive, Npy};
use foehn_middle::scalar::Scalar;

use super::Outcome;
use crate::Format;
use crate::run::data::{Content, Data, MAX_LENGTH};

pub fn read_npy(file: File) -> Outcome<Data> {
    dense(&Npy::read(BufReader::new(file))?)
}

/// An archive of plain arrays serves too, if one has the tensor's name or there is only one.
pub fn read_npz(file: File, name: &str) -> Outcome<Data> {
    let mut archive = Archive::new(file)?;
    match &archive.names()[..] {
        _ if ["format", "shape", "data"].iter().all(|it| archive.has(it)) => sparse(&mut archive),
        [only] => dense(&archive.array(only)?),
        _ if archive.has(name) => dense(&archive.array(name)?),
        names => Err(format!("is not among the file's arrays, which are {names:?}")),
    }
}

fn dense(array: &Npy) -> Outcome<Data> {
    let shape = array.shape.clone();
    if shape.iter().any(|&length| length > MAX_LENGTH) {
        return Err(format!("has the shape {shape:?}, where {MAX_LENGTH} is the most"));
    }
    let mut order = Vec::from_iter(0..shape.len());
    if array.is_fortran {
        order.reverse();
    }
    Ok(Data::new(shape, Content::Dense { order, values: array.numbers()? }))
}

/// The elements in C order.
fn by_rows(array: &Npy) -> Outcome<Vec<f64>> {
    if !array.is_fortran {
        return array.numbers();
    }
    let order = Vec::from_iter(0..array.shape.len());
    dense(array)?.dense(&order).ok_or_else(|| "needs more memory than there is".into())
}

/// A member whose elements all lie in `range`.
fn integers(archive: &mut Archive, name: &str, range: std::ops::Range<i64>) -> Outcome<Vec<i64>> {
    let check = |(at, number): (usize, f64)| match number as i64 {
        whole if whole as f64 == number && range.contains(&whole) => Ok(whole),
        _ => Err(format!(
            "has {number} at position {at} of `{name}`, out of the range {} to {}",
            range.start,
            range.end - 1
        )),
    };
    by_rows(&archive.array(name)?)?.into_iter().enumerate().map(check).collect()
}

fn sparse(archive: &mut Archive) -> Outcome<Data> {
    let format = String::from_utf8_lossy(&archive.array("format")?.bytes).replace('\0', "");
    let shape = integers(archive, "shape", 0..MAX_LENGTH as i64 + 1)?;
    let data = archive.array("data")?;
    let (layout, mut values) = (&data.shape, by_rows(&data)?);
    let indices = match (&*format, &shape[..], &layout[..]) {
        ("coo", [_, ..], _) => coordinates(archive, &shape, values.len())?,
        ("csr", &[n], _) => compressed(archive, [1, n], [1, 1], &mut values)?.split_off(1),
        ("csr", &[m, n], _) => compressed(archive, [m, n], [1, 1], &mut values)?,
        ("csc", &[m, n], _) => {
            compressed(archive, [n, m], [1, 1], &mut values)?.into_iter().rev().collect()
        }
        ("bsr", &[m, n], &[_, r @ 1..=MAX_LENGTH, c @ 1..=MAX_LENGTH]) => {
            compressed(archive, [m, n], [r as i64, c as i64], &mut values)?
        }
        ("dia", &[m, n], &[_, length]) => diagonals(archive, [m, n], length, &mut values)?,
        _ => {
            return Err(format!(
                "is `{}` of shape {shape:?}, which is unknown",
                format.escape_debug()
            ));
        }
    };
    if let Some(other) = indices.iter().find(|it| it.len() != values.len()) {
        return Err(format!("has {} indices for {} values", other.len(), values.len()));
    }
    let indices = indices.iter().map(|all| all.iter().map(|&it| it as i32).collect()).collect();
    Ok(Data::new(
        shape.iter().map(|&it| it as usize).collect(),
        Content::Entries { indices, values },
    ))
}

fn coordinates(archive: &mut Archive, shape: &[i64], count: usize) -> Outcome<Vec<Vec<i64>>> {
    if let (&[m, n], true) = (shape, archive.has("row")) {
        return Ok(vec![integers(archive, "row", 0..m)?, integers(archive, "col", 0..n)?]);
    }
    let all = integers(archive, "coords", 0..MAX_LENGTH as i64)?;
    if all.len() != shape.len() * count {
        return Err(format!(
            "has {} indices for {count} values of rank {}",
            all.len(),
            shape.len()
        ));
    }
    let along = |(mode, &length): (usize, &i64)| {
        let own = &all[mode * count..][..count];
        match own.iter().find(|&&index| index >= length) {
            Some(index) => {
                Err(format!("has the index {index}, out of the range 0 to {}", length - 1))
            }
            None => Ok(own.to_vec()),
        }
    };
    shape.iter().enumerate().map(along).collect()
}

/// Rows of blocks of `r` by `c`. Values beyond the last row's end are spare room.
fn compressed(
    archive: &mut Archive,
    [m, n]: [i64; 2],
    [r, c]: [i64; 2],
    values: &mut Vec<f64>,
) -> Outcome<Vec<Vec<i64>>> {
    let blocks = integers(archive, "indices", 0..n / c)?;
    let stored = blocks.len().min(values.len() / (r * c) as usize);
    let starts = integers(archive, "indptr", 0..stored as i64 + 1)?;
    if starts.len() as i64 != m / r + 1 || starts[0] != 0 || !starts.is_sorted() {
        return Err(format!("needs an `indptr` of {} positions that rise from 0", m / r + 1));
    }
    let (mut rows, mut columns) = (Vec::new(), Vec::new());
    for (row, range) in (0..).zip(starts.windows(2)) {
        for column in &blocks[range[0] as usize..range[1] as usize] {
            rows.extend((0..r * c).map(|cell| row * r + cell / c));
            columns.extend((0..r * c).map(|cell| column * c + cell % c));
        }
    }
    values.truncate(rows.len());
    Ok(vec![rows, columns])
}

/// Each diagonal has `length` values, indexed by column. Those outside the matrix are padding.
fn diagonals(
    archive: &mut Archive,
    [m, n]: [i64; 2],
    length: usize,
    values: &mut Vec<f64>,
) -> Outcome<Vec<Vec<i64>>> {
    let offsets = integers(archive, "offsets", -(MAX_LENGTH as i64)..MAX_LENGTH as i64)?;
    if offsets.len().checked_mul(length) != Some(values.len()) {
        return Err(format!("has {} offsets, and data for another number", offsets.len()));
    }
    let cell = |(at, &value): (usize, &f64)| {
        let column = (at % length) as i64;
        ((column - offsets[at / length], column), value)
    };
    let inside =
        values.iter().enumerate().map(cell).filter(|((i, j), _)| (0..m).contains(i) && *j < n);
    let ((rows, columns), kept) = inside.unzip();
    *values = kept;
    Ok(vec![rows, columns])
}

fn floats(shape: &[usize], values: &[f64], element: Scalar) -> Vec<u8> {
    match element {
        Scalar::F32 => {
            npy::encode("<f4", shape, values.iter().flat_map(|&it| (it as f32).to_le_bytes()))
        }
        _ => npy::encode("<f8", shape, values.iter().flat_map(|it| it.to_le_bytes())),
    }
}

pub fn encode_dense(data: &Data, element: Scalar) -> io::Result<Vec<u8>> {
    let order: Vec<_> = (0..data.shape.len()).collect();
    let too_large = || io::Error::other("every element takes more memory than there is; try .npz");
    Ok(floats(&data.shape, &data.dense(&order).ok_or_else(too_large)?, element))
}

/// CSR and CSC stay what they are, and anything else becomes COO.
pub fn encode_sparse(data: &Data, format: &Format, element: Scalar) -> io::Result<Vec<u8>> {
    let (indices, values) = data.entries();
    let narrow = |shape: &[usize], all: &[i32]| {
        npy::encode("<i4", shape, all.iter().flat_map(|it| it.to_le_bytes()))
    };
    let wide = |all: &[usize]| {
        npy::encode("<i8", &[all.len()], all.iter().flat_map(|&it| (it as i64).to_le_bytes()))
    };
    let (count, spelled) = (values.len(), format.to_string());
    let (kind, mut members) = match (&*spelled, &indices[..]) {
        (kind @ "csr", [major, minor]) | (kind @ "csc", [minor, major]) => {
            let starts = (0..=data.shape[format.levels[0].1])
                .map(|row| major.partition_point(|&it| (it as usize) < row));
            (
                kind,
                vec![
                    ("indptr", wide(&starts.collect::<Vec<_>>())),
                    ("indices", narrow(&[count], minor)),
                ],
            )
        }
        (_, [rows, columns]) => {
            ("coo", vec![("row", narrow(&[count], rows)), ("col", narrow(&[count], columns))])
        }
        _ => ("coo", vec![("coords", narrow(&[indices.len(), count], &indices.concat()))]),
    };
    members.extend([
        ("format", npy::encode("|S3", &[], kind.bytes())),
        ("shape", wide(&data.shape)),
        ("data", floats(&[count], &values, element)),
        ("_is_array", npy::encode("|b1", &[], [1])),
    ]);
    npy::encode_archive(members)
}
