"""Checks the race's kernels on a GPU, then times them against a copy, JAX and GT4Py's gt:gpu.

It needs the foehn binary and nvcc. A peer takes part if this Python can import it. The peers are
stopped when the time is up, and their missing figures are shown as `-`.
"""

import argparse
import importlib.util
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
KERNELS = sorted(path.stem for path in HERE.glob("kernels/*.cpp"))
HALO = 3
# What each needs, on a GPU and in a rehearsal.
PEERS = {"jax": (["jax"], ["jax"]), "gt4py": (["gt4py", "cupy"], ["gt4py"])}


def foehn(args: argparse.Namespace, command: str, kernel: str, *options: str) -> str:
    engine = "cuda-host" if args.rehearse else "cuda"
    line = [args.foehn, command, str(HERE / f"kernels/{kernel}.cpp"), "--engine", engine, *options]
    try:
        done = subprocess.run(line, capture_output=True, text=True, check=False)
    except OSError as error:
        sys.exit(f"cannot run `{args.foehn}`: {error.strerror}; name the binary with --foehn")
    if done.returncode:
        sys.exit(done.stderr.rstrip())
    return done.stdout


def time_foehn(args: argparse.Namespace, kernel: str, size: str) -> tuple[float, str, str]:
    """Milliseconds, GB/s, and the share of a copy's speed."""
    ni, nj, nk = map(int, size.split("x"))
    grid = [f"--size={ni + 2 * HALO},{nj + 2 * HALO},{nk}", f"--halo={HALO},{HALO},0"]
    said = foehn(args, "bench", kernel, *grid, f"--expected-size={size}")
    found = re.search(r"(\S+) ms for .* (\S+) GB/s, (\d+%)", said)
    assert found, said
    return float(found[1]), found[2], found[3]


def run_peer(
    args: argparse.Namespace, peer: str, kernel: str, sizes: list[str], deadline: float
) -> dict[str, float]:
    """Milliseconds for each size. Without sizes it only compiles, and checks its results."""
    line = [sys.executable, str(HERE / "gpu_peers.py"), peer, kernel, *sizes]
    line += ["--rehearse"] * args.rehearse
    try:
        left = max(deadline - time.monotonic(), 0.001)
        done = subprocess.run(line, capture_output=True, text=True, timeout=left, check=False)
    except subprocess.TimeoutExpired:
        print(f"{peer} ran out of time on {kernel}", file=sys.stderr)
        return {}
    if done.returncode:
        print(f"{peer} failed on {kernel}:\n{done.stderr[-2000:]}", file=sys.stderr)
        return {}
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--foehn", default="foehn", help="the binary, best a release build")
    parser.add_argument("--kernels", nargs="+", choices=KERNELS, default=KERNELS)
    parser.add_argument("--sizes", nargs="+", metavar="NIxNJxNK", help="without the halos")
    parser.add_argument("--seconds", type=float, default=570, help="when the peers are stopped")
    parser.add_argument(
        "--rehearse", action="store_true", help="go through all steps on the host, on a tiny grid"
    )
    args = parser.parse_args()
    sizes = args.sizes or (["24x16x16"] if args.rehearse else ["256x256x80", "1024x1024x80"])
    if wrong := [it for it in sizes if not re.fullmatch(r"\d+x\d+x\d+", it)]:
        parser.error(f"a size looks like 256x256x80, not {wrong[0]}")
    deadline = time.monotonic() + args.seconds
    peers = [
        peer
        for peer, needs in PEERS.items()
        if all(importlib.util.find_spec(it) for it in needs[args.rehearse])
    ]

    print(foehn(args, "verify", args.kernels[0]), end="", flush=True)
    with ThreadPoolExecutor(len(args.kernels) + 1) as pool:
        # GT4Py takes minutes to compile, so it does that meanwhile, and nothing is timed yet.
        for kernel in args.kernels * ("gt4py" in peers):
            pool.submit(run_peer, args, "gt4py", kernel, [], deadline)
        for kernel in args.kernels[1:]:
            print(foehn(args, "verify", kernel), end="", flush=True)
    ours = {(it, size): time_foehn(args, it, size) for size in sizes for it in args.kernels}
    theirs = {(it, p): run_peer(args, p, it, sizes, deadline) for it in args.kernels for p in peers}

    if args.rehearse:
        print("\nThis was a rehearsal on the host. Its times say nothing about a GPU.")
    for peer in PEERS.keys() - peers:
        print(f"\n{peer} is left out, since it needs {' and '.join(PEERS[peer][args.rehearse])}.")
    head = ["Kernel", "Points", "ms", "GB/s", "Of a copy", *(f"{it} / foehn" for it in peers)]
    print(f"\n| {' | '.join(head)} |\n|---|{'---:|' * (len(head) - 1)}")
    for (kernel, size), (ms, rate, share) in ours.items():
        times = (theirs[kernel, peer].get(size) for peer in peers)
        ratios = [f"{it / ms:.2f}" if it and ms else "-" for it in times]
        print(f"| {' | '.join([kernel, size, f'{ms:.3f}', rate, share, *ratios])} |")


if __name__ == "__main__":
    main()
