"""A signal that arrives during the last call of a `try` block is raised there, and not inside its clean-up."""

import ctypes
import signal

# Unlike `signal.raise_signal`, it does not run the handler itself.
raise_signal = ctypes.CDLL(None)["raise"]

cleaned = []


def clean_up():
    # The loop keeps it from being inlined, and polls.
    for turn in range(2):
        cleaned.extend(sorted([turn, turn]) + sorted([turn, turn]) + sorted([turn, turn]))
    cleaned[:] = ["done"]


def send(number):
    return raise_signal(number)


def direct(number):
    try:
        raise_signal(number)
    finally:
        clean_up()


def through_function(number):
    try:
        send(number)
    finally:
        clean_up()


def caught(number):
    try:
        raise_signal(number)
    except KeyboardInterrupt:
        return True
    return False


def is_interrupted(function):
    try:
        function(signal.SIGUSR1)
    except KeyboardInterrupt:
        return True
    return False


signal.signal(signal.SIGUSR2, signal.SIG_IGN)
signal.signal(signal.SIGUSR1, signal.default_int_handler)
for function in direct, through_function:
    for _ in range(20_000):
        function(signal.SIGUSR2)
    cleaned.clear()
    assert is_interrupted(function) and cleaned == ["done"], cleaned

# Here only the callee is compiled.
cleaned.clear()
try:
    try:
        send(signal.SIGUSR1)
    finally:
        clean_up()
except KeyboardInterrupt:
    assert cleaned == ["done"], cleaned
else:
    raise AssertionError("the signal was lost")

assert not any(caught(signal.SIGUSR2) for _ in range(20_000))
assert caught(signal.SIGUSR1)
