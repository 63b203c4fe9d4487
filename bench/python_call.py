#!/usr/bin/env python3
"""Time a call from Python on a domain of one column: bench/python_call.py FOEHN_BINARY."""

import importlib
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

CALLS, ROUNDS = 2000, 200


def main() -> None:
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    source = Path(__file__).parent / "kernels" / "fastwaves_uv.cpp"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.argv[1], "build", str(source), "-o", folder], check=True)
        sys.path.insert(0, folder)
        op = importlib.import_module("fastwaves_uv").fastwaves_uv(size=(7, 7, 16))
    names = ["u", "v", "u_tens", "v_tens", "rho", "pp", "wgtfac", "hhl", "fx", "u_out", "v_out"]
    scope = {name: op.zeros(name) for name in names} | {"op": op}
    timer = timeit.Timer(f"op.run({', '.join(names)})", globals=scope)
    best = min(timer.repeat(ROUNDS, CALLS)) / CALLS
    print(f"{1e6 * best:.2f} microseconds a call with {len(names)} fields")


if __name__ == "__main__":
    main()
