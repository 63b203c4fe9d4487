"""foehn's own maths functions, against mpmath and the special values of the C library."""

import ctypes
import ctypes.util
import math
import os
import sys

import mpmath
import numpy as np
import pytest
from hosting import ROOT, STRICT, call

POINTS = int(os.environ.get("FOEHN_POINTS", "1500"))
LIBM = ctypes.CDLL(ctypes.util.find_library("m"))
TRUE = {
    "exp2": lambda x: mpmath.power(2, x),
    "log2": lambda x: mpmath.log(x, 2),
    "cbrt": lambda x: mpmath.sign(x) * mpmath.cbrt(abs(x)),
    # A large exponent magnifies the rounding of the root that mpmath takes for a half.
    "pow": mpmath.extraprec(70)(mpmath.power),
}
UNARY = "exp exp2 expm1 sinh cosh tanh log log2 log10 log1p cbrt sin cos tan erf erfc"
CALLS = {name: f"{name}(x)" for name in UNARY.split()} | {"pow": "pow(x, y)"}
TYPES = {"f32": np.float32, "f64": np.float64}


def source(formulas):
    fields = ", ".join(f"of_{name}" for name in formulas)
    body = "".join(f"of_{name} = {formula};\n" for name, formula in formulas.items())
    region = f"vertical_region(k_start, k_end) {{\n{body}}}"
    return f"stencil maths {{ storage x, y, {fields}; Do {{ {region} }} }};"


@pytest.fixture
def compute(foehn, tmp_path):
    def compute(formulas, x, y, *options, **environment):
        (tmp_path / "maths.cpp").write_text(source(formulas))
        arrays = {"x": x, "y": y} | {f"of_{name}": x for name in formulas}
        np.savez(tmp_path / "in.npz", **{name: it[:, None, None] for name, it in arrays.items()})
        files = ["maths.cpp", "--input", "in.npz", "--output", "out.npz", "--halo", "0,0,0"]
        precision = ["--precision", f"f{8 * x.itemsize}"]
        foehn("run", *files, *precision, *options, cwd=tmp_path, **environment)
        with np.load(tmp_path / "out.npz") as out:
            return {name: out[f"of_{name}"].ravel() for name in formulas}

    return compute


def special(dtype):
    info = np.finfo(dtype)
    ends = [info.smallest_subnormal, info.smallest_normal, info.max, np.inf, np.nan]
    whole = [0, 1, 2, 3, 2 / info.eps - 1, 2 / info.eps]
    sizes = np.array([*ends, *whole, 0.5, 2.5, 1 - info.epsneg, 1 + info.eps], dtype)
    signalling = (np.array([np.inf], dtype).view(f"u{info.bits // 8}") + 1).view(dtype)
    return np.concatenate([sizes, -sizes, signalling])


