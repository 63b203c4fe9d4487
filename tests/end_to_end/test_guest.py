"""A run neither depends on the state of its host nor changes it."""

import numpy as np
import pytest
from hosting import HOSTS, STRICT, call


@pytest.mark.parametrize(
    ("compiler", "function"), [("gcc", "log"), ("gcc", "sqrt"), ("clang", "log")]
)
def test_traps_modes_flags_and_forks(foehn, tmp_path, compiler, function):
    foehn("compile", HOSTS / "guest.cpp", f"-DCALL=math::{function}", "-o", tmp_path)
    options = [
        "-O1",
        "-march=native",
        "-ffp-contract=off",
        "-fopenmp",
        *STRICT,
        f"-DCALL={function}",
    ]
    call(compiler, *options, "-I.", HOSTS / "guest.c", "guest.c", "-lm", "-o", "host", cwd=tmp_path)
    call("./host", cwd=tmp_path, OMP_NUM_THREADS="3", OMP_WAIT_POLICY="passive")


CHOICE = """foehn_ir 1
entry @choice(%m: field<i1, ijk>, %n: field<i1, ijk>, %y: field<f64, ijk>) {
  vertical_region forward k[k_start, k_end] {
    statement {
      %a: i1 = read %m
      %b: i1 = read %n
      %differ: i1 = xor %a, %b
      %both: i1 = and %a, %b
      %0: f64 = cast %differ
      %1: f64 = cast %both
      %2: f64 = cast %a
      %3: f64 = add %0, %1
      %4: f64 = add %3, %2
      write %y, %4
    }
  }
}
"""


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_any_byte_but_zero_is_true(foehn, tmp_path, level):
    """Intel's and NVIDIA's Fortran write .true. as all ones."""
    (tmp_path / "choice.ir").write_text(CHOICE)
    module, shape = foehn.module(tmp_path / "choice.ir", tmp_path, level), (21, 3, 18)
    for order in "CF":
        rng = np.random.default_rng(0)
        m, n = (np.asarray(rng.choice([0, 1, 2, 128, 255], shape), np.uint8, order) for _ in "mn")
        y = np.zeros(shape, order=order)
        module.choice(shape, (0, 0, 0)).run(m.view(bool), n.view(bool), y)
        a, b = m != 0, n != 0
        np.testing.assert_array_equal(y, 1.0 * (a != b) + (a & b) + a)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_code_that_follows_keeps_its_own_arithmetic(foehn, tmp_path, compiler):
    """The host asks for contraction, and must still get it after it has included our source."""
    foehn("compile", "bench/kernels/laplacian.cpp", "-o", tmp_path)
    host = (
        '#include "laplacian.c"\ndouble host(double a, double b, double c) { return a * b + c; }\n'
    )
    (tmp_path / "host.c").write_text(host)
    contract = "-ffp-contract=" + {"gcc": "fast", "clang": "on"}[compiler]
    assembly = call(compiler, "-O2", "-mfma", contract, "-S", "-o-", "host.c", cwd=tmp_path)
    ours, theirs = assembly.split("\nhost:")
    theirs, more = theirs.split("ret", 1)
    assert "vfmadd" in theirs and "vfm" not in ours + more


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_constant_arguments_leave_the_compiler_no_choice(foehn, tmp_path, compiler):
    """C compilers rewrite these calls, or work them out with another library than that of a run."""
    calls = "pow(x, 2.0); pow(x, 0.5); pow(8.0, x); pow(2.0, x); pow(x, -1.0); pow(10.0, x); pow(x, 1.5)"
    calls += "; exp(x * 0.0 + 1.5); log(exp(x)); sin(-x) * cos(x)"
    fields = {f"y{n}": text.strip() for n, text in enumerate(calls.split(";"))}
    body = "".join(f"{field} = {text};" for field, text in fields.items())
    for name in ["pow", "exp", "log", "sin", "cos"]:
        body = body.replace(f"{name}(", f"std::{name}(")
    (tmp_path / "calls.cpp").write_text(
        '#include "gtclang_dsl_defs/math.hpp"\n'
        f"stencil calls {{ storage x, {', '.join(fields)};"
        f"Do {{ vertical_region(k_start, k_end) {{ {body} }} }} }};"
    )
    for whose in ["own", "system"]:
        said = foehn("verify", tmp_path / "calls.cpp", "--math", whose, CC=compiler).stdout
        assert "bit for bit" in said
