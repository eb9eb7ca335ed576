"""Under a limit on memory, a statement or a call with one large operand gives its result or raises MemoryError."""

from _scarce import failures_when_scarce

SETUP = """
import functools, gc
def take(*values, **named): pass
def forward(*values, **named): take(*values, **named)
class Taker:
    def __init__(self, *values, **named): pass
    def __call__(self, *values, **named): pass
def unpack(x):
    first, *rest, last = x
def match(x):
    match x:
        case [_, *rest] | {"0": _, **rest}: pass
def cut(x):
    x[:-1] = []
def delete(x):
    del x[::2]
"""
CALLS = "take({0}) ; forward({0}) ; Taker({0}) ; Taker()({0}) ; Taker().__call__({0}) ; functools.partial(take, 1)({0})"
ITEMS = CALLS.format("*x") + " ; take(1, *x) ; take(*x, k=1) ; unpack(x) ; match(x) ; (1, *x) ; Exception(*x) ; {*x}"
LARGE = {
    "[1] * (N // 8)": ITEMS + " ; delete(x) ; cut(x)",
    "(1,) * (N // 8)": ITEMS + " ; gc.get_referents(x) ; gc.get_referrers(1)",
    # The collector must neither abort nor lose the lists that it has no room to queue.
    "[[[1]] for _ in range(N // 16)] + [gc.disable()]": "gc.collect() ; 1 / all(item[0] for item in x[-2:-1])",
    "dict.fromkeys(map(str, range(N // 40)))": CALLS.format("**x")
    + " ; take(k=1, **x) ; match(x) ; {1: 1, **x} ; dict(**x) ; type('Large', (), x)",
    "type('Name', (str,), {})('a' * N)": "getattr(take, x, None) ; setattr(take, x, 1) ; hasattr(take, x)",
    "'a' * N": "getattr(take, x, None) ; setattr(take, x, 1) ; take(**{x: 1}) ; type(x, (), {}) ; t'{x}' ; f'{x!r:5}'",
}

found = failures_when_scarce(SETUP, LARGE)
assert not found, found
