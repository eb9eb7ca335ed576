"""The call stack is readable, through inlined calls, without making frame objects."""

import sys

import scoria


def innermost(look):
    return scoria.call_stack() if look else None


def middle(look):
    return innermost(look)


def outer(look):
    return middle(look)


before = scoria.stats()["frames_materialized"]
for number in range(5000):
    calls = outer(number % 10 == 9)
assert scoria.stats()["frames_materialized"] == before
assert [call.qualname for call in calls] == ["<module>", "outer", "middle", "innermost"]
assert [call.lineno for call in calls[1:]] == [17, 13, 9]
assert {call.filename for call in calls} == {__file__}

sys._getframe()
assert scoria.stats()["frames_materialized"] == before + 1

before = scoria.stats()["trashcan_deferred"]
chain = None
for _ in range(1000):
    chain = [chain]
del chain
assert scoria.stats()["trashcan_deferred"] - before == 19

try:
    scoria.jit.is_compiled(len)
except TypeError:
    pass
else:
    raise AssertionError("a builtin has no compiled code to ask about")


class Growing:
    def __init__(self):
        self.first = 1


def make(grows):
    instance = Growing()
    if grows:
        instance.second = instance.third = 2
    return instance.first


for _ in range(50_000):
    make(False)
before = scoria.stats()["instance_dicts_made"]
for _ in range(5000):
    make(True)
assert scoria.stats()["instance_dicts_made"] - before < 5
