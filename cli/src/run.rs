//! `foehn run`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use foehn_backends::c;
use foehn_driver::outputs::{File, Naming};
use foehn_driver::run::netcdf::Role;
use foehn_driver::run::{Arrangement, Trial, netcdf, npz};
use foehn_driver::{Error, Result};
use foehn_middle::diagnostic::Code;
use foehn_middle::domain::Domain;
use foehn_middle::geometry::Axis;
use foehn_middle::interp::Array;
use foehn_middle::signature::{FieldParam, Signature};

use crate::arguments::{Checking, Input, Overwrite, Selection, Tuning, accept, library, triple};
use crate::boundaries::Boundaries;
use crate::console::Console;
use crate::engine::Kind;

#[derive(Clone, Copy, ValueEnum)]
enum Engine {
    /// Compile to C and run that
    C,
    /// The interpreter, which is slow and needs no C compiler
    Interp,
    /// Compile to CUDA and run that on a GPU
    Cuda,
    /// Run the same CUDA on this processor, which needs neither nvcc nor a GPU
    CudaHost,
}

impl Engine {
    fn compiled(self) -> Option<Kind> {
        match self {
            Engine::C => Some(Kind::C),
            Engine::Interp => None,
            Engine::Cuda => Some(Kind::Cuda),
            Engine::CudaHost => Some(Kind::CudaHost),
        }
    }
}

#[derive(Args)]
pub struct Run {
    /// An array named after each field: NumPy's .npz, indexed [i, j, k], or NetCDF
    #[arg(long = "input", value_name = "IN")]
    arrays: PathBuf,
    /// Where to write every field afterwards: NetCDF if the name ends in .nc, or else .npz
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The axis of a NetCDF dimension whose name does not tell, as in west_east=i; or `data` for a data dimension
    #[arg(long = "dim", value_name = "NAME=AXIS", value_delimiter = ',', value_parser = dimension)]
    dimensions: Vec<(String, Role)>,
    /// Points along each axis, halos included [default: the smallest among the arrays]
    #[arg(long, value_name = "NI,NJ,NK", value_parser = triple)]
    size: Option<[i64; 3]>,
    /// The halo on both sides of each axis
    #[arg(long, value_name = "HI,HJ,HK", value_parser = triple, default_value = "3,3,0")]
    halo: [i64; 3],
    /// How many times to run it
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    steps: u64,
    #[command(flatten)]
    boundaries: Boundaries,
    /// What runs the stencil
    #[arg(long, value_enum, default_value = "c")]
    engine: Engine,
    #[command(flatten)]
    overwrite: Overwrite,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    tuning: Tuning,
    #[command(flatten)]
    checking: Checking,
    /// Write this temporary or local variable beside the fields
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Debugging")]
    save: Vec<String>,
}

