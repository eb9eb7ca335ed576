"""An instance that compiled code has not allocated is one object all the same, whenever and however it is seen."""

import sys
import weakref

WARM = 3000


class Point:
    def __init__(self, x, y):
        self.x = x
        self.y = y

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)

    @property
    def total(self):
        return self.x + self.y

    def move(self, step):
        self.x += step


def state(point):
    return point.x, point.y


def repeat(function, expected):
    for number in range(WARM):
        assert function(number) == expected(number), (function, number)


def summed(number):
    return (Point(number + 1, 0.5) + Point(2, number * 0.5)).total


repeat(summed, lambda number: number + 3 + 0.5 + number * 0.5)
assert summed(2**70) == 2**70 + 3 + (0.5 + 2**69)


def aliased(number):
    first, twin = Point(number + 0, 1), Point(number + 0, 1)
    second = first
    second.move(2)
    if number % 3 == 0:
        first.y = 7
    if number == WARM - 2:
        second.y = "late"
    return first.x, first.y, first is second, first is twin, state(twin)


repeat(aliased, lambda n: (n + 2, "late" if n == WARM - 2 else 7 if n % 3 == 0 else 1, True, False, (n, 1)))


def carried_round_a_loop(number):
    point, last = Point(number + 0, 0), None
    for _ in range(3):
        last = point
    point.move(1)
    return last is point, last.x


repeat(carried_round_a_loop, lambda number: (True, number + 1))


def changed_in_a_loop(number):
    point = Point(0, 0.0)
    for step in range(number % 5):
        point.move(step)
        point = point + Point(1, 0.25)
    return state(point)


repeat(changed_in_a_loop, lambda n: (sum(range(n % 5)) + n % 5, 0.25 * (n % 5)))


def first_and_rest(first, *rest):
    first.x = -1
    return rest[0].x


def passed_twice(number):
    point = Point(number + 0, 0)
    return first_and_rest(point, point)


repeat(passed_twice, lambda number: -1)


def meddle(number):
    if number % 1000 == 999:
        variables = sys._getframe(1).f_locals
        assert variables["point"] is variables["same"] and list(vars(variables["point"])) == ["x", "y"]
        variables["point"].y = 9


def inspected(number):
    point = same = Point(number + 0, 1)
    meddle(number)
    return point.y + same.y


repeat(inspected, lambda number: 18 if number % 1000 == 999 else 2)


def referred_to(number):
    point = Point(number + 0, 1)
    reference = weakref.ref(point)
    was_alive = reference() is point and bool(point)
    del point
    return was_alive, reference()


repeat(referred_to, lambda number: (True, None))

finalized = []
Point.__del__ = lambda self: finalized.append(self.x)
summed(1)
assert sorted(finalized) == [2, 2, 4]
