//! How C spells the scalar types and their values.

use foehn_middle::scalar::{Constant, Scalar};

/// The type of a variable.
pub fn scalar_type(ty: Scalar) -> &'static str {
    ["bool", "int16_t", "int32_t", "int64_t", "uint16_t", "float", "double", "int8_t"][ty as usize]
}

/// The type of an array's elements. Any byte but 0 is true, which `bool` would not allow.
pub fn element_type(ty: Scalar) -> &'static str {
    if ty == Scalar::I1 { "uint8_t" } else { scalar_type(ty) }
}

pub fn type_tag(ty: Scalar) -> &'static str {
    [
        "FOEHN_BOOL",
        "FOEHN_I16",
        "FOEHN_I32",
        "FOEHN_I64",
        "FOEHN_F16",
        "FOEHN_F32",
        "FOEHN_F64",
        "FOEHN_I8",
    ][ty as usize]
}

/// May start with a minus sign.
pub fn literal(constant: Constant) -> String {
    let (ty, value) = (constant.ty(), constant.as_f64());
    match ty {
        Scalar::F16 => format!("{:#06x}", constant.to_bits()),
        Scalar::F32 | Scalar::F64 if value.is_nan() => format!("({})NAN", scalar_type(ty)),
        Scalar::F32 | Scalar::F64 if value.is_infinite() => {
            format!("{}({})INFINITY", if value < 0.0 { "-" } else { "" }, scalar_type(ty))
        }
        Scalar::F32 => format!("{constant}f"),
        Scalar::I32 if constant.as_i64() == i32::MIN.into() => "INT32_MIN".into(),
        Scalar::I64 if constant.as_i64() == i64::MIN => "INT64_MIN".into(),
        Scalar::I64 => format!("INT64_C({constant})"),
        Scalar::I1 | Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::F64 => constant.to_string(),
    }
}
