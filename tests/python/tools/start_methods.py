"""multiprocessing and concurrent.futures, with every way of starting a process."""

import concurrent.futures
import multiprocessing
import os
from multiprocessing import shared_memory


def square(n):
    return n * n


def hot_sum(count):
    total = 0
    for n in range(count):
        total += square(n)
    return total


def fail():
    raise KeyError("in the child")


def contribute(queue, pipe, counter, shared, block_name, barrier):
    barrier.wait(60)
    with counter.get_lock():
        counter.value += 1
    shared["child"] = os.getpid()
    block = shared_memory.SharedMemory(block_name)
    block.buf[:2] = b"ok"
    block.close()
    queue.put(pipe.recv() * 2)
    raise SystemExit(3)


def check(context):
    with context.Pool(2) as pool:
        assert pool.map(square, range(50)) == [n * n for n in range(50)]
    with concurrent.futures.ProcessPoolExecutor(2, mp_context=context) as executor:
        assert executor.submit(hot_sum, 20_000).result() == expected
        assert isinstance(executor.submit(fail).exception(), KeyError)
        assert isinstance(executor.submit(os._exit, 1).exception(), concurrent.futures.BrokenExecutor)

    queue, counter, barrier = context.Queue(), context.Value("i", 41), context.Barrier(2)
    near, far = context.Pipe()
    block = shared_memory.SharedMemory(create=True, size=2)
    with context.Manager() as manager:
        shared = manager.dict()
        child = context.Process(target=contribute, args=(queue, far, counter, shared, block.name, barrier))
        child.start()
        barrier.wait(60)
        near.send("ab")
        assert queue.get(timeout=60) == "abab"
        child.join()
        assert (child.exitcode, counter.value, shared["child"], bytes(block.buf)) == (3, 42, child.pid, b"ok")
    block.close()
    block.unlink()


if __name__ == "__main__":
    expected = hot_sum(20_000)
    assert multiprocessing.get_all_start_methods() == ["forkserver", "fork", "spawn"]
    for method in multiprocessing.get_all_start_methods():
        check(multiprocessing.get_context(method))
