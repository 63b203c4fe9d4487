"""CSR times a vector, a dense matrix and CSR: foehn's Python module against SciPy, on one thread."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import shared  # isort: skip

import numpy as np
from scipy import sparse

RNG = np.random.default_rng(0)


def matrices() -> Iterator[tuple[str, Any]]:
    def scattered(n: int, per_row: int) -> Any:
        return sparse.random_array((n, n), density=per_row / n, format="csr", rng=RNG)

    line = sparse.diags_array([1.0, -2.0, 1.0], offsets=[-1, 0, 1], shape=(500, 500))
    yield "5-point grid, 250,000 rows", sparse.csr_array(sparse.kronsum(line, line))
    yield "random, 100,000 rows of 10", scattered(100_000, 10)
    yield "random, 20,000 rows of 20", scattered(20_000, 20)
    yield "random, 2,000 rows of 100", scattered(2_000, 100)


def main() -> None:
    modules = {
        "vector": shared.tensor("y(i) = A(i,j) * x(j)", A="csr"),
        "dense": shared.tensor("Y(i,k) = A(i,j) * x(j,k)", A="csr"),
        "csr": shared.tensor("Y(i,k) = A(i,j) * x(j,k)", A="csr", x="csr", Y="csr"),
    }
    shared.heading("Matrix", "× vector", "× 4 columns", "× 32 columns", "× itself")
    for name, a in matrices():
        n, cells = a.shape[0], []
        for kind, x in [
            ("vector", RNG.random(n)),
            ("dense", RNG.random((n, 4))),
            ("dense", RNG.random((n, 32))),
            ("csr", a),
        ]:
            op = modules[kind].Program(A=a, x=x)
            # A dense operand is new in each call, as it is in a solver.
            ours = op.run if kind == "csr" else partial(op.run, x=x)
            assert abs(ours() - a @ x).max() < 1e-10
            ms = shared.race({"foehn": ours, "scipy": partial(a.__matmul__, x)}, 0.3)
            cells.append(f"{shared.figure(ms['foehn'])} ms, {ms['scipy'] / ms['foehn']:.2f}×")
        shared.row(name, *cells)


if __name__ == "__main__":
    main()
