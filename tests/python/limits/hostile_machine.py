"""Damaged caches, a full disk, a home that cannot be written, a kill and a ban on machine code break no run."""

import ctypes
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

USES_FILES = (
    "import inspect, json, shop; print(shop.price, 'def loads' in inspect.getsource(json), shop.__cached__ is not None)"
)
HOT = """
import scoria
def work(count):
    return sum(index & 3 for index in range(count))
print(sum(work(100) for _ in range(5000)), scoria.jit.stats()["compilations"] > 0)
print([line for line in open("/proc/self/maps") if "wx" in line.split()[1]])
"""
libc = ctypes.CDLL(None)


def start(source, home, *options, prepare=None):
    variables = {"HOME": str(root), "XDG_DATA_HOME": str(root / home), "LC_ALL": "C.UTF-8"}
    command = [sys.executable, *options, "-c", source]
    return subprocess.Popen(command, cwd=root, env=variables, preexec_fn=prepare, stdout=subprocess.PIPE, text=True)  # noqa: PLW1509


def run(*arguments, **options):
    with start(*arguments, **options) as child:
        output = child.communicate()[0]
    assert child.returncode == 0
    return output


def write_module(price):
    (root / "shop.py").write_text(f"price = {price}\nstock = {list(range(2000))}\n")


def leftovers(home):
    return [path.name for path in (root / home / "scoria").glob(".*")]


with tempfile.TemporaryDirectory() as folder:
    root = Path(folder)
    write_module(1)
    assert run(USES_FILES, "data") == "1 True True\n"
    [cache] = (root / "__pycache__").iterdir()
    whole = cache.read_bytes()
    for damaged in b"", whole[:3], whole[:15], whole[:16], whole[:99], whole[:-1], whole[:16] + bytes(len(whole) - 16):
        cache.write_bytes(damaged)
        assert run("import shop; print(shop.price)", "data") == "1\n"
        assert cache.read_bytes() == whole
    write_module(22)
    assert run(USES_FILES, "data") == "22 True True\n"

    # A limit on the size of files makes writes fall short and then fail, as a full disk does.
    write_module(333)
    assert (
        run(USES_FILES, "full", prepare=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)))
        == "333 True True\n"
    )
    assert not leftovers("full") and list(cache.parent.iterdir()) == [cache]
    assert run(USES_FILES + "; open(json.__file__)", "full") == "333 True True\n"

    # Not even root can make a folder under a file.
    assert run(USES_FILES, "shop.py/data") == "333 True True\n"

    with start("import json, time; open(json.__file__); time.sleep(60)", "killed") as child:
        while child.poll() is None and not any((root / "killed/scoria").glob("*/lib/*/*.py")):
            time.sleep(0.001)
        child.kill()
    assert run(USES_FILES + "; open(json.__file__)", "killed") == "333 True True\n"
    assert not leftovers("killed")
    sizes = [
        {path.name: path.stat().st_size for path in (root / home).glob("*/*/lib/*/*.py")} for home in ("killed", "data")
    ]
    assert sizes[0] and sizes[0] == sizes[1]

    assert run(HOT, "data", "-X", "jit=eager") == "750000 True\n[]\n"
    SET_MDWE, GET_MDWE, REFUSE_EXEC_GAIN = 65, 66, 1
    if libc.prctl(GET_MDWE, 0, 0, 0, 0) >= 0:  # Linux 6.3 and later
        for mode in "jit=on", "jit=eager":
            output = run(HOT, "data", "-X", mode, prepare=lambda: libc.prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0))
            assert output == "750000 False\n[]\n"
