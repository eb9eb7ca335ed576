"""Recursion in native code, impossible sizes and runaway growth end in exceptions."""

import array
import collections
import copy
import functools
import itertools
import json
import marshal
import operator
import pickle
import struct
import subprocess
import sys
import types
from unittest import TestCase

raises = TestCase().assertRaises


def nested(wrap):
    return functools.reduce(lambda inner, _: wrap(inner), range(300_000), ())


for wrap in (
    lambda inner: [inner],
    lambda inner: (inner,),
    lambda inner: {"key": inner},
    lambda inner: collections.deque([inner]),
    lambda inner: collections.OrderedDict(key=inner),
    lambda inner: types.SimpleNamespace(key=inner),
):
    first, second = nested(wrap), nested(wrap)
    for operation in repr, pickle.dumps, copy.deepcopy:
        raises(RecursionError, operation, first)
    raises(RecursionError, operator.eq, first, second)
deep = nested(lambda inner: [inner])
raises(RecursionError, json.dumps, deep)
raises(RecursionError, json.loads, "[" * 300_000)
raises(ValueError, marshal.dumps, deep)
raises((RecursionError, MemoryError), compile, "-" * 300_000 + "1", "deep", "eval")

HUGE = 2**58
for sequence in [0], (0,), "a", b"a", bytearray(1), array.array("b", [0]):
    raises(MemoryError, operator.mul, sequence, HUGE)
for make in bytes, bytearray, "a".ljust, b"a".center, "1".zfill, (1).to_bytes:
    raises(MemoryError, make, HUGE)
raises(MemoryError, list, range(HUGE))
raises(MemoryError, struct.pack, f"{HUGE}x")
raises(MemoryError, itertools.combinations_with_replacement, "a", HUGE)

runaway = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))
for grow in lambda chain: [chain], lambda chain: (chain, str(id(chain))):
    chain = None
    try:
        while True:
            chain = grow(chain)
    except MemoryError:
        chain = None
    print("caught")
"""
# An address space that is limited from the start also makes small objects overflow into the system's heap.
for prefix in [], ["sh", "-c", 'ulimit -v 500000 && exec "$@"', "sh"]:
    assert subprocess.check_output([*prefix, sys.executable, "-c", runaway], text=True) == "caught\ncaught\n"