@np.errstate(all="ignore")
def arguments(dtype):
    """All pairs of special values, and random ones of every size, mixed within each vector."""
    rng, info, count = np.random.default_rng(0), np.finfo(dtype), POINTS // 10
    widest = -math.log(info.smallest_subnormal)

    def within(size):
        return rng.uniform(-size, size, count)

    kinds = [
        np.frombuffer(rng.bytes(count * info.bits // 8), dtype),
        *map(within, [1, 2, 7, 30, 1.5 * widest]),
        within(1) * 2.0 ** (info.minexp + within(info.nmant)),
        within(1) * 2.0 ** within(60),
        rng.choice([1, 0.5**0.5, 2**0.5], count) + within(1) * 2.0 ** -abs(within(info.nmant)),
        np.round(2.0 ** abs(within(24))) * (np.pi / 2),
        # Where results overflow or vanish, and the f64 that is nearest to a multiple of pi / 2.
        [math.log(info.max) + it for it in (-1e-4, 0.6, 0.7)] + [0.6 - widest, -0.6 - widest],
        [6381956970095103 * 2.0**797],
    ]
    x = np.concatenate(kinds).astype(dtype)
    y = rng.uniform(-1.01, 1.01, len(x)) * widest / np.log(abs(x))
    y = np.where(x < 0, np.round(y), y).astype(dtype)
    x, y = map(np.append, (x, y), np.meshgrid(special(dtype), special(dtype)))
    order = rng.permutation(len(x))
    return x[order], y[order]


def of_system(name, *operands):
    function = getattr(LIBM, name)
    function.restype = ctypes.c_double
    # C99 does not cover signalling NaNs.
    return function(*(ctypes.c_double(math.nan if math.isnan(it) else it) for it in operands))


def error(name, operands, found, info):
    """In units in the last place of the true value. A special value must be just what C gives."""
    system = of_system(name, *operands)
    if not all(map(math.isfinite, [system, *operands])) or 0 in (system, *operands):
        return 0 if repr(float(info.dtype.type(system))) == repr(found) else math.inf
    if math.isnan(found) or math.copysign(1, found) != math.copysign(1, system):
        return math.inf
    true = abs((TRUE.get(name) or getattr(mpmath, name))(*map(mpmath.mpf, operands)))
    overflow = mpmath.ldexp(1, info.maxexp)
    true, found = min(true, overflow), min(mpmath.mpf(abs(found)), overflow)
    exponent = min(max(mpmath.frexp(true)[1] - 1, info.minexp), info.maxexp - 1)
    return float(mpmath.ldexp(abs(found - true), info.nmant - exponent))


def assert_same_bits(found, expected):
    def bits(values):
        return np.where(np.isnan(values), np.nan, values).view(f"u{values.itemsize}")

    assert found.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_array_equal(bits(found[name]), bits(values), name)


@pytest.mark.parametrize("options", [[], ["--fma"]])
@pytest.mark.parametrize("precision", TYPES)
def test_errors_are_below_one_unit_in_the_last_place(compute, precision, options):
    (x, y), info = arguments(TYPES[precision]), np.finfo(TYPES[precision])
    for name, found in compute(CALLS, x, y, *options).items():
        with np.errstate(all="ignore"), mpmath.workprec(90):
            operands = zip(x.tolist(), y.tolist()) if name == "pow" else zip(x.tolist())
            cases = set(zip(operands, found.tolist()))
            worst, *case = max((error(name, *case, info), *case) for case in cases)
        print(f"{precision} {' '.join(options)} {name}: {worst:.2f}")
        assert worst < 1, (name, case)


@pytest.mark.parametrize(
    "precision, compiler, flags",
    [
        ("f64", "gcc", "-march=x86-64"),
        ("f64", "clang", ""),
        ("f32", "gcc", ""),
        ("f32", "gcc", "-O1 -DFOEHN_VECTOR_BYTES=0"),
        ("f32", "clang", "-DFOEHN_VECTOR_BYTES=16"),
    ],
)
def test_compiled_code_has_the_bits_of_the_interpreter(compute, precision, compiler, flags):
    x, y = arguments(TYPES[precision])
    found = compute(CALLS, x, y, CC=compiler, CFLAGS=" ".join([flags, *STRICT]))
    assert_same_bits(found, compute(CALLS, x, y, "--engine", "interp"))


def test_the_c_compiles_for_avx512(foehn, tmp_path):
    (tmp_path / "maths.cpp").write_text(source({"all": "pow(x, y) + sin(x)"}))
    foehn("compile", "maths.cpp", "--precision", "f32", "-o", ".", cwd=tmp_path)
    call("g++", "-xc++", "-O1", "-mavx512f", *STRICT, "-c", "maths.c", cwd=tmp_path)


@pytest.mark.parametrize("dtype", TYPES.values())
def test_results_that_a_float_can_hold_are_exact(compute, dtype):
    x, y = (it.ravel().astype(dtype) for it in np.meshgrid(range(1, 11), range(8)))
    formulas = {
        "power": "pow(x, y)",
        "log2": "log2(exp2(x - 16 * y))",
        "log10": "log10(pow(10.0, x))",
        "cbrt": "cbrt(-x * x * x)",
    }
    powers = np.array([int(a) ** int(b) for a, b in zip(x, y)], dtype)
    expected = {"power": powers, "log2": x - 16 * y, "log10": x, "cbrt": -x}
    assert_same_bits(compute(formulas, x, y), expected)


@pytest.mark.parametrize("engine", [["--engine", "interp"], ["-O0"], []])
def test_small_constant_powers_are_products(compute, engine):
    x, y = arguments(np.float64)
    exponents = {"one": "1", "cube": "3.0", "fourth": "2 * 2", "inverse": "-2.0", "root": "1 / 2.0"}
    formulas = {name: f"pow(x, {exponent})" for name, exponent in exponents.items()}
    found = compute(formulas | {"fifth": "pow(x, 5.0)"}, x, y, *engine)
    with np.errstate(all="ignore"):
        root = np.where(x == -np.inf, np.inf, np.sqrt(x) + 0)
        products = [x, x * x * x, (x * x) * (x * x), 1 / (x * x), root]
    general = compute({"fifth": "pow(x, y)"}, x, np.full_like(x, 5), "--engine", "interp")
    assert_same_bits(found, dict(zip(exponents, products)) | general)


@pytest.mark.parametrize("engine", ["interp", "c"])
def test_the_system_library_is_called_on_request(compute, engine):
    x, y = arguments(np.float64)
    formulas = {"tanh": "tanh(x)", "cube": "pow(x, 3.0)"}
    expected = {
        "tanh": np.array([of_system("tanh", it) for it in x.tolist()]),
        "cube": np.array([of_system("pow", it, 3) for it in x.tolist()]),
    }
    assert_same_bits(compute(formulas, x, y, "--math", "system", "--engine", engine), expected)


def test_the_cube_root_has_the_same_bits_either_way(compute):
    x, y = arguments(np.float64)
    own = compute({"root": "std::cbrt(x)"}, x, y, "--engine", "interp")
    assert_same_bits(compute({"root": "std::cbrt(x)"}, x, y, "--math", "system"), own)


def test_the_stand_in_for_gtclang_calls_the_system_on_request(foehn, tmp_path):
    (tmp_path / "maths.cpp").write_text(source({"tanh": "tanh(x)"}))
    assert "= tanh;" not in foehn("gtclang", "maths.cpp", cwd=tmp_path).stdout
    assert "= tanh;" in foehn("gtclang", "maths.cpp", "-math=system", cwd=tmp_path).stdout


def test_printed_ir_keeps_its_meaning(foehn, tmp_path):
    (tmp_path / "maths.cpp").write_text(source({"all": "pow(x, (y < 0 && false) ? y : 3.0)"}))
    for options, name in [([], "= pow %"), (["--math", "system"], "= system.pow %")]:
        printed = foehn("opt", "maths.cpp", "--passes", "fold", *options, cwd=tmp_path).stdout
        (tmp_path / "maths.ir").write_text(printed)
        assert name in printed
        assert foehn("opt", "maths.ir", cwd=tmp_path).stdout == printed


def test_the_coefficients_are_those_that_the_script_derives():
    derived = call(sys.executable, "tools/derive_maths.py", cwd=ROOT)
    assert derived == (ROOT / "middle/src/maths/coefficients.rs").read_text()
