"""Objects for `interchange.py`. Run with CPython 3.14, this rewrites the files in `_from_cpython`."""

import array
import collections
import dataclasses
import datetime
import decimal
import enum
import fractions
import functools
import io
import marshal
import operator
import pathlib
import pickle
import py_compile
import random
import re
import time
import types
import typing
import uuid
import xml.etree.ElementTree as ET

STORE = pathlib.Path(__file__).with_name("_from_cpython")
Colour = enum.Enum("Colour", "RED GREEN")
Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass(slots=True)
class Slotted:
    value: int


def plain():
    """What `marshal` can hold."""
    numbers = [0, -1, 255, 2**31, -(2**63), 7**99, 0.1, -0.0, 1e300, float("inf"), 1 - 2j]
    texts = ["", "ascii", "caf\xe9", "\u20ac\U0001f40d\ud800", "long " * 60, b"", b"\x00\xff"]
    return [None, True, ..., numbers, texts, (), (1, (2,)), {"key": [1.5], 2: None}, {1, 2, 3}, frozenset([4])]


def rich(protocol):
    """What only `pickle` can hold."""
    zone = datetime.timezone(datetime.timedelta(hours=-3), "West")
    exception = OSError(2, "gone", "name")
    exception.add_note("noted")
    modern = [Slotted(3), io.BytesIO(b"ab"), io.StringIO("ab"), ET.XML("<a k='v'>t<b/>u</a>")]
    return [
        *(modern if protocol >= 2 else []),
        *plain(),
        *[bytearray(b"ab"), range(1, 2**70, 3), slice(1, None), NotImplemented, type(None), len, str.upper],
        *[iter([1, 2]), iter("ab"), iter(range(3)), reversed((1, 2)), enumerate("a"), zip("a", "b")],
        *[exception, KeyError("k"), ImportError("m", name="n"), ExceptionGroup("g", [ValueError(1)])],
        *[array.array("d", [0.5]), array.array("w", "\u20ac"), collections.deque([1], 3), collections.Counter("aab")],
        *[collections.OrderedDict(b=1, a=2), collections.defaultdict(list, k=[1]), Pair(1, 2), Colour.RED],
        *[datetime.datetime(2020, 10, 25, 1, 2, 3, 4, zone), datetime.date.max, datetime.time(1), datetime.UTC],
        *[datetime.timedelta(-1, 2, 3), time.gmtime(86400), decimal.Decimal("-1.50E+3"), fractions.Fraction(1, 3)],
        *[
            functools.partial(int, base=2),
            operator.itemgetter(1),
            operator.methodcaller("m", 1),
            re.compile("a+", re.IGNORECASE),
        ],
        *[pathlib.PurePosixPath("/a"), uuid.UUID(int=5), types.SimpleNamespace(a=1), list[int], int | None],
        *[typing.Callable[[int], str], random.Random(7)],
    ]


def program(items):
    def inner(scale):
        try:
            return [item * scale for item in items if item], {n: f"{n!r:>3}" for n in range(2)}
        finally:
            items.clear()

    match items:
        case [first, *rest]:
            return first + sum(n for n in rest), inner(2)


if __name__ == "__main__":
    import _samples

    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        (STORE / f"{protocol}.pickle").write_bytes(pickle.dumps(_samples.rich(protocol), protocol))
    for version in range(marshal.version + 1):
        (STORE / f"{version}.marshal").write_bytes(marshal.dumps(plain(), version))
    mode = py_compile.PycInvalidationMode.UNCHECKED_HASH
    py_compile.compile(__file__, STORE / "samples.bytecode", "_samples.py", invalidation_mode=mode)
