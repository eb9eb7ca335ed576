"""Options that show only in a new process, dumps of a stuck or crashed one, and scripts sent to a running one."""

import pathlib
import subprocess
import sys
import tempfile


def run(*arguments, **options):
    return subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, timeout=120, check=False, **options
    )


assert run("-X", "cpu_count=77", "-c", "import os; print(os.cpu_count())").stdout == "77\n"
assert "import 'json'" in run("-v", "-c", "import json").stderr
assert run("-X", "tracemalloc=4", "-c", "import tracemalloc as t; print(t.get_traceback_limit())").stdout == "4\n"
assert "~^~" not in run("-X", "no_debug_ranges", "-c", "x = 1/0").stderr
assert "cached" in run("-X", "importtime=2", "-c", "import sys").stderr
assert "Did you mean 'else'?" in run("-c", "if 1:\n  pass\nelif 2:\n  pass\nelso:\n  pass").stderr
assert run("-m", "asyncio", input="await asyncio.sleep(0, 6 * 7)\n").stdout.count("42\n") == 1

stuck = """
import faulthandler, re
def backtrack():
    re.match(r"(a+)+\\1b$", "a" * 200 + "cb")
faulthandler.dump_traceback_later(0.2, exit=True)
backtrack()"""
outcome = run("-c", stuck)
assert outcome.returncode == 1 and 'File "<string>", line 4 in backtrack' in outcome.stderr, outcome

outcome = run("-X", "faulthandler", "-c", "import faulthandler\nfaulthandler._stack_overflow()")
assert outcome.returncode < 0 and 'File "<string>", line 2 in <module>' in outcome.stderr, outcome

spinning = "running = True\nprint(flush=True)\nwhile running: pass\nprint('stopped')"
with tempfile.TemporaryDirectory() as directory:
    script = pathlib.Path(directory, "stop.py")
    script.write_text("import __main__; __main__.running = False")
    with subprocess.Popen([sys.executable, "-c", spinning], stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            sys.remote_exec(child.pid, script)
            assert child.communicate(timeout=60)[0] == b"stopped\n"
        finally:
            child.kill()
    with subprocess.Popen(
        [sys.executable, "-X", "disable-remote-debug", "-c", spinning], stdout=subprocess.PIPE
    ) as child:
        try:
            child.stdout.readline()
            sys.remote_exec(child.pid, script)
        except RuntimeError as error:
            assert "not enabled" in str(error)
        else:
            raise AssertionError("the process should have refused")
        finally:
            child.kill()
