"""Checks laws of the builtin types and of the parsers on seeded random input, and optionally compares with CPython."""

import argparse
import subprocess
import sys
from pathlib import Path

from inputs import Inputs
from subjects import SUBJECTS, Law, Survival

BATCH = 1000
ENDED = "ended the process"


def answers(python: str, cases: list[str]) -> list[str]:
    found: list[str] = []
    while len(found) < len(cases):
        command, lines = [python, "-B", str(Path(__file__).with_name("evaluate.py"))], "\n".join(cases[len(found) :])
        try:
            output = subprocess.run(command, input=lines.encode(), capture_output=True, timeout=60, check=False).stdout
        except subprocess.TimeoutExpired as expired:
            output = expired.stdout or b""
        found += [*output.decode().splitlines(), ENDED]
    return found[: len(cases)]


def faults(cases: list[str], scoria: str, cpython: str | None) -> list[str]:
    found, reports = answers(scoria, cases), []
    compared = [case for case in cases if cpython and not isinstance(case, Law | Survival)]
    from_cpython = dict(zip(compared, answers(cpython, compared))) if cpython else {}
    for case, answer in zip(cases, found):
        expected = "True" if isinstance(case, Law) else from_cpython.get(case, answer)
        is_internal = answer.startswith("raised SystemError") and not isinstance(case, Survival)
        if answer == ENDED or is_internal or expected not in (answer, ENDED):
            reports.append(f"{case}\n    gives {answer}" + f"\n    and not {expected}" * (answer != expected))
    return reports


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scoria")
    parser.add_argument("--cpython", help="a CPython 3.14 to compare with as well")
    parser.add_argument("--subjects", nargs="+", choices=list(SUBJECTS), default=list(SUBJECTS))
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000, help="how many seeds for each subject")
    options = parser.parse_args()
    seeds, has_failed = range(options.first_seed, options.first_seed + options.count), False
    for name in options.subjects:
        total, reports = 0, []
        for start in range(0, len(seeds), BATCH):
            cases = [case for seed in seeds[start : start + BATCH] for case in SUBJECTS[name](Inputs(seed))]
            total += len(cases)
            reports += faults(cases, options.scoria, options.cpython)
        print(f"{name}: {len(reports)} of {total} cases failed", *sorted(reports, key=len)[:10], sep="\n  ", flush=True)
        has_failed |= bool(reports)
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
