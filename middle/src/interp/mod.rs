//! The interpreter, which defines what the stencil IR means.
//!
//! It runs IR from any stage of the pipeline, slowly and plainly. It shares no logic with the
//! passes: it binds calls, grows extents and finds feedback by its own means, so that agreeing with
//! it says something.

mod array;
mod machine;
mod resolve;
mod rules;

use std::collections::BTreeMap;
use std::fmt;

pub use array::Array;

use crate::diagnostic::Diagnostic;
use crate::domain::Domain;
use crate::scalar::Constant;
use crate::source::Span;
use crate::stencil::{Function, Module};

/// Globals and context constants by name. One that is absent has its initial value.
pub type Scalars = BTreeMap<String, Constant>;

#[derive(Clone, Debug)]
pub enum Error {
    /// The program needs something that only compiled code has.
    Program(Box<Diagnostic>),
    /// The domain, the fields or the scalars do not suit the stencil.
    Call(String),
    /// This loop took more trips than [`run_up_to`] allowed.
    Endless(Span),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Program(diagnostic) => f.write_str(&diagnostic.message),
            Error::Call(message) => f.write_str(message),
            Error::Endless(_) => f.write_str("a loop does not end"),
        }
    }
}

impl std::error::Error for Error {}

/// Runs an entry once, with one array for each parameter. Globals that it assigns are updated in
/// `scalars`. After an error nothing has been written.
///
/// The module must be one that [`check`](crate::pipeline::check) accepts.
pub fn run(
    module: &Module,
    entry: &Function,
    domain: &Domain,
    fields: &mut [Array],
    scalars: &mut Scalars,
) -> Result<(), Error> {
    run_up_to(module, entry, domain, fields, scalars, None)
}

/// The same, but it may give up on a `loop` after so many trips.
pub fn run_up_to(
    module: &Module,
    entry: &Function,
    domain: &Domain,
    fields: &mut [Array],
    scalars: &mut Scalars,
    most_trips: Option<i32>,
) -> Result<(), Error> {
    domain.validate().map_err(Error::Call)?;
    if fields.len() != entry.params.len() {
        let (name, wanted, given) = (&entry.name, entry.params.len(), fields.len());
        return Err(Error::Call(format!("`{name}` takes {wanted} fields, not {given}")));
    }
    let mut program = resolve::resolve(module, entry).map_err(Error::Program)?;
    rules::grow_extents(&mut program);
    machine::execute(module, &program, domain, fields, scalars, most_trips)
}
