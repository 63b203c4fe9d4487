"""A projection of BERT-large's attention with sparse weights, in single precision."""

import shared  # isort: skip

import numpy as np

PROGRAM = "Q(p,h,b,k) = W(p,h,i) * X(b,k,i)"
PROJECTION, HEADS, BATCH, SEQUENCE, EMBEDDING = 64, 16, 8, 512, 1024
ROWS = "dense,dense,compressed"


def main() -> None:
    modules = {
        "CSF, loops": shared.tensor(PROGRAM, "--precision f32", W="csf"),
        "CSR, MKL": shared.tensor(PROGRAM, "--precision f32 --expansion mkl", W=ROWS),
        "Dense": shared.tensor(PROGRAM, "--precision f32 --expansion blas"),
        "Dense, MKL": shared.tensor(PROGRAM, "--precision f32 --expansion mkl"),
    }
    shared.heading("Density", *modules)
    rng = np.random.default_rng(0)
    x = rng.random((BATCH, SEQUENCE, EMBEDDING), np.float32)
    for density in [0.01, 0.05, 0.1, 0.2, 0.3, 0.5]:
        w = rng.random((PROJECTION, HEADS, EMBEDDING), np.float32)
        w *= rng.random(w.shape) < density
        runs = {name: it.Program(W=w, X=x).run for name, it in modules.items()}
        want = np.tensordot(w, x, (2, 2))
        assert all(abs(run() - want).max() < 1e-4 * want.max() for run in runs.values())
        shared.row(f"{density:.0%}", *shared.race(runs, 0.3).values())


if __name__ == "__main__":
    main()
