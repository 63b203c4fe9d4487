//! Reads files as people save them: with any line ends, a byte-order mark, or in a legacy encoding.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use foehn_middle::diagnostic::Code;
use foehn_middle::limits::FILE_BYTES;
use foehn_middle::source::{FileId, Sources, Span};
use rustc_hash::FxHashMap;

use super::findings::Findings;
use super::limits::TOTAL_BYTES;

/// Stands for a byte that is not UTF-8. It is one byte long, so spans hold for the bytes as well.
pub const SUBSTITUTE: char = '\x7f';

pub struct Files<'a> {
    pub sources: &'a mut Sources,
    /// Every file read, once each.
    pub paths: Vec<PathBuf>,
    /// The bytes of those files whose text differs from them.
    originals: FxHashMap<FileId, Vec<u8>>,
    total_bytes: usize,
}

impl<'a> Files<'a> {
    pub fn new(sources: &'a mut Sources) -> Files<'a> {
        Files { sources, paths: Vec::new(), originals: FxHashMap::default(), total_bytes: 0 }
    }

    pub fn read(&mut self, path: &Path, from: Span, findings: &mut Findings) -> Option<FileId> {
        self.read_through(path, from, findings, Ok)
    }

    /// The text of the file is what `convert` makes of its bytes.
    pub fn read_through(
        &mut self,
        path: &Path,
        from: Span,
        findings: &mut Findings,
        convert: fn(Vec<u8>) -> io::Result<Vec<u8>>,
    ) -> Option<FileId> {
        // Opening a file costs as much as reading a few pages of it.
        const OPENING: usize = 4096;
        let name = path.display().to_string();
        let convert =
            |bytes: Vec<u8>| if bytes.len() > FILE_BYTES { Ok(bytes) } else { convert(bytes) };
        let bytes = match read_bounded(path).and_then(convert) {
            Ok(bytes) => bytes,
            Err(why) => {
                let message = format!("cannot read `{name}`: {why}");
                return findings.error(Code::UnreadableFile, from, message);
            }
        };
        if bytes.len() > FILE_BYTES {
            let message = format!("`{name}` is larger than {} MiB", FILE_BYTES >> 20);
            return findings.error(Code::Limit, from, message);
        }
        self.total_bytes += bytes.len().max(OPENING);
        if self.total_bytes > TOTAL_BYTES {
            let message = format!("the included files add up to over {} MiB", TOTAL_BYTES >> 20);
            return findings.error(Code::Limit, from, message);
        }
        if !self.paths.iter().any(|known| known.as_os_str() == path.as_os_str()) {
            self.paths.push(path.to_owned());
        }
        let bytes = normalise(bytes);
        let file = self.sources.add(name, decode(&bytes));
        if self.text(file).as_bytes() != bytes {
            self.originals.insert(file, bytes);
        }
        Some(file)
    }

    pub fn bytes(&self, file: FileId) -> &[u8] {
        self.originals.get(&file).map_or(self.text(file).as_bytes(), Vec::as_slice)
    }

    pub fn text(&self, file: FileId) -> &str {
        self.sources.get(file).map_or("", |file| &file.text)
    }
}

fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Drops a byte-order mark, turns UTF-16 into UTF-8 and ends every line with a line feed.
fn normalise(bytes: Vec<u8>) -> Vec<u8> {
    let from_utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect();
        String::from_utf16_lossy(&units).into_bytes()
    };
    let mut bytes = match &bytes[..] {
        [0xEF, 0xBB, 0xBF, rest @ ..] => rest.to_vec(),
        [0xFF, 0xFE, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        _ => bytes,
    };
    for at in (0..bytes.len()).rev() {
        if bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n') {
            bytes[at] = b'\n';
        }
    }
    bytes
}

fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| SUBSTITUTE));
    }
    text
}
