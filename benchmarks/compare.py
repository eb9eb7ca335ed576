"""Times the operations of a table in two Pythons, and prints how many times faster the first is.

    python3 benchmarks/compare.py benchmarks/boundary.toml target/release/scoria python3.14

Each section of the table has a `setup`, and statements by name. A statement runs in a loop inside a function, until
it is warm; its time is the best of five rounds of processor time. A section with `sizes` runs once with each as `n`.
The two Pythons take turns at each operation, so that a change in the machine's load affects both.

With `--growth`, it prints how many times longer each operation takes at ten times its largest size. The exit status
is 1 if one grows more than twice as fast in the first Python as both its size and its time in the second.
"""

import argparse
import json
import math
import subprocess
import sys
import textwrap
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

GROWTH = 10


class Operation(NamedTuple):
    name: str
    setup: str
    statement: str
    size: int | None

    @property
    def label(self) -> str:
        return self.name + (f"[{self.size}]" if self.size else "")


def operations_of(table: Path) -> Iterator[Operation]:
    for title, section in tomllib.loads(table.read_text()).items():
        setup, sizes = section.pop("setup", ""), section.pop("sizes", [None])
        for name, statement in section.items():
            yield from (Operation(f"{title}.{name}", setup, statement, size) for size in sizes)


def loop_of(operation: Operation) -> Callable[[int], float]:
    statement = textwrap.indent(operation.statement, "    ")
    body = f"{operation.setup}\nstart = clock()\nfor _ in range(passes):\n{statement}\nreturn clock() - start"
    namespace: dict[str, Any] = {"clock": time.thread_time, "n": operation.size}
    exec(f"def loop(passes):\n{textwrap.indent(body, '    ')}", namespace)  # noqa: S102
    return namespace["loop"]


def seconds_each(operation: Operation, round_seconds: float) -> float:
    loop, passes = loop_of(operation), 1
    while loop(passes) < round_seconds:
        passes *= 3
    return min(loop(passes) for _ in range(5)) / passes


def serve(round_seconds: float) -> None:
    for line in sys.stdin:
        print(seconds_each(Operation(*json.loads(line)), round_seconds), flush=True)


def ask(worker: subprocess.Popen[str], operation: Operation) -> float:
    assert worker.stdin
    assert worker.stdout
    print(json.dumps(operation), file=worker.stdin, flush=True)
    return float(worker.stdout.readline() or sys.exit(f"{operation.label} failed"))


def measure(operations: list[Operation], options: argparse.Namespace) -> dict[Operation, list[float]]:
    """The best time of each operation in each Python."""
    best = {operation: [math.inf] * len(options.runtimes) for operation in operations}
    arguments = [__file__, str(options.table), "--serve", f"--seconds={options.seconds}"]
    for _ in range(options.repeats):
        with ExitStack() as stack:
            workers = [
                stack.enter_context(
                    subprocess.Popen(
                        [*runtime.split(), *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
                    )
                )
                for runtime in options.runtimes
            ]
            for operation, times in best.items():
                times[:] = map(min, times, [ask(worker, operation) for worker in workers])
    return best


def report_speed(operations: list[Operation], options: argparse.Namespace) -> None:
    times = measure(operations, options)
    ratios = {operation: theirs / ours for operation, (ours, theirs) in times.items()}
    for operation in sorted(ratios, key=ratios.__getitem__, reverse=True):
        ours, theirs = times[operation]
        print(f"{operation.label:<44}{ours * 1e9:>12.0f} ns{theirs * 1e9:>12.0f} ns{ratios[operation]:>8.2f}")
    mean = math.exp(sum(map(math.log, ratios.values())) / len(ratios))
    print(f"geometric mean {mean:.2f}, lowest {min(ratios.values()):.2f}, of {len(ratios)}")


def report_growth(operations: list[Operation], options: argparse.Namespace) -> bool:
    """Returns whether any operation grows too fast."""
    largest = {operation.name: operation for operation in operations if operation.size}.values()
    grown = {operation: operation._replace(size=GROWTH * (operation.size or 0)) for operation in largest}
    times = measure([operation for pair in grown.items() for operation in pair], options)
    growth = {
        small: [after / before for before, after in zip(times[small], times[large], strict=True)]
        for small, large in grown.items()
    }
    for operation, (ours, theirs) in sorted(growth.items(), key=lambda item: item[1]):
        print(f"{operation.label:<44}{ours:>10.1f}x{theirs:>10.1f}x")
    too_fast = [operation.label for operation, (ours, theirs) in growth.items() if ours > 2 * max(GROWTH, theirs)]
    print(f"{len(too_fast)} of {len(growth)} grow too fast", *too_fast)
    return bool(too_fast)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("runtimes", nargs="*", help="two commands; with none, print this Python's times as JSON")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the names of the operations to time")
    parser.add_argument("--seconds", type=float, default=0.02, help="the least time for a round")
    parser.add_argument("--repeats", type=int, default=1, help="go through the table this often, and keep the best")
    parser.add_argument("--growth", action="store_true", help="compare growth with size, not speed")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    operations = [item for item in operations_of(options.table) if any(part in item.label for part in options.only)]
    if options.serve:
        serve(options.seconds)
    elif not options.runtimes:
        json.dump({operation.label: seconds_each(operation, options.seconds) for operation in operations}, sys.stdout)
    elif options.growth:
        sys.exit(report_growth(operations, options))
    else:
        report_speed(operations, options)


if __name__ == "__main__":
    main()
