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
from world import CENSUS, ENDING

# Compiled code keeps about a dozen more blocks than the interpreter, whatever the program.
MAX_EXTRA_BLOCKS = 40
# The seconds after which a program has hung.
TIMEOUT = 60


class Runtime(NamedTuple):
    command: list[str]
    variables: dict[str, str]


class Outcome(NamedTuple):
    status: int | None  # None after a timeout
    output: str
    blocks: int  # still allocated at the end
    seconds: float


def run(runtime: Runtime, source: str, timeout: float) -> Outcome:
    """Adds the ending here, so that shrinking cannot remove it."""
    # Unbuffered output loses the rest of a write that a signal cuts short, on CPython too.
    environment = os.environ | {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "PYTHONUNBUFFERED": ""} | runtime.variables
    started = time.monotonic()
    try:
        result = subprocess.run(
            [*runtime.command, "-"],
            input=(source + ENDING).encode(),
            capture_output=True,
            timeout=timeout,
            check=False,
            env=environment,
        )
    except subprocess.TimeoutExpired:
        return Outcome(None, "", 0, timeout)
    output, _, blocks = result.stdout.decode(errors="replace").partition(CENSUS)
    return Outcome(result.returncode, output, int(blocks or 0), time.monotonic() - started)


def difference(expected: Outcome, other: Runtime, source: str, timeout: float) -> str | None:
    """How another runtime departs from the interpreter, if it does."""
    found = run(other, source, timeout)
    if expected.status != found.status:
        return f"  status {expected.status}\n  status {found.status}"
    if expected.output != found.output:
        pairs = itertools.zip_longest(expected.output.splitlines(), found.output.splitlines(), fillvalue="")
        lines = next(pair for pair in pairs if pair[0] != pair[1])
        start = max(len(os.path.commonprefix(lines)) - 60, 0)
        return "\n".join(f"  step {line.partition(' ')[0]}: {line[start : start + 160]}" for line in lines)
    if "jit=eager" in other.command and found.blocks > expected.blocks + MAX_EXTRA_BLOCKS:
        return f"  {expected.blocks} blocks are left\n  {found.blocks} blocks are left"
    return None


def check(source: str, interpreter: Runtime, others: list[Runtime], seconds: float) -> tuple[str, str] | None:
    """If the program fails: a smaller one that does, and what goes wrong."""
    expected = run(interpreter, source, TIMEOUT)
    if expected.status != 0:  # Every program catches its own exceptions.
        return source, f"the interpreter ends with status {expected.status}"
    differences = ((other, difference(expected, other, source, TIMEOUT)) for other in others)
    other, details = next((pair for pair in differences if pair[1]), (interpreter, None))
    if details is None:
        return None
    # Each smaller program that still hangs costs this long.
    patience = 1 + 20 * expected.seconds

    def failure(smaller: str) -> str | None:
        outcome = run(interpreter, smaller, patience)
        return difference(outcome, other, smaller, patience) if outcome.status == 0 else None

    source = shrink(source, lambda smaller: failure(smaller) is not None, seconds)
    details = failure(source) or f"{details}\n  but not every time"
    return source, f"the interpreter (first) and {shlex.join(other.command)} differ\n{details}"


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
    interpreter, eager = (Runtime([options.scoria, "-X", f"jit={mode}"], {}) for mode in ("off", "eager"))
    # With these, the C library overwrites each object as it is freed, so a later use of it shows.
    poisoned = {"PYTHONMALLOC": "malloc", "MALLOC_PERTURB_": "165", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
    others = [eager]
    others += [Runtime([*eager.command, "-X", f"stress={options.stress}"], poisoned)] if options.stress else []
    others += [Runtime([options.cpython], {})] if options.cpython else []
    options.output.mkdir(parents=True, exist_ok=True)
    started, count, failures = time.monotonic(), 0, 0
    while time.monotonic() - started < options.seconds if options.seconds else count < options.count:
        seed = options.first_seed + count
        count += 1
        if failure := check(Generator(seed, options.themes).program(), interpreter, others, options.shrink_seconds):
            (path := options.output / f"fuzz-{seed}.py").write_text(failure[0] + ENDING, encoding="utf-8")
            print(f"{path}: {failure[1]}", flush=True)
            if (failures := failures + 1) == options.max_failures:
                break
    print(f"{failures} of {count} programs failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
