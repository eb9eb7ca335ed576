"""Values that compiled code has only borrowed outlive whatever they were borrowed from, and nothing leaks."""

import gc
import sys

WARM = 3000
alive = 0


class Tracked:
    def __init__(self, child=None):
        global alive
        alive += 1
        self.child = child

    def __del__(self):
        global alive
        alive -= 1


class Box:
    def __init__(self, content):
        self.content = content


def grandchild_after_replacing(box, replacement):
    inner = box.content[0]
    box.content = replacement
    return inner[0]


shared = [[1]]
for _ in range(WARM):
    assert grandchild_after_replacing(Box(shared), None) == 1
for number in range(WARM):
    assert grandchild_after_replacing(Box([[number]]), None) == number


def swap(items):
    items[0], items[1] = items[1], items[0]


pair = [[1], [2]]
for _ in range(WARM):
    swap(pair)
assert pair == [[1], [2]]


def walk(node):
    length = 0
    while node is not None:
        node = node.child
        length += 1
    return length


for _ in range(WARM):
    assert walk(Tracked(Tracked(Tracked()))) == 3
    assert alive == 0


def appended(parts):
    text = ""
    earlier = []
    for part in parts:
        copy = text
        text += part
        earlier.append(copy)
    return text, earlier


for _ in range(WARM):
    assert appended(["ab", "cd", "ef"]) == ("abcdef", ["", "ab", "abcd"])


def passes_through(value, fail):
    def generate():
        held = (value, value)
        yield held[0]
        yield {"key": held}["key"][1]

    try:
        for item in generate():
            if fail:
                raise KeyError(item)
    except KeyError:
        pass
    return Box(value).content


def references():
    # Compiled code may pass an argument without counting it, which `map` never does.
    return next(map(sys.getrefcount, [subject]))


subject = object()
before = references()
for number in range(WARM):
    assert passes_through(subject, number % 100 == 99) is subject
gc.collect()
assert references() == before


def drop_global():
    global CONSTANT
    del CONSTANT


def uses_constant(action):
    return (CONSTANT, action())[0].content


CONSTANT = Box("still here")
for _ in range(WARM):
    uses_constant(int)
assert uses_constant(drop_global) == "still here"


class Logged:
    def __init__(self, name):
        self.name = name

    def __del__(self):
        freed.append(self.name)


def hold_twice(number):
    first = second = Logged("twice")
    return number if first is second else None


def call_hold_twice(number):
    return hold_twice(number) + 1


# Returning from an inlined call frees an object that two of its locals hold, and the finalizer deoptimizes the caller.
for number in range(20_000):
    freed = []
    assert call_hold_twice(number) == number + 1
    assert freed == ["twice"], freed
