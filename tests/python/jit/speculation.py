"""Code that was trained on one kind of value gives the right answer for another."""

import math
import sys
from array import array

WARM = 3000


def warmed(function, *arguments):
    expected = function(*arguments)
    for _ in range(WARM):
        assert function(*arguments) == expected
    return function


def raises(kind, function, *arguments):
    try:
        function(*arguments)
    except kind:
        return True
    return False


def divisions(a):
    return a // 7, a % 7, a // 1000, a % 1000, a // 8, a % 8, a // 1, a % 1


warmed(divisions, 12345)
for a in (0, 6, 7, -1, -7, -8, 2**62 - 1, -(2**62), 2**62, 10**30):
    assert divisions(a) == tuple(part for d in (7, 1000, 8, 1) for part in divmod(a, d)), a

shift = warmed(lambda a, b: (a << b, a >> b), 5, 3)
assert shift(-5, 1) == (-10, -3)
assert shift(1, 62) == (2**62, 0)
assert shift(3, 200) == (3 * 2**200, 0)
assert raises(ValueError, shift, 1, -1)

less = warmed(lambda a, b: a < b, 1, 2.5)
assert less(2**53, float(2**53)) is False
assert less(2**53 - 1, float(2**53)) is True
assert less(-(2**53) - 1, -float(2**53)) is True
assert less(1, math.nan) is False
assert less("a", "b") is True

ratio = warmed(lambda a, b: a / b, 1, 3)
assert ratio(2**60 + 1, 3) == 384307168202282325.67
assert raises(ZeroDivisionError, ratio, 1, 0)

item = warmed(lambda items, index: items[index], [1, 2, 3], 1)
assert item([1, 2, 3], -1) == 3
assert item("héllo", 1) == "é"
assert item({1: "one"}, 1) == "one"
assert raises(IndexError, item, [1], 1)
assert raises(IndexError, item, [1], -2)

from_array = warmed(lambda items: items[1], array("d", [1.5, 2.5]))
assert from_array(array("i", [7, 8])) == 8

root = warmed(lambda x: math.sqrt(x), 4.0)
assert root(9) == 3.0
assert raises(ValueError, root, -1.0)

truncate = warmed(lambda x: int(x), 2.5)
assert truncate(-2.5) == -2
assert truncate(1e20) == 10**20
assert raises(ValueError, truncate, math.nan)

smaller = warmed(lambda a, b: min(a, b), 1.0, 2.0)
assert math.isnan(smaller(math.nan, 1.0))
assert smaller(1.0, math.nan) == 1.0
assert smaller(2, 1) == 1


def keeps_identity(a, b):
    product = a * b
    items = [product]
    return product in items and items[0] is product


warmed(keeps_identity, 1.5, 2.0)
for _ in range(WARM):
    assert keeps_identity(math.inf, 0.0)
    assert keeps_identity(1e100, 1e100)


def last_of_loop(values):
    for value in values:
        doubled = value * 2.0
    return doubled


warmed(last_of_loop, [1.0, 2.0])
assert raises(UnboundLocalError, last_of_loop, [])


def total(values):
    result = 0
    for value in values:
        result += value
    return result


warmed(total, [0.5, 0.25, 0.25])
assert repr(total([])) == "0"
assert repr(total([1, 2])) == "3"
assert total(range(5)) == 10


class Vector:
    def __init__(self, x):
        self.x = x

    def __add__(self, other):
        if not isinstance(other, Vector):
            return NotImplemented
        return Vector(self.x + other.x)


class Reflecting:
    def __radd__(self, other):
        return Vector("reflected")


add = warmed(lambda a, b: (a + b).x, Vector(1), Vector(2))
assert add(Vector(1), Reflecting()) == "reflected"
assert raises(TypeError, add, Vector(1), 1)


class Overriding(Vector):
    def __radd__(self, other):
        return Vector("subclass first")


assert add(Vector(1), Overriding(2)) == "subclass first"


class Returning:
    def __init__(self, result):
        return result


construct = warmed(lambda result: type(Returning(result)), None)
assert raises(TypeError, construct, 1)

if "Scoria" in sys.version:
    import scoria

    if sys._xoptions.get("jit") == "eager" and "stress" not in sys._xoptions:
        assert scoria.jit.is_compiled(divisions)
        assert scoria.jit.stats()["exits"]["type"] > 0
    if sys._xoptions.get("jit") == "off":
        assert not scoria.jit.is_compiled(divisions)
        assert scoria.jit.stats()["compilations"] == 0


def calls_in_a_loop(function):
    for _ in range(20):
        result = function()
        sorted([result])
    return result


def closing_over(value):
    return lambda: value


warmed(calls_in_a_loop, closing_over(1))
assert calls_in_a_loop(lambda: 2) == 2


def scaled(value, *, factor=2):
    return value * factor


with_default = warmed(lambda: scaled(10))
scaled.__kwdefaults__["factor"] = 3
assert warmed(with_default)() == 30
scaled.__kwdefaults__["factor"] = 4
assert warmed(with_default)() == 40
scaled.__kwdefaults__.clear()
assert raises(TypeError, with_default)
scaled.__kwdefaults__ = {"factor": 5}
assert with_default() == 50


class Marked:
    pass


class Claiming(type):
    pass


class WithMetaclass(metaclass=Claiming):
    pass


def classify(value):
    classes = (Marked, WithMetaclass)
    return isinstance(value, classes), classes


# Compiled code may pass an argument without counting it, which `map` never does.
count = next(map(sys.getrefcount, [Marked]))
for _ in range(10_000):
    assert [classify(value)[0] for value in (Marked(), WithMetaclass(), 1, "")] == [True, True, False, False]
assert next(map(sys.getrefcount, [Marked])) == count
Claiming.__instancecheck__ = lambda cls, value: value == 1
assert classify(1) == (True, (Marked, WithMetaclass))
Marked = str
assert classify("") == (True, (str, WithMetaclass))


def code_points(text):
    total = 0
    for character in text:
        total += ord(character)
    return total


# One long loop is entered in its middle, where only the loop itself can learn that its text is not ASCII.
for text in ["aé€😀" * 50_000, "plain" * 100, "é" * 100]:
    assert code_points(text) == sum(map(ord, text))
