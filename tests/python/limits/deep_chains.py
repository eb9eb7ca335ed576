"""Whatever is done to a deep chain of native objects gives a result or an exception. CPython crashes on many of these."""

import collections
import contextlib
import copy
import functools
import gc
import io
import itertools
import json
import marshal
import operator
import pickle
import sys
import threading
import types
import typing
import warnings
import weakref

from _isolated import doing, failures, listed

NAMES = {"io": io, "types": types, "typing": typing, "weakref": weakref}
for module in collections, functools, itertools, operator:
    NAMES |= {name: value for name, value in vars(module).items() if name not in ("pow", "abs") and name[0] != "_"}
exec(
    """
import ast, asyncio, contextvars, csv, ctypes, xml.etree.ElementTree as tree
from string.templatelib import Interpolation, Template
def linked(holder, name, x):
    setattr(holder, name, x)
    return holder
def delegate(x): yield from x
def started(x):
    x.send(None)
    return x
def holding(x): yield
async def wait(x): return await x
async def relay(x):
    async for item in x:
        yield item
async def source(): yield 1
def adopt(parent, x):
    parent.append(x)
    return parent
def finished(x):
    future = asyncio.Future(loop=loop)
    future.set_result(x)
    return future
loop = asyncio.new_event_loop()
class Plain: pass
class Slotted: __slots__ = ("x",)
Pair = namedtuple("Pair", "x y")
""",
    NAMES,
)

# The innermost object, and the ways to wrap x in one more.
CHAINS = {
    "iter([1, 2, 3])": """
        map(abs, x) ; map(max, x, repeat(0)) ; filter(None, x) ; zip(x) ; zip(x, strict=True) ; enumerate(x)
        iter(x.__next__, 0) ; iter(partial(next, x), 0) ; chain(x) ; chain.from_iterable(x) ; islice(x, 5) ; cycle(x)
        accumulate(x) ; batched(x, 1) ; compress(x, repeat(1)) ; compress(repeat(1), x) ; dropwhile(not_, x)
        takewhile(bool, x) ; filterfalse(not_, x) ; groupby(x) ; pairwise(x) ; starmap(max, x) ; tee(chain(x))[0]
        zip_longest(x) ; repeat(x, 1) ; iter([x]) ; reversed((x,)) ; iter({x}) ; iter({1: x}.items()) ; product([x])
        combinations([x], 1) ; map(next, [x]) ; map(list, [x]) ; (item for item in x) ; delegate(x) ; started(holding(x))
        csv.reader(x)
    """,
    "abs": """
        partial(partial.__call__, partial(x)) ; partial(call, x) ; types.MethodType(x, 1) ; types.MethodType(abs, x)
        x.__call__ ; staticmethod(x) ; classmethod(x) ; property(x) ; lru_cache(x) ; cmp_to_key(x) ; cmp_to_key(eq)(x)
        itemgetter(x) ; methodcaller("get", x) ; defaultdict(x).copy ; [x].append ; (lambda x: lambda *_: x())(x)
        lambda x=x: x() ; types.CellType(x) ; partial(contextvars.Context().run, x) ; weakref.ref(Plain, x)
        super(object, x) ; contextvars.ContextVar("v", default=x) ; finished(x)
    """,
    "1": """
        (x,) ; [x] ; {1: x} ; frozenset([x]) ; slice(x) ; deque([x]) ; OrderedDict(a=x) ; defaultdict(None, a=x)
        {1: x}.values() ; {1: x}.items() ; Pair(x, 1) ; types.SimpleNamespace(a=x) ; ValueError(x) ; KeyError(x)
        OSError(1, x) ; OSError(1, "a", x) ; StopIteration(x) ; SyntaxError(x) ; ImportError(x) ; linked(Plain(), "x", x)
        linked(Slotted(), "x", x) ; linked(types.ModuleType("m"), "x", x) ; Interpolation(x) ; Template(Interpolation(x))
        ast.Expr(x) ; ctypes.py_object(x) ; (lambda: 0).__code__.replace(co_consts=(x,))
    """,
    "{1: 2}": "types.MappingProxyType(x)",
    "int": """
        list[x] ; types.GenericAlias(x, int) ; list[x] | None ; types.GenericAlias(list, ([x],))
        typing.TypeAliasType("A", x) ; typing.TypeVar("T", default=x) ; typing.ParamSpecArgs(x)
    """,
    "typing.TypeVar('T')": "dict[x, int]",
    "ValueError()": """
        linked(ValueError(), "__context__", x) ; linked(ValueError(), "__cause__", x) ; ExceptionGroup("g", [x])
    """,
    "None": "types.TracebackType(x, sys._getframe(), 0, 1)",
    "bytearray(3)": "memoryview(x) ; pickle.PickleBuffer(x) ; (ctypes.c_char * 3).from_buffer(x)",
    "adopt(streams, io.BytesIO(b'abc'))[-1]": "io.BufferedReader(x, 8) ; io.BufferedWriter(x, 8) ; io.BufferedRWPair(x, io.BytesIO(), 8)",
    "io.IncrementalNewlineDecoder(None, True)": "io.IncrementalNewlineDecoder(x, True)",
    "asyncio.sleep(0)": "wait(x)",
    "source()": "relay(x)",
    "tree.Element('a')": "adopt(tree.Element('a'), x)",
    "ast.Constant(1)": "ast.UnaryOp(ast.Not(), x)",
}


