"""Builtin keys are compared without calls. A class's own comparison must still be asked."""

import collections
import datetime
import itertools
import math
import operator
import random

Pair = collections.namedtuple("Pair", "left right")


class Agreeable:
    def __eq__(self, other):
        return True

    def __hash__(self):
        return hash("word")


class Backwards(tuple):
    def __lt__(self, other):
        return tuple(self) > tuple(other)


class Lonely(tuple):
    __hash__ = tuple.__hash__

    def __eq__(self, other):
        return False


def values():
    word, nan = b"word".decode(), float("nan")
    plain = [None, 0, -0.0, False, 1, 1.0, 2**70, float(2**70), nan, word, word.encode(), object(), int, Agreeable()]
    nested = [(1, word), (1.0, word), Pair(1, word), Lonely((1, word)), (1,), (1, Agreeable()), (((((word,),),),),)]
    return plain + nested


for left, right in itertools.product(values(), values()):
    equal = left is right or left == right
    assert (right in [left]) == (right in (left,)) == ([left] == [right]) == ((0, left) == (0, right)) == equal
    found = equal and hash(left) == hash(right)
    assert (right in {left}) == (right in {left: 0}) == bool({left} & {right}) == (not {right} - {left}) == found

words = [f"word{index}" for index in range(500)]
table = dict.fromkeys(words)
del table["word7"]
assert sorted(set(table)) == sorted(table) and all(word in set(table) for word in words[8:20])
assert list(table) == words[:7] + words[8:] and dict(table.items()) == table == dict(list(table.items()))
repeats = [(0, index) for index in range(1000)]
assert dict(repeats) == {0: 999}

backwards = reversed(words)
next(backwards)
assert list(backwards) == words[-2::-1] and not list(backwards)
shrinking = [1, 2, 3]
backwards = reversed(shrinking)
shrinking.pop()
assert not list(backwards)

for start, stop, step in itertools.product([None, 0, 3, -2], [None, 5, -1], [2, 3, -2, -3, 2**63]):
    items = list(range(10))
    doomed = items[start:stop:step]
    del items[start:stop:step]
    assert items == [item for item in range(10) if item not in doomed]

shuffler = random.Random(1)
for ordered in [
    [bytes(item) for item in [[], [0], [0, 0], [1], [1] * 8, [1] * 9, [1] * 8 + [2], [255]]],
    [Pair(left, right) for left in range(20) for right in "abc"],
    [Backwards((item,)) for item in range(20, 0, -1)],
    [datetime.date.fromordinal(day) for day in range(1, 200)],
]:
    assert sorted(shuffler.sample(ordered, len(ordered))) == ordered
try:
    sorted([1j, 2j])
except TypeError as error:
    assert "'<' not supported" in str(error)
else:
    raise AssertionError

for size, width in itertools.product(range(6), range(6)):
    distinct = [row for row in itertools.product(range(size), repeat=width) if len(set(row)) == width]
    assert list(itertools.permutations(range(size), width)) == distinct

assert list(itertools.takewhile(bool, (1, "a", 0, 2))) == [1, "a"] and list(filter(bool, (0, 1))) == [1]
assert operator.attrgetter("left.real", "right")(Pair(1, 2)) == (1, 2)

growing = [1]
chained = itertools.chain.from_iterable([growing, (), (3,), iter([4]), 5, [6]])
assert next(chained) == 1
growing.append(2)
assert list(itertools.islice(chained, 3)) == [2, 3, 4]
try:
    next(chained)
except TypeError:
    assert not list(chained)
else:
    raise AssertionError
assert collections.OrderedDict(a=1, b=2) != collections.OrderedDict(b=2, a=1) == collections.OrderedDict(b=2, a=1)


class Doubling(dict):
    def __missing__(self, key):
        return 2 * key


assert list(map(Doubling({1: 0}).__getitem__, [1, 2])) == [0, 4] and list(map("ab".__getitem__, [1, -2])) == ["b", "a"]
assert list(map(str, [1, None, Pair(1, "a")])) == ["1", "None", "Pair(left=1, right='a')"]
assert repr([math.prod([2**40, -(2**22), 2**40]), math.prod([0.5, 3.0], start=2.0)]) == repr([-(2**102), 3.0])
