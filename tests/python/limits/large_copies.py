"""Under a limit on memory, an operation on one large object gives its result or raises MemoryError."""

from _scarce import failures_when_scarce

SETUP = """
import array, codecs, collections, io, json, marshal, math, os, pickle, random, re, string, unicodedata
def derived(x):
    return type("Derived", (type(x),), {})(x)
def refusing(error, function, *arguments):
    try:
        function(*arguments)
    except error:
        pass
"""
SEQUENCE = """
    x[1:] ; x[::-1] ; x[::2] ; x + x ; x * 2 ; repr(x) ; list(x) ; tuple(x) ; f"{x}!" ; "%s!" % (x,) ; ascii(x)
    derived(x) ; "{}!".format(x) ; repr(KeyError(x)) ; str(OSError(1, x)) ; repr(list[x])
"""
TEXT = """
    x.upper() ; x.lower() ; x.title() ; x.swapcase() ; x.capitalize() ; x.strip(x[:1]) ; x.rstrip() ; x.split(x[:1], 1)
    x.split() ; x.rsplit(None, 1) ; x.splitlines() ; x.partition(x[:1]) ; x.rpartition(x[-1:]) ; x.replace(x[:1], x[:2])
    x.replace(x[:1], x[1:2], 1) ; x.removeprefix(x[:1]) ; x.removesuffix(x[-1:]) ; x.center(N + 9) ; x.zfill(N + 9)
    x.expandtabs() ; x[:1].join([x, x]) ; x % () ; marshal.dumps(x)
    refusing(ValueError, int, x) ; refusing(ValueError, float, x) ; refusing(ValueError, int, x, 16)
"""
STR = """
    x.encode() ; x.encode("utf-16") ; x.encode("utf-32") ; x.encode("latin-1", "replace") ; x.encode("cp1252")
    x.encode("unicode_escape") ; x.encode("utf-7") ; x.encode("gbk", "replace") ; x.casefold() ; format(x, ">9")
    json.dumps(x) ; re.sub("B", "cd", x) ; io.StringIO(x) ; io.StringIO().write(x) ; open(os.devnull, "w").write(x)
    x.format() ; x.translate({97: "€"}) ; re.match("(?s).(.*)", x)[1] ; re.match("(?s)(.)(.*)", x).groups()
    re.findall("(?s)(.)(.*)", x) ; re.split("^a", x) ; refusing(ValueError, complex, x) ; list(string.Formatter().parse(x))
    refusing(AttributeError, getattr, 1, x) ; refusing(LookupError, codecs.lookup, x) ; x.__getnewargs__()
    x.encode("ascii", "xmlcharrefreplace") ; unicodedata.normalize("NFKD", x)
"""
BYTES = """
    x.decode() ; x.decode("latin-1") ; x.decode("cp1252") ; x.decode("unicode_escape") ; x.decode("gbk") ; x.hex()
    bytes(x) ; bytearray(x) ; x.translate(bytes(256)) ; memoryview(x).tobytes() ; memoryview(x)[::2].tobytes()
    int.from_bytes(x) ; io.BytesIO().write(x) ; array.array("b", x)
    re.match(b"(?s).(.*)", x)[1] ; memoryview(x)[::2].hex() ; memoryview(x).tolist() ; b"%s!" % x ; x.__reduce_ex__(3)
"""
ITEMS = "[*x, 1] ; (*x, 1) ; sorted(x) ; max(*x) ; collections.deque(x) ; json.dumps(x) ; pickle.dumps(x)"
ITEMS += " ; sorted(x, key=abs) ; math.dist(x, x) ; refusing(TypeError, b''.join, x)"
# How to make x, and what to do with it.
LARGE = {
    "'aB ' * (N // 3)": SEQUENCE + TEXT + STR + "pickle.dumps(x)",
    "'a€ ' * (N // 6)": SEQUENCE + TEXT + STR,
    "b'aB ' * (N // 3)": SEQUENCE + TEXT + BYTES + "pickle.dumps(x)",
    "bytearray(b'aB ') * (N // 3)": SEQUENCE + TEXT + BYTES + "x.copy()",
    "[1] * (N // 8)": SEQUENCE + ITEMS + " ; x.copy() ; x.__delitem__(slice(1, None))",
    "(1,) * (N // 8)": SEQUENCE + ITEMS,
    "dict.fromkeys(range(N // 40))": "x.copy() ; dict(x) ; {**x} ; x | x ; list(x) ; set(x) ; repr(x) ; json.dumps(x)",
    "set(range(N // 32))": "x.copy() ; frozenset(x) ; x | x ; x & x ; x - {1} ; x ^ {1} ; list(x)",
    "1 << N * 8": "x + 1 ; -x ; x * 3 ; x // 3 ; x >> 1 ; x << 1 ; x | 1 ; x ^ 1 ; x.to_bytes(N + 1) ; marshal.dumps(x)",
    "(1 << N * 8) - 1": """
        x * x ; x % (1 << 99) ; x / x ; hex(x) ; f"{x:_b}" ; derived(x) ; pow(x, 2, x) ; math.gcd(x, 6) ; math.isqrt(x)
        math.comb(x, 2) ; random.seed(x) ; random.getrandbits(N * 8) ; round(x, -1)
    """,
    "derived('a' * N)": "str(x) ; x.strip() ; x + '' ; x * 1 ; ''.join([x]) ; x.replace('b', 'c') ; x.format()",
    "((1,),) * (N // 8)": "next(zip(*x))",
    "(0,) * (N // 32)": "KeyError(*x) ; OSError(*x) ; re.match('', '').group(*x)",
    "1.5": "f'{x:#.{N}g}' ; f'{x:0{N},}' ; f'{x:.{N // 4}_f}' ; '%*f' % (N // 4, x) ; '€'.center(N // 4)",
    "array.array('q', [1]) * (N // 8)": "x[1:] ; x + x ; x.tobytes()",
    "collections.deque([1]) * (N // 8)": "x.copy() ; x + x ; list(x)",
    "io.BytesIO(bytes(N))": "x.seek(1), x.read() ; x.seek(1), x.readline()",
    "io.StringIO('a' * N)": "x.getvalue() ; x.seek(1), x.read() ; x.seek(1), x.readline()",
}

found = failures_when_scarce(SETUP, LARGE)
assert not found, found
