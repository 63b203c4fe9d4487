//! Turns what the model of a region takes for granted into checks on its parameters.
//!
//! A check must not fail where the source would not. So it follows a pointer, or reads a row from a
//! table, only for parameters with which the source surely does the same.

use foehn_middle::affine::guard::{
    Aliasing, Check, Extent, Footprint, Guard, Interval, Layout, Object, Points, Premises, Stride,
};
use foehn_middle::affine::{Atom, Cond, Expr};
use foehn_middle::diagnostic::{Code, Diagnostic};
use foehn_middle::source::Span;

use crate::Result;
use crate::isl::{Map, Set, Uniform, commas, constraint, counters, formula};

/// Fails with [`Code::Unverifiable`] if the checks could never pass.
pub fn of(premises: &Premises) -> Result<Guard> {
    let hazard = |it| (params_needed(it), params_of([it]));
    let hazards = premises.overflows.iter().map(hazard).collect();
    let mut builder = Builder { premises, hazards, guard: Guard::default() };
    (0..premises.params.len()).try_for_each(|param| builder.load(param))?;
    let shared: Vec<_> =
        (0..premises.objects.len()).filter(|&it| builder.alias(it).is_some()).collect();
    shared.into_iter().try_for_each(|object| builder.extent(object))?;
    builder.exclude_hazards(premises.params.len())?;
    for sum in &premises.sums {
        let (strides, values): (Vec<_>, Vec<_>) = sum.terms.iter().cloned().unzip();
        if let Some((when, terms)) = intervals(&image(&sum.points, &values), &strides)? {
            builder.guard.checks.push(Check::Fits { when, terms, range: sum.range });
        }
    }
    for object in premises.objects.iter().filter(|it| it.is_written && !it.strides.is_empty()) {
        // An access with an unknown subscript depends on all others anyway.
        let first = rank(object) - object.strides.len();
        let exact = object.footprints.iter().filter(|it| it.is_exact);
        let known = exact.filter_map(|it| cells(it, first..rank(object)));
        if let Some((when, terms)) = intervals(&Set::union_of(known), &object.strides)? {
            builder.guard.checks.push(Check::Injective { when, terms });
        }
    }
    Ok(builder.guard)
}

struct Builder<'a> {
    premises: &'a Premises,
    /// The parameters that no check has excluded yet, each with how many must be loaded to do so.
    hazards: Vec<(usize, Uniform)>,
    guard: Guard,
}

impl Builder<'_> {
    fn exclude_hazards(&mut self, loaded: usize) -> Result<()> {
        let ready = self.hazards.extract_if(.., |(needed, _)| *needed <= loaded);
        let all = ready.fold(params_of([]), |all, (_, one)| all.union(&one).coalesce());
        if !all.is_empty()? {
            self.guard.checks.push(Check::Never(all.condition()?));
        }
        Ok(())
    }

    fn load(&mut self, index: usize) -> Result<()> {
        let (param, mut readable) = (&self.premises.params[index], Uniform::of_params(&Cond::TRUE));
        for &pointer in &param.pointers {
            readable = readable.intersect(&self.followed(pointer, index, &param.uses)?);
        }
        let is_conditional = !readable.complement().is_empty()?;
        if is_conditional {
            // The condition is true to the source only if the model is so far.
            self.exclude_hazards(index)?;
        }
        let when = if is_conditional { readable.condition()? } else { Cond::TRUE };
        self.guard.checks.push(Check::Load { param: index, when });
        if param.may_exceed {
            let value = Expr::param(index);
            let fits = value.clone().at_least(param.range[0]).and(value.at_most(param.range[1]));
            self.guard.checks.push(Check::Never(!fits));
        }
        Ok(())
    }

    /// Where the first `loaded` parameters show that a pointer is valid. Elsewhere the original
    /// loops run, if they could get to one of `uses`.
    fn followed(&mut self, pointer: usize, loaded: usize, uses: &[Points]) -> Result<Uniform> {
        let pointer = &self.premises.pointers[pointer];
        let valid = params_of(pointer.followed.iter().filter(|it| params_needed(it) <= loaded));
        let used = params_of(uses);
        if !used.is_empty()? && used.intersect(&valid).is_empty()? {
            let name = &pointer.name;
            let error = unverifiable(pointer.span, format!("`{name}` may not be valid"))
                .label("the loops follow this pointer only under a condition that is not affine")
                .help("copy the members that they use into variables before the region");
            return Err(error.into());
        }
        let invalid = valid.complement();
        let unproven = |it| (params_needed(it).max(loaded), params_of([it]).intersect(&invalid));
        self.hazards.extend(uses.iter().map(unproven));
        Ok(valid)
    }

    /// An object that may share memory with this one, while one of the two is written.
    fn alias(&self, index: usize) -> Option<&Object> {
        let objects = &self.premises.objects;
        let own = &objects[index];
        let others = objects.iter().enumerate().filter(|(at, _)| *at != index).map(|it| it.1);
        let itself = matches!(own.layout, Layout::Rows | Layout::Unknown).then_some(own);
        others.chain(itself).find(|other| {
            let aliasing = [own.aliasing, other.aliasing];
            (own.is_written || other.is_written)
                && aliasing.contains(&Aliasing::Any)
                && !aliasing.contains(&Aliasing::Isolated)
        })
    }

    fn extent(&mut self, index: usize) -> Result<()> {
        let object = &self.premises.objects[index];
        let unit = [Stride::new()];
        let last = if object.strides.is_empty() { &unit[..] } else { &object.strides };
        let (rows, strides) = match object.layout {
            Layout::Whole { .. } => (0, &[][..]),
            Layout::Contiguous if rank(object) > last.len() => (0, &unit[..]),
            Layout::Contiguous | Layout::Rows => (rank(object) - last.len(), last),
            Layout::Unknown => return Err(self.unbounded(index)),
        };
        let touched = |dimensions: std::ops::Range<usize>| {
            let each = object.footprints.iter().map(|it| cells(it, dimensions.clone()));
            each.collect::<Option<Vec<_>>>().map(Set::union_of).ok_or_else(|| self.unbounded(index))
        };
        let (used_rows, in_row) = (touched(0..rows)?, touched(rows..rows + strides.len())?);
        let Some((when, terms)) = intervals(&in_row, strides)? else { return Ok(()) };
        let mut extent =
            Extent { object: index, when, rows: Vec::new(), is_row: Cond::TRUE, terms };
        if rows > 0 {
            self.require_rows(object, &used_rows, rows)?;
            extent.rows =
                intervals(&used_rows, &vec![Stride::new(); rows])?.unzip().1.unwrap_or_default();
            extent.is_row = membership(&used_rows, rows, self.premises.params.len())?;
        }
        if let Some(pointer) = object.pointer {
            let uses: Vec<_> = object.footprints.iter().map(|it| it.points.clone()).collect();
            self.followed(pointer, self.premises.params.len(), &uses)?;
        }
        self.guard.extents.push(extent);
        Ok(())
    }

    /// Excludes the parameters with which the source might not read all these rows from its table.
    fn require_rows(&mut self, object: &Object, used: &Set, rank: usize) -> Result<()> {
        let certain = object.footprints.iter().filter(|it| it.is_certain);
        let certain = Set::union_of(certain.filter_map(|it| cells(it, 0..rank)));
        let unproven = used.subtract(&certain).params().coalesce();
        if used.params().intersect(&unproven.complement()).is_empty()? {
            let message = format!("the rows of `{}` may not all exist", object.name);
            let error = unverifiable(object.span, message)
                .label("the loops read some rows only under a condition that is not affine");
            return Err(error.help(RESTRICT).into());
        }
        self.hazards.push((self.premises.params.len(), unproven));
        Ok(())
    }

    fn unbounded(&self, index: usize) -> Box<Diagnostic> {
        let object = &self.premises.objects[index];
        let alias = self.alias(index).expect("only objects that may alias need an extent");
        let message = match alias.name == object.name {
            true => format!("parts of `{}` may overlap each other", object.name),
            false => format!("`{}` may overlap `{}`", object.name, alias.name),
        };
        let error = unverifiable(object.span, message)
            .label("which memory this touches is not known before the loops run");
        error.help(RESTRICT).into()
    }
}

