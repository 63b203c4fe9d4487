#!/usr/bin/env python3
"""Races the microphysics of cosmo-kernels against the same scheme in blocked Fortran and in GT4Py."""

import argparse
import ctypes
import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

sys.dont_write_bytecode = True

import numpy as np
from common import CFLAGS, HERE, Array, Fields, allocate, build_module, cache_dir

SIZE = NI, NJ, NK = 256, 64, 60
DT = 30.0
BLOCKS = [16, 64, 256]
ROUNDS = 9
FLUXES = ["ice_flux", "rain_flux", "snow_flux", "graupel_flux"]


@dataclass
class Contestant:
    run: Callable[[], object]
    fields: Fields
    """Indexed [i, j, k]. Any shape will do that numbers the columns in the same order."""

    def restart(self, data: Fields) -> None:
        for name, values in data.items():
            self.fields[name][...] = values.reshape(self.fields[name].shape, order="F")


def weather() -> Fields:
    """Clouds some 20 columns wide, which cover half of the sky. Each class keeps to its heights."""
    i, j, k = np.ogrid[:NI, :NJ, : NK + 1]
    hhl = np.broadcast_to(250.0 * (NK - k), (NI, NJ, NK + 1))
    z = hhl[..., 1:] + 125.0
    t = 298.0 - 0.0065 * z
    p = 1e5 * (t / 298.0) ** 5.256
    cloud = np.maximum(np.sin(0.15 * i + 0.4 * j) * np.cos(0.2 * j), 0.0)
    saturated = 380.0 / p * np.exp(17.27 * (t - 273.16) / (t - 35.86))
    data = {"hhl": hhl, "p": p, "rho": p / (287.05 * t), "t": t}
    data["qv"] = saturated * (0.5 + 0.52 * np.minimum(4.0 * cloud, 1.0))
    heights = {"qc": (1, 8), "qi": (6, 13), "qr": (-5, 5), "qs": (3, 11), "qg": (2, 9)}
    for name, (base, top) in heights.items():
        profile = np.maximum((z / 1e3 - base) * (top - z / 1e3), 0.0) / (top - base) ** 2
        data[name] = 3e-3 * cloud * profile
    return data


def storage(data: Fields, layout: str = "kji") -> Fields:
    volumes = {name: allocate(values.shape, layout, halo=0) for name, values in data.items()}
    return volumes | {name: np.zeros((NI, NJ), order="F") for name in FLUXES}


def in_foehn(binary: str, data: Fields, *options: str) -> Contestant:
    module = build_module(binary, HERE.parent / "cosmo-kernels/kernels/microphysics.cpp", *options)
    op, fields = module.microphysics(SIZE, (0, 0, 0)), storage(data)
    op.set_dt(DT)
    return Contestant(partial(op.run, **fields), fields)


def in_fortran(block: int, data: Fields) -> Contestant:
    source = HERE / "microphysics.f90"
    folder, blocks = cache_dir("microphysics", source.read_text()), NI * NJ // block
    if not (folder / "scheme.so").exists():
        command = [
            "gfortran",
            *CFLAGS,
            "-fopenmp",
            "-fPIC",
            "-fno-semantic-interposition",
            "-shared",
        ]
        subprocess.run([*command, source, "-o", "scheme.so"], cwd=folder, check=True)
    fields = {
        name: allocate((block, blocks, it.shape[2]), "jki", halo=0) for name, it in data.items()
    }
    fields |= {name: np.zeros((block, blocks), order="F") for name in FLUXES}
    pointers = [it.ctypes.data_as(ctypes.c_void_p) for it in fields.values()]
    function = ctypes.CDLL(str(folder / "scheme.so")).all_blocks
    return Contestant(partial(function, block, NK, blocks, ctypes.c_double(DT), *pointers), fields)


def in_gt4py(backend: str, data: Fields) -> Contestant:
    import microphysics_gt4py
    from peer_gt4py import build

    stencil, layout = build(backend, microphysics_gt4py.microphysics, threads=2)
    fields = storage(data, layout)
    origin = {name: (0,) * it.ndim for name, it in fields.items()}
    return Contestant(partial(stencil.run, SIZE, origin, None, **fields, dt=DT), fields)


def flat(values: Array) -> Array:
    return values.ravel(order="F")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("foehn", metavar="BINARY")
    parser.add_argument(
        "--gt4py", nargs="*", default=["gt:cpu_ifirst", "gt:cpu_kfirst"], metavar="BACKEND"
    )
    args = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "2"
    os.environ.setdefault("OMP_PROC_BIND", "true")
    data = weather()
    ours = in_foehn(args.foehn, data)
    contestants = {f"Fortran, blocks of {block}": in_fortran(block, data) for block in BLOCKS}
    contestants |= {backend: in_gt4py(backend, data) for backend in args.gt4py}
    contestants["foehn"] = ours

    # The scheme changes its weather, so each run starts from the same again.
    seconds: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(ROUNDS):
        for name, contestant in contestants.items():
            contestant.restart(data)
            start = time.perf_counter()
            contestant.run()
            seconds[name].append(time.perf_counter() - start)
    for name, contestant in contestants.items():
        for field, values in ours.fields.items():
            found, tolerance = flat(contestant.fields[field]), 1e-10 * abs(values).max()
            np.testing.assert_allclose(
                found, flat(values), 0, tolerance, err_msg=f"{name}: {field}"
            )
        ratio = np.median(np.divide(seconds[name], seconds["foehn"]))
        print(f"{name:24}{1e3 * np.median(seconds[name]):8.1f} ms{ratio:8.2f} times foehn's")


if __name__ == "__main__":
    main()
