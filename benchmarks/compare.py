"""Times the operations of a table in two Pythons, and prints how many times faster the first is.

    python3 benchmarks/compare.py benchmarks/boundary.toml target/release/scoria python3.14

Each section of the table has a `setup`, and statements by name. A statement runs in a loop inside a function, until
it is warm; its time is the best of five rounds. A section with `sizes` runs once with each as `n`.
"""

import argparse
import json
import math
import subprocess
import sys
import textwrap
import time
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any


def loop_of(setup: str, statement: str, size: int | None) -> Callable[[int], float]:
    body = f"{setup}\nstart = clock()\nfor _ in range(passes):\n{textwrap.indent(statement, '    ')}\nreturn clock() - start"
    namespace: dict[str, Any] = {"clock": time.thread_time, "n": size}
    exec(f"def loop(passes):\n{textwrap.indent(body, '    ')}", namespace)  # noqa: S102
    return namespace["loop"]


def seconds_each(loop: Callable[[int], float], round_seconds: float) -> float:
    passes = 1
    while loop(passes) < round_seconds:
        passes *= 3
    return min(loop(passes) for _ in range(5)) / passes


def measure(table: Path, wanted: list[str], round_seconds: float) -> dict[str, float]:
    times = {}
    for title, section in tomllib.loads(table.read_text()).items():
        setup, sizes = section.pop("setup", ""), section.pop("sizes", [None])
        for name, statement in section.items():
            for size in sizes:
                label = f"{title}.{name}" + (f"[{size}]" if size else "")
                if not wanted or any(part in label for part in wanted):
                    times[label] = seconds_each(loop_of(setup, statement, size), round_seconds)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("runtimes", nargs="*", help="two commands; with none, print this Python's times as JSON")
    parser.add_argument("--only", nargs="+", default=[], help="parts of the names of the operations to time")
    parser.add_argument("--seconds", type=float, default=0.02, help="the least time for a round")
    options = parser.parse_args()
    if not options.runtimes:
        json.dump(measure(options.table, options.only, options.seconds), sys.stdout)
        return
    command = [
        __file__,
        str(options.table),
        f"--seconds={options.seconds}",
        *(["--only", *options.only] if options.only else []),
    ]
    ours, theirs = (json.loads(subprocess.check_output([*runtime.split(), *command])) for runtime in options.runtimes)
    ratios = {label: theirs[label] / seconds for label, seconds in ours.items()}
    for label in sorted(ratios, key=ratios.__getitem__, reverse=True):
        print(f"{label:<44}{ours[label] * 1e9:>12.0f} ns{theirs[label] * 1e9:>12.0f} ns{ratios[label]:>8.2f}")
    mean = math.exp(sum(map(math.log, ratios.values())) / len(ratios))
    print(f"geometric mean {mean:.2f}, lowest {min(ratios.values()):.2f}, of {len(ratios)}")


if __name__ == "__main__":
    main()
