"""Rewrites the tables and the chart of docs/performance.md from the figures of run.py. It needs matplotlib.

    python3 benchmarks/speed/report.py speed.json

The first Python of the run is taken for Scoria, and the second for PyPy.
"""

import json
import re
import statistics
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

PAGE = Path(__file__).resolve().parents[2] / "docs/performance.md"
FIGURES = {"cold": "Cold", "warm": "Warm", "mem": "Memory"}
TITLES = {"programs": "Whole programs", "apps": "Applications", "native": "Native modules", "kernels": "Kernels"}
PYTHONS = {"Scoria": "#c8442a", "PyPy": "#7f8fa4"}

type Row = dict[str, Any]
# The ratios of each benchmark, for each Python.
type Results = dict[str, dict[str, dict[str, float]]]


def results_of(rows: list[Row], group: str) -> Results:
    names = dict(zip(dict.fromkeys(row["runtime"] for row in rows), PYTHONS))
    results: Results = {}
    for row in rows:
        if row["group"] == group and row["runtime"] in names and "ratios" in row:
            results.setdefault(names[row["runtime"]], {})[row["name"]] = row["ratios"]
    return results


def mean(ratios: dict[str, dict[str, float]], figure: str) -> float:
    return statistics.geometric_mean(figures[figure] for figures in ratios.values())


def table(results: Results) -> str:
    own = results["Scoria"]
    columns = [(python, figure) for python in results for figure in FIGURES if figure in next(iter(own.values()))]
    titles = [
        FIGURES[figure] if python == "Scoria" else f"{python} {FIGURES[figure].lower()}" for python, figure in columns
    ]
    lines = [["Benchmark", *titles], ["---", *["--:"] * len(columns)]]
    for name in own:
        cells = (
            f"{results[python][name][figure]:.2f}" if name in results[python] else "fails" for python, figure in columns
        )
        lines.append([name, *cells])
    lines.append(["**Geometric mean**", *(f"**{mean(results[python], figure):.2f}**" for python, figure in columns)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def draw(groups: dict[str, Results]) -> None:
    bars = [
        (group, figure) for group in TITLES for figure in ("cold", "warm") if (group, figure) != ("programs", "warm")
    ]
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "scoria"})
    _, axes = plt.subplots(figsize=(7.5, 4.2), layout="constrained")
    for offset, (python, color) in zip((-0.19, 0.19), PYTHONS.items()):
        speeds = {
            place + offset: mean(groups[group][python], figure)
            for place, (group, figure) in enumerate(bars)
            if python in groups[group]
        }
        axes.bar_label(
            axes.barh(list(speeds), list(speeds.values()), 0.36, color=color, label=python), fmt="%.1f", padding=3
        )
    axes.axvline(1, color="black", linewidth=0.8, label="CPython 3.14")
    axes.set_yticks(range(len(bars)), [f"{TITLES[group]}, {figure}" for group, figure in bars])
    axes.set_xlabel("Times as fast as CPython 3.14 (geometric mean)")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    plt.savefig(PAGE.with_suffix(".svg"), metadata={"Date": None, "Creator": None})


def main() -> None:
    rows = json.loads(Path(sys.argv[1]).read_text())
    groups = {group: results_of(rows, group) for group in [*TITLES, "start-up"]}
    text = PAGE.read_text()
    for group, results in groups.items():
        text = re.sub(rf"(<!-- {group} -->\n)(\|.*\n)*", rf"\1{table(results)}", text)
    PAGE.write_text(text)
    draw(groups)


if __name__ == "__main__":
    main()
