import gc
import inspect
import pathlib
import subprocess
import sys
import tempfile
import threading
import traceback
import weakref

folder = tempfile.TemporaryDirectory()
sys.path.insert(0, folder.name)
for name, *options in [["sample"], ["needy", "-DNEEDS_MORE"]]:
    source = pathlib.Path(__file__).with_name("_sample.c")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-std=gnu17", "-w", *options, source, "-o", f"{folder.name}/{name}.so"], check=True
    )
sample = __import__("sample")


def error_of(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except Exception as error:
        return f"{type(error).__name__}: {error}"


assert "PyNothing_Like_It" in error_of(__import__, "needy")

assert sample.echo("é\0", real=2, flag=[0]) == {"text": b"\xc3\xa9\0", "numbers": [7, 2.0], "flag": 1}
assert error_of(sample.echo) == "TypeError: echo() missing required argument 'text' (pos 1)"
assert error_of(sample.echo, "", 2**40) == "OverflowError: signed integer is greater than maximum"
assert error_of(sample.echo, "", text="") == "TypeError: argument for echo() given by name ('text') and position (1)"
assert error_of(sample.forget_error).startswith("SystemError")
assert (sample.echo.__doc__, str(inspect.signature(sample.echo))) == ("Repeat it.", "(text)")

# Once C has seen a list, whatever is stored in it has to be readable by C too.
floats = [0.5, 1.5]
for step in range(2000):
    floats.append(1.0)
    floats[0] = float(step)
    floats[1:2] = [2.0]
    assert sample.total(floats) == sum(floats) == 2 * step + 3
assert {2.0: "two"}[floats[1]] == "two" and 2.0 in floats


class Heavy(sample.Link):
    __slots__ = ("label", "__dict__", "__weakref__")

    def __add__(self, other):
        return ["own", super().__add__(other)[0]]


link, heavy = sample.Link(), Heavy()
link.weight, link.next = 5, [1.5]
assert repr(link) == "<sample.Link 005 [1.5]>" and bytes(link) == b"\5\0\0\0"
assert (link + 1, 2.5 + link) == (("added", link, 1), ("added", 2.5, link))
assert (heavy + 1, 1 + heavy) == (["own", "added"], ("added", 1, heavy))
memoryview(link)[1] = 1
assert (
    link.weight == 261 and error_of(getattr, heavy, "next") == "AttributeError: 'Heavy' object has no attribute 'next'"
)

heavy.next = heavy.label = heavy.other = link
link.next, watcher, before = heavy, weakref.ref(heavy), sample.freed()
del link, heavy
gc.collect()
assert watcher() is None and sample.freed() == before + 2

cycle = type("Cycle", (sample.List,), {})([1, 2])
cycle.append(cycle)
watcher = weakref.ref(cycle)
del cycle
gc.collect()
assert watcher() is None and sorted(sample.List("ba")) == ["a", "b"]

# CPython overflows its stack on the type that the collector does not know.
for kind in [sample.Link, sample.PlainLink][: 1 + ("Scoria" in sys.version)]:
    chain, before = None, sample.freed()
    for _ in range(1_000_000):
        link = kind()
        link.next, chain = chain, link
    del link, chain
    assert sample.freed() == before + 1_000_000

calls = []
sample.call_in_thread(
    lambda *arguments: calls.append((arguments, threading.get_ident() == threading.main_thread().ident))
)
assert calls == [((1000, 2.5), False)]


def where():
    return sample.caller()


assert all(where() == (where.__code__, where.__code__.co_firstlineno + 1) for _ in range(2000))
try:
    sample.fail("stuck")
except ValueError as error:
    last = traceback.extract_tb(error.__traceback__)[-1]
    assert (str(error), last.filename, last.name, last.lineno) == ("stuck at -5", "sample.pyx", "fail", 42)
else:
    raise AssertionError
folder.cleanup()
