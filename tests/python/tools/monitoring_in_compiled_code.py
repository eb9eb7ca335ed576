"""sys.monitoring reports the same events in compiled code, and disabled ones leave it compiled."""

import sys

monitoring = sys.monitoring
E = monitoring.events
TOOL = 3
HOT = 5000


def watch(events, codes, answer):
    """Returns the list that will hold (event, function name, line or offset)."""
    seen = []
    monitoring.free_tool_id(TOOL)
    monitoring.use_tool_id(TOOL, "test")
    for name in events.split():

        def note(code, place, *details, name=name):
            seen.append((name, code.co_name, place - code.co_firstlineno if name == "LINE" else None))
            return answer

        monitoring.register_callback(TOOL, getattr(E, name), note)
    for function in codes:
        monitoring.set_local_events(TOOL, function.__code__, sum(getattr(E, name) for name in events.split()))
    monitoring.restart_events()
    return seen


class Odd:
    def __eq__(self, other):
        return other == HOT - 3


def rare(n):
    if n == HOT - 2:
        return -1
    return n


def loop(odd):
    total = 0
    for n in range(HOT):
        if odd == n:
            total += 1
        total += rare(n)
    return total


def numbers():
    for n in range(HOT):
        if n == HOT - 1:
            yield -1
        yield n


expected = loop(Odd())
for _ in range(3):
    seen = watch("LINE", [loop, rare], monitoring.DISABLE)
    assert loop(Odd()) == expected
    order = [("loop", 1), ("loop", 2), ("loop", 3), ("loop", 5), ("rare", 1), ("rare", 3)]
    order += [("loop", 2), ("loop", 4), ("rare", 2), ("loop", 6)]
    assert [event[1:] for event in seen] == order, seen

    seen = watch("BRANCH_LEFT BRANCH_RIGHT", [loop, rare], monitoring.DISABLE)
    loop(Odd())
    sides = [(name.removeprefix("BRANCH_"), function) for name, function, _ in seen]
    assert sides == [
        ("LEFT", "loop"), ("RIGHT", "loop"), ("RIGHT", "rare"), ("LEFT", "loop"), ("LEFT", "rare"), ("RIGHT", "loop"),
    ], sides  # fmt: skip

    seen = watch("PY_START PY_RESUME PY_YIELD PY_RETURN", [numbers], monitoring.DISABLE)
    assert sum(numbers()) == sum(range(HOT)) - 1
    assert [event[0] for event in seen] == [
        "PY_START",
        "PY_YIELD",
        "PY_RESUME",
        "PY_YIELD",
        "PY_RESUME",
        "PY_RETURN",
    ], seen

# Events that stay on are all reported, from a function that its caller had inlined.
seen = watch("PY_START LINE PY_RETURN", [rare], None)
loop(Odd())
assert len(seen) == 4 * HOT


# Switched on in the middle of a compiled loop.
def switches():
    for n in range(HOT):
        if n == HOT - 2:
            seen = watch("LINE", [switches], None)
    return seen


assert [event[2] for event in switches()] == [1, 2, 1, 4]


# A loop at the very start of a function is not taken for another call.
def countdown(items):
    while items:
        items.pop()


seen = watch("PY_START", [countdown], None)
for _ in range(10):
    countdown([0] * HOT)
assert len(seen) == 10


def handles(n):
    try:
        return 1 // (n - HOT + 1)
    except ZeroDivisionError:
        return None


seen = watch("LINE", [handles], monitoring.DISABLE)
assert [handles(n) for n in range(HOT)][-1] is None
assert [event[2] for event in seen] == [1, 2, 3, 4]

if "scoria" in sys.version.lower() and sys._xoptions.get("jit") == "eager":
    import scoria

    def partly_covered(count):
        total = 0
        for n in range(count):
            if n < 0:
                total -= 1
            total += n
        return total

    watch("LINE BRANCH_LEFT BRANCH_RIGHT PY_RETURN", [partly_covered], monitoring.DISABLE)
    partly_covered(100)
    before = sum(scoria.jit.stats()["exits"].values())
    partly_covered(HOT)
    assert scoria.jit.is_compiled(partly_covered)
    assert sum(scoria.jit.stats()["exits"].values()) - before < 5
monitoring.free_tool_id(TOOL)


# Tracing that starts inside an operator or an unpacked call sees the very next line.
def tracer(frame, event, argument):
    lines.append((frame.f_lineno - frame.f_code.co_firstlineno, dict(frame.f_locals).get("step")))
    return tracer


def unpacked():
    sys._getframe().f_trace = tracer
    sys.settrace(*[tracer])
    step = 1
    step = 2
    sys.settrace(None)
    return step


lines = []
unpacked()
assert lines == [(3, None), (4, 1), (5, 2)], lines
