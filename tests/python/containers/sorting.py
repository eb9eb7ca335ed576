import functools
import itertools
import random

generator = random.Random(1)
MAKERS = [
    lambda: generator.randrange(-50, 50),
    lambda: generator.choice([0, -0.0, 1.5, -2, 2**70, float("inf")]),
    lambda: "".join(generator.choices("a\0ÿāz", k=generator.randrange(11))),
    lambda: (generator.randrange(3), str(generator.random())),
    lambda: [generator.randrange(9)],
]
for make, length, reverse in itertools.product(MAKERS, (0, 1, 2, 63, 64, 65, 700), (False, True)):
    keys = [make() for _ in range(length)]
    order = sorted(range(length), key=keys.__getitem__, reverse=reverse)
    assert sorted(order) == list(range(length))
    for first, second in itertools.pairwise(order):
        assert first < second if keys[first] == keys[second] else (keys[first] > keys[second]) == reverse
    assert sorted(keys, reverse=reverse) == [keys[index] for index in order]

# An inconsistent order still loses no items.
items = sorted(range(500), key=functools.cmp_to_key(lambda a, b: generator.choice([-1, 1])))
assert sorted(items) == list(range(500))

try:
    items.sort(key=lambda item: items.append(0) or item)
except ValueError:
    assert items == list(range(500))
else:
    raise AssertionError

# A descending run with equal items in it keeps them in order.
assert sorted(range(8), key=lambda index: [[3, 3, 2, 2, 2, 1, 5, 0][index]]) == [7, 5, 2, 3, 4, 0, 1, 6]

# Strings that begin alike, and lists, are ranked by what tells them apart.
for keys in [
    ["/usr/lib/" + tail for tail in ["b" * 12 + "2", "", "b" * 12 + "1", "a", "\0", "b"]],
    ["/usr/lib/b", "/usr/lib/\xe9", "/usr/\u20ac", "/usr/lib/a"],
    [("/usr/b", 2), ("/usr/a", 9), ("/usr/b", 1)],
    [[2, 1], [1.5, 9], [2], [2, 0]],
    [["ab", 1], ["aa"], []],
]:
    ordered = sorted(keys)
    assert all(ordered[at - 1] < ordered[at] for at in range(1, len(keys))) and all(key in ordered for key in keys)
    assert sorted(keys, reverse=True) == ordered[::-1]
