"""A signal's handler can end any native loop that would run for minutes or for ever. CPython ignores it in many."""

import functools
import signal

from _isolated import failures, listed

SETUP = """
import array, bisect, collections, csv, decimal, heapq, io, json, marshal, math, operator, pickle, random, re, sqlite3
from collections import Counter, OrderedDict, deque
from functools import reduce
from itertools import *
def wide(kind, depth=60):
    value = kind(())
    for _ in range(depth):
        value = kind((value, value))
    return value
def alias(depth=60):
    return reduce(lambda value, _: dict[value, value], range(depth), int)
class Null:
    write = len
huge, zeros, pairs, forever = (1 << 40_000_000) // 7, repeat(0), repeat((0, 0)), range(10**18)
vast, long_key = (1 << 700_000_000) // 7, "€" * 10**5
unrelated = random.getrandbits(20_000_000), random.getrandbits(20_000_000)
exact = decimal.Context(prec=10**7, Emax=10**9)
"""
ENDLESS = """
    sum(zeros) ; sum(repeat(0.5)) ; sum(repeat(1j)) ; sum(forever) ; sum(repeat(()), ()) ; min(zeros) ; max(forever)
    max(zeros, key=abs) ; any(zeros) ; all(repeat(1)) ; 1 in zeros ; 0.5 in forever ; forever.count(0.5) ; forever.index(0.5)
    list(zeros) ; tuple(zeros) ; [*zeros] ; sorted(zeros) ; [].extend(zeros) ; set(zeros) ; frozenset(zeros) ; {*zeros}
    set().update(zeros) ; {1}.isdisjoint(zeros) ; {0}.issuperset(zeros) ; {1}.intersection(zeros) ; {1}.difference(zeros)
    dict(pairs) ; dict.fromkeys(zeros) ; {}.update(pairs) ; {1: 1}.keys().isdisjoint(zeros) ; {1: 1}.keys() & zeros
    bytes(zeros) ; bytearray(zeros) ; bytearray().extend(zeros) ; "".join(repeat("")) ; b"".join(repeat(b"")) ; max(*zeros)
    int.from_bytes(zeros) ; array.array("b", zeros) ; array.array("b").extend(zeros) ; deque(zeros, 0) ; deque(forever, 5)
    deque(maxlen=1).extendleft(zeros) ; Counter(zeros) ; OrderedDict(pairs) ; OrderedDict.fromkeys(zeros)
    reduce(operator.add, zeros) ; operator.countOf(zeros, 1) ; operator.indexOf(zeros, 1) ; heapq.nsmallest(1, zeros)
    math.fsum(zeros) ; math.prod(zeros) ; math.prod(repeat(1.0)) ; math.sumprod(zeros, zeros) ; math.dist(zeros, zeros)
    next(filter(None, zeros)) ; next(filter(abs, zeros)) ; next(filterfalse(None, repeat(1))) ; next(compress(zeros, zeros))
    next(dropwhile(operator.not_, zeros)) ; next(islice(zeros, 10**18, None)) ; list(islice(zeros, 0, None, 10**18))
    next(chain.from_iterable(repeat(()))) ; list(groupby(zeros)) ; next(batched(zeros, 10**9)) ; product(zeros)
    permutations(zeros) ; combinations(zeros, 2) ; deque(product(range(99), repeat=99), 0) ; any(cycle([0]))
    any(map(abs, zeros)) ; any(iter(int, 1)) ; all(zip(zeros)) ; all(enumerate(zeros)) ; any(0 for _ in zeros)
    io.StringIO().writelines(repeat("")) ; io.BytesIO().writelines(repeat(b"")) ; open("/dev/null", "w").writelines(repeat(""))
    open("/dev/zero", "rb").readline() ; open("/dev/zero").readline() ; open("/dev/zero", "rb").read()
    open("/dev/zero", "rb", 0).readline() ; open("/dev/zero", "rb", 0).readall() ; open("/dev/urandom", "rb").readlines()
    csv.writer(Null).writerows(repeat(())) ; csv.writer(Null).writerow(repeat("")) ; next(csv.reader(chain('"', repeat(""))))
    sqlite3.connect(":memory:").execute("with recursive c(x) as (select 1 union all select x from c) select max(x) from c")
    sqlite3.connect(":memory:").execute("with recursive c(x) as (select 1 union all select x from c) select x from c").fetchall()
    sqlite3.connect(":memory:").execute("create table t(x)").executemany("delete from t", repeat(()))
    re.match("(a*)*b", "a" * 99) ; re.search("(a|aa)+$", "a" * 99 + "b") ; re.search("a.*b.*c", "ab" * 10**6)
    re.findall("(?=.*b)", "a" * 10**7) ; re.match(r"(a+)+\\1b", "a" * 99)
    7 ** 10**9 ; pow(3, huge, 10**999 + 1) ; pow(3, 10**999, 10**99999) ; math.factorial(10**8)
    math.comb(10**9, 10**8) ; math.perm(10**9, 10**8)
    vast * vast ; vast // huge ; vast % huge ; math.isqrt(vast) ; round(vast, -(10**8)) ; math.gcd(*unrelated)
    pow(unrelated[0], -1, unrelated[1]) ; sorted([long_key + "b", long_key + "a"] * 10**6)
    sorted([long_key.encode() * 9 + b"b", long_key.encode() * 9 + b"a"] * 10**5)
    exact.exp(1) ; exact.ln(2) ; exact.sqrt(2) ; exact.power(2, decimal.Decimal("0.3")) ; exact.power(7, 10**8)
    wide(list) == wide(list) ; wide(tuple) < wide(tuple) ; wide(deque) == wide(deque) ; repr(wide(list)) ; repr(wide(tuple))
    json.dumps(wide(list)) ; marshal.dumps(wide(list), 2) ; isinstance(1, wide(tuple)) ; issubclass(int, wide(tuple))
    alias(40) == alias(40) ; repr(alias(40)) ; [huge] * 10**6 == [-(-huge)] * 10**6
    ([huge] * 10**6).count(huge + 1) ; huge + 1 in [huge] * 10**6 ; huge + 1 in (huge,) * 10**6 ; sum([huge] * 10**6)
    sorted([huge] * 10**6, key=hash) ; hash((huge,) * 10**6) ; max([huge, huge + 1] * 10**6)
"""


class Interrupted(BaseException):
    pass


def interrupt(*_):
    raise Interrupted


def check(source):
    code = compile(source, source, "eval")
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        eval(code, names)
        signal.setitimer(signal.ITIMER_REAL, 0)
    except Interrupted:
        return
    raise AssertionError(f"{source} ended")


names = {}
exec(SETUP, names)
signal.signal(signal.SIGALRM, interrupt)
found = failures(((source, functools.partial(check, source)) for source in listed(ENDLESS)), seconds=10)
assert not found, found

# A list of numbers that is sorted in steps keeps its items if it is stopped, and comes out in order if it is not.
items = list(range(2100, 0, -1)) * 2100
total = sum(items)
for key in None, abs:
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.002)
        items.sort(key=key)
        signal.pause()
    except Interrupted:
        assert len(items) == 2100**2 and sum(items) == total
items.sort(reverse=True)
assert items[::2100] == items[2099::2100] == list(range(2100, 0, -1))
