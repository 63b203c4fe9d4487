"""A = (B C) (D E) at N = 500 over densities: all sparse, mixed and dense."""

import shared  # isort: skip

import numpy as np
from scipy import sparse

N = 500
PROGRAM = "F(i,k) = B(i,j) * C(j,k); G(i,k) = D(i,j) * E(j,k); A(i,k) = F(i,j) * G(j,k)"
DENSITIES = [0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.12, 0.14, 0.17, 0.2, 0.25, 0.3]


def break_even(ratios: list[float]) -> str:
    """The density at which a time first passes the dense one, by linear interpolation."""
    for low, high, before, after in zip(DENSITIES, DENSITIES[1:], ratios, ratios[1:]):
        if before <= 1 < after:
            return f"{low + (high - low) * (1 - before) / (after - before):.1%}"
    return "none"


def main() -> None:
    inputs = dict.fromkeys("BCDE", "csr")
    modules = {
        "All CSR": shared.tensor(PROGRAM, **inputs, F="csr", G="csr", A="csr"),
        "Mixed": shared.tensor(PROGRAM, "--expansion A=blas", **inputs, F="dense", G="dense"),
        "Mixed, MKL": shared.tensor(PROGRAM, "--expansion mkl", **inputs, F="dense", G="dense"),
        "Dense": shared.tensor(PROGRAM, "--expansion blas"),
        "Dense, MKL": shared.tensor(PROGRAM, "--expansion mkl"),
    }
    shared.heading("Density", *modules)
    rng, rows = np.random.default_rng(0), []
    for density in DENSITIES:
        b, c, d, e = (sparse.random_array((N, N), density=density, rng=rng) for _ in range(4))
        runs = {name: it.Program(B=b, C=c, D=d, E=e).run for name, it in modules.items()}
        want = (b @ c).toarray() @ (d @ e).toarray()
        assert all(abs(run() - want).max() < 1e-12 * want.max() for run in runs.values())
        rows.append(shared.race(runs, 0.3))
        shared.row(f"{density:.1%}", *rows[-1].values())
    baselines = {"All CSR": "Dense", "Mixed": "Dense", "Mixed, MKL": "Dense, MKL"}
    points = [break_even([ms[it] / ms[dense] for ms in rows]) for it, dense in baselines.items()]
    shared.row("Break-even", *points, "", "")


if __name__ == "__main__":
    main()
