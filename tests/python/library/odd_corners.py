import abc
import ast
import collections
import contextlib
import ctypes
import gc
import io
import marshal
import os
import pickle
import re
import sqlite3
import subprocess
import sys
import typing
import uuid
from unittest import TestCase
from xml.parsers import expat

raises = TestCase().assertRaises

loop = ([], {})
loop[0].append((loop,))
loop[1]["self"] = loop
twin = marshal.loads(marshal.dumps(loop))
assert twin[0][0][0] is twin and twin[1]["self"] is twin
bounds = slice([])
bounds.stop.append(bounds)
raises(ValueError, marshal.dumps, bounds)


class Alias:
    def __hash__(self):
        return hash("colour")

    def __eq__(self, other):
        return other == "colour"


holder = Alias()
vars(holder)[Alias()] = "red"
assert holder.colour == "red" and eval("colour", {Alias(): "blue"}) == "blue"


class Classless:
    def __getattribute__(self, name):
        raise AttributeError(name)


assert not isinstance(Classless(), abc.ABC)
raises(TypeError, iter, int | str)
raises(TypeError, iter, re.match("a", "a"))
raises(TypeError, pickle.dumps, vars(dict)["fromkeys"])
assert typing.ParamSpec("P", bound=(int, str)).__bound__ == (int, str)
ast.AST.parent = None
assert ast.Pass().parent is None

for seed, expected in (
    ("0", "-5144322062712569746 7542247858446192590 4141698330110824242 d f b c a e"),
    ("7", "-9155287100012695543 7869567903679004408 -8866976015141240995 f d b a c e"),
):
    command = [
        sys.executable,
        "-c",
        "print(hash('scoria'), hash('\\u20acuro'), hash(b'a longer run of bytes'), *{*'abcdef'})",
    ]
    assert subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}, text=True).strip() == expected

with contextlib.redirect_stderr(io.StringIO()) as printed:
    gc.set_debug(gc.DEBUG_STATS)
    gc.collect()
    gc.set_debug(0)
assert "gc: collecting generation 2" in printed.getvalue()

first, second = uuid.uuid1(), uuid.uuid1()
assert (first.version, first.variant, first.node) == (1, uuid.RFC_4122, second.node) and first.time < second.time

with contextlib.closing(sqlite3.connect(":memory:")) as database:
    for is_enabled, complaint in (False, "not authorized"), (True, "absent"):
        database.enable_load_extension(is_enabled)
        with raises(sqlite3.OperationalError) as caught:
            database.load_extension("./absent")
        assert complaint in str(caught.exception)

parser = expat.ParserCreate()
parser.SetAllocTrackerActivationThreshold(0)
parser.SetAllocTrackerMaximumAmplification(1.0)
with raises(expat.ExpatError) as caught:
    parser.Parse('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', True)
assert "out of memory" in str(caught.exception)

ordered = collections.OrderedDict.fromkeys("abc")
with raises(RuntimeError) as caught:
    for key in ordered:
        ordered.move_to_end(key)
assert str(caught.exception) == "OrderedDict mutated during iteration"
for key in ordered:
    if key == "a":
        del ordered[key]
assert list(ordered) == ["b", "c"]


class Empty(ctypes.Structure):
    pass


assert memoryview(Empty()).cast("B").shape == (0,)
