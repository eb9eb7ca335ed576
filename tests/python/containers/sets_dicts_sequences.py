import collections
import pickle

# Programs depend on the order of a set of numbers.
assert list(set(range(0, 200, 16))) == [
    0,
    32,
    64,
    96,
    128,
    160,
    192,
    16,
    48,
    80,
    112,
    144,
    176,
]
assert hash((1, 2.5)) == 396935360214441795 and hash(frozenset([1, 2])) == -1826646154956904602
assert {1} in {frozenset({1})} and {1: []}.items() ^ {1: []}.items() == set()


class Meddler:
    def __hash__(self):
        return 1

    def __eq__(self, other):
        victim.clear()
        return False


for make in (set, list, dict.fromkeys):
    victim = make([Meddler()])
    assert Meddler() not in victim and not victim

numbers = list(range(10))
numbers[::-3] = "abcd"
del numbers[1::4]
numbers[1:1] = numbers
assert numbers == ["d", "d", 2, "c", 4, "b", 7, 8, 2, "c", 4, "b", 7, 8]

huge = range(-(2**70), 2**70, 3)
assert huge[-1] == next(reversed(huge)) == huge[::-1][0] and huge.index(huge[2**65]) == 2**65

for iterable in (
    [1, 2, 3],
    (1, 2, 3),
    range(1, 4),
    dict.fromkeys([1, 2, 3]),
    {1, 2, 3},
    collections.deque([1, 2, 3]),
):
    iterator = iter(iterable)
    next(iterator)
    assert list(pickle.loads(pickle.dumps(iterator))) == list(iterator) == [2, 3]

ordered = collections.OrderedDict.fromkeys(range(50))
for key in range(50):
    ordered.move_to_end(key, last=False)
ordered.move_to_end(49)
assert list(ordered) == [*range(48, -1, -1), 49] and ordered.popitem(last=False) == (
    48,
    None,
)

window = collections.deque(range(5), maxlen=3)
window.appendleft(9)
window.rotate(1)
assert repr(window * 2) == "deque([3, 9, 2], maxlen=3)"