const RESTRICT: &str = "if nothing overlaps, declare the pointers `restrict`, and a table of rows \
    as `double *restrict *restrict`";

fn unverifiable(span: Span, message: String) -> Diagnostic {
    Diagnostic::error(Code::Unverifiable, span, message)
}

fn rank(object: &Object) -> usize {
    object.footprints.first().map_or(0, |it| it.subscripts.len())
}

/// How many of the parameters, counted from the first, it takes to describe some points.
fn params_needed(points: &Points) -> usize {
    let needs = |count: &usize| {
        points.condition.has(&|atom| matches!(atom, Atom::Param(index) if index >= count))
    };
    (0..).take_while(needs).count()
}

/// The values that some expressions take together.
fn image(points: &Points, values: &[Expr]) -> Set {
    let (tuple, values) = (counters('x', points.depth), values.iter().map(|it| formula(it, 'x')));
    let domain = Set::parse(&format!("[{tuple}] : {}", constraint(&points.condition, 'x')));
    domain.apply(&Map::parse(&format!("[{tuple}] -> [{}]", commas(values))))
}

/// The parameters for which there is one of these points.
fn params_of<'a>(all: impl IntoIterator<Item = &'a Points>) -> Uniform {
    Set::union_of(all.into_iter().map(|it| image(it, &[]))).params().coalesce()
}

/// The values of some subscripts, if those are known.
fn cells(footprint: &Footprint, dimensions: std::ops::Range<usize>) -> Option<Set> {
    let values: Option<Vec<_>> = footprint.subscripts[dimensions].iter().cloned().collect();
    Some(image(&footprint.points, &values?))
}

/// When a set holds a tuple, and the box around it then. Absent if it never does.
fn intervals(set: &Set, strides: &[Stride]) -> Result<Option<(Cond, Vec<Interval>)>> {
    let set = set.coalesce();
    if set.is_empty()? {
        return Ok(None);
    }
    let interval = |(at, stride): (usize, &Stride)| {
        let (first, last) = set.uniform().range(at)?;
        Ok(Interval { stride: stride.clone(), first, last })
    };
    let all = strides.iter().enumerate().map(interval).collect::<Result<_>>()?;
    Ok(Some((set.params().coalesce().condition()?, all)))
}

/// A test of whether the counters form a tuple of a set. isl writes tests only on parameters, so
/// the counters pose as those from `spare` on.
fn membership(set: &Set, rank: usize, spare: usize) -> Result<Cond> {
    let tuple = commas((spare..spare + rank).map(|it| format!("p{it}")));
    let test = set.intersect(&Set::parse(&format!("[{tuple}]"))).params().coalesce().condition()?;
    Ok(test.map(&|it| it.with_counters_from(spare)))
}
