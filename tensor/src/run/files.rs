//! The kinds of file that hold a tensor, and FROSTT's among them.

use std::fmt::Write;
use std::path::Path;

use crate::Format;
use foehn_middle::diagnostic::Code;
use foehn_middle::scalar::Scalar;

use super::data::{Content, Data, MOST};
use super::text::{self, Lines};
use super::{market, numpy};
use foehn_driver::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    MatrixMarket,
    Frostt,
    Npy,
    /// As SciPy's `save_npz` writes it.
    Npz,
}

impl FileType {
    pub fn of(path: &Path) -> Result<FileType> {
        match path.extension().map(|it| it.to_string_lossy().to_lowercase()).as_deref() {
            Some("mtx" | "mm") => Ok(FileType::MatrixMarket),
            Some("tns") => Ok(FileType::Frostt),
            Some("npy") => Ok(FileType::Npy),
            Some("npz") => Ok(FileType::Npz),
            _ => {
                let message = format!("cannot tell what kind of file `{}` is", path.display());
                Err(Error::new(Code::Usage, message)
                    .help("it must end in .mtx, .npy, .npz or .tns"))
            }
        }
    }

    pub fn holds_rank(self, rank: usize) -> bool {
        match self {
            FileType::MatrixMarket => rank <= 2,
            FileType::Frostt | FileType::Npz => rank >= 1,
            FileType::Npy => true,
        }
    }

    /// `data` is a result that was stored in `format`.
    pub fn encode(self, data: &Data, format: &Format, element: Scalar) -> std::io::Result<Vec<u8>> {
        match self {
            FileType::MatrixMarket => Ok(market::encode(data, element)?.into_bytes()),
            FileType::Frostt => Ok(entry_lines(data, data.shape.len(), element).1.into_bytes()),
            FileType::Npy => numpy::encode_dense(data, element),
            FileType::Npz => numpy::encode_sparse(data, format, element),
        }
    }
}

/// Reads the tensor `name`, to which the program gives this rank. A text file may be gzipped.
pub fn read(path: &Path, name: &str, rank: usize) -> Result<Data> {
    let is_gzipped = path.extension().is_some_and(|it| it == "gz");
    let plain = if is_gzipped { path.with_extension("") } else { path.to_owned() };
    match FileType::of(&plain)? {
        FileType::MatrixMarket => market::read(Lines::open(path, name, '%')?),
        FileType::Frostt => read_frostt(Lines::open(path, name, '#')?, rank),
        FileType::Npy => numpy::read_npy(path, name),
        FileType::Npz => numpy::read_npz(path, name),
    }
}

/// A line for each entry: its indices from 1, and its value. Nothing states the shape.
fn read_frostt(mut lines: Lines, rank: usize) -> Result<Data> {
    let (mut shape, mut indices, mut values) = (vec![0; rank], vec![Vec::new(); rank], Vec::new());
    let mut longest = (0, lines.file().to_owned());
    while lines.advance()? {
        let fields = lines.fields(rank + 1, "the indices and the value of an entry")?;
        for mode in 0..rank {
            let index = lines.index(fields[mode], MOST)?;
            indices[mode].push(index as i32);
            shape[mode] = shape[mode].max(index + 1);
            if index >= longest.0 {
                longest = (index + 1, lines.place());
            }
        }
        values.push(lines.value(fields[rank])?);
    }
    let data = Data::new(shape, Content::Entries { indices, values });
    Ok(Data { origin: longest.1, may_grow: true, ..data })
}

/// How many values are not zero, and a line for each, with `columns` indices.
pub(super) fn entry_lines(data: &Data, columns: usize, element: Scalar) -> (usize, String) {
    let (mut count, mut lines) = (0, String::new());
    data.for_each(|at, value| {
        if value != 0.0 {
            for index in at.iter().chain(std::iter::repeat(&0)).take(columns) {
                write!(lines, "{} ", index + 1).expect("a string takes any text");
            }
            text::push_value(&mut lines, value, element);
            count += 1;
        }
    });
    (count, lines)
}
