#!/usr/bin/env python3
"""Measures what conditions, loops, run-time levels, maths functions and long schemes cost.

docs/performance.md describes the cases.
"""

import ctypes
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.dont_write_bytecode = True

import numpy as np
from common import CFLAGS, HALO, HERE, allocate, build_module, compile_shared, start_benchmark
from race import time_interleaved

SHAPE = (256 + 2 * HALO, 256 + 2 * HALO, 80)
PAIRS = [
    ("A loop that breaks early, with a cap of 100 and of 8", "high_cap", "low_cap"),
    ("With and without an arm that no point takes", "with_arm", "without_arm"),
    ("Sweeps from a run-time level and from a constant", "from_level", "from_constant"),
    ("A formula, in foehn and with glibc's vector library", "formula", "glibc"),
    ("The same, with foehn's functions and with the system's", "formula", "system"),
    ("The same, under plain -O2", "formula at -O2", "system at -O2"),
]


def contestants(foehn: str, folder: Path) -> dict[str, Callable[[], object]]:
    x, y = allocate(SHAPE), allocate(SHAPE)
    x[...] = np.random.default_rng(0).uniform(0.5, 2.0, SHAPE)

    def stencils(names: list[str], *options: str, flags: str = "") -> list[Callable[[], object]]:
        source = HERE / "kernels/physics.rs"
        module = build_module(foehn, source, "--contiguous", "i", *options, flags=flags)
        objects = {name: getattr(module, name)(SHAPE) for name in names}
        if "from_level" in objects:
            objects["from_level"].set_top(2)
        return [partial(it.run, x, y) for it in objects.values()]

    names = [name for _, *pair in PAIRS[:3] for name in pair] + ["formula"]
    runs = dict(zip(names, stencils(names)))
    [runs["system"]] = stencils(["formula"], "--math", "system")
    [runs["formula at -O2"]] = stencils(["formula"], flags="-march=x86-64")
    [runs["system at -O2"]] = stencils(["formula"], "--math", "system", flags="-march=x86-64")

    # Linked with -ffast-math, a library would switch the whole process to flushing small numbers.
    flags = [*CFLAGS, "-ffast-math", "-mprefer-vector-width=512", "-fopenmp", "-fPIC", "-c"]
    subprocess.run(["cc", *flags, HERE / "formula.c", "-o", folder / "formula.o"], check=True)
    compile_shared(folder / "formula.so", folder / "formula.o")
    interior = np.array(x[HALO:-HALO, HALO:-HALO], order="F")
    result = np.empty_like(interior)
    pointers = [it.ctypes.data_as(ctypes.c_void_p) for it in (interior, result)]
    formula = ctypes.CDLL(str(folder / "formula.so")).formula
    runs["glibc"] = partial(formula, *pointers, ctypes.c_long(interior.size))
    runs["glibc"]()
    runs["formula"]()
    np.testing.assert_allclose(y[HALO:-HALO, HALO:-HALO], result, rtol=0, atol=1e-14)
    return runs


def long_scheme(statements: int) -> str:
    """Random point physics on 20 fields, with conditions nested up to three deep."""
    rng, fields = random.Random(0), [f"q{n}" for n in range(20)]
    names = fields + [f"v{n}" for n in range(40)]
    formulas = ["{} * {} + {}", "{} - 0.3 * {} * {}", "({} + {}).max({})", "{} / (1.0 + {} * {})"]
    formulas = 8 * formulas + ["{} * ({} - {}).exp()", "{} + {}.powf({})"]
    lines = [f"let mut {name} = {rng.choice(fields)}[k - 1];" for name in names[len(fields) :]]
    depth = 0
    for _ in range(statements):
        if depth < 3 and rng.random() < 0.15:
            depth += 1
            lines.append("if {} > {} {{".format(*rng.sample(names, 2)))
        lines.append(
            f"{rng.choice(names)} += {rng.choice(formulas).format(*rng.sample(names, 3))};"
        )
        if depth and rng.random() < 0.2:
            depth -= 1
            lines.append("}")
    params = ", ".join(f"{name}: &mut Field<f64>" for name in fields)
    body = "\n".join(lines) + "}" * depth
    return f"foehn::stencil! {{ pub fn scheme({params}) {{ for k in 1.. {{\n{body}\n}} }} }}\n"


def build_seconds(foehn: str, source: Path) -> float:
    """The processor time of foehn and the C compiler."""
    before = os.times()
    build_module(foehn, source)
    after = os.times()
    return sum(after[2:4]) - sum(before[2:4])


def main() -> None:
    foehn = start_benchmark(__doc__)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["FOEHN_CACHE_DIR"] = name  # so that the build finds nothing
        (folder / "scheme.rs").write_text(long_scheme(2000))
        seconds = build_seconds(foehn, folder / "scheme.rs")
        print(f"Building a scheme of 2,000 statements: {seconds:.1f} s of processor time")
        ms = time_interleaved(contestants(foehn, folder), rounds=15)
    for case, measured, reference in PAIRS:
        print(f"{case}: {np.median(ms[measured] / ms[reference]):.2f}")


if __name__ == "__main__":
    main()
