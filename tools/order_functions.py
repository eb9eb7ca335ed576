"""Records `.cargo/function-order.txt`, by which the linker puts together the functions that programs run.

The kernel maps an executable 64 KiB at a time, so scattered functions cost memory and start-up time. The profile cannot
give the order: it does not see Rust's own library, C code, or the parts that are split from a function. This traces the
release executable instead. It needs valgrind and binutils. Run it after `tools/train.py` and a release build, then build again.
"""

import bisect
import os
import re
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SCORIA = ROOT / "target/release/scoria"
# Prints a line for each block of code when it first runs, and nothing else.
TRACE = (
    "valgrind -q --tool=none --fair-sched=yes --trace-flags=10000000 --trace-notbelow=999999999 --vex-guest-chase=no"
)


def tiers() -> list[list[list[str]]]:
    """Scoria's arguments, with what more programs need first."""
    tests = [test for area in ("cases", "jit") for test in sorted(ROOT.glob(f"tests/python/{area}/[!_]*.py"))]
    return [
        [["-c", "pass"]],
        [["-c", "import asyncio, collections, dataclasses, datetime, json, logging, pathlib, random, re, typing"]],
        [["tools/training_load.py"], ["examples/service.py"]],
        [["benchmarks/compare.py", "benchmarks/operations.toml", "--seconds", "0.002"]]
        + [["-B", str(test)] for test in tests],
    ]


def addresses_run(arguments: list[str]) -> set[int]:
    with tempfile.NamedTemporaryFile("r") as log:
        command = [*TRACE.split(), f"--log-file={log.name}", str(SCORIA), *arguments]
        # A test that limits time or memory can fail under valgrind, and has still run its code.
        subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=False)
        return {int(address, 16) for address in re.findall(rf"{re.escape(str(SCORIA))}\+(0x\w+)", log.read())}


def main() -> None:
    listing = subprocess.check_output(["nm", "--numeric-sort", "--defined-only", SCORIA], text=True)
    symbols = [(int(start, 16), name) for start, name in re.findall(r"^(\w+) [tTW] (\S+)$", listing, re.MULTILINE)]

    def functions_run(arguments: list[str]) -> list[str]:
        indices = {bisect.bisect(symbols, (address + 1, "")) - 1 for address in addresses_run(arguments)}
        return sorted({symbols[index][1] for index in indices})

    order: list[str] = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for tier in tiers():
            uses = Counter(name for names in pool.map(functions_run, tier) for name in names)
            order += [name for name, _ in uses.most_common()]
    if not order:
        raise SystemExit("valgrind traced nothing")
    (ROOT / ".cargo/function-order.txt").write_text("".join(f"{name}\n" for name in dict.fromkeys(order)))


if __name__ == "__main__":
    main()
