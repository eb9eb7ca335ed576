"""Checks the executable that runs it, however that was installed: `path/to/scoria tests/packages/installed.py`.

It needs nothing else from the checkout. It installs from a package index, so `.ci/run` runs it and `cargo test` does not.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = """
import ctypes, inspect, json, sqlite3, ssl, sys
import scoria.jit

def squares(limit):
    return sum([number * number for number in range(limit)])

assert {squares(1000) for _ in range(10)} == {332_833_500} and scoria.jit.is_compiled(squares)
assert "def dumps(" in inspect.getsource(json)
assert ctypes.pythonapi.Py_IsInitialized() == 1
assert ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).check_hostname
query = "SELECT sqrt(16), log(2, 8), ln(0), ceil(1.5), floor(3), pow('2', 3), mod(7, 'x')"
assert repr(sqlite3.connect(":memory:").execute(query).fetchone()) == "(4.0, 3.0, None, 2.0, 3, 8.0, None)"
print(sys.prefix)
"""
WHEEL = "import markupsafe._speedups as native; print(native._escape_inner('<b>'))"


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=300).stdout.strip()


def check(executable, environment):
    run(executable, "-X", "jit=eager", "program.py")
    run(executable, "-m", "venv", environment)
    python = environment / "bin/python"
    assert run(python, "-X", "jit=eager", "program.py") == str(environment)
    run(python, "-m", "pip", "install", "--disable-pip-version-check", "--only-binary", ":all:", "markupsafe==3.0.4")
    assert run(python, "-c", WHEEL) == "&lt;b&gt;"


with tempfile.TemporaryDirectory() as directory:
    root = Path(directory).resolve()
    os.chdir(root)
    os.environ["XDG_DATA_HOME"] = str(root / "data")
    Path("program.py").write_text(PROGRAM)
    check(sys.executable, root / "first")
    check(shutil.copy(sys.executable, root / "copied alone"), root / "second")
print("ok")
