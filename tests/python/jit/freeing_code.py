"""Dead machine code is freed, but not while a call is waiting to return to it."""

import gc
import threading

import scoria

SOURCE = """
def work(action):
    return action() + STEP

for _ in range(20):
    work(int)
"""


def make():
    namespace = {"STEP": 1}
    exec(SOURCE, namespace)
    return namespace


def churn():
    for _ in range(300):
        make().clear()
    gc.collect()
    return 10


def invalidate_and_wait():
    waiting["STEP"] = 2
    entered.set()
    finished.wait()
    return 20


entered, finished, results = threading.Event(), threading.Event(), []
waiting, running = make(), make()
thread = threading.Thread(target=lambda: results.append(waiting["work"](invalidate_and_wait)))
thread.start()
entered.wait()
assert running["work"](lambda: running.update(STEP=3) or churn()) == 13
finished.set()
thread.join()
assert results == [22]

before = scoria.jit.stats()["code_bytes"]
for _ in range(3):
    churn()
assert scoria.jit.stats()["code_bytes"] - before < 100_000
