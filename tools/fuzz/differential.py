"""Runs generated programs in the interpreter, the eager JIT and optionally CPython, and shrinks any disagreement."""

import argparse
import subprocess
import sys

from programs import Generator, Piece, source_of

type Command = list[str]


def outcome(command: Command, source: str) -> tuple[int, str]:
    try:
        result = subprocess.run([*command, "-"], input=source, capture_output=True, text=True, timeout=30, check=False)
    except subprocess.TimeoutExpired:
        return -1, "timed out"
    return result.returncode, result.stdout


def fails(commands: list[Command], pieces: list[Piece]) -> bool:
    """Every program catches its own exceptions, so any other status than zero is a failure too."""
    outcomes = {outcome(command, source_of(pieces)) for command in commands}
    return len(outcomes) > 1 or outcomes.pop()[0] != 0


def shrink(commands: list[Command], pieces: list[Piece]) -> list[Piece]:
    for index in reversed(range(len(pieces))):
        if fails(commands, fewer := pieces[:index] + pieces[index + 1 :]):
            pieces = fewer
    return pieces


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scoria")
    parser.add_argument("--cpython", help="a CPython 3.14 to compare with as well")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=100)
    options = parser.parse_args()
    commands = [[options.scoria, "-X", f"jit={mode}"] for mode in ("off", "eager")]
    commands += [[options.cpython]] if options.cpython else []
    failures = 0
    for seed in range(options.first_seed, options.first_seed + options.count):
        if fails(commands, pieces := Generator(seed).pieces()):
            failures += 1
            with open(f"fuzz-{seed}.py", "w") as file:
                file.write(source_of(shrink(commands, pieces)))
            print(f"seed {seed} fails: see {file.name}", flush=True)
    print(f"{failures} of {options.count} programs failed")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
