"""Runs generated programs in the interpreter, the eager JIT and optionally CPython, and shrinks any disagreement."""

import argparse
import itertools
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from programs import Generator
from shrink import shrink
from templates import THEMES

type Command = list[str]


class Outcome(NamedTuple):
    status: int | None  # None after a timeout
    output: str


def outcome(command: Command, source: str) -> Outcome:
    environment = os.environ | {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"}
    try:
        result = subprocess.run(
            [*command, "-"], input=source.encode(), capture_output=True, timeout=60, check=False, env=environment
        )
    except subprocess.TimeoutExpired:
        return Outcome(None, "")
    return Outcome(result.returncode, result.stdout.decode(errors="replace"))


def difference(expected: Outcome, found: Outcome) -> str:
    if expected.status != found.status:
        return f"  status {expected.status}\n  status {found.status}"
    pairs = itertools.zip_longest(expected.output.splitlines(), found.output.splitlines(), fillvalue="")
    lines = next(pair for pair in pairs if pair[0] != pair[1])
    start = max(len(os.path.commonprefix(lines)) - 60, 0)
    return "\n".join(f"  step {line.partition(' ')[0]}: {line[start : start + 160]}" for line in lines)


def check(source: str, interpreter: Command, others: list[Command], seconds: float) -> tuple[str, str] | None:
    """If the program fails: a smaller one that does, and what goes wrong."""
    expected = outcome(interpreter, source)
    if expected.status != 0:  # Every program catches its own exceptions.
        return source, f"the interpreter ends with status {expected.status}"
    other = next((other for other in others if outcome(other, source) != expected), None)
    if other is None:
        return None

    def fails(smaller: str) -> bool:
        expected = outcome(interpreter, smaller)
        return expected.status == 0 and outcome(other, smaller) != expected

    source = shrink(source, fails, seconds)
    expected, found = outcome(interpreter, source), outcome(other, source)
    details = difference(expected, found) if expected != found else "  but not every time"
    return source, f"the interpreter (first) and {shlex.join(other)} differ\n{details}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scoria")
    parser.add_argument("--cpython", help="a CPython 3.14 to compare with as well")
    parser.add_argument("--stress", help="also compare with the eager JIT under these -X stress modes")
    parser.add_argument("--themes", nargs="+", choices=sorted(THEMES), help="instead of a few at random")
    parser.add_argument("--first-seed", type=int, default=0)
    limit = parser.add_mutually_exclusive_group()
    limit.add_argument("--count", type=int, default=100, help="how many programs to run")
    limit.add_argument("--seconds", type=float, help="how long to run instead")
    parser.add_argument("--shrink-seconds", type=float, default=60, help="the longest to spend on each failure")
    parser.add_argument("--max-failures", type=int, default=5)
    parser.add_argument("--output", type=Path, default=Path(), help="the folder for failing programs")
    options = parser.parse_args()
    interpreter, eager = ([options.scoria, "-X", f"jit={mode}"] for mode in ("off", "eager"))
    others = [eager]
    others += [[*eager, "-X", f"stress={options.stress}"]] if options.stress else []
    others += [[options.cpython]] if options.cpython else []
    started, count, failures = time.monotonic(), 0, 0
    while time.monotonic() - started < options.seconds if options.seconds else count < options.count:
        seed = options.first_seed + count
        count += 1
        if failure := check(Generator(seed, options.themes).program(), interpreter, others, options.shrink_seconds):
            (path := options.output / f"fuzz-{seed}.py").write_text(failure[0], encoding="utf-8")
            print(f"{path}: {failure[1]}", flush=True)
            if (failures := failures + 1) == options.max_failures:
                break
    print(f"{failures} of {count} programs failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
