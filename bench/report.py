"""Turn several runs of `race.py --json` into Markdown tables and a chart, by their medians."""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from common import CHAIN

PEERS = {
    "NumPy": ["numpy"],
    "GridTools": ["gt:cpu_ifirst", "gt:cpu_kfirst"],
    "DaCe": ["dace:cpu"],
    "Halide": ["halide", "halide:auto"],
}
COLOURS = {"foehn": "#d9480f", "Halide": "#1c7ed6", "GridTools": "#37b24d", "DaCe": "#868e96"}


def three_digits(value: float) -> str:
    rounded = float(f"{value:.3g}")  # Printed directly, 1090 would be 1.09e+03.
    return f"{rounded:g}"


@dataclass
class Kernel:
    """One kernel at one size: each run's results, by contestant."""

    name: str
    runs: list[dict[str, dict[str, float]]]

    def figures(self, contestant: str, key: str) -> list[float]:
        return [run[contestant][key] for run in self.runs if key in run.get(contestant, {})]

    def best(self, tool: str, key: str) -> float | None:
        """The least median among a tool's back ends, if any ran."""
        ran = filter(None, (self.figures(it, key) for it in PEERS.get(tool, [tool])))
        return min(map(median, ran), default=None)

    def speedups(self) -> list[float]:
        return [1 / it for it in self.figures("foehn", "vs_fastest_peer")]

    def cells(self) -> list[str]:
        times = (self.best(tool, "median_ms") for tool in [*PEERS, "foehn"])
        ours, rust = (self.figures(it, "vs_fastest_peer") for it in ("foehn", "foehn:rust"))
        speedups = self.speedups()
        return [
            self.name,
            *(three_digits(it) if it else "" for it in times),
            f"**{median(speedups):.2f}** ({min(speedups):.2f}–{max(speedups):.2f})",
            f"{median(self.figures('foehn', 'roofline_share')):.0%}",
            f"{median(x / y for x, y in zip(rust, ours)):.2f}" if rust else "",
        ]


def read(paths: list[Path]) -> dict[str, list[Kernel]]:
    runs: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for path in paths:
        for race in json.loads(path.read_text()):
            runs[" × ".join(map(str, race["size"]))][race["kernel"]].append(race["contestants"])
    return {size: [Kernel(*it) for it in kernels.items()] for size, kernels in runs.items()}


def table(size: str, kernels: list[Kernel]) -> str:
    heading = [size, *PEERS, "foehn", "Speed-up", "Roofline", "Rust / C"]
    rows = [heading, ["---"] + ["---:"] * (len(heading) - 1), *(it.cells() for it in kernels)]
    if single := [median(it.speedups()) for it in kernels if it.name != CHAIN]:
        mean = f"**{geometric_mean(single):.2f}**"
        rows.append(["Geometric mean", *[""] * (len(PEERS) + 1), mean, "", ""])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def chart(sizes: dict[str, list[Kernel]]) -> str:
    """A panel for each size, with a bar for each tool's speed over the fastest peer's."""
    panel, labels, unit, bar, group, top = 400, 110, 130, 9, 48, 56
    bottom = top + group * max(map(len, sizes.values()))
    parts = ['<rect width="100%" height="100%" fill="white"/>']

    def text(x: float, y: float, words: str, style: str = "") -> None:
        parts.append(f'<text x="{x:.0f}" y="{y:.0f}" {style}>{words}</text>')

    def box(x: float, y: float, width: float, colour: str) -> None:
        parts.append(f'<rect x="{x}" y="{y}" width="{width:.0f}" height="{bar}" fill="{colour}"/>')

    for n, (tool, colour) in enumerate(COLOURS.items()):
        box(labels + 100 * n, 10, bar, colour)
        text(labels + 100 * n + 14, 19, tool)
    for column, (size, kernels) in enumerate(sizes.items()):
        left = column * panel + labels
        text(left, top - 12, size, 'font-weight="bold"')
        text(left + unit, bottom + 8, "speed of the fastest peer", 'text-anchor="middle"')
        parts.append(f'<path d="M{left + unit} {top - 4}V{bottom - 6}" stroke="#adb5bd"/>')
        for row, kernel in enumerate(kernels):
            y = top + row * group
            text(left - 8, y + 22, kernel.name, 'text-anchor="end"')
            for n, (tool, colour) in enumerate(COLOURS.items()):
                if time := kernel.best(tool, "vs_fastest_peer"):
                    box(left, y + n * (bar + 1), unit / time, colour)
                    if tool == "foehn":
                        text(left + unit / time + 4, y + bar, f"{1 / time:.2f}")
    frame = f'viewBox="0 0 {panel * len(sizes)} {bottom + 20}"'
    font = 'font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame} {font}>', *parts, "</svg>"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--chart", type=Path, metavar="SVG")
    args = parser.parse_args()
    sizes = read(args.runs)
    print("\n\n".join(table(size, kernels) for size, kernels in sizes.items()))
    if args.chart:
        args.chart.write_text(chart(sizes) + "\n")


if __name__ == "__main__":
    main()
