//! `#include`. System headers and the DSL's own are never read; what a stencil may want of their
//! macros is listed here.

use std::path::{Path, PathBuf};

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;

use super::{DirectiveKind, Preprocessor};
use crate::gtclang::lex::{Kind, Lexer, Token};
use crate::gtclang::limits;
use crate::gtclang::tokens::spell;

pub const ALWAYS_DEFINED: &[&str] = &["__cplusplus 201402L"];

const MATH: &[&str] = &[
    "M_E 2.718281828459045",
    "M_LOG2E 1.4426950408889634",
    "M_LOG10E 0.4342944819032518",
    "M_LN2 0.6931471805599453",
    "M_LN10 2.302585092994046",
    "M_PI 3.141592653589793",
    "M_PI_2 1.5707963267948966",
    "M_PI_4 0.7853981633974483",
    "M_1_PI 0.3183098861837907",
    "M_2_PI 0.6366197723675814",
    "M_2_SQRTPI 1.1283791670955126",
    "M_SQRT2 1.4142135623730951",
    "M_SQRT1_2 0.7071067811865476",
    "HUGE_VAL (1.0 / 0.0)",
    "INFINITY (1.0 / 0.0)",
    "NAN (0.0 / 0.0)",
];

const FLOAT: &[&str] = &[
    "DBL_EPSILON 0x1p-52",
    "DBL_MIN 0x1p-1022",
    "DBL_MAX 0x1.fffffffffffffp1023",
    "FLT_EPSILON 0x1p-23",
    "FLT_MIN 0x1p-126",
    "FLT_MAX 0x1.fffffep127",
];

const LIMITS: &[&str] = &["INT_MAX 2147483647", "INT_MIN (-2147483647 - 1)"];

/// The macros of a standard header, if `name` is one that people also include in quotes.
fn standard_macros(name: &str) -> Option<&'static [&'static str]> {
    match name {
        "cmath" | "math.h" => Some(MATH),
        "cfloat" | "float.h" => Some(FLOAT),
        "climits" | "limits.h" => Some(LIMITS),
        "assert.h" | "stddef.h" | "stdint.h" | "stdio.h" | "stdlib.h" | "string.h" => Some(&[]),
        _ => None,
    }
}

fn declares_dsl(name: &str) -> bool {
    name.starts_with("gtclang_dsl_defs/")
        || name == "gridtools/clang_dsl.hpp"
        || name.starts_with("gridtools/clang/")
}

/// Whether a header in `<...>` belongs to the compiler, the C library, Boost or GridTools. Those
/// cannot be read without a compiler's own macros.
fn is_system_header(folder: &Path, name: &str) -> bool {
    let is_toolchain =
        || ["stdio.h", "stddef.h", "cstddef"].iter().any(|it| folder.join(it).is_file());
    !name.starts_with("boost/preprocessor")
        && (name.starts_with("boost/") || name.starts_with("gridtools/") || is_toolchain())
}

/// The same for every path to one file.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

pub struct Header {
    name: String,
    is_quoted: bool,
}

impl Header {
    pub fn spelled(tokens: &[Token]) -> Option<Header> {
        let (name, is_quoted) = match tokens {
            [string, ..] if string.kind == Kind::String => {
                (string.text.strip_prefix('"')?.strip_suffix('"')?.to_owned(), true)
            }
            [open, rest @ ..] if open.is("<") => {
                (spell(&rest[..rest.iter().position(|token| token.is(">"))?]), false)
            }
            _ => return None,
        };
        Some(Header { name, is_quoted })
    }
}

impl Preprocessor<'_, '_> {
    pub(super) fn predefine(&mut self, definitions: &[&str]) -> Option<()> {
        definitions.iter().try_for_each(|definition| {
            let tokens = Lexer::new(Span::NONE.file, definition);
            self.define(&tokens.collect::<Vec<_>>(), Span::NONE)
        })
    }

    fn find(&self, header: &Header) -> Option<PathBuf> {
        let beside = self.open.last().and_then(|file| file.path.parent());
        let folders = self.include_dirs.iter().map(PathBuf::as_path);
        let folders =
            folders.filter(|folder| header.is_quoted || !is_system_header(folder, &header.name));
        let folders = beside.filter(|_| header.is_quoted).into_iter().chain(folders);
        let absolute = Some(PathBuf::from(&header.name)).filter(|path| path.is_absolute());
        folders.map(|folder| folder.join(&header.name)).chain(absolute).find(|path| path.is_file())
    }

    pub(super) fn exists(&self, header: &Header) -> bool {
        let name = &header.name;
        declares_dsl(name) || standard_macros(name).is_some() || self.find(header).is_some()
    }

    pub(super) fn include(&mut self, operand: &[Token], span: Span) -> Option<DirectiveKind> {
        let header = match Header::spelled(operand) {
            None => Header::spelled(&self.expand_all(operand.to_vec(), span)?),
            header => header,
        };
        let Some(header) = header else {
            return self.findings.error(Code::Directive, span, "expected \"FILE\" or <FILE>");
        };
        if declares_dsl(&header.name) {
            return Some(DirectiveKind::IncludeDsl);
        }
        if header.name.starts_with("driver-includes/") {
            return Some(DirectiveKind::Other);
        }
        let Some(path) = self.find(&header) else {
            match standard_macros(&header.name) {
                Some(definitions) => self.predefine(definitions)?,
                None if header.is_quoted => {
                    let message = format!("cannot find `{}`", header.name);
                    let error = Diagnostic::error(Code::IncludeNotFound, span, message);
                    return self.findings.refuse(error.help("name its folder with `-I`"));
                }
                None => {}
            }
            return Some(DirectiveKind::Other);
        };
        let identity = identity(&path);
        if self.read_once.contains(&identity) {
            return Some(DirectiveKind::Include { path: identity, file: None });
        }
        if self.open.len() >= limits::INCLUDE_DEPTH {
            let message = format!("includes are nested more than {} deep", limits::INCLUDE_DEPTH);
            let error = Diagnostic::error(Code::Limit, span, message);
            return self.findings.refuse(error.help("a header may lack `#pragma once`"));
        }
        let file = self.files.read(&path, span, self.findings)?;
        self.enter(file, &path);
        Some(DirectiveKind::Include { path: identity, file: Some(file) })
    }
}