impl Run {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut source = self.checking.applied(self.input.source(&self.tuning)?);
        source.module.saved = BTreeSet::from_iter(self.save.clone()).into_iter().collect();
        let program = accept(source, console)?;
        let program = self.engine.compiled().unwrap_or(Kind::C).adapt(program, console)?;
        let stencil = program.select_one(self.selection.stencil.as_deref())?;
        let signature = &program.checked.signatures[stencil];
        program.require_self_contained([stencil])?;
        let scalars = self.selection.scalars(&program, &[stencil])?;
        let boundaries = self.boundaries.of(signature)?;
        if !boundaries.is_empty() && program.checked.target.gpu.is_some() {
            return Err(Error::new(Code::Usage, "the CUDA cannot fill halos, as --boundary asks"));
        }
        let guard = self.overwrite.guard(&program.source.files);
        guard.check([(&self.output, Naming::Given)])?;
        let given = program.signature_without_saved(stencil)?;
        let (mut fields, mut form) = self.read(&given)?;
        self.refuse_loss(&form)?;
        let size = self.size.map_or_else(|| size_of(&given, &fields), Ok)?;
        let domain = Domain::new(size, self.halo);
        for saved in &signature.fields.raw[fields.len()..] {
            let array = Trial::zeros(saved, &domain, &|_| 1)?;
            form.add(saved, &array, &self.output)?;
            fields.push(array);
        }
        let mut trial = Trial { domain, fields, scalars };
        let steps = || console.progress(self.steps, "running").wrap_iter(0..self.steps);
        match self.engine.compiled() {
            None if signature.checks.is_some() => {
                return Err(Error::new(
                    Code::Usage,
                    "only compiled code makes checks; leave out --engine",
                ));
            }
            None => steps().try_for_each(|_| {
                trial.fill_halos(signature, &boundaries)?;
                trial.interpret(&program, stencil)
            })?,
            Some(kind) => {
                let options =
                    c::Options { halos: !boundaries.is_empty(), ..self.tuning.c_options() };
                let (library, _) =
                    library(&kind.engine()?, &program, &[stencil], options, console)?;
                trial
                    .execute_each(&library, 0, &[Arrangement::Fastest], &boundaries, steps())
                    .map_err(|error| program.with_place_of_fault(stencil, error))?;
            }
        }
        let content = self.encode(&signature.fields.raw, &trial.fields, form)?;
        guard.write_file(File::named(&self.output, content))
    }

    fn read(&self, signature: &Signature) -> Result<(Vec<Array>, Form)> {
        let fields = &signature.fields.raw;
        if netcdf::holds_netcdf(&self.arrays) {
            let (arrays, description) = netcdf::read(&self.arrays, signature, &self.dimensions)?;
            let own_shape = |(field, array): (&FieldParam, &Array)| {
                field
                    .axes
                    .iter()
                    .map(|axis| array.shape()[axis])
                    .chain(array.dims().iter().copied())
                    .collect()
            };
            let shapes = fields.iter().zip(&arrays).map(own_shape).collect();
            let left_out = description.left_out.clone();
            return Ok((arrays, Form { shapes, description, left_out }));
        }
        if !self.dimensions.is_empty() {
            return Err(Error::new(Code::Usage, "--dim applies only to a NetCDF input"));
        }
        let (stored, left_out) = npz::read(&self.arrays, fields)?;
        let (arrays, shapes): (Vec<_>, _) = stored.into_iter().unzip();
        let description = netcdf::Description::plain(fields, &arrays);
        Ok((arrays, Form { shapes, description, left_out }))
    }

    /// The output may take the place of the input only if it holds all that the input did.
    fn refuse_loss(&self, form: &Form) -> Result<()> {
        let (input, output) = (self.arrays.canonicalize(), self.output.canonicalize());
        if self.overwrite.force || !input.is_ok_and(|input| output.is_ok_and(|it| it == input)) {
            return Ok(());
        }
        let loss = match &form.left_out[..] {
            _ if netcdf::holds_netcdf(&self.arrays) != netcdf::is_netcdf(&self.output) => {
                "its format would change".into()
            }
            [] => return Ok(()),
            names => format!("`{}` would be lost", names.join("`, `")),
        };
        Err(Error::io("write", &self.output, format!("it is the input, and {loss}"))
            .help("write to another file, or replace it with --force"))
    }

    fn encode(&self, fields: &[FieldParam], arrays: &[Array], form: Form) -> Result<Vec<u8>> {
        let path = &self.output;
        if netcdf::is_netcdf(path) {
            return form.description.encode(arrays).map_err(|it| Error::io("write", path, it));
        }
        let all = fields.iter().zip(arrays).zip(&form.shapes);
        let named = all.map(|((field, array), shape)| (field.name.as_str(), array, &shape[..]));
        npz::encode(named).map_err(|it| Error::io("write", path, it))
    }
}

/// How the input held the fields, for an output in either format.
struct Form {
    shapes: Vec<Vec<usize>>,
    description: netcdf::Description,
    /// What the input holds and an output does not.
    left_out: Vec<String>,
}

impl Form {
    fn add(&mut self, field: &FieldParam, array: &Array, output: &Path) -> Result<()> {
        let own_shape = field.axes.iter().map(|axis| array.shape()[axis]);
        self.shapes.push(own_shape.chain(array.dims().iter().copied()).collect());
        match self.description.add(field, array) {
            Err(fault) if netcdf::is_netcdf(output) => Err(Error::io("write", output, fault)),
            _ => Ok(()),
        }
    }
}

fn dimension(text: &str) -> std::result::Result<(String, Role), &'static str> {
    let role = |it| Axis::from_name(it).map(Role::Axis).or((it == "data").then_some(Role::Data));
    let parsed = text.rsplit_once('=').and_then(|(name, it)| Some((name.to_owned(), role(it)?)));
    parsed.ok_or("expected NAME=i, NAME=j, NAME=k or NAME=data")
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
            Code::BadInput,
            format!("cannot tell the size of the domain: {fault}"),
        )
        .help("give it with --size NI,NJ,NK"));
    }
    Ok(size)
}
