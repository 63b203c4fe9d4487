#!/usr/bin/env python3
"""Times `--checked` against `-O0` and the default, on the race's kernels and the cloud scheme."""

import sys
from collections.abc import Callable
from functools import partial

sys.dont_write_bytecode = True

import microphysics
import numpy as np
import race
from common import KERNELS, Problem, initial_data, start_benchmark

SIZE = (128, 128, 60)
OPTIONS = {"checked": ["--checked"], "-O0": ["-O0"], "default": []}

Run = Callable[[], object]


def kernel(name: str, foehn: str, options: list[str]) -> Run:
    entry = race.prepare_foehn(foehn, options, Problem(KERNELS[name], SIZE, 2, "own"))
    race.run_once(entry, initial_data(KERNELS[name], SIZE))
    return entry.run


def cloud_scheme(foehn: str, options: list[str]) -> Run:
    weather = microphysics.weather()
    scheme = microphysics.in_foehn(foehn, weather, *options)
    scheme.restart(weather)
    return scheme.run


def main() -> None:
    foehn = start_benchmark(__doc__)
    cases: dict[str, Callable[..., Run]] = {name: partial(kernel, name) for name in KERNELS}
    for case, prepare in (cases | {"microphysics": cloud_scheme}).items():
        runs = {name: prepare(foehn, options) for name, options in OPTIONS.items()}
        ms = race.time_interleaved(runs, rounds=5)
        plain, default = (np.median(ms["checked"] / ms[it]) for it in ("-O0", "default"))
        print(f"{case:16}{plain:6.2f} times -O0{default:8.1f} times the default", flush=True)


if __name__ == "__main__":
    main()
