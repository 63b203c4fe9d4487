//! Text files of numbers. They are read line by line, so that a fault has its place.

use std::fmt::{Display, Write};
use std::io::{BufRead, BufReader};
use std::path::Path;

use foehn_driver::{Error, Result};
use foehn_middle::diagnostic::Code;
use foehn_middle::scalar::{Constant, Scalar};

use crate::MAX_RANK;
use crate::run::data::Data;

const LINE_BYTES: usize = 1 << 20;

pub struct Lines {
    reader: Box<dyn BufRead>,
    file: String,
    tensor: String,
    comment: char,
    number: usize,
    line: String,
    /// The last line ended in CR, so a LF that follows belongs to it.
    is_after_cr: bool,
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
        Ok(Lines {
            reader,
            file,
            tensor,
            comment,
            number: 0,
            line: String::new(),
            is_after_cr: false,
        })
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

    /// The next line, whatever it holds. It may end in LF, CR or both.
    pub fn next_raw(&mut self) -> Result<Option<&str>> {
        let mut bytes = std::mem::take(&mut self.line).into_bytes();
        bytes.clear();
        let outcome = self.read_line(&mut bytes);
        self.number += usize::from(!matches!(outcome, Ok(false)));
        if !outcome.map_err(|cause| self.refuse(format!("cannot be read: {cause}")))? {
            return Ok(None);
        }
        if bytes.len() > LINE_BYTES {
            return Err(self.refuse("has a line that is too long"));
        }
        if bytes.contains(&0) {
            return Err(self
                .refuse("holds a zero byte, so it is binary or UTF-16")
                .help("save it as UTF-8"));
        }
        self.line = String::from_utf8(bytes)
            .unwrap_or_else(|fault| String::from_utf8_lossy(fault.as_bytes()).into_owned());
        Ok(Some(self.text()))
    }

    /// Says whether there was a line. It stops early in one that is too long.
    fn read_line(&mut self, bytes: &mut Vec<u8>) -> std::io::Result<bool> {
        if std::mem::take(&mut self.is_after_cr) && self.reader.fill_buf()?.starts_with(b"\n") {
            self.reader.consume(1);
        }
        while bytes.len() <= LINE_BYTES {
            let buffer = self.reader.fill_buf()?;
            let end = buffer.iter().position(|byte| b"\r\n".contains(byte));
            let length = end.map_or(buffer.len(), |end| end + 1);
            bytes.extend(&buffer[..length]);
            self.reader.consume(length);
            if end.is_some() || length == 0 {
                break;
            }
        }
        self.is_after_cr = bytes.ends_with(b"\r");
        Ok(!bytes.is_empty())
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
        match parsed.map_err(|_| self.unexpected(field, "a number"))? {
            value if f64::is_infinite(value) && field.contains(|c: char| c.is_ascii_digit()) => {
                Err(self.unexpected(field, "a number that fits 64 bits"))
            }
            value => Ok(value),
        }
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

/// How many values are not zero, and a line for each, with `columns` indices from 1.
pub fn entry_lines(data: &Data, columns: usize, element: Scalar) -> (usize, String) {
    let (mut count, mut lines) = (0, String::new());
    data.for_each(|at, value| {
        if value != 0.0 {
            for index in at.iter().chain(std::iter::repeat(&0)).take(columns) {
                write!(lines, "{} ", index + 1).expect("a string takes any text");
            }
            push_value(&mut lines, value, element);
            count += 1;
        }
    });
    (count, lines)
}
