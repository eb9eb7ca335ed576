"""Installs binary wheels in a new environment, and runs each program here. Its `.out` file is what CPython prints.

It installs from a package index, so `.ci/run` runs it and `cargo test` does not: `scoria tests/wheels/run.py`.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

here = Path(__file__).parent
with tempfile.TemporaryDirectory() as folder:
    python = f"{folder}/bin/python"
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    install = [python, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary", ":all:"]
    subprocess.run([*install, "--requirement", here / "requirements.txt"], check=True)
    for expected in sorted(here.glob("*.out")):
        program = expected.with_suffix(".py")
        printed = subprocess.run([python, program], check=True, stdout=subprocess.PIPE, text=True, timeout=300).stdout
        assert printed == expected.read_text(), f"{program.name} printed:\n{printed}"
        print(program.name, "ok")
