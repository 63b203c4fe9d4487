"""A column solver on 30% of the columns, in coast-like patches, against the same on all."""

from functools import partial

import shared  # isort: skip

import numpy as np
from numpy.typing import NDArray

HALO, LEVELS, SHARE = 3, 80, 0.3


def land(n: int, roughness: float) -> NDArray[np.bool_]:
    """The highest parts of a random terrain whose amplitudes fall with wavenumber to this power."""
    wavenumber = n * np.hypot(*np.meshgrid(np.fft.fftfreq(n), np.fft.fftfreq(n)))
    noise = np.fft.fft2(np.random.default_rng(0).normal(size=(n, n)))
    height = np.fft.ifft2(noise * np.maximum(wavenumber, 2) ** -roughness).real
    return np.pad(height > np.quantile(height, 1 - SHARE), HALO)


def main() -> None:
    vadv = shared.build("vadv", "build", shared.ROOT / "bench/kernels/vadv.cpp", "--columns").vadv
    shared.heading("Columns", "Contiguous", "Coast", "Mean span", "All, ms", "Active, ms", "Share")
    for n, axis in [(128, "i"), (256, "i"), (512, "i"), (256, "k")]:
        size = (n + 2 * HALO, n + 2 * HALO, LEVELS)
        dense, confined = vadv(size), vadv(size)
        fields = [dense.zeros() if axis == "i" else np.zeros(size) for _ in range(5)]
        for field in fields:
            field[...] = np.linspace(0.001, 0.01, LEVELS)
        for coast, roughness in [("smooth", 3.0), ("ragged", 2.0)]:
            mask = land(n, roughness)
            confined.use_columns(mask)
            runs = {}
            for name, op in [("all", dense), ("active", confined)]:
                op.set_dtr_stage(0.15)
                runs[name] = partial(op.run, *fields)
            ms = shared.race(runs, 0.7)
            length = 2 * mask.sum() / np.diff(mask, axis=0).sum()
            share = f"{ms['active'] / ms['all']:.0%}"
            shared.row(f"{n}²", axis, coast, round(length), ms["all"], ms["active"], share)


if __name__ == "__main__":
    main()
