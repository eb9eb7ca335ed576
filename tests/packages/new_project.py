"""A new user's first hour: environments made by venv and by uv, pytest, coverage, pdb and a web server.

It installs from a package index, so `.ci/run` runs it and `cargo test` does not: `scoria tests/packages/new_project.py`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

TOOLS = ["pytest==9.2.0", "coverage==7.18.1"]
PROJECT = {
    "pyproject.toml": """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "shop"
version = "1.0"
requires-python = ">=3.14"
dependencies = ["flask==3.1.3"]
scripts = { shop = "shop:main" }
""",
    "src/shop/__init__.py": """\
import sys

import flask

app = flask.Flask(__name__)


def total(prices):
    result = 0
    for price in prices:
        if price < 0:
            raise ValueError(price)
        if price > 99_998:
            price -= 1
        result += price
    return result


@app.get("/total/<int:count>")
def show_total(count):
    return {"total": total(range(count))}


def main():
    print(sys.prefix, "Scoria" in sys.version)
""",
    "tests/test_shop.py": """\
import shop


def test_total():
    assert shop.total(range(100_000)) == 4_999_949_999


def test_wrong():
    basket = [1, 2]
    assert shop.total(basket) == 4
""",
}


def run(*command, status=0, **options):
    outcome = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=300, check=False, **options
    )
    assert outcome.returncode == status, f"{command}\n{outcome.stdout}"
    return outcome.stdout


def check_tools(environment):
    scripts = Path(environment, "bin").absolute()
    assert run(scripts / "shop") == f"{scripts.parent} True\n"
    output = run(scripts / "coverage", "run", "--branch", "--source=shop", "-m", "pytest", status=1)
    assert "1 failed, 1 passed" in output and "assert 3 == 4" in output, output
    (report,) = json.loads(run(scripts / "coverage", "json", "-q", "-o", "-"))["files"].values()
    assert (report["missing_lines"], report["missing_branches"]) == ([12, 21, 25], [[11, 12]]), report
    output = run(scripts / "pytest", "--pdb", input="p basket * 2\ncontinue\n", status=1)
    assert "(Pdb) [1, 2, 1, 2]" in output, output


def check_server(environment):
    command = [f"{environment}/bin/flask", "--app", "shop", "run", "--host", "127.0.0.1", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(found for line in server.stderr if (found := re.search(r"http://127.0.0.1:\d+", line)))
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(f"{address[0]}/total/100000", timeout=60) as response:
                assert json.load(response) == {"total": 4_999_949_999}
        finally:
            server.terminate()


def main(root):
    os.chdir(root)
    os.environ.update(XDG_DATA_HOME=f"{root}/data", UV_CACHE_DIR=f"{root}/cache", UV_PYTHON_DOWNLOADS="never")
    for name, text in PROJECT.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    scoria = shutil.copy(sys.executable, f"{root}/scoria")

    run(scoria, "-m", "venv", "by-pip")
    run("by-pip/bin/pip", "install", *TOOLS, "uv==0.14.0", "--editable", ".")
    # An upgrade replaces the executable, and the next one may have to unpack its library afresh.
    os.replace(shutil.copy(sys.executable, f"{root}/newer"), scoria)
    shutil.rmtree("data", ignore_errors=True)
    check_tools("by-pip")
    check_server("by-pip")

    uv = "by-pip/bin/uv"
    run(uv, "venv", "--python", scoria, "by-uv")
    run(uv, "pip", "install", "--python", "by-uv", *TOOLS, ".")
    check_tools("by-uv")
    assert run(uv, "run", "--quiet", "--python", scoria, "shop") == f"{root}/.venv True\n"
    assert not list(Path().rglob("*.cpython-314*.pyc"))


with tempfile.TemporaryDirectory() as directory:
    main(os.path.realpath(directory))
print("ok")
