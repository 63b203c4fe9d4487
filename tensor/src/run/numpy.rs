//! NumPy's `.npy` files, and the `.npz` archives in which SciPy stores sparse arrays.

use std::io::{self, BufReader, Cursor, Read, Write};
use std::path::Path;

use crate::Format;
use foehn_middle::diagnostic::Code;
use foehn_middle::scalar::{Constant, Scalar};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::data::{Content, Data, MOST, exceeds_memory};
use foehn_driver::{Error, Result};

/// The error completes a sentence about the tensor.
type Outcome<T> = std::result::Result<T, String>;

type Archive = zip::ZipArchive<BufReader<std::fs::File>>;

pub fn read_npy(path: &Path, name: &str) -> Result<Data> {
    read(path, name, |file| Array::read(file)?.into_data())
}

/// An archive of plain arrays serves too, if one has the tensor's name or there is only one.
pub fn read_npz(path: &Path, name: &str) -> Result<Data> {
    read(path, name, |file| {
        let mut archive =
            Archive::new(file).map_err(|it| format!("is not in an .npz file: {it}"))?;
        let names = archive.file_names().filter_map(|it| it.strip_suffix(".npy"));
        let names: Vec<_> = names.map(str::to_owned).collect();
        match &names[..] {
            _ if names.iter().any(|it| it == "format") => sparse(&mut archive),
            [only] => member(&mut archive, only)?.into_data(),
            _ => member(&mut archive, name)?.into_data(),
        }
    })
}

fn read(
    path: &Path,
    name: &str,
    decode: impl FnOnce(BufReader<std::fs::File>) -> Outcome<Data>,
) -> Result<Data> {
    let file = std::fs::File::open(path).map_err(|it| Error::io("read", path, it))?;
    let origin = path.display().to_string();
    let data = decode(BufReader::new(file))
        .map_err(|fault| Error::new(Code::BadInput, format!("{origin}: `{name}` {fault}")))?;
    Ok(Data { origin, ..data })
}

struct Array {
    header: NpyHeader,
    kind: TypeChar,
    /// Of one element.
    size: usize,
    /// Little-endian.
    bytes: Vec<u8>,
}

impl Array {
    fn read(mut reader: impl Read) -> Outcome<Array> {
        let damaged = |cause: io::Error| format!("is damaged or truncated: {cause}");
        let header = NpyHeader::from_reader(&mut reader).map_err(damaged)?;
        let (dtype, shape) = (header.dtype(), header.shape());
        let (DType::Plain(plain), Some(size @ 1..)) = (&dtype, dtype.num_bytes()) else {
            return Err(format!("holds {}, not real numbers", dtype.descr()));
        };
        let promised = shape.iter().map(|&length| length as f64).product::<f64>() * size as f64;
        if exceeds_memory(promised) {
            return Err(format!("promises the shape {shape:?}, more than memory holds"));
        }
        let mut bytes = Vec::new();
        if reader.take(promised as u64 + 1).read_to_end(&mut bytes).map_err(damaged)?
            != promised as usize
        {
            let fault =
                if bytes.len() < promised as usize { "is truncated" } else { "is too long" };
            return Err(format!("{fault}: its shape {shape:?} takes {promised} bytes"));
        }
        if plain.endianness() == Endianness::Big {
            bytes.chunks_mut(size).for_each(<[u8]>::reverse);
        }
        Ok(Array { kind: plain.type_char(), size, bytes, header })
    }

    fn shape(&self) -> Vec<usize> {
        self.header.shape().iter().map(|&length| length as usize).collect()
    }

    /// The modes from the slowest.
    fn order(&self) -> Vec<usize> {
        let modes = 0..self.header.shape().len();
        if self.header.order() == Order::C { modes.collect() } else { modes.rev().collect() }
    }

    /// In the order of storage.
    fn numbers(&self) -> Outcome<Vec<f64>> {
        let unused = 64usize.saturating_sub(8 * self.size);
        let number: fn(u64, usize) -> f64 = match (self.kind, self.size) {
            (TypeChar::Float, 8) => |bits, _| f64::from_bits(bits),
            (TypeChar::Float, 4) => |bits, _| f32::from_bits(bits as u32).into(),
            (TypeChar::Float, 2) => |bits, _| Constant::from_bits(Scalar::F16, bits).as_f64(),
            (TypeChar::Int, ..=8) => |bits, unused| ((bits << unused) as i64 >> unused) as f64,
            (TypeChar::Uint | TypeChar::Bool, ..=8) => |bits, _| bits as f64,
            _ => return Err(format!("holds {}, not real numbers", self.header.dtype().descr())),
        };
        let bits = |element: &[u8]| element.iter().rfold(0, |bits, &it| bits << 8 | u64::from(it));
        Ok(self.bytes.chunks(self.size).map(|element| number(bits(element), unused)).collect())
    }

