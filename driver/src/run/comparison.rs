//! Compares results with the interpreter's: exactly, or as closely as the data allow.

use foehn_middle::interp::Array;
use foehn_middle::scalar::{Constant, Scalar};
use foehn_middle::signature::{FieldIndex, FieldParam, Signature};

use super::Trial;

/// How far [`Trial::nudged`] moves a float, in units of its last place at most.
const NUDGE: i64 = 16;

/// A result may be off by this many times as much as nudging has moved it.
const MARGIN: f64 = 4.0;

/// A result that nudging moves by this share of its size has no digit that rounding leaves alone.
const UNDETERMINED: f64 = 0.1;

impl Trial {
    /// The same arguments with the last bits of their floats changed at random. Numbers `2n` and
    /// `2n + 1` go opposite ways, so that one of them crosses any threshold that is close by.
    pub fn nudged(&self, signature: &Signature, number: u64) -> Trial {
        let mut rng = fastrand::Rng::with_seed(number / 2);
        let sign = if number.is_multiple_of(2) { 1 } else { -1 };
        let mut nudge = |value: Constant| match value.ty() {
            ty if ty.is_float() && value.as_f64().is_normal() => {
                let step = sign * rng.i64(-NUDGE..=NUDGE);
                Constant::from_bits(ty, value.to_bits().wrapping_add_signed(step))
            }
            _ => value,
        };
        let mut nudged = self.clone();
        for field in &mut nudged.fields {
            for (at, number) in field.places() {
                field.set_element(at, number, nudge(field.get_element(at, number)));
            }
        }
        // A default or a round number may be a switch, as in `if (order == 2.0)`.
        for scalar in &signature.scalars {
            if let Some(value) = nudged.scalars.get_mut(&scalar.name)
                && *value != scalar.initial
                && value.cast(Scalar::F16).cast(value.ty()) != *value
            {
                *value = nudge(*value);
            }
        }
        nudged
    }

    /// Describes the first difference from the `expected` results. `tolerance` is relative, and for
    /// `f64`; narrower floats get 10⁵ times as much.
    pub fn difference(
        &self,
        expected: &Trial,
        signature: &Signature,
        tolerance: f64,
    ) -> Option<String> {
        self.difference_beyond(expected, &[], signature, tolerance)
    }

    /// The same, but passes over what rounding may have caused. `nearby` are the interpreter's
    /// results for nudged arguments, which show how much each point amplifies a rounding error.
    pub fn difference_beyond(
        &self,
        expected: &Trial,
        nearby: &[Trial],
        signature: &Signature,
        tolerance: f64,
    ) -> Option<String> {
        let differ = |value_in: &dyn Fn(&Trial) -> Option<Constant>| {
            let (found, wanted) = (value_in(self)?, value_in(expected)?);
            let nearby = nearby.iter().filter_map(value_in);
            (!is_close(found, wanted, nearby, tolerance))
                .then(|| format!("is {found}, but the interpreter gives {wanted}"))
        };
        let in_field = |(index, field): (FieldIndex, &FieldParam)| {
            let array = &self.fields[index.index()];
            array.first_difference(&expected.fields[index.index()])?;
            array.places().find_map(|(at, number)| {
                let how =
                    differ(&|trial| Some(trial.fields[index.index()].get_element(at, number)))?;
                let cell = field.axes.iter().map(|axis| at[axis]);
                let indices = cell.chain(Array::data_indices(array.dims(), number));
                let place: Vec<_> = indices.map(|index| index.to_string()).collect();
                Some(format!("`{}[{}]` {how}", field.name, place.join(", ")))
            })
        };
        let in_scalar = |name: &String| {
            Some(format!("`{name}` {}", differ(&|trial| trial.scalars.get(name).copied())?))
        };
        let in_fields = signature.fields.iter_enumerated().find_map(in_field);
        in_fields.or_else(|| self.scalars.keys().find_map(in_scalar))
    }
}

fn is_close(
    found: Constant,
    wanted: Constant,
    nearby: impl Iterator<Item = Constant>,
    tolerance: f64,
) -> bool {
    if found == wanted {
        return true;
    }
    let distance = |other: Constant| match (other.as_f64() - wanted.as_f64()).abs() {
        _ if other == wanted => 0.0,
        gap if gap.is_nan() => f64::INFINITY,
        gap => gap,
    };
    let relative = match wanted.ty() {
        Scalar::F64 => tolerance,
        ty if ty.is_float() => tolerance * 1e5,
        _ => 0.0,
    };
    let size = wanted.as_f64().abs().max(1.0);
    let spread = nearby.map(distance).fold(0.0, f64::max);
    spread >= UNDETERMINED * size || distance(found) < relative * size + MARGIN * spread
}
