"""What compiled code learns about a value holds only where, and for as long as, it is true."""

import builtins
import collections
import gc
import sys
import types

WARM = 20_000


def identity(value):
    return value


def call_on_one_path(callee, calls):
    result = callee(1) if calls else 0
    return result, callee is None, type(callee)


for _ in range(WARM):
    assert call_on_one_path(identity, True) == (1, False, types.FunctionType)
    assert call_on_one_path(None, False) == (0, True, types.NoneType)
    assert call_on_one_path(5, False) == (0, False, int)

CLASSES = [type(name, (), {}) for name in "ABC"]


def classes_seen(instance, assign):
    seen = []
    for turn in range(9):
        seen.append(type(instance))
        assign(instance, "__class__", CLASSES[(turn + 1) % 3])
    return seen


for _ in range(WARM // 9):
    assert classes_seen(CLASSES[0](), setattr) == CLASSES * 3


def size(value):
    return len(value)


def size_by(function):
    return function("ab")


for _ in range(WARM):
    assert size_by(size) == 2
__builtins__ = {"len": lambda value: 99}
other_size = types.FunctionType(size.__code__, globals())
__builtins__ = builtins
for _ in range(WARM):
    assert (size_by(size), size_by(other_size), other_size("ab")) == (2, 99, 99)


def copy_huge_float(factor, turns):
    huge, copy = factor * 1e200, None
    for _ in range(turns):
        copy = huge
    return copy is huge


for _ in range(WARM // 10):
    assert copy_huge_float(2.0, 10)
before = sys.getallocatedblocks()
assert copy_huge_float(2.0, 100_000)
assert sys.getallocatedblocks() - before < 10_000


def copy_and_count(factor):
    huge, copy, count = factor * 1e200, 0, 0
    for _ in range(8):
        copy = huge
        count += 0.5
    return copy is huge


assert all(copy_and_count(2.0) for _ in range(WARM))


def outlive_class(box, change):
    table = box[0].TABLE
    change(box)
    gc.collect(2 * (not box))
    return table


box = [type("Plugin", (), {"TABLE": [1, 2, 3]})()]
for change in (len, id, list.copy) * (WARM // 3):
    assert outlive_class(box, change) == [1, 2, 3]
assert outlive_class(box, list.clear) == [1, 2, 3]

Pair = collections.namedtuple("Pair", "first second")
PAIRS = [type(name, (Pair,), {})(1, 2) for name in "AB"]


def repeat_first(pair, times):
    while times >= 0:
        times -= len(repr(pair.first))


for pair in PAIRS * WARM:
    repeat_first(pair, 1)
try:
    repeat_first(3, 1)
except AttributeError as error:
    assert error.name == "first"
else:
    raise AssertionError("an int has no such attribute")
