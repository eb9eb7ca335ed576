"""cProfile, tracemalloc and auditing hooks, switched on while compiled code runs."""

import cProfile
import pstats
import sys
import tracemalloc


def factorial(n):
    return 1 if n < 2 else n * factorial(n - 1)


def profiled_late(profile):
    for n in range(5000):
        if n == 4990:
            profile.enable()
        abs(factorial(3))
    profile.disable()


profile = cProfile.Profile()
profiled_late(profile)
stats = {name: entry for (_, _, name), entry in pstats.Stats(profile).stats.items()}
assert stats["factorial"][:2] == (10, 30)
assert [share[:2] for (_, _, name), share in stats["factorial"][4].items() if name == "factorial"] == [(20, 10)]
assert stats["<built-in method builtins.abs>"][:2] == (10, 10)

ticks = 0


def wait(count):
    global ticks
    ticks += count


def outer():
    global ticks
    ticks += 2
    wait(3)


profile = cProfile.Profile(lambda: ticks, 0.5)
profile.runcall(outer)
times = {entry.code: (entry.inlinetime, entry.totaltime) for entry in profile.getstats()}
assert (times[outer.__code__], times[wait.__code__]) == ((1.0, 2.5), (1.5, 1.5))


class Node:
    def __init__(self, following):
        self.following = following


def traced_late():
    chain = None
    for n in range(6000):
        if n == 5000:
            tracemalloc.start(2)
        chain = Node(chain)
    return chain


chain = traced_late()
line = traced_late.__code__.co_firstlineno + 5
assert [frame.lineno for frame in tracemalloc.get_object_traceback(chain)] == [line + 4, line]
by_line = {stat.traceback[0].lineno: stat.count for stat in tracemalloc.take_snapshot().statistics("lineno")}
assert by_line[line] >= 1000

del chain, by_line
before, _ = tracemalloc.get_traced_memory()
tracemalloc.reset_peak()
block = bytearray(1_000_000)
block += bytes(10)
assert tracemalloc.get_traced_memory()[0] - before > 1_000_000
del block
current, peak = tracemalloc.get_traced_memory()
assert current - before < 10_000 and peak > 1_000_000
tracemalloc.stop()
assert tracemalloc.get_traced_memory() == (0, 0)

events = []


def audited_late():
    for n in range(5000):
        if n == 4998:
            sys.addaudithook(lambda event, arguments: events.append((event, arguments[1:])))
        id(wait.__code__)


audited_late()
assert events == [("object.__getattr__", ("__code__",)), ("builtins.id", ())] * 2, events
