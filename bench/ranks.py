#!/usr/bin/env python3
"""Time examples/mpi on two ranks against two threads: bench/ranks.py FOEHN_BINARY."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "mpi"
ROUNDS = 5
# Points along i, j and k, then steps.
SIZES = [(256, 256, 80, 30), (64, 64, 40, 1500)]
# The executable, ranks and threads.
CONTESTANTS = {
    "2 threads": ("overlapped", 1, 2),
    "2 ranks": ("overlapped", 2, 1),
    "2 ranks, no overlap": ("whole", 2, 1),
    "1 thread": ("overlapped", 1, 1),
}


def build(foehn: str, folder: Path) -> None:
    source = str(EXAMPLE / "transport.cpp")
    subprocess.run([foehn, "compile", source, "-o", str(folder), "--emit", "mpi"], check=True)
    compiler = ["mpicc", "-O2", "-march=native", "-fopenmp", "-I."]
    subprocess.run([*compiler, "-c", "transport.c", EXAMPLE / "main.c"], cwd=folder, check=True)
    for name, flags in [("overlapped", []), ("whole", ["-DFOEHN_MPI_RIM=1000000"])]:
        link = [*compiler, *flags, "transport_mpi.c", "transport.o", "main.o", "-lm", "-o", name]
        subprocess.run(link, cwd=folder, check=True)


def measure(folder: Path, contestant: str, size: tuple[int, ...]) -> tuple[str, float]:
    """The checksum, and milliseconds a step."""
    name, ranks, threads = CONTESTANTS[contestant]
    command = ["mpirun", "--bind-to", "none", "-n", str(ranks), f"./{name}", "fixed"]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    said = subprocess.check_output([*command, *map(str, size)], cwd=folder, env=environment)
    found = re.search(r"checksum (\w+), (\S+) ms", said.decode())
    assert found, said
    return found[1], float(found[2])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        build(sys.argv[1], Path(folder))
        for size in SIZES:
            rounds = [
                {name: measure(Path(folder), name, size) for name in CONTESTANTS}
                for _ in range(ROUNDS)
            ]
            if len({checksum for results in rounds for checksum, _ in results.values()}) != 1:
                sys.exit("the results differ")
            print("x".join(map(str, size[:3])))
            for name in CONTESTANTS:
                ms = statistics.median(it[name][1] for it in rounds)
                ratio = statistics.median(it[name][1] / it["2 threads"][1] for it in rounds)
                print(f"  {name:20}{ms:9.3f} ms a step{ratio:7.2f} times 2 threads")


if __name__ == "__main__":
    main()
