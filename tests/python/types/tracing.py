import sys


def count(limit):
    for number in range(limit):
        yield abs(number)


def total():
    result = 0
    for number in count(1):
        result += number
    try:
        raise KeyError
    except KeyError:
        pass
    return result


def traced(function, tracer):
    sys.settrace(tracer)
    try:
        return function()
    finally:
        sys.settrace(None)


def record(frame, event, argument):
    if frame.f_code is total.__code__:
        events.append((event, frame.f_lineno - frame.f_code.co_firstlineno))
        return record
    return None


for _ in range(3000):
    total()
events = []
traced(total, record)
assert [line for event, line in events if event == "line"] == [
    1,
    2,
    3,
    2,
    4,
    5,
    6,
    7,
    8,
], events
assert (events[0], events[-1]) == (("call", 0), ("return", 8)) and (
    "exception",
    5,
) in events


def skipping():
    seen = [1]
    for number in (2, 3):
        seen += [number]
    seen.append(4)
    return seen


def leave_loop(frame, event, argument):
    if event == "line" and frame.f_lineno == skipping.__code__.co_firstlineno + 3:
        frame.f_lineno += 1
    return leave_loop


assert traced(skipping, leave_loop) == [1, 4]

monitoring, lines = sys.monitoring, []
monitoring.use_tool_id(2, "test")
monitoring.register_callback(
    2,
    monitoring.events.LINE,
    lambda code, line: lines.append(line) or monitoring.DISABLE,
)
monitoring.set_local_events(2, count.__code__, monitoring.events.LINE)
assert list(count(3)) == [0, 1, 2]
first = lines.copy()
assert list(count(3)) == [0, 1, 2] and lines == first and set(lines) == {5, 6}
monitoring.free_tool_id(2)
