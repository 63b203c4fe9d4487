//! The arguments of a run, and how each engine runs on them.

use foehn_middle::boundary::{self, Boundary};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::domain::Domain;
use foehn_middle::geometry::{Anchor, Axes, Axis, Bound};
use foehn_middle::interp::{self, Array, Scalars};
use foehn_middle::limits::TRIPS;
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::signature::{FieldIndex, FieldParam, Signature};

use super::{Arrangement, Library, Memory};
use crate::{Error, Program, Result};

/// Gives the length of a field's data dimension, of those that the stencil leaves open the one with this number.
pub type Lengths<'a> = &'a dyn Fn(FieldIndex, usize) -> usize;

#[derive(Clone, Debug)]
pub struct Trial {
    pub domain: Domain,
    pub fields: Vec<Array>,
    pub scalars: Scalars,
}

impl Trial {
    /// Random fields on a compute domain of this size, with exactly the halos that the stencil needs.
    /// Scalars that are not `given` are random too, unless they have a default other than zero.
    pub fn random(
        signature: &Signature,
        points: [i64; 3],
        given: &Scalars,
        seed: u64,
    ) -> Result<Trial> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let scalars = random_scalars(signature, points[Axis::K], given, &mut rng);
        // Many kernels make sense only for positive data, and others branch on the sign.
        let is_positive = rng.bool();
        let domain = tight_domain(signature, points, &scalars);
        Trial::filled(signature, domain, scalars, is_positive, &mut rng)
    }

    /// Positive data, which keeps maths functions off their slow paths, and the scalars' defaults.
    pub fn for_timing(
        signature: &Signature,
        domain: Domain,
        lengths: Lengths,
        given: &Scalars,
    ) -> Result<Trial> {
        let mut rng = fastrand::Rng::with_seed(0);
        let flags = signature
            .scalars
            .iter()
            .filter(|it| it.initial.is_true() || it.initial.ty() == Scalar::I1);
        let given = flags.map(|it| (it.name.clone(), it.initial)).chain(given.clone()).collect();
        let scalars = random_scalars(signature, domain.points(Axis::K), &given, &mut rng);
        Trial::with_lengths(signature, domain, lengths, scalars, true, &mut rng)
    }

    /// Random fields on any domain, whether or not it suits the stencil.
    pub fn filled(
        signature: &Signature,
        domain: Domain,
        scalars: Scalars,
        is_positive: bool,
        rng: &mut fastrand::Rng,
    ) -> Result<Trial> {
        // Lengths that differ from each other show an index that goes to the wrong dimension.
        let first = if signature.has_dims() { rng.usize(..5) } else { 0 };
        let lengths = |field: FieldIndex, number| 1 + (first + field.index() + 2 * number) % 5;
        Trial::with_lengths(signature, domain, &lengths, scalars, is_positive, rng)
    }

    fn with_lengths(
        signature: &Signature,
        domain: Domain,
        lengths: Lengths,
        scalars: Scalars,
        is_positive: bool,
        rng: &mut fastrand::Rng,
    ) -> Result<Trial> {
        domain.validate().map_err(|fault| Error::new(Code::BadInput, fault))?;
        let field = |(index, field): (FieldIndex, &FieldParam)| {
            let mut array = Trial::zeros(field, &domain, &|number| lengths(index, number))?;
            for (at, number) in array.places() {
                array.set_element(at, number, random_value(field.element, rng, is_positive));
            }
            if field.axes == Axes::NONE && !field.dims.is_empty() && field.element != Scalar::I1 {
                make_searchable(&mut array, is_positive);
            }
            Ok(array)
        };
        Ok(Trial {
            domain,
            fields: signature.fields.iter_enumerated().map(field).collect::<Result<_>>()?,
            scalars,
        })
    }

    /// A field that covers the domain. `open_length` takes the number of a length that it leaves open.
    pub fn zeros(
        field: &FieldParam,
        domain: &Domain,
        open_length: &dyn Fn(usize) -> usize,
    ) -> Result<Array> {
        let shape =
            Axis::ALL.map(|axis| if field.axes.has(axis) { domain.size[axis] as usize } else { 1 });
        let too_large = || {
            let [ni, nj, nk] = shape;
            Error::new(
                Code::BadInput,
                format!("out of memory for field `{}` of {ni} x {nj} x {nk} points", field.name),
            )
        };
        let mut open = (0..).map(open_length);
        let dims =
            field.dims.iter().filter_map(|it| it.map(|it| it as usize).or_else(|| open.next()));
        let dims = Vec::from_iter(dims);
        Array::zeros_with_dims(field.element, shape, &dims).ok_or_else(too_large)
    }

    /// Runs an entry as the front end made it.
    pub fn interpret(&mut self, program: &Program, index: usize) -> Result<()> {
        self.interpret_up_to(program, index, None)
    }

    /// The same on random data, on which a loop that does not end is an error.
    pub fn interpret_random(&mut self, program: &Program, index: usize) -> Result<()> {
        self.interpret_up_to(program, index, Some(TRIPS))
    }

    fn interpret_up_to(
        &mut self,
        program: &Program,
        index: usize,
        most_trips: Option<i32>,
    ) -> Result<()> {
        let (module, entry) = match program.source.module.saved[..] {
            [] => (&program.source.module, program.entry(index)),
            // Only a pass gives it the fields that it saves.
            _ => (&program.checked.module, &program.checked.module.functions[index]),
        };
        interp::run_up_to(module, entry, &self.domain, &mut self.fields, &mut self.scalars, most_trips).map_err(
            |error| match error {
                interp::Error::Program(diagnostic) => {
                    Error::located(vec![*diagnostic], &program.source.sources)
                }
                interp::Error::Endless(span) => {
                    let message = format!("on random data, this loop goes on for more than {TRIPS} trips");
                    let help = "let it end whatever the data are, as at the last index, or try the stencil on your own data with `foehn run`";
                    let error = Diagnostic::error(Code::Limit, span, message).help(help);
                    Error::located(vec![error], &program.source.sources)
                }
                interp::Error::Call(message) => Error::new(Code::BadInput, message),
            },
        )
    }

    /// Does for the interpreter what `NAME_fill_halos` does for the C.
    pub fn fill_halos(
        &mut self,
        signature: &Signature,
        boundaries: &[[Boundary; 3]],
    ) -> Result<()> {
        self.domain.validate().map_err(|fault| Error::new(Code::BadInput, fault))?;
        for ((index, array), &along) in
            signature.fields.indices().zip(&mut self.fields).zip(boundaries)
        {
            boundary::fill(array, &self.domain, signature, index, along);
        }
        Ok(())
    }

    /// Field number `n` gets arrangement number `n`, and the list repeats.
    pub fn lay_out(&self, arrangements: &[Arrangement]) -> Result<Vec<Memory>> {
        let halo = self.domain.halo_low[Axis::I] as usize;
        self.fields
            .iter()
            .zip(arrangements.iter().cycle())
            .map(|(field, &it)| Memory::new(field, it, halo))
            .collect()
    }

    /// The same, where the library's code can reach them.
    pub fn lay_out_for(
        &self,
        library: &Library,
        arrangements: &[Arrangement],
    ) -> Result<Vec<Memory>> {
        let mut memories = self.lay_out(arrangements)?;
        if let Some(device) = library.device {
            memories.iter_mut().try_for_each(|it| it.move_to(device))?;
        }
        Ok(memories)
    }

    /// Runs the library's kernel with this index.
    pub fn execute(
        &mut self,
        library: &Library,
        index: usize,
        arrangements: &[Arrangement],
        steps: u64,
    ) -> Result<()> {
        self.execute_each(library, index, arrangements, &[], 0..steps)
    }

    /// The same, once for each item, so that an iterator can report progress. Each step first fills
    /// the halos of as many fields as there are `boundaries`.
    pub fn execute_each(
        &mut self,
        library: &Library,
        index: usize,
        arrangements: &[Arrangement],
        boundaries: &[[Boundary; 3]],
        steps: impl Iterator,
    ) -> Result<()> {
        let (mut instance, mut memories) =
            (library.create(index, &self.domain)?, self.lay_out_for(library, arrangements)?);
        instance.set_scalars(&self.scalars);
        for _ in steps {
            for (field, (memory, &along)) in memories.iter_mut().zip(boundaries).enumerate() {
                instance.fill_halos(field, memory, along)?;
            }
            instance.bind(&mut memories)()?;
        }
        library.wait()?;
        memories.iter_mut().try_for_each(Memory::move_to_host)?;
        self.scalars.extend(instance.scalars());
        self.fields = memories.iter().map(Memory::to_array).collect();
        if memories.into_iter().all(Memory::is_intact) {
            return Ok(());
        }
        Err(Error::new(Code::Mismatch, "the compiled code wrote outside its fields"))
    }
}

