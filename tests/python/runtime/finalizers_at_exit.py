"""Finalizers run at exit whatever holds their objects, and can do there what needs no import in CPython."""

import os
import subprocess
import sys
import tempfile

PROGRAM = """
import sys
{imports}
class Late:
    def __del__(self, open=open, path=sys.argv[1]):
        with open(path, "w") as file:
            file.write(str({expression}))
late = Late()
"""

CASES = [
    ("", "'é'", "é"),
    ("import codecs", "codecs.lookup('utf-8').name + codecs.decode(b'!')", "utf-8!"),
    ("import codecs", "codecs.register(len)", "None"),
    ("import datetime", "datetime.datetime.now().year > 2000", "True"),
    ("import datetime", "datetime.datetime.fromtimestamp(1e9).month", "9"),
    ("import random", "0 <= random.Random().random() < 1", "True"),
    ("import decimal, fractions", "decimal.Decimal('0.5') == fractions.Fraction(1, 2)", "True"),
    ("import xml.etree.ElementTree as tree", "tree.XML('<a><b/></a>').find('./b').tag", "b"),
    ("import zoneinfo", "zoneinfo.ZoneInfo('UTC')", "UTC"),
    ("import os", "os.cpu_count() > 0 and repr(sys)", "<module 'sys' (built-in)>"),
    ("", "format(1234, 'n')", "1234"),
    ("", "memoryview(b'\\0<').cast('e')[0]", "1.0"),
]

HOLDERS = [
    "sys.excepthook = hook",
    "sys.addaudithook(hook)",
    "sys.setprofile(hook)",
    "sys.set_asyncgen_hooks(hook)",
    "sys.kept = [hook]",
    "import builtins; builtins.kept = hook",
    "import codecs; codecs.register(hook)",
    "import contextvars; contextvars.ContextVar('kept').set(hook)",
    "import copyreg, pickle; copyreg.pickle(range, hook)",
    "import os; os.register_at_fork(before=hook)",
    "import signal; signal.signal(signal.SIGTERM, hook)",
    "import sqlite3; sqlite3.register_adapter(complex, hook)",
    "import threading, time; threading.Thread(target=time.sleep, args=[99], daemon=True).start(); sys.excepthook = hook",
]

UNFLUSHED = """
import sys
def hook(*arguments): pass
file = open(sys.argv[1], "w")
file.write("kept")
"""

TALKATIVE = """
import signal
class Late:
    def __del__(self):
        print("finalized")
late = Late()
"""


def run(source):
    """What the program prints, its errors, and what it saves."""
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as saved:
        command, environment = [sys.executable, "-c", source, saved.name], os.environ | {"LC_ALL": "C.UTF-8"}
        result = subprocess.run(command, env=environment, capture_output=True, check=True, text=True)
        return result.stdout, result.stderr, saved.read()


for imports, expression, expected in CASES:
    assert (outcome := run(PROGRAM.format(imports=imports, expression=expression))) == ("", "", expected), outcome

for holder in HOLDERS:
    assert run(UNFLUSHED + holder) == ("", "", "kept"), holder

assert run(TALKATIVE + "signal.signal(signal.SIGTERM, lambda *_: None)")[0] == "finalized\n"

# A daemon thread may be halfway through a change to what it uses.
BUSY = "import threading, time; threading.Thread(target=lambda: time.sleep(99), daemon=True).start()"
assert run(UNFLUSHED + BUSY) == ("", "", "")

ABANDONED = "import asyncio; loop = asyncio.new_event_loop(); loop.create_task(asyncio.sleep(9)); loop.run_until_complete(asyncio.sleep(0))"
assert "task: <Task pending name='Task-1'" in run(ABANDONED)[1]
