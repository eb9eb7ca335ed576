"""Runs checks in child processes, so that a crash or a hang is reported by name."""

import mmap
import os
import resource
import signal
import sys
import traceback

STEP = mmap.mmap(-1, 60)


def listed(text):
    return [each.strip() for line in text.splitlines() for each in line.split(" ; ") if each.strip()]


def doing(step):
    STEP[:] = step.encode().ljust(60)[:60]


def failures(checks, seconds=20):
    """Calls each (name, function) in order. A new child takes over after one that ends its process."""
    checks = [check for check in checks if all(word in check[0] for word in sys.argv[1:])]
    position, found = memoryview(mmap.mmap(-1, 8)).cast("q"), []
    while position[0] < len(checks):
        if not (child := os.fork()):
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            try:
                for index in range(position[0], len(checks)):
                    position[0] = index
                    signal.setitimer(signal.ITIMER_PROF, seconds)
                    doing("")
                    checks[index][1]()
                os._exit(0)
            except BaseException:
                traceback.print_exc(limit=-3, chain=False)
            os._exit(1)
        if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            how = "fails" if status > 0 else "hangs" if status == -signal.SIGPROF else signal.strsignal(-status)
            found.append(f"{checks[position[0]][0]}: {how} {STEP[:].decode().strip()}")
        position[0] += 1
    return "\n".join(found)
