//! `foehn run`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use foehn_driver::run::{Arrangement, Trial, npz};
use foehn_driver::{Error, Result, outputs};
use foehn_middle::domain::Domain;
use foehn_middle::geometry::Axis;
use foehn_middle::interp::Array;
use foehn_middle::signature::Signature;

use crate::arguments::{Input, Selection, Tuning, triple};
use crate::console::Console;

#[derive(Clone, Copy, ValueEnum)]
enum Engine {
    /// Compile to C and run that
    C,
    /// The interpreter, which is slow and needs no C compiler
    Interp,
}

#[derive(Args)]
pub struct Run {
    /// An array for each field, named after it and indexed [i, j, k]
    #[arg(long = "input", value_name = "IN.npz")]
    arrays: PathBuf,
    /// Where to write every field afterwards
    #[arg(short, long, value_name = "OUT.npz")]
    output: PathBuf,
    /// Points along each axis, halos included [default: the smallest among the arrays]
    #[arg(long, value_name = "NI,NJ,NK", value_parser = triple)]
    size: Option<[i64; 3]>,
    /// The halo on both sides of each axis
    #[arg(long, value_name = "HI,HJ,HK", value_parser = triple, default_value = "3,3,0")]
    halo: [i64; 3],
    /// How many times to run it
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    steps: u64,
    #[arg(long, value_enum, default_value = "c")]
    engine: Engine,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    tuning: Tuning,
}

impl Run {
    pub fn run(self, console: &Console) -> Result<()> {
        let program = self.input.program(&self.tuning, console)?;
        let stencil = program.select_one(self.selection.stencil.as_deref())?;
        let signature = &program.checked.signatures[stencil];
        program.require_self_contained([stencil])?;
        let scalars = self.selection.scalars(&program, &[stencil])?;
        let (fields, shapes): (Vec<_>, Vec<_>) =
            npz::read(&self.arrays, &signature.fields)?.into_iter().unzip();
        let size = self.size.map_or_else(|| size_of(signature, &fields), Ok)?;
        let mut trial = Trial { domain: Domain::new(size, self.halo), fields, scalars };
        match self.engine {
            Engine::Interp => {
                (0..self.steps).try_for_each(|_| trial.interpret(&program, stencil))?
            }
            Engine::C => {
                let (library, _) = self.tuning.library(&program, &[stencil], console)?;
                trial.execute(&library, 0, &[Arrangement::Fastest], self.steps)?;
            }
        }
        let arrays = signature.fields.iter().zip(&trial.fields).zip(&shapes);
        let archive = npz::encode(
            arrays.map(|((field, array), shape)| (field.name.as_str(), array, &shape[..])),
        );
        let archive = archive.map_err(|cause| Error::io("write", &self.output, cause))?;
        outputs::write_file(&self.output, archive, &program.source.files)
    }
}

/// Staggered fields are larger than the domain. A smaller one than the rest is more likely a
/// mistake than a wish to compute less, so sizes may differ by one at most.
fn size_of(signature: &Signature, arrays: &[Array]) -> Result<[i64; 3]> {
    let mut size = [0; 3];
    for axis in Axis::ALL {
        let fields = signature.fields.iter().zip(arrays).filter(|(field, _)| field.axes.has(axis));
        let lengths = fields.map(|(field, array)| (array.shape()[axis], &field.name));
        let fault = match (lengths.clone().min(), lengths.max()) {
            (Some((least, _)), Some((most, _))) if most <= least + 1 => {
                size[axis] = least as i64;
                continue;
            }
            (Some((least, short)), Some((most, long))) => {
                format!("along {axis}, `{short}` has {least} points and `{long}` has {most}")
            }
            _ => format!("no field has a {axis} axis"),
        };
        return Err(Error::new(
            "bad-input",
            format!("cannot tell the size of the domain: {fault}"),
        )
        .help("give it with --size NI,NJ,NK"));
    }
    Ok(size)
}
