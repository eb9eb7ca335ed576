import os
import resource
import signal
import socket
import subprocess
import threading
import time
import unittest

raises = unittest.TestCase().assertRaises

# A child starts with the parent's mask, whatever was blocked while it was being made.
signal.pthread_sigmask(signal.SIG_SETMASK, [signal.SIGUSR1])
status = subprocess.check_output(["grep", "SigBlk", "/proc/self/status"], text=True)
assert int(status.split()[1], 16) == 1 << (signal.SIGUSR1 - 1)
assert signal.pthread_sigmask(signal.SIG_SETMASK, []) == {signal.SIGUSR1}
here = os.getcwd()
assert subprocess.check_output(["pwd"], cwd="/") == b"/\n" and os.getcwd() == here
raises(FileNotFoundError, subprocess.run, ["/no/such/program"])


def sum_to(count):
    total = 0
    for number in range(count):
        total += number
    return total


# Each fork comes just after a new function has been sent to the compiler's thread.
for attempt in range(20):
    hot = type(sum_to)(sum_to.__code__.replace(co_name=f"hot{attempt}"), {})
    hot(1100)
    if (child := os.fork()) == 0:
        os._exit(0 if hot(50_000) == sum_to(50_000) == 1_249_975_000 else 1)
    assert os.waitpid(child, 0)[1] == 0

# A signal that has already arrived ends a wait that has not yet begun.
signal.signal(signal.SIGALRM, signal.default_int_handler)
for wait in (time.sleep, threading.Event().wait):
    with raises(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_REAL, 1e-6)
        wait(600)

raises(ValueError, resource.setrlimit, resource.RLIMIT_CORE, (-5, -5))
with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_USERSOCK) as link:
    link.bind((0, 0))
    port, groups = link.getsockname()
    assert port != 0 and groups == 0