fn random_scalars(
    signature: &Signature,
    levels: i64,
    given: &Scalars,
    rng: &mut fastrand::Rng,
) -> Scalars {
    let mut scalars = given.clone();
    for (index, scalar) in signature.scalars.iter_enumerated() {
        let value = match scalar.initial.ty() {
            ty if signature.levels.contains(&index) => {
                Constant::int(ty, rng.i64(0..levels.max(1) + signature.highest_level(index)))
            }
            ty if scalar.initial.is_true() && (ty.is_float() || rng.bool()) => scalar.initial,
            ty => random_value(ty, rng, true),
        };
        scalars.entry(scalar.name.clone()).or_insert(value);
    }
    scalars
}

fn random_value(ty: Scalar, rng: &mut fastrand::Rng, is_positive: bool) -> Constant {
    let sign = if is_positive || rng.bool() { 1 } else { -1 };
    match ty {
        Scalar::I1 => Constant::bool(rng.bool()),
        _ if ty.is_integer() => Constant::int(ty, sign * rng.i64(0..5)),
        _ => Constant::float(ty, sign as f64 * (0.5 + 2.0 * rng.f64())),
    }
}

/// Each row of a table rises, from no more than any [`random_value`] to more than all of them.
fn make_searchable(table: &mut Array, is_positive: bool) {
    let (ty, length) = (table.element(), table.dims()[table.dims().len() - 1]);
    let lowest = if is_positive { 0.5 } else { -5.0 };
    for start in (0..table.elements()).step_by(length) {
        let mut row =
            Vec::from_iter((start..start + length).map(|it| table.get_element([0; 3], it)));
        row.sort_by(|a, b| a.as_f64().total_cmp(&b.as_f64()));
        row[0] = Constant::float(ty, lowest);
        row[length - 1] = Constant::float(ty, 5.0);
        (start..).zip(row).for_each(|(number, value)| table.set_element([0; 3], number, value));
    }
}

