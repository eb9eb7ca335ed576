"""Records `.cargo/training.profdata`, which guides the optimization of release builds.

It needs rustup's `llvm-tools` component and a package index. Run it after changing the version, a dependency or Rust
itself, since those rename the functions that the profile describes, and now and then after other changes.
"""

import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SCORIA = ROOT / "target/training/release/scoria"

type Command = list[str | Path]


def workloads() -> list[tuple[int, list[Command]]]:
    """Commands, by their weight. None is a benchmark whose figures are published for whole programs."""
    applications = ROOT / "tools/training_load.py"
    tests = sorted(ROOT.glob("tests/python/*/[!_]*.py"))
    return [
        (12, [[SCORIA, "-c", "pass"]]),
        (12, [[SCORIA, "-c", "import collections, dataclasses, functools, json, logging, pathlib, re, typing"]]),
        (12, [[SCORIA, applications], [SCORIA, "-X", "jit=off", applications], [SCORIA, "examples/service.py"]]),
        (3, [[SCORIA, "benchmarks/compare.py", "benchmarks/operations.toml", "--seconds", "0.002"]]),
        (3, [[SCORIA, "tests/wheels/run.py"]]),
        (1, [[SCORIA, "-B", test] for test in tests]),
    ]


def main() -> None:
    os.chdir(ROOT)
    build = ["cargo", "build", "--release", "--target-dir", "target/training"]
    subprocess.run(build, env=os.environ | {"SCORIA_TRAINING": "1"}, check=True)
    libraries = subprocess.check_output(["rustc", "--print", "target-libdir"], text=True).strip()
    tool = Path(libraries).parent / "bin/llvm-profdata"
    merge: Command = [tool, "merge", "--sparse", "-o", ".cargo/training.profdata"]
    with tempfile.TemporaryDirectory() as folder:
        for index, (weight, commands) in enumerate(workloads()):
            environment = os.environ | {"LLVM_PROFILE_FILE": f"{folder}/{index}/%m.profraw", "XDG_DATA_HOME": folder}
            for command in commands:
                # A test that limits memory or files can fail under instrumentation, and has still run its code.
                subprocess.run(
                    command, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=weight > 1
                )
            recordings = list(Path(folder, str(index)).iterdir())
            merge += [f"--weighted-input={weight},{recording}" for recording in recordings]
        subprocess.run(merge, check=True)


if __name__ == "__main__":
    main()
