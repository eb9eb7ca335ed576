import contextvars
import queue
import sys
import threading

from greenlet import GreenletExit, error, getcurrent, greenlet

main = getcurrent()


def count(limit):
    total = 0
    for number in range(limit):
        total += main.switch(number)
    return total


counter = greenlet(count)
assert not counter and counter.switch(3000) == 0 and counter and counter.gr_frame.f_locals["limit"] == 3000
assert [counter.switch(2) for _ in range(3000)][-2:] == [2999, 6000] and counter.dead
assert (counter.switch(), counter.switch(1, 2), counter.switch(a=1)) == ((), (1, 2), {"a": 1})

# What compiled code has assumed may change while it waits on another stack.
FACTOR = 1


def scaled():
    while True:
        main.switch(sum(FACTOR * number for number in range(10)) + FACTOR)


scaler = greenlet(scaled)
assert {scaler.switch() for _ in range(3000)} == {46}
FACTOR = 2
assert scaler.switch() == 92
assert isinstance(scaler.throw(), GreenletExit) and scaler.dead

events = []


def guarded():
    try:
        raise KeyError
    except KeyError:
        try:
            main.switch()
        finally:
            events.append(type(sys.exception()))


waiting = greenlet(guarded)
waiting.switch()
assert sys.exception() is None
del waiting
assert events == [GreenletExit]


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except Exception as failure:
        return type(failure)


def nested(depth):
    return nested([depth]) and repr(depth)


assert outcome(greenlet(lambda: 1 / 0).switch) is ZeroDivisionError
assert outcome(greenlet(nested).switch, 0) is RecursionError
assert outcome(greenlet(print).throw, IndexError) is IndexError
assert outcome(greenlet().switch) is AttributeError

variable = contextvars.ContextVar("variable", default="unset")
variable.set("main")
sharing = greenlet(variable.get)
sharing.gr_context = main.gr_context
assert (greenlet(variable.get).switch(), sharing.switch()) == ("unset", "main")

foreign = greenlet(print)
thread = threading.Thread(target=lambda: events.append((outcome(foreign.switch), greenlet(abs).switch(-3))))
thread.start()
thread.join()
assert events[-1] == (error, 3)

crowd = [greenlet(count) for _ in range(2000)]
assert sum(member.switch(2) + member.switch(5) + member.switch(5) for member in crowd) == 22_000


class Impostor:
    __class__ = contextvars.Context


assert outcome(lambda: setattr(greenlet(), "gr_context", Impostor())) is TypeError

# A parent that has not started can move to another thread, but the child that has started stays on its own.
mains, release = queue.SimpleQueue(), threading.Event()
thread = threading.Thread(target=lambda: (mains.put(getcurrent()), release.wait()))
thread.start()
middle = greenlet(abs)
child = greenlet(lambda: main.switch(), middle)
child.switch()
middle.parent = mains.get()
assert outcome(child.switch) is error and child.dead and not middle.dead
release.set()
thread.join()
