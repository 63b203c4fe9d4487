//! Why a call was refused.

use std::fmt;

/// A call that was refused before it wrote anything, a checked run that found a fault, or a build
/// that failed. The message names what is at fault, such as the domain, a level, or a field with its axis and the number of points it lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Error {
        Error(message.into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