def raise_within(x):
    try:
        raise x
    except Exception:
        raise KeyError from None


OPERATIONS = """
    repr(x) ; str(x) ; format(x) ; hash(x) ; x == y ; x < y ; {x: 1}[y] ; next(x) ; list(islice(x, 2)) ; len(x) ; bool(x)
    operator.length_hint(x) ; x() ; x(1) ; x[1] ; x[int] ; 1 in x ; x | x ; x.absent ; x.__doc__ ; dir(x) ; x.__name__
    x.__isabstractmethod__ ; x.__parameters__ ; x.__get__(1, int) ; isinstance(1, x) ; issubclass(int, x) ; x.__class__
    copy.copy(x) ; copy.deepcopy(x) ; pickle.dumps(x) ; marshal.dumps(x) ; json.dumps(x) ; sys.getsizeof(x) ; bytes(x)
    x.get(1) ; x.keys() ; x.copy() ; reversed(x) ; x.split(KeyError) ; x.subgroup(ValueError) ; raise_within(x)
    "a".startswith(x) ; x.read(1) ; x.write(bytes(9)) ; x.flush() ; x.closed ; x.name ; x.tell() ; x.decode("a") ; x.reset()
    list(x.iter()) ; list(x.itertext()) ; x.find(".//b") ; compile(ast.Expression(x), "", "eval")
    x.send(None) ; x.asend(None).send(None) ; x.throw(KeyError) ; x.close() ; x.release() ; gc.collect()
"""
TOOLS = {"copy": copy, "gc": gc, "json": json, "marshal": marshal, "operator": operator, "pickle": pickle, "sys": sys}
NAMES |= TOOLS | {"raise_within": raise_within}
# A level of native recursion takes at least 32 bytes.
STACK, DEPTH = 256 << 10, 8_000


def chain_of(innermost, wrapper):
    wrap, x = eval(f"lambda x: {wrapper}", NAMES), eval(innermost, NAMES)
    with contextlib.suppress(RecursionError):
        for _ in range(DEPTH):
            x = wrap(x)
    return x


def check(innermost, wrapper):
    def work():
        NAMES["streams"] = []
        x, y = chain_of(innermost, wrapper), chain_of(innermost, wrapper)
        for text, operation in operations.items():
            doing(text)
            with contextlib.suppress(Exception):
                operation(x, y)
        doing("del x")
        # Closing a chain of open streams takes time for the cube of its depth, as it does on CPython.
        for stream in NAMES["streams"]:
            stream.close()
        del x, y
        finished.append(True)

    finished = []
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert finished


operations = {text: eval(f"lambda x, y: {text}", NAMES) for text in listed(OPERATIONS)}
threading.stack_size(STACK)
sys.unraisablehook = lambda details: None
warnings.simplefilter("ignore")
gc.freeze()
found = failures(
    (wrapper, functools.partial(check, innermost, wrapper))
    for innermost, wrappers in CHAINS.items()
    for wrapper in listed(wrappers)
)
assert not found, found
