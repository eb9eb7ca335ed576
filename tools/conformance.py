"""Scores a runtime on CPython 3.14's regression suite: the share of the tests that CPython itself passes.

A crash or a hang loses the rest of its module. Each module runs in a network namespace that has only loopback, which
needs `unshare` and `ip`.
"""

import argparse
import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
TIMEOUT_SECONDS = 240
AS_ROOT = ["--map-root-user"] if os.geteuid() else []
LOOPBACK_ONLY = ["unshare", "--net", *AS_ROOT, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@dataclass
class Run:
    passed: set[str]
    trouble: str  # empty if the process ended normally
    output: str


def run(command: list[str], suite: Path, fixture: Path, module: str) -> Run:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        log, output, work, imports = (Path(scratch, name) for name in ("passed", "output", "work", "imports"))
        log.touch()
        work.mkdir()
        # The suite's neighbours may be CPython's whole library, which must not replace the runtime's own.
        imports.mkdir()
        (imports / "test").symlink_to(suite)
        (imports / fixture.name).symlink_to(fixture)
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        with output.open("w") as sink:
            child = subprocess.Popen(
                [*LOOPBACK_ONLY, *command, HERE / "conformance_driver.py", f"test_{module}", log],
                cwd=work,
                env=environment | {"PYTHONPATH": str(imports)},
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                start_new_session=True,
            )
            try:
                trouble = f"exit {child.returncode}" if child.wait(TIMEOUT_SECONDS) else ""
            except subprocess.TimeoutExpired:
                trouble = "hang"
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        return Run(set(log.read_text().splitlines()), trouble, output.read_text(errors="replace"))


def command_line(text: str) -> list[str]:
    program, *flags = shlex.split(text)
    if (found := shutil.which(program)) is None:
        raise argparse.ArgumentTypeError(f"no such program: {program}")
    return [os.path.abspath(found), *flags]


def main() -> int:
    groups = {name: text.split() for name, text in tomllib.loads((HERE / "conformance.toml").read_text()).items()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtime", type=command_line, help="the program to score, with any flags, as one argument")
    parser.add_argument("selection", nargs="*", help=f"modules, or groups: {', '.join(groups)} (the default is all)")
    parser.add_argument("--cpython", type=command_line, required=True, help="CPython 3.14")
    parser.add_argument("--suite", type=Path, required=True, help="the folder Lib/test of the same release")
    parser.add_argument("--at-least", type=float, default=0, help="fail if a score is below this percentage")
    parser.add_argument("-v", "--verbose", action="store_true", help="show the failures")
    options = parser.parse_args()
    suite = options.suite.resolve()
    if not (suite / "support").is_dir():
        parser.error(f"{suite} is not CPython's regression suite")
    # The tests of the import system need this extension of the suite's, which CPython installs apart from it.
    locate = "import _testmultiphase; print(_testmultiphase.__file__, end='')"
    fixture = Path(subprocess.check_output([*options.cpython, "-c", locate], text=True))
    # A shell ignores the signal in its background jobs, and the tests would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def score(module: str) -> tuple[int, int]:
        expected = run(options.cpython, suite, fixture, module)
        if expected.trouble or not expected.passed:
            reason = expected.trouble or "nothing passed"
            sys.exit(f"{expected.output[-2000:]}\nCPython does not finish test_{module}: {reason}")
        actual = run(options.runtime, suite, fixture, module)
        missing, total = expected.passed - actual.passed, len(expected.passed)
        if missing or actual.trouble:
            details = ["", *sorted(missing), actual.output] if options.verbose else []
            print(f"  {module}: {total - len(missing)}/{total} {actual.trouble}" + "\n    ".join(details), flush=True)
        return total - len(missing), total

    is_too_low = False
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for name in options.selection or groups:
            passed, total = map(sum, zip(*pool.map(score, groups.get(name, [name])), strict=True))
            print(f"{name}: {passed}/{total} tests ({100 * passed / total:.1f}%)", flush=True)
            is_too_low |= 100 * passed / total < options.at_least
    return int(is_too_low)


if __name__ == "__main__":
    sys.exit(main())
