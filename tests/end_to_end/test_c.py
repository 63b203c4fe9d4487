"""The C interface: its checks, its memory, and the compilers and names that it must cope with."""

import itertools

import numpy as np
import pytest
from hosting import HOSTS, ROOT, STRICT, call
from numpy.lib.stride_tricks import as_strided

COPY = "stencil copy { storage x, y; Do { vertical_region(k_start, k_end) y = x; } };"


def test_overlap_is_refused_exactly_when_an_element_is_shared(foehn, tmp_path):
    (tmp_path / "overlap.cpp").write_text(COPY)
    shape, rng, memory = (3, 2, 4), np.random.default_rng(0), np.zeros(800)
    op = foehn.module(tmp_path / "overlap.cpp", tmp_path).copy(shape, (0, 0, 0))
    outcomes = set()
    for _ in range(3000):
        memory[:] = np.arange(800)
        views = [
            as_strided(memory[rng.integers(380, 420) :], shape, 8 * rng.integers(-30, 30, 3))
            for _ in "xy"
        ]
        x, y = (view.flatten() for view in views)
        fault = (
            "elements overlap"
            if len(set(y)) < y.size
            else "overlaps field `x`"
            if set(x) & set(y)
            else ""
        )
        outcomes.add(fault)
        if fault:
            with pytest.raises(ValueError, match=f"field `y` is written, but .*{fault}"):
                op.run(*views)
            np.testing.assert_array_equal(memory, np.arange(800))
        else:
            op.run(*views)
            np.testing.assert_array_equal(views[1].flatten(), x)
    assert len(outcomes) == 3


def test_statuses_and_scratch(foehn, tmp_path):
    for kernel in ["hdiff", "vadv"]:
        foehn("compile", f"bench/kernels/{kernel}.cpp", "-o", tmp_path)
    sources = [HOSTS / "statuses.c", "hdiff.c", "vadv.c"]
    checks = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-Wl,--wrap=malloc"]
    call("gcc", *STRICT, *checks, "-I.", *sources, "-lm", "-o", "main", cwd=tmp_path)
    call("./main", cwd=tmp_path)


@pytest.mark.parametrize("options", [["--precision", "f32"], ["--fast-math"]])
def test_the_c_compiles_for_aarch64(foehn, tmp_path, options):
    for source in [
        "bench/kernels/hdiff_smag.cpp",
        "tests/conformance/cases/math_functions/stencil.cpp",
    ]:
        foehn("compile", source, "-o", tmp_path, *options)
    target = ["--target=aarch64-linux-gnu", "-isystem", "/usr/aarch64-linux-gnu/include"]
    call(
        "clang",
        *target,
        *STRICT,
        "-std=c99",
        "-O1",
        "-c",
        "hdiff_smag.c",
        "stencil.c",
        cwd=tmp_path,
    )


NAMES = """self core views fields lanes large threads tile band i0 i1 j0 width ni nk l t x_si x x_row
    status levels restrict I M_PI_2 NAN errno linux y1 sqrt exp int64_t foehn_min FOEHN_AT _x größe""".split()  # noqa: SIM905


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_any_name_stays_a_name(foehn, tmp_path, level):
    """Each name is a field of one stencil, a temporary of another, and a local of a third."""
    chain = "".join(
        f"@{b} = math::sqrt({a}) + 1.0;\n" for a, b in itertools.pairwise(["a", *NAMES])
    )
    chain += f"a = math::exp({NAMES[-1]}); /* ??/ */"
    listed = ", ".join(NAMES)
    heads = [
        (f"storage a, {listed};", ""),
        (f"storage a; var {listed};", ""),
        ("storage a;", "double "),
    ]
    source = tmp_path / "odd name * x.cpp"
    source.write_text(
        '#include "gtclang_dsl_defs/math.hpp"\n'
        + "".join(
            f"stencil s{n} {{ {members} Do {{ vertical_region(k_start, k_end) {{ {chain.replace('@', kind)} }} }} }};"
            for n, (members, kind) in enumerate(heads)
        )
    )
    said = foehn("verify", source, level, CFLAGS=" ".join([*STRICT, "-O0"]))
    assert said.stdout.count("bit for bit") == 3
    foehn("compile", source, "-o", tmp_path, level)
    call("g++", *STRICT, "-fsyntax-only", "-xc++", source.with_suffix(".c"), cwd=ROOT)


@pytest.mark.parametrize("width", [0, 16, 32, 64])
def test_a_rounding_stays_when_its_result_is_widened(foehn, tmp_path, width):
    """gcc 12 drops the pair of conversions wherever it vectorises them itself."""
    source = tmp_path / "rounded.rs"
    source.write_text(
        "foehn::stencil! { pub fn rounded(x: &Field<f64>, y: &mut Field<f64>) {\n"
        "    for k in .. { y = (x as f32) as f64; }\n} }\n"
    )
    module = foehn.module(source, tmp_path, CFLAGS=f"-DFOEHN_VECTOR_BYTES={width}")
    for order in "FC":
        x = np.random.default_rng(0).random((37, 4, 19)).copy(order)
        y = np.zeros_like(x)
        module.rounded(x.shape, (0, 0, 0)).run(x, y)
        np.testing.assert_array_equal(y, x.astype(np.float32))
