import _thread
import contextvars
import signal
import threading
import warnings
import weakref

from _checks import raises

local, lock, totals, kept = threading.local(), threading.RLock(), [0], []


def work():
    local.value = set()
    kept.append(weakref.ref(local.value))
    for _ in range(1000):
        with lock, lock:
            totals[0] += 1


workers = [threading.Thread(target=work) for _ in range(4)]
for worker in workers:
    worker.start()
for worker in workers:
    worker.join()
assert totals == [4000] and not hasattr(local, "value") and [reference() for reference in kept] == [None] * 4


def interrupt(number, frame):
    raise TimeoutError


held = threading.Lock()
assert held.acquire() and not held.acquire(timeout=0.001)
signal.signal(signal.SIGALRM, interrupt)
with raises(TimeoutError):
    signal.setitimer(signal.ITIMER_REAL, 0.01)
    held.acquire()

variable = contextvars.ContextVar("variable", default=0)
with variable.set(1):
    copy = contextvars.copy_context()
    copy.run(variable.set, 2)
    assert (variable.get(), copy[variable]) == (1, 2)
assert variable.get() == 0

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("default")
    for _ in range(2):
        warnings.warn("once for this line", stacklevel=1)
    warnings.simplefilter("error")
    with raises(UserWarning):
        warnings.warn("raised", stacklevel=1)
assert [(str(warning.message), warning.filename) for warning in caught] == [("once for this line", __file__)]


# A signal that arrives during a native call is raised there, and not inside the code that cleans up after it.
def clean_up():
    cleaned.append(True)


cleaned = []
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    try:
        _thread.interrupt_main()
    finally:
        clean_up()
except KeyboardInterrupt:
    cleaned.append("interrupted")
assert cleaned == [True, "interrupted"]