fn tight_domain(signature: &Signature, points: [i64; 3], scalars: &Scalars) -> Domain {
    let mut domain = Domain::default();
    let level = |Bound { anchor, offset }| {
        i64::from(offset)
            + match anchor {
                Anchor::Start => 0,
                Anchor::End => points[Axis::K] - 1,
                Anchor::Context(id) => {
                    scalars[&signature.scalars[signature.scalar_of(id)].name].as_i64()
                }
            }
    };
    for it in
        signature.footprints.iter().filter(|it| level(it.levels.first) <= level(it.levels.last))
    {
        for axis in signature.fields[it.field].axes.iter() {
            let (first, last) = if axis == Axis::K {
                (level(it.levels.first), level(it.levels.last))
            } else if let Some((extent, within)) = it.part {
                let index = |Bound { anchor, offset }| {
                    i64::from(offset) + if anchor == Anchor::End { points[axis] - 1 } else { 0 }
                };
                let (low, high) = (
                    i64::from(extent.low.0[axis]),
                    points[axis] - 1 + i64::from(extent.high.0[axis]),
                );
                within
                    .along(axis)
                    .map_or((low, high), |it| (low.max(index(it.first)), high.min(index(it.last))))
            } else {
                (0, points[axis] - 1)
            };
            domain.halo_low[axis] =
                domain.halo_low[axis].max(-first - i64::from(it.reach.low.0[axis]));
            domain.halo_high[axis] = domain.halo_high[axis]
                .max(last + i64::from(it.reach.high.0[axis]) + 1 - points[axis]);
        }
    }
    domain.size =
        Axis::ALL.map(|axis| domain.halo_low[axis] + points[axis] + domain.halo_high[axis]);
    domain
}
