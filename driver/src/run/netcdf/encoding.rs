//! What stored numbers mean: their sign, which of them are missing, and how the rest are packed.

use foehn_middle::scalar::{Constant, Scalar};
use netcdf_reader::NcAttribute;

use super::output::values_of;
use super::variable::{Fault, Values, Variable, attribute, text, value_of};

/// Attributes that hold for the stored numbers, but not for decoded or computed ones.
const OF_STORAGE: &str = "scale_factor add_offset _FillValue missing_value _Unsigned valid_min \
    valid_max valid_range unpacked_valid_range least_significant_digit quantization \
    quantization_nsb quantization_nsd";

/// Attributes that have the type of their variable, and still hold for an integer field.
const OF_SAME_TYPE: [&str; 3] = ["missing_value", "flag_values", "flag_masks"];

/// A number of any of NetCDF's types, exactly.
#[derive(Clone, Copy)]
enum Number {
    Whole(i128),
    Real(f64),
}

impl Number {
    fn real(self) -> f64 {
        match self {
            Number::Whole(it) => it as f64,
            Number::Real(it) => it,
        }
    }

    fn whole(self) -> Option<i128> {
        if let Number::Whole(it) = self { Some(it) } else { None }
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Number) -> Option<std::cmp::Ordering> {
        let exact = self.whole().zip(other.whole()).map(|(left, right)| left.cmp(&right));
        exact.or_else(|| self.real().partial_cmp(&other.real()))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Number) -> bool {
        self.partial_cmp(other).is_some_and(|it| it.is_eq())
    }
}

fn numbers(values: &Values) -> Box<dyn Iterator<Item = Number> + '_> {
    macro_rules! each {
        ($($case:ident)|+) => {
            match values {
                $(Values::$case(all) => Box::new(all.iter().map(|&it| Number::Whole(it.into()))),)+
                Values::Floats(all) => Box::new(all.iter().map(|&it| Number::Real(it.into()))),
                Values::Doubles(all) => Box::new(all.iter().map(|&it| Number::Real(it))),
                // Some programs write a number as text.
                _ => {
                    let number = values.as_string().and_then(|it| it.trim().parse().ok());
                    Box::new(number.map(Number::Real).into_iter())
                }
            }
        };
    }
    each!(Bytes | UBytes | Shorts | UShorts | Ints | UInts | Int64s | UInt64s)
}

/// What the NetCDF library leaves where nothing was written. Every value of a byte is data.
fn default_fill(stored: &Values) -> Option<Number> {
    Some(Number::Whole(match stored {
        Values::Shorts(_) => -32767,
        Values::UShorts(_) => 65535,
        Values::Ints(_) => -2147483647,
        Values::UInts(_) => 4294967295,
        Values::Int64s(_) => -9223372036854775806,
        Values::UInt64s(_) => 18446744073709551614,
        Values::Floats(_) | Values::Doubles(_) => return Some(Number::Real(9.969209968386869e36)),
        _ => return None,
    }))
}

/// The bits of an integer type, and whether it has a sign.
fn integer_type(stored: &Values) -> Option<(u32, bool)> {
    Some(match stored {
        Values::Bytes(_) => (8, true),
        Values::UBytes(_) => (8, false),
        Values::Shorts(_) => (16, true),
        Values::UShorts(_) => (16, false),
        Values::Ints(_) => (32, true),
        Values::UInts(_) => (32, false),
        Values::Int64s(_) => (64, true),
        Values::UInt64s(_) => (64, false),
        _ => return None,
    })
}

struct Encoding<'a> {
    variable: &'a Variable,
    /// What `_Unsigned` says, if it contradicts the type.
    is_unsigned: Option<bool>,
    fill: Option<Number>,
    missing: Vec<Number>,
    least: Option<Number>,
    most: Option<Number>,
    /// Whether those two bound the values after unpacking.
    bounds_unpacked: bool,
    scale: Option<Number>,
    offset: Option<Number>,
    /// Whether unpacking is in single precision.
    is_single: bool,
}

