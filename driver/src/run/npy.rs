//! NumPy's `.npy` format, and the `.npz` archives that hold several such files.

use std::io::{self, BufReader, Cursor, Read, Write};

use foehn_middle::scalar::{Constant, Scalar};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::exceeds_memory;

/// The error completes a sentence about the array or the archive, as in "is truncated".
pub type Outcome<T> = Result<T, String>;

/// One array, as its file holds it.
pub struct Npy {
    pub shape: Vec<usize>,
    /// Whether the first index varies fastest.
    pub is_fortran: bool,
    /// The type of an element as NumPy spells it, in quotes.
    pub descr: String,
    /// The elements in the order of the file, each little-endian.
    pub bytes: Vec<u8>,
    kind: TypeChar,
    element_size: usize,
}

impl Npy {
    /// Memory grows with the data that is there, since a header may promise any size.
    pub fn read(mut reader: impl Read) -> Outcome<Npy> {
        let damaged = |cause: io::Error| format!("is damaged or truncated: {cause}");
        let header = NpyHeader::from_reader(&mut reader).map_err(damaged)?;
        let (dtype, shape) = (header.dtype(), header.shape());
        let (DType::Plain(plain), Some(element_size @ 1..)) = (&dtype, dtype.num_bytes()) else {
            return Err(format!("holds {}, not real numbers", dtype.descr()));
        };
        let promised = shape.iter().fold(element_size as f64, |all, &length| all * length as f64);
        if exceeds_memory(promised) {
            return Err(format!("promises the shape {shape:?}, more than memory holds"));
        }
        let mut bytes = Vec::new();
        reader.take(promised as u64 + 1).read_to_end(&mut bytes).map_err(damaged)?;
        if bytes.len() != promised as usize {
            let fault = if bytes.len() < promised as usize { "truncated" } else { "too long" };
            return Err(format!("is {fault}: its shape {shape:?} takes {promised} bytes"));
        }
        let kind = plain.type_char();
        if plain.endianness() == Endianness::Big {
            let word = if kind == TypeChar::UnicodeStr { 4 } else { element_size };
            bytes.chunks_mut(word).for_each(<[u8]>::reverse);
        }
        let shape = shape.iter().map(|&length| length as usize).collect();
        let (is_fortran, descr) = (header.order() == Order::Fortran, dtype.descr());
        Ok(Npy { shape, is_fortran, descr, bytes, kind, element_size })
    }

    /// The type of the elements, if the IR has it.
    pub fn scalar(&self) -> Option<Scalar> {
        let is_stored = |&ty: &Scalar| (kind(ty), ty.bytes()) == (self.kind, self.element_size);
        Scalar::ALL.into_iter().find(is_stored)
    }

    /// The element at a position in the file, if it has at most eight bytes.
    pub fn bits(&self, position: usize) -> u64 {
        let element = &self.bytes[position * self.element_size..][..self.element_size];
        let bits = element.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        // NumPy takes any byte but 0 as true.
        if self.kind == TypeChar::Bool { u64::from(bits != 0) } else { bits }
    }

    /// Elements of any real type, in the order of the file.
    pub fn numbers(&self) -> Outcome<Vec<f64>> {
        let number: fn(u64, usize) -> f64 = match (self.kind, self.element_size) {
            (TypeChar::Float, 8) => |bits, _| f64::from_bits(bits),
            (TypeChar::Float, 4) => |bits, _| f32::from_bits(bits as u32).into(),
            (TypeChar::Float, 2) => |bits, _| Constant::from_bits(Scalar::F16, bits).as_f64(),
            (TypeChar::Int, ..=8) => |bits, unused| ((bits << unused) as i64 >> unused) as f64,
            (TypeChar::Uint | TypeChar::Bool, ..=8) => |bits, _| bits as f64,
            _ => return Err(format!("holds {}, not real numbers of up to 64 bits", self.descr)),
        };
        let (count, unused) = (self.bytes.len() / self.element_size, 64 - 8 * self.element_size);
        Ok((0..count).map(|position| number(self.bits(position), unused)).collect())
    }
}

fn kind(ty: Scalar) -> TypeChar {
    match ty {
        Scalar::I1 => TypeChar::Bool,
        _ if ty.is_integer() => TypeChar::Int,
        _ => TypeChar::Float,
    }
}

/// How NumPy spells a little-endian type.
pub fn descr(ty: Scalar) -> String {
    format!("<{}{}", kind(ty), ty.bytes())
}

/// An `.npy` file of these elements, which are in C order.
pub fn encode(descr: &str, shape: &[usize], bytes: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let lengths: String = shape.iter().map(|length| format!("{length},")).collect();
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({lengths}), }}");
    // The data starts at a multiple of 64 bytes.
    let mut file = [b"\x93NUMPY\x01\x00\xb6\x00", format!("{header:181}\n").as_bytes()].concat();
    file.extend(bytes);
    file
}

/// An `.npz` file that is open for reading.
pub struct Archive(zip::ZipArchive<BufReader<std::fs::File>>);

impl Archive {
    pub fn new(file: std::fs::File) -> Outcome<Archive> {
        let archive = zip::ZipArchive::new(BufReader::new(file));
        archive.map(Archive).map_err(|cause| format!("is not an .npz file: {cause}"))
    }

    /// Those of its arrays, in its own order.
    pub fn names(&self) -> Vec<String> {
        self.0.file_names().filter_map(|it| it.strip_suffix(".npy")).map(str::to_owned).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.index_for_name(&format!("{name}.npy")).is_some()
    }

    pub fn array(&mut self, name: &str) -> Outcome<Npy> {
        match self.0.by_name(&format!("{name}.npy")) {
            Ok(entry) => Npy::read(entry).map_err(|it| format!("has an array `{name}` that {it}")),
            Err(zip::result::ZipError::FileNotFound) => Err(format!("has no array `{name}`")),
            Err(cause) => Err(format!("has an array `{name}` that cannot be read: {cause}")),
        }
    }
}

/// An uncompressed `.npz` file. Each member is the name of an array and its `.npy` file.
pub fn encode_archive<'a>(
    members: impl IntoIterator<Item = (&'a str, Vec<u8>)>,
) -> io::Result<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default()
        .compression_method(zip::CompressionMethod::Stored)
        .large_file(true);
    for (name, file) in members {
        archive.start_file(format!("{name}.npy"), options)?;
        archive.write_all(&file)?;
    }
    Ok(archive.finish()?.into_inner())
}
