"""What the sparse benchmarks share. Import it first: it limits every library to one thread."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from decimal import Decimal
from pathlib import Path
from types import ModuleType

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ[variable] = "1"
os.environ.setdefault("MKLROOT", sys.prefix)

ROOT = Path(__file__).resolve().parents[2]
FOEHN = Path(os.environ.get("FOEHN", ROOT / "target/debug/foehn"))


def build(stem: str, *arguments: str | Path) -> ModuleType:
    """Runs foehn with these arguments and `-o`, and imports the module that it writes."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([FOEHN, *arguments, "-o", folder], check=True)
        spec = importlib.util.spec_from_file_location(stem, Path(folder) / f"{stem}.py")
        assert spec and spec.loader
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return module


def tensor(program: str, options: str = "", **formats: str) -> ModuleType:
    flags = [f"--format={name}={stored}" for name, stored in formats.items()]
    return build("program", "tensor", program, *flags, *options.split())


def race(contestants: Mapping[str, Callable[[], object]], seconds: float) -> dict[str, float]:
    """The least time of each in milliseconds. They take turns for at least three rounds."""
    least = dict.fromkeys(contestants, float("inf"))
    rounds, end = 0, time.perf_counter() + seconds
    while rounds < 3 or time.perf_counter() < end:
        for name, run in contestants.items():
            start = time.perf_counter()
            run()
            least[name] = min(least[name], 1e3 * (time.perf_counter() - start))
        rounds += 1
    return least


def figure(value: float) -> str:
    """Three significant digits, and never an exponent."""
    return f"{Decimal(f'{value:.3g}'):,f}"


def row(*cells: object) -> None:
    """Prints a row of a Markdown table."""
    shown = (figure(it) if isinstance(it, float) else str(it) for it in cells)
    print("|", " | ".join(shown), "|", flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")
