//! Reads a text file of numbers line by line, and says where it is at fault.

use std::fmt::{Display, Write};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::MAX_RANK;
use foehn_middle::diagnostic::Code;
use foehn_middle::scalar::{Constant, Scalar};

use foehn_driver::{Error, Result};

const LINE_BYTES: u64 = 1 << 20;

pub struct Lines {
    reader: Box<dyn BufRead>,
    file: String,
    tensor: String,
    comment: char,
    number: usize,
    line: String,
}

impl Lines {
    pub fn open(path: &Path, tensor: &str, comment: char) -> Result<Lines> {
        let failed = |cause| Error::io("read", path, cause);
        let mut plain = BufReader::new(std::fs::File::open(path).map_err(failed)?);
        let reader: Box<dyn BufRead> = match plain.fill_buf().map_err(failed)? {
            [0x1f, 0x8b, ..] => {
                Box::new(BufReader::new(flate2::bufread::MultiGzDecoder::new(plain)))
            }
            _ => Box::new(plain),
        };
        let (file, tensor) = (path.display().to_string(), tensor.to_owned());
        Ok(Lines { reader, file, tensor, comment, number: 0, line: String::new() })
    }

    pub fn file(&self) -> &str {
        &self.file
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.number.max(1))
    }

    pub fn refuse(&self, fault: impl Display) -> Error {
        Error::new(Code::BadInput, format!("{}: `{}` {fault}", self.place(), self.tensor))
    }

    /// The next line, whatever it holds.
    pub fn next_raw(&mut self) -> Result<Option<&str>> {
        let mut bytes = std::mem::take(&mut self.line).into_bytes();
        bytes.clear();
        let outcome = (&mut self.reader).take(LINE_BYTES).read_until(b'\n', &mut bytes);
        self.number += usize::from(!matches!(outcome, Ok(0)));
        match outcome.map_err(|cause| self.refuse(format!("cannot be read: {cause}")))? as u64 {
            0 => return Ok(None),
            LINE_BYTES => return Err(self.refuse("has a line that is too long")),
            _ => {}
        }
        self.line = String::from_utf8(bytes)
            .unwrap_or_else(|fault| String::from_utf8_lossy(fault.as_bytes()).into_owned());
        Ok(Some(self.text()))
    }

    fn text(&self) -> &str {
        self.line.trim_start_matches('\u{feff}').trim()
    }

    /// Moves to the next line that is neither blank nor a comment, if there is one.
    pub fn advance(&mut self) -> Result<bool> {
        let comment = self.comment;
        while let Some(line) = self.next_raw()? {
            if !line.is_empty() && !line.starts_with(comment) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The line's fields, of which there must be `count`.
    pub fn fields(&self, count: usize, what: &str) -> Result<[&str; MAX_RANK + 1]> {
        let (mut fields, mut found) = ([""; MAX_RANK + 1], 0);
        for field in self.text().split_whitespace().take_while(|it| !it.starts_with(self.comment)) {
            fields[found.min(MAX_RANK)] = field;
            found += 1;
        }
        if found == count {
            return Ok(fields);
        }
        Err(self.refuse(format!("has {found} fields here, but needs {count} for {what}")))
    }

    pub fn count(&self, field: &str) -> Result<u128> {
        field.parse().map_err(|_| self.unexpected(field, "a whole number from 0"))
    }

    /// Takes an index from 1, and gives it from 0.
    pub fn index(&self, field: &str, length: usize) -> Result<usize> {
        match field.parse::<i128>().map_err(|_| self.unexpected(field, "an index"))? {
            index if (1..=length as i128).contains(&index) => Ok(index as usize - 1),
            index => {
                Err(self.refuse(format!("has the index {index}, out of the range 1 to {length}")))
            }
        }
    }

    /// Fortran writes its exponents with a D.
    pub fn value(&self, field: &str) -> Result<f64> {
        let parsed = field.parse().or_else(|_| field.replace(['d', 'D'], "e").parse());
        parsed.map_err(|_| self.unexpected(field, "a number"))
    }

    fn unexpected(&self, field: &str, what: &str) -> Error {
        let shown: String = field.chars().take(40).collect();
        self.refuse(format!("has `{}` where {what} should be", shown.escape_debug()))
    }
}

/// Ends a line with the shortest digits that read back as the value.
pub fn push_value(text: &mut String, value: f64, element: Scalar) {
    writeln!(text, "{}", Constant::float(element, value)).expect("a string takes any text");
}
