#!/usr/bin/env python3
"""Time a Jacobi stencil tiled in time against untiled code: bench/time_tiling.py FOEHN_BINARY."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
STENCIL = HERE.parent / "examples" / "loops" / "jacobi.cpp"
POINTS, STEPS, ROUNDS = 4096, 100, 5
# The optimiser's own choice, and those that `foehn tune` could prefer.
UNTILED = {
    "untiled": "",
    "untiled, cached stores": "no_streaming",
    "untiled, whole rows": "tile 4096, 64",
}


def build(foehn: str, folder: Path, contestant: str) -> Path:
    folder.mkdir()
    command: list[str | Path]
    if contestant in UNTILED:
        schedule = folder / "schedule"
        schedule.write_text(f"foehn_schedule 1\nstencil @jacobi {{\n{UNTILED[contestant]}\n}}\n")
        command, flags = ["compile", STENCIL, "--schedule", schedule, "-o", folder], []
    else:
        command = ["loops", STENCIL, "--steps", "1", "--swap", "u,next", "--auto"]
        command, flags = [*command, "-o", folder / "jacobi.c"], ["-DTILED"]
    subprocess.run([foehn, *command], check=True)
    compiler = ["cc", "-O2", "-march=native", "-fopenmp", "-I.", *flags]
    sources = [str(HERE / "time_tiling.c"), "jacobi.c"]
    subprocess.run([*compiler, *sources, "-lm", "-o", "main"], cwd=folder, check=True)
    return folder / "main"


def main() -> None:
    contestants = [*UNTILED, "tiled in time"]
    seconds: dict[str, list[float]] = {name: [] for name in contestants}
    hashes = set()
    with tempfile.TemporaryDirectory() as folder:
        programs = {
            name: build(sys.argv[1], Path(folder) / str(number), name)
            for number, name in enumerate(contestants)
        }
        for _ in range(ROUNDS):
            for name, program in programs.items():
                time, bits = subprocess.check_output([program, str(POINTS), str(STEPS)]).split()
                seconds[name].append(float(time))
                hashes.add(bits)
    if len(hashes) != 1:
        sys.exit("the results differ")
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    best = min(medians[name] for name in UNTILED)
    print(f"{POINTS} x {POINTS} points, {STEPS} steps, the same bits")
    for name, median in medians.items():
        print(f"{name:24} {median:6.3f} s {best / median:5.2f}x")


if __name__ == "__main__":
    main()
