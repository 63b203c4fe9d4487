//! The kinds of file that hold a tensor.

mod frostt;
mod lines;
mod market;
mod numpy;
mod weights;

use std::path::Path;

use foehn_driver::run::netcdf::holds_netcdf;
use foehn_driver::{Error, Result};
use foehn_middle::diagnostic::Code;
use foehn_middle::scalar::Scalar;

use self::lines::Lines;
use super::data::Data;
use crate::Format;

/// The error completes a sentence about the tensor.
type Outcome<T> = std::result::Result<T, String>;

/// The kinds that can be written as well as read.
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
                    .help("it must end in .mtx, .npy, .npz or .tns; an input may also be regridding weights in .nc"))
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
            FileType::Frostt => Ok(frostt::encode(data, element).into_bytes()),
            FileType::Npy => numpy::encode_dense(data, element),
            FileType::Npz => numpy::encode_sparse(data, format, element),
        }
    }
}

/// Reads the tensor `name`, to which the program gives this rank. A text file may be gzipped.
pub fn read(path: &Path, name: &str, rank: usize) -> Result<Data> {
    let unreadable = |cause| Error::io("read", path, cause);
    let open = || std::fs::File::open(path).map_err(unreadable);
    let is_gzipped = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("gz"));
    let plain = if is_gzipped { path.with_extension("") } else { path.to_owned() };
    let outcome = match FileType::of(&plain) {
        Ok(FileType::MatrixMarket) => return market::read(Lines::open(path, name, '%')?),
        Ok(FileType::Frostt) => return frostt::read(Lines::open(path, name, '#')?, rank),
        _ if is_gzipped => Err("is gzipped, which only .mtx and .tns files may be".into()),
        Ok(FileType::Npy) => numpy::read_npy(open()?),
        Ok(FileType::Npz) => numpy::read_npz(open()?, name),
        Err(_) if holds_netcdf(path) => {
            weights::read(std::fs::read(path).map_err(unreadable)?, rank)
        }
        Err(unknown) => return Err(unknown),
    };
    let origin = path.display().to_string();
    match outcome {
        Ok(data) => Ok(Data { origin, ..data }),
        Err(fault) => Err(Error::new(Code::BadInput, format!("{origin}: `{name}` {fault}"))),
    }
}
