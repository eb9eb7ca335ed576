"""Runs each program several times in one process, and fails if the number of live objects rises every time."""

import argparse
import contextlib
import gc
import itertools
import os
import runpy
import subprocess
import sys
from pathlib import Path

WARM_UPS, RUNS = 2, 2


def growth(program: Path) -> list[int]:
    sys.argv[:] = [str(program)]
    sys.path.insert(0, str(program.parent))
    counts = [0] * (WARM_UPS + RUNS)
    with open(os.devnull, "w", encoding="utf-8") as nowhere, contextlib.redirect_stdout(nowhere):
        for run in range(len(counts)):
            runpy.run_path(str(program), run_name="__main__")
            sys._clear_internal_caches()
            sys.path_importer_cache.clear()
            for clear in getattr(sys.modules.get("typing"), "_cleanups", ()):
                clear()
            while gc.collect():
                pass
            counts[run] = sys.getallocatedblocks()
    return [after - before for before, after in itertools.pairwise(counts[WARM_UPS - 1 :])]


def check(program: Path) -> int:
    try:
        found = growth(program)
    except Exception as error:  # noqa: BLE001
        print(f"{program} cannot be repeated: {error!r:.100}")
        return 1
    if min(found) > 0:
        print(f"{program} leaks: {found} more blocks after each run")
    return int(min(found) > 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", type=Path)
    programs = [program for program in parser.parse_args().programs if not program.name.startswith("_")]
    if len(programs) == 1:
        return check(programs[0])
    command = sys.orig_argv[: sys.orig_argv.index(sys.argv[0]) + 1]
    failed = [program for program in programs if subprocess.call([*command, program], stdin=subprocess.DEVNULL)]
    print(f"{len(failed)} of {len(programs)} programs failed", *failed)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
