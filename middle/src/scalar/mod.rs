//! Scalar types, constants and the pure operations on them, shared by both IRs.

mod eval;
mod library;
mod prim;

use std::fmt;

pub use library::Library;
pub use prim::Prim;

/// In the order of C's `foehn_type`, whose released values may not move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scalar {
    I1,
    I16,
    I32,
    I64,
    F16,
    F32,
    F64,
    I8,
}

impl Scalar {
    pub const ALL: [Scalar; 8] = [
        Scalar::I1,
        Scalar::I16,
        Scalar::I32,
        Scalar::I64,
        Scalar::F16,
        Scalar::F32,
        Scalar::F64,
        Scalar::I8,
    ];

    pub fn name(self) -> &'static str {
        ["i1", "i16", "i32", "i64", "f16", "f32", "f64", "i8"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<Scalar> {
        Scalar::ALL.into_iter().find(|ty| ty.name() == name)
    }

    /// The size in memory. An `i1` takes a byte.
    pub fn bytes(self) -> usize {
        [1, 2, 4, 8, 2, 4, 8, 1][self as usize]
    }

    pub fn is_float(self) -> bool {
        matches!(self, Scalar::F16 | Scalar::F32 | Scalar::F64)
    }

    /// `i1` is a truth value, not an integer.
    pub fn is_integer(self) -> bool {
        matches!(self, Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64)
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A value of a scalar type. Two constants are equal if their bits are, and all NaNs are one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Constant {
    ty: Scalar,
    /// An `i64`, or an `f64` that `ty` can hold exactly.
    bits: u64,
}

impl Constant {
    pub fn zero(ty: Scalar) -> Constant {
        Constant { ty, bits: 0 }
    }

    pub fn bool(value: bool) -> Constant {
        Constant { ty: Scalar::I1, bits: value.into() }
    }

    /// Converts as `cast` does: a narrower integer wraps, and a float is rounded to nearest.
    pub fn int(ty: Scalar, value: i64) -> Constant {
        let wrapped = match ty {
            Scalar::I1 => (value != 0).into(),
            Scalar::I8 => (value as i8).into(),
            Scalar::I16 => (value as i16).into(),
            Scalar::I32 => (value as i32).into(),
            Scalar::I64 => value,
            Scalar::F16 | Scalar::F32 => return Constant::float(ty, (value as f32).into()),
            Scalar::F64 => return Constant::float(ty, value as f64),
        };
        Constant { ty, bits: wrapped as u64 }
    }

    /// Converts as `cast` does: an integer is truncated and saturates, with 0 for NaN.
    pub fn float(ty: Scalar, value: f64) -> Constant {
        let rounded = match ty {
            Scalar::I1 => return Constant::bool(value != 0.0),
            Scalar::I8 => return Constant::int(ty, (value as i8).into()),
            Scalar::I16 => return Constant::int(ty, (value as i16).into()),
            Scalar::I32 => return Constant::int(ty, (value as i32).into()),
            Scalar::I64 => return Constant::int(ty, value as i64),
            Scalar::F16 => half::f16::from_f32(value as f32).to_f64(),
            Scalar::F32 => (value as f32).into(),
            Scalar::F64 => value,
        };
        Constant { ty, bits: if rounded.is_nan() { f64::NAN } else { rounded }.to_bits() }
    }

    /// Reads what `Display` prints. An integer that does not fit `ty` is refused.
    pub fn parse(ty: Scalar, text: &str) -> Option<Constant> {
        match ty {
            Scalar::I1 => text.parse().ok().map(Constant::bool),
            Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => {
                let value = text.parse().ok()?;
                Some(Constant::int(ty, value)).filter(|constant| constant.as_i64() == value)
            }
            Scalar::F16 | Scalar::F32 => {
                Some(Constant::float(ty, text.parse::<f32>().ok()?.into()))
            }
            Scalar::F64 => Some(Constant::float(ty, text.parse().ok()?)),
        }
    }

    pub fn ty(self) -> Scalar {
        self.ty
    }

    pub fn cast(self, to: Scalar) -> Constant {
        if self.ty.is_float() {
            Constant::float(to, self.as_f64())
        } else {
            Constant::int(to, self.as_i64())
        }
    }

    pub fn as_i64(self) -> i64 {
        if self.ty.is_float() { f64::from_bits(self.bits) as i64 } else { self.bits as i64 }
    }

    pub fn as_f64(self) -> f64 {
        if self.ty.is_float() { f64::from_bits(self.bits) } else { self.bits as i64 as f64 }
    }

    pub fn is_true(self) -> bool {
        self.as_f64() != 0.0
    }

    /// The value as it lies in memory, in the low [`Scalar::bytes`] bytes.
    pub fn to_bits(self) -> u64 {
        match self.ty {
            Scalar::F16 => half::f16::from_f64(self.as_f64()).to_bits().into(),
            Scalar::F32 => (self.as_f64() as f32).to_bits().into(),
            _ => self.bits & (u64::MAX >> (64 - 8 * self.ty.bytes())),
        }
    }

    pub fn from_bits(ty: Scalar, bits: u64) -> Constant {
        match ty {
            Scalar::F16 => Constant::float(ty, half::f16::from_bits(bits as u16).to_f64()),
            Scalar::F32 => Constant::float(ty, f32::from_bits(bits as u32).into()),
            Scalar::F64 => Constant::float(ty, f64::from_bits(bits)),
            _ => Constant::int(ty, bits as i64),
        }
    }
}

/// The shortest text that reads back as the same value.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Scalar::I1 => write!(f, "{}", self.is_true()),
            Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::I64 => write!(f, "{}", self.as_i64()),
            Scalar::F16 | Scalar::F32 => write!(f, "{:?}", self.as_f64() as f32),
            Scalar::F64 => write!(f, "{:?}", self.as_f64()),
        }
    }
}

impl fmt::Debug for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}_{}", self.ty)
    }
}
