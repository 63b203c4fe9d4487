"""Measures every kernel of cosmo-kernels and puts its share of the roofline into the docs.

Run it on an idle machine: python3 tools/kernel_rooflines.py target/release/foehn
"""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/cosmo-kernels.md"
RESULT = r"(\w+): .* for (\S+) points on (\d+) threads, .* (\d+%) of the memory roofline"
METHOD = "The roofline column"


def processor() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else "an unknown processor"


def with_roofline(line: str, shares: dict[str, str]) -> str:
    cells = line.strip("| ").split(" | ")[:4]
    if len(cells) < 4:
        return line
    heading = {"Kernel": "Roofline", "---": "---:"}
    return f"| {' | '.join(cells)} | {(heading | shares)[cells[0].strip('`')]} |"


def main(foehn: str) -> None:
    results = []
    for group in sorted(ROOT.glob("cosmo-kernels/groups/*.cpp")):
        said = subprocess.run(
            [foehn, "bench", group], check=True, text=True, stdout=subprocess.PIPE
        )
        results += re.findall(RESULT, said.stdout)
    _, points, threads, _ = results[0]
    shares = {name: share for name, _, _, share in results}
    method = (
        f"{METHOD} is the share that `foehn bench` reports on {points} points with {threads} "
        f"threads of {processor()}. `tools/kernel_rooflines.py` refreshes it."
    )
    lines = [
        method if line.startswith(METHOD) else with_roofline(line, shares)
        for line in PAGE.read_text().splitlines()
    ]
    PAGE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) == 2 else sys.exit(__doc__))
