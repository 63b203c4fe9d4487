#!/usr/bin/env python3
"""Times many tracers in one call against a call for each, and a vertical remapping against Fortran.

The arrays are in Fortran's order and unpadded, with the tracer as the last axis.
"""

import ctypes
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType

sys.dont_write_bytecode = True

import numpy as np
from common import CFLAGS, HALO, HERE, Array, build_module, start_benchmark
from race import time_interleaved

Runs = dict[str, Callable[[], object]]

TRACERS = 20
SIZE = (128, 128, 80)
# How far a layer's thickness strays from the mean, as a part of it.
DEFORMATIONS = {"slightly deformed": 0.02, "strongly deformed": 0.5}

rng = np.random.default_rng(0)


def noise(low: float, high: float, shape: tuple[int, ...]) -> Array:
    return rng.uniform(low, high, shape[::-1]).T


def advection(module: ModuleType) -> Runs:
    shape = (SIZE[0] + 2 * HALO, SIZE[1] + 2 * HALO, SIZE[2])
    q = noise(0, 1, (*shape, TRACERS))
    flow = noise(-10, 10, shape), noise(-10, 10, shape), noise(0.8, 1.2, shape)
    together, apart = np.zeros_like(q), np.zeros_like(q)
    one, every = module.one_tracer(shape), module.all_tracers(shape)

    def call_for_each() -> None:
        for m in range(TRACERS):
            one.run(q[..., m], *flow, apart[..., m])

    runs: Runs = {"one call": partial(every.run, q, *flow, together), "many calls": call_for_each}
    for run in runs.values():
        run()
    np.testing.assert_array_equal(together, apart)
    return runs


def interfaces(deformation: float) -> Array:
    """From 0 to 1 in each column."""
    thickness = noise(1 - deformation, 1 + deformation, SIZE)
    levels = np.zeros((*SIZE[:2], SIZE[2] + 1), order="F")
    levels[..., 1:] = thickness.cumsum(axis=2)
    levels /= levels[..., -1:].copy()
    return levels


def remapping(module: ModuleType, fortran: ctypes.CDLL, deformation: float) -> Runs:
    q, source, target = noise(0, 1, SIZE), interfaces(deformation), interfaces(0)
    ours, theirs = np.zeros_like(q), np.zeros_like(q)
    pointers = [it.ctypes.data_as(ctypes.c_void_p) for it in (q, source, target, theirs)]
    runs: Runs = {
        "foehn": partial(module.remap(SIZE, halo=(0, 0, 0)).run, q, source, target, ours),
        "Fortran": partial(fortran.remap, *SIZE, *pointers),
    }
    for run in runs.values():
        run()
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-12)
    before, after = (q * np.diff(source)).sum(axis=2), (ours * np.diff(target)).sum(axis=2)
    np.testing.assert_allclose(after, before, rtol=1e-13)
    return runs


def compare(case: str, runs: Runs) -> None:
    (name, ms), (rival, rival_ms) = time_interleaved(runs, rounds=15).items()
    print(
        f"{case}: {name} {ms.min():.1f} ms, {rival} {rival_ms.min():.1f} ms at best; "
        f"{np.median(rival_ms / ms):.2f} times as fast in the median round"
    )


def main() -> None:
    foehn = start_benchmark(__doc__)
    module = build_module(foehn, HERE / "kernels/transport.rs", "--contiguous", "i")
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "remap.so"
        flags = [*CFLAGS, "-fopenmp", "-fPIC", "-shared"]
        subprocess.run(["gfortran", *flags, HERE / "remap.f90", "-o", library], check=True)
        fortran = ctypes.CDLL(str(library))
    compare(f"Advecting {TRACERS} tracers", advection(module))
    for name, deformation in DEFORMATIONS.items():
        compare(f"Remapping {name} layers", remapping(module, fortran, deformation))


if __name__ == "__main__":
    main()
