//! Stencils as regions. The statements come from a kernel's plainest loops, and go back into the
//! loop IR in their new order, so the vectoriser and the C printer treat them like any others.

mod extract;
mod lower;

use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::geometry::Window;
use foehn_middle::loops::{self, Kernel};
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::signature::{FieldIndex, Footprint, ScalarParam, Signature};
use foehn_middle::source::Span;
use foehn_middle::stencil::{self as ir, Function, Levels, OpKind, Place};

use self::extract::Extracted;
use crate::sketch::{Request, Specification};
use crate::{Options, Outcome, Result, Strategy, Target, reorder, within_limit};

/// From this many levels on, `--auto` shares out levels instead of tiles of one level.
const DEEP: i64 = 8;

/// A loop around the whole stencil.
#[derive(Clone, Copy)]
pub struct TimeLoop<'a> {
    /// What the scalar `steps` starts as.
    pub steps: i32,
    /// Fields that trade places after each step.
    pub swaps: &'a [[String; 2]],
}

/// Takes a checked entry, and refuses what the model has no subscripts or bounds for.
pub fn require_affine(entry: &Function) -> Result<()> {
    let mut obstacles = Vec::new();
    ir::walk(&entry.body, &mut |op| {
        let obstacle = match (&op.kind, op.kind.place()) {
            (OpKind::Statement(it), _) if it.within != Window::WHOLE => {
                "runs a statement on a part of its plane"
            }
            (OpKind::Length(..), _) => "has data dimensions",
            (_, Some(place)) if !place.indices.is_empty() => "has data dimensions",
            (_, Some(Place { level: Some((_, Levels::Column(_))), .. })) => {
                "computes a level of a whole column"
            }
            (OpKind::Write(place, _), _) if place.offset.constant.k() != 0 => {
                "writes another level"
            }
            _ => return,
        };
        obstacles.push((op.span, obstacle));
    });
    let unused = entry.params.iter().filter(|&&it| !entry.dims(it).is_empty());
    obstacles.extend(unused.map(|&it| (entry.info(it).span, "has data dimensions")));
    let Some(&(span, obstacle)) = obstacles.first() else { return Ok(()) };
    let message = format!("the loops of `{}` cannot be reordered, since it {obstacle}", entry.name);
    let help = "`foehn compile` optimises it, and `foehn tune` searches for a faster schedule";
    Err(Diagnostic::error(Code::NotAffine, span, message).help(help).into())
}

/// Takes a kernel with plain loops.
pub fn reschedule(
    plain: &Kernel,
    time: Option<TimeLoop>,
    options: Options,
) -> Result<Outcome<Kernel>> {
    let mut signature = plain.signature.clone();
    let swaps = time.map(|it| add_time(&mut signature, it)).transpose()?;
    let extracted = Extracted::of(plain, &signature, swaps)?;
    let (mut plans, mut description) = (Vec::new(), String::new());
    let depths: &[i64] = if matches!(options.strategy, Strategy::Auto) { &[DEEP, 1] } else { &[1] };
    for &min_levels in depths {
        let outcome =
            reorder(&extracted.region, 1, options, Target::Kernel { is_deep: min_levels > 1 })?;
        plans.push(loops::Plan { min_levels, ..extracted.lower(&outcome.result) });
        description = outcome.description;
    }
    Ok(Outcome {
        result: vectorised(Kernel { signature, target: plain.target, plans }),
        description,
    })
}

/// Takes a kernel with plain loops.
pub fn complete(plain: &Kernel, request: Request) -> Result<Outcome<Kernel>> {
    let extracted = Extracted::of(plain, &plain.signature, None)?;
    within_limit(request.operations, extracted.region.span, || {
        let specification = Specification::of_program(&extracted.region)?;
        let Outcome { result, description } =
            specification.complete(request, Target::Kernel { is_deep: false })?;
        let kernel = Kernel {
            signature: plain.signature.clone(),
            target: plain.target,
            plans: vec![extracted.lower(&result)],
        };
        Ok(Outcome { result: vectorised(kernel), description })
    })
}

fn vectorised(mut kernel: Kernel) -> Kernel {
    loops::tidy(&mut kernel);
    loops::vectorise(&mut kernel);
    if cfg!(debug_assertions) {
        // The number of steps is a bound like a level, but one that no run checks.
        let mut checked = kernel.clone();
        checked.signature.levels = checked.signature.scalars.indices().collect();
        assert_eq!(loops::verify(&checked), Ok(()));
    }
    kernel
}

/// Adds `steps` as the last scalar, and returns the fields that trade places.
fn add_time(signature: &mut Signature, time: TimeLoop) -> Result<Vec<[FieldIndex; 2]>> {
    let refuse = |code, message: String| Box::new(Diagnostic::error(code, Span::NONE, message));
    if signature.scalars.iter().any(|it| it.name == "steps") {
        return Err(refuse(
            Code::DuplicateName,
            format!("`{}` has a scalar `steps` of its own", signature.name),
        ));
    }
    let initial = Constant::int(Scalar::I32, time.steps.into());
    signature.scalars.push(ScalarParam {
        name: "steps".into(),
        initial,
        context: None,
        is_expected: false,
    });
    let mut swaps: Vec<[FieldIndex; 2]> = Vec::new();
    for names in time.swaps {
        let [x, y] = names.each_ref().map(|name| {
            let found = signature.fields.position(|it| it.name == *name);
            found.ok_or_else(|| {
                refuse(Code::Usage, format!("`{}` has no field `{name}`", signature.name))
            })
        });
        let (x, y) = (x?, y?);
        let shape = |it: FieldIndex| (signature.fields[it].element, signature.fields[it].axes);
        if x == y || shape(x) != shape(y) || swaps.iter().flatten().any(|it| [x, y].contains(it)) {
            return Err(refuse(
                Code::Usage,
                "a swap takes two fields of one type, each in no other swap".into(),
            ));
        }
        let both = signature.footprints.iter().filter(|it| [x, y].contains(&it.field));
        let traded: Vec<_> =
            both.map(|it| Footprint { field: if it.field == x { y } else { x }, ..*it }).collect();
        signature.footprints.extend(traded);
        swaps.push([x, y]);
    }
    Ok(swaps)
}
