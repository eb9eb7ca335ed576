"""Every method of every container survives arguments and items that empty it while it is at work."""

import array
import collections
import contextlib
import heapq
import io
import itertools
import json
import pickle
import sys

victims, calls = [], collections.Counter()


def wrecking(result):
    def method(self, *arguments):
        calls["made"] += 1
        for victim in victims:
            with contextlib.suppress(BufferError):
                next(getattr(victim, name) for name in ("clear", "release", "close") if hasattr(victim, name))()
        return result

    return method


class Hostile:
    __index__ = __hash__ = wrecking(1)
    __eq__ = __lt__ = __gt__ = wrecking(False)
    __repr__ = __call__ = wrecking("text")
    __reduce_ex__ = wrecking((int, ()))

    def __iter__(self):
        yield from (self.__index__(), self.__index__())


def items():
    return [Hostile(), Hostile(), Hostile()]


containers = [
    items,
    lambda: set(items()),
    lambda: dict.fromkeys(items()),
    lambda: collections.deque(items()),
    lambda: bytearray(b"abc"),
    lambda: array.array("i", [1, 2, 3]),
    lambda: memoryview(bytearray(b"abc")),
]
# CPython crashes on these.
if "Scoria" in sys.version:
    containers += [lambda: collections.OrderedDict.fromkeys(items()), lambda: io.BytesIO(b"abc")]
arguments = [Hostile, items, lambda: slice(Hostile(), None), lambda: 1]
consumers = [repr, sorted, pickle.dumps, heapq.heapify, lambda data: json.dumps(data, default=Hostile())]

for make in containers:
    methods = [method for name, method in vars(type(make())).items() if callable(method)]
    for function, count in itertools.product(methods + consumers, range(3)):
        for makers in itertools.product(arguments, repeat=count):
            victims.clear()
            container, given = make(), [maker() for maker in makers]
            victims.append(container)
            with contextlib.suppress(Exception):
                function(container, *given)
            victims.clear()
            if hasattr(container, "clear"):
                assert len(list(container)) == len(container), (function, makers)
assert calls["made"] > 1000
