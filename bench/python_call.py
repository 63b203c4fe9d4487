#!/usr/bin/env python3
"""Time a call from Python on a domain of one column: bench/python_call.py FOEHN_BINARY [--gt4py]."""

import importlib
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

CALLS, ROUNDS = 200, 2000


def main() -> None:
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    source = Path(__file__).parent / "kernels" / "fastwaves_uv.cpp"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.argv[1], "build", str(source), "-o", folder], check=True)
        sys.path.insert(0, folder)
        op = importlib.import_module("fastwaves_uv").fastwaves_uv(size=(7, 7, 16))
    names = ["u", "v", "u_tens", "v_tens", "rho", "pp", "wgtfac", "hhl", "fx", "u_out", "v_out"]
    scope = {name: op.zeros(name) for name in names} | {"op": op}
    report(f"a call with {len(names)} fields", f"op.run({', '.join(names)})", scope)
    if "--gt4py" in sys.argv:
        import peer_gt4py

        peer_gt4py.register_foehn(sys.argv[1])
        stencil, _ = peer_gt4py.build("foehn", peer_gt4py.fastwaves_uv, 1)
        origin = {name: (3,) if name == "fx" else (3, 3, 0) for name in names}
        scope["frozen"] = stencil.freeze(origin=origin, domain=(1, 1, 16))
        keywords = ", ".join(f"{name}={name}" for name in names)
        report(
            "a call of the frozen GT4Py stencil", f"frozen({keywords}, dt=1.0, edadlat=1.0)", scope
        )


def report(what: str, statement: str, scope: dict[str, object]) -> None:
    best = min(timeit.Timer(statement, globals=scope).repeat(ROUNDS, CALLS)) / CALLS
    print(f"{1e6 * best:.2f} microseconds {what}")


if __name__ == "__main__":
    main()
