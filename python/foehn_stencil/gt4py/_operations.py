"""GTScript's literals, operators and functions. Where GT4Py's back ends differ, they follow C++."""

from __future__ import annotations

import numpy as np
from gt4py.cartesian.gtc import common, gtir

from ._writer import Value, Writer

_TYPES = {
    "BOOL": "i1",
    "INT8": "i8",
    "INT16": "i16",
    "INT32": "i32",
    "INT64": "i64",
    "FLOAT32": "f32",
    "FLOAT64": "f64",
}
_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
_COMPARISONS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
_ROUNDINGS = {
    "floor": "floor",
    "ceil": "ceil",
    "trunc": "trunc",
    "round": "rint",
    "round_away_from_zero": "round",
}


def type_of(dtype: common.DataType) -> str:
    return _TYPES[dtype.name]


def literal(out: Writer, node: gtir.Literal) -> Value:
    ty = type_of(node.dtype)
    text = str(getattr(node.value, "value", node.value)).lower()
    text = {"true": "1", "false": "0"}.get(text, text)
    if ty == "i1":
        return out.define(ty, "constant", "true" if float(text) else "false")
    if ty.startswith("f"):
        with np.errstate(over="ignore"):
            return out.define(ty, "constant", float(np.dtype(node.dtype.name.lower()).type(text)))
    half = 2 ** (int(ty[1:]) - 1)
    number = int(text) if text.lstrip("-").isdigit() else int(float(text))
    return out.define(ty, "constant", (number + half) % (2 * half) - half)


def unary(out: Writer, operator: str, x: Value) -> Value:
    if operator == "not":
        return out.define("i1", "not", out.cast(x, "i1"))
    return out.compute("neg", x) if operator == "-" else x


def binary(out: Writer, operator: str, x: Value, y: Value) -> Value:
    if operator in _ARITHMETIC:
        return out.compute(_ARITHMETIC[operator], x, y)
    if operator in _COMPARISONS:
        return out.compare(_COMPARISONS[operator], x, y)
    return out.define("i1", operator, out.cast(x, "i1"), out.cast(y, "i1"))


def call(out: Writer, function: str, x: Value, *more: Value) -> Value:
    match function:
        case "int32" | "int64" | "float32" | "float64":
            return out.cast(x, _TYPES[function.upper()])
        case "abs":
            return out.compute("abs", x)
        case "mod":
            return out.compute("rem", x, *more)
        case "min" | "max":
            # Of a NaN and a number, C++ gives the first operand, and foehn the second.
            return out.compute(function, *more, x)
        case "pow" if not any(it.is_float for it in (x, *more)):
            # Whole powers must come out exact, and foehn's own may be off by a last bit.
            return out.compute("system.pow", x, *more, least="f64")
        case "isnan":
            return out.compare("ne", x, x)
        case "isinf" | "isfinite":
            size = out.compute("abs", x, least="f32")
            infinity = out.define(size.type, "constant", "inf")
            return out.compare("eq" if function == "isinf" else "lt", size, infinity)
        case _ if function in _ROUNDINGS:
            return out.compute(_ROUNDINGS[function], x) if x.is_float else x
        case _:
            name = "tgamma" if function == "gamma" else function.replace("arc", "a")
            return out.compute(name, x, *more, least="f32")