/// The values of a variable in a field's type, and the attributes that still describe them.
pub fn decode(
    variable: &Variable,
    element: Scalar,
) -> Result<(Vec<Constant>, Vec<NcAttribute>), Fault> {
    if variable.is_text {
        return Err(format!("holds text, but the field holds {element}"));
    }
    let encoding = Encoding::of(variable)?;
    let mut attributes = variable.attributes.clone();
    attributes.retain(|it| !OF_STORAGE.split(' ').any(|name| it.name == name));
    let values = match element.is_float() {
        true => encoding.floats(element)?,
        false => encoding.integers(element, &mut attributes)?,
    };
    Ok((values, attributes))
}

impl Encoding<'_> {
    fn of(variable: &Variable) -> Result<Encoding<'_>, Fault> {
        let (stored, given) = (&variable.values, |name| value_of(&variable.attributes, name));
        let factor = |name| match given(name).map(|it| numbers(it).collect::<Vec<_>>()).as_deref() {
            None => Ok(None),
            Some(&[only]) => Ok(Some(only)),
            Some(_) => Err(format!("has an attribute `{name}` that is not one number")),
        };
        let (scale, offset) = (factor("scale_factor")?, factor("add_offset")?);
        let mut factors = ["scale_factor", "add_offset"].into_iter().filter_map(given);
        let is_narrow =
            integer_type(stored).map_or(matches!(stored, Values::Floats(_)), |it| it.0 <= 16);
        let said =
            text(&variable.attributes, "_Unsigned").and_then(|it| it.to_lowercase().parse().ok());
        let mut encoding = Encoding {
            variable,
            is_unsigned: said.filter(|&it| integer_type(stored).is_some_and(|ty| ty.1 == it)),
            fill: None,
            missing: Vec::new(),
            least: None,
            most: None,
            bounds_unpacked: false,
            scale,
            offset,
            is_single: is_narrow && factors.all(|it| matches!(it, Values::Floats(_))),
        };
        // The library writes the same bits whatever `_Unsigned` says.
        let default = default_fill(stored).map(|it| encoding.as_stored(it));
        encoding.fill = encoding.attribute("_FillValue").first().copied().or(default);
        encoding.missing = encoding.attribute("missing_value");
        (encoding.least, encoding.most) = match encoding.attribute("valid_range")[..] {
            [least, most] => (Some(least), Some(most)),
            [] => (encoding.attribute("valid_min").pop(), encoding.attribute("valid_max").pop()),
            _ => return Err("has an attribute `valid_range` that is not two numbers".into()),
        };
        // Bounds should have the stored type. Floats on packed integers, as in NCEP's reanalyses, do not.
        let is_real = |bound: Option<Number>| matches!(bound, Some(Number::Real(_)));
        encoding.bounds_unpacked =
            integer_type(stored).is_some() && (is_real(encoding.least) || is_real(encoding.most));
        Ok(encoding)
    }

    fn is_packed(&self) -> bool {
        self.scale.or(self.offset).is_some()
    }

    /// A number as the variable would hold it.
    fn as_stored(&self, number: Number) -> Number {
        let stored = &self.variable.values;
        match (number, self.is_unsigned, integer_type(stored)) {
            (Number::Whole(it), Some(true), Some((bits, _))) if it < 0 => {
                Number::Whole(it + (1 << bits))
            }
            (Number::Whole(it), Some(false), Some((bits, _))) if it >> (bits - 1) == 1 => {
                Number::Whole(it - (1 << bits))
            }
            _ if matches!(stored, Values::Floats(_)) => Number::Real((number.real() as f32).into()),
            _ => number,
        }
    }

    fn attribute(&self, name: &str) -> Vec<Number> {
        let given = value_of(&self.variable.attributes, name);
        given.into_iter().flat_map(numbers).map(|it| self.as_stored(it)).collect()
    }

    fn stored(&self) -> impl Iterator<Item = Number> {
        numbers(&self.variable.values).map(|it| self.as_stored(it))
    }

    /// Each step rounds to the type of the attributes, which is the type that was packed.
    fn unpack(&self, stored: Number) -> f64 {
        let round = |it: f64| if self.is_single { f64::from(it as f32) } else { it };
        let scaled = self.scale.map_or(stored.real(), |it| round(stored.real() * it.real()));
        self.offset.map_or(scaled, |it| round(scaled + it.real()))
    }

    fn is_missing(&self, stored: Number) -> bool {
        let bounded = if self.bounds_unpacked { Number::Real(self.unpack(stored)) } else { stored };
        self.fill == Some(stored)
            || self.missing.contains(&stored)
            || self.least.is_some_and(|it| bounded < it)
            || self.most.is_some_and(|it| bounded > it)
    }

    /// Missing values become NaN.
    fn floats(&self, element: Scalar) -> Result<Vec<Constant>, Fault> {
        if integer_type(&self.variable.values).is_some() && !self.is_packed() {
            return Err(format!("holds integers, but the field holds {element}"));
        }
        let decode = |it| if self.is_missing(it) { f64::NAN } else { self.unpack(it) };
        Ok(self.stored().map(|it| Constant::float(element, decode(it))).collect())
    }

    /// Integers have no NaN. A missing value keeps its marker if the field can hold that, and else
    /// becomes the fill value. The attributes that name the markers are added in the field's type.
    fn integers(
        &self,
        element: Scalar,
        attributes: &mut Vec<NcAttribute>,
    ) -> Result<Vec<Constant>, Fault> {
        let floats = || format!("holds floats, but the field holds {element}");
        integer_type(&self.variable.values).ok_or_else(floats)?;
        let factor = |it: Option<Number>, neutral| {
            it.map_or(Some(neutral), Number::whole).ok_or_else(floats)
        };
        let (scale, offset) = (factor(self.scale, 1)?, factor(self.offset, 0)?);
        let fitted = |number: Number| {
            let value =
                Constant::int(Scalar::I64, number.whole().unwrap_or(number.real() as i128) as i64);
            let value = value.cast(element);
            let held = if element == Scalar::I1 { value.is_true().into() } else { value.as_i64() };
            (Number::Whole(held.into()) == number).then_some(value)
        };
        // A packed marker may equal some value that has been unpacked.
        let marker = |number| fitted(number).filter(|_| !self.is_packed());
        let fill =
            self.fill.and_then(marker).or_else(|| fitted(default_fill(&values_of(element, []))?));

        let mut is_filled = value_of(&self.variable.attributes, "_FillValue").is_some();
        let decode = |stored: Number| {
            if !self.is_missing(stored) {
                let stored = stored.whole().expect("the type is an integer's");
                let value = stored.saturating_mul(scale).saturating_add(offset);
                return fitted(Number::Whole(value))
                    .ok_or_else(|| format!("holds {value}, which is too large for {element}"));
            }
            let own = marker(stored).filter(|_| self.missing.contains(&stored));
            is_filled |= own.is_none();
            own.or(fill).ok_or_else(|| format!("has missing values, which {element} cannot hold"))
        };
        let values = self.stored().map(decode).collect::<Result<_, _>>()?;

        attributes.retain(|it| !OF_SAME_TYPE.contains(&&*it.name));
        let fill = fill.filter(|_| is_filled);
        attributes.extend(fill.map(|it| attribute("_FillValue", values_of(element, [it]))));
        for name in OF_SAME_TYPE {
            let kept: Vec<_> = self.attribute(name).into_iter().filter_map(marker).collect();
            attributes
                .extend((!kept.is_empty()).then(|| attribute(name, values_of(element, kept))));
        }
        Ok(values)
    }
}