    fn into_data(self) -> Outcome<Data> {
        if self.shape().iter().any(|&length| length > MOST) {
            return Err(format!("has the shape {:?}, where {MOST} is the most", self.shape()));
        }
        Ok(Data::new(self.shape(), Content::Dense { order: self.order(), values: self.numbers()? }))
    }

    /// The last index varies fastest.
    fn by_rows(self) -> Outcome<Vec<f64>> {
        if self.header.order() == Order::C {
            return self.numbers();
        }
        let order: Vec<_> = (0..self.shape().len()).collect();
        self.into_data()?.dense(&order).ok_or_else(|| "needs more memory than there is".into())
    }
}

fn member(archive: &mut Archive, name: &str) -> Outcome<Array> {
    match archive.by_name(&format!("{name}.npy")) {
        Ok(entry) => Array::read(entry).map_err(|it| format!("has an array `{name}` that {it}")),
        Err(zip::result::ZipError::FileNotFound) => Err(format!("needs an array `{name}`")),
        Err(cause) => Err(format!("has an array `{name}` that cannot be read: {cause}")),
    }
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
    member(archive, name)?.by_rows()?.into_iter().enumerate().map(check).collect()
}

fn sparse(archive: &mut Archive) -> Outcome<Data> {
    let format = String::from_utf8_lossy(&member(archive, "format")?.bytes).replace('\0', "");
    let shape = integers(archive, "shape", 0..MOST as i64 + 1)?;
    let data = member(archive, "data")?;
    let (layout, mut values) = (data.shape(), data.by_rows()?);
    let indices = match (&*format, &shape[..], &layout[..]) {
        ("coo", [_, ..], _) => coordinates(archive, &shape, values.len())?,
        ("csr", &[n], _) => compressed(archive, [1, n], [1, 1], &mut values)?.split_off(1),
        ("csr", &[m, n], _) => compressed(archive, [m, n], [1, 1], &mut values)?,
        ("csc", &[m, n], _) => {
            compressed(archive, [n, m], [1, 1], &mut values)?.into_iter().rev().collect()
        }
        ("bsr", &[m, n], &[_, r @ 1..=MOST, c @ 1..=MOST]) => {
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
    if let (&[m, n], Some(_)) = (shape, archive.index_for_name("row.npy")) {
        return Ok(vec![integers(archive, "row", 0..m)?, integers(archive, "col", 0..n)?]);
    }
    let all = integers(archive, "coords", 0..MOST as i64)?;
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
    let offsets = integers(archive, "offsets", -(MOST as i64)..MOST as i64)?;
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

fn npy(descr: &str, shape: &[usize], bytes: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let lengths: String = shape.iter().map(|length| format!("{length},")).collect();
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({lengths}), }}");
    // The data starts at a multiple of 64 bytes.
    let mut file = [b"\x93NUMPY\x01\x00\xb6\x00", format!("{header:181}\n").as_bytes()].concat();
    file.extend(bytes);
    file
}

fn floats(shape: &[usize], values: &[f64], element: Scalar) -> Vec<u8> {
    match element {
        Scalar::F32 => npy("<f4", shape, values.iter().flat_map(|&it| (it as f32).to_le_bytes())),
        _ => npy("<f8", shape, values.iter().flat_map(|it| it.to_le_bytes())),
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
        npy("<i4", shape, all.iter().flat_map(|it| it.to_le_bytes()))
    };
    let wide = |all: &[usize]| {
        npy("<i8", &[all.len()], all.iter().flat_map(|&it| (it as i64).to_le_bytes()))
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
        ("format", npy("|S3", &[], kind.bytes())),
        ("shape", wide(&data.shape)),
        ("data", floats(&[count], &values, element)),
        ("_is_array", npy("|b1", &[], [1])),
    ]);
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default()
        .compression_method(zip::CompressionMethod::Stored)
        .large_file(true);
    for (name, bytes) in members {
        archive.start_file(format!("{name}.npy"), options)?;
        archive.write_all(&bytes)?;
    }
    Ok(archive.finish()?.into_inner())
}
