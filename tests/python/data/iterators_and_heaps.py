import bisect
import functools
import heapq
import itertools as it
import operator
import random

pool = "abcd"
for width in range(6):
    product = list(it.product(pool, repeat=width))
    assert list(it.permutations(pool, width)) == [row for row in product if len(set(row)) == width]
    assert list(it.combinations_with_replacement(pool, width)) == [row for row in product if list(row) == sorted(row)]
    assert list(it.combinations(pool, width)) == [row for row in product if list(row) == sorted(set(row))]

assert [(key, len(list(group))) for key, group in it.groupby("aabccc")] == [
    ("a", 2),
    ("b", 1),
    ("c", 3),
]
assert list(it.batched(it.islice(it.count(1), 1, 10, 2), 2)) == [(2, 4), (6, 8), (10,)]
assert [sum(copy) for copy in it.tee(range(200), 3)] == [19900] * 3
assert list(it.zip_longest(it.accumulate([1, 2, 3]), "a")) == [
    (1, "a"),
    (3, None),
    (6, None),
]

generator = random.Random(42)
assert (generator.random(), generator.getrandbits(70)) == (
    0.6394267984578837,
    327273841618135227089,
)
items = [(generator.randrange(20), generator.random()) for _ in range(300)]
heap, ordered = items[:], []
heapq.heapify(heap)
for item in items:
    bisect.insort(ordered, item)
assert [heapq.heappop(heap) for _ in items] == ordered == sorted(items)

square = functools.lru_cache(2)(functools.partial(pow, functools.Placeholder, 2))
assert [square(n) for n in (1, 2, 1, 3, 2)] == [
    1,
    4,
    1,
    9,
    4,
] and square.cache_info() == (1, 4, 2, 2)
assert operator.attrgetter("real.imag", "imag")(2j) == (0.0, 2.0)
