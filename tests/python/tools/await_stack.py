"""The await stack leads through every way of waiting for a task, and agrees with asyncio's call graph."""

import asyncio
import gc
import weakref

import scoria


def names(calls):
    return [call.qualname for call in calls if call.filename == __file__]


def look():
    before = scoria.stats()["frames_materialized"]
    calls = scoria.await_stack()
    assert scoria.stats()["frames_materialized"] == before
    return calls


async def leaf():
    await asyncio.sleep(0)
    return look()


async def directly():
    return await leaf()


async def as_task():
    return await asyncio.create_task(leaf())


async def gathered():
    return (await asyncio.gather(leaf(), leaf()))[1]


async def grouped():
    async with asyncio.TaskGroup() as group:
        task = group.create_task(leaf())
    return task.result()


async def limited():
    return await asyncio.wait_for(asyncio.create_task(leaf()), 60)


async def shielded():
    return await asyncio.shield(leaf())


async def waited():
    done, _ = await asyncio.wait([asyncio.create_task(leaf())])
    return done.pop().result()


async def produce():
    yield await asyncio.create_task(leaf())


async def iterated():
    async for calls in produce():
        return calls


async def outer(way):
    return await asyncio.create_task(way())


for way in [directly, as_task, gathered, grouped, limited, shielded, waited, iterated] * 20:
    calls = asyncio.run(outer(way))
    between = ["produce"] if way is iterated else []
    assert names(calls) == ["<module>", "outer", way.__name__, *between, "leaf", "look"], names(calls)
    qualnames = [call.qualname for call in calls]
    assert qualnames.index("Handle._run") + 1 == qualnames.index("outer")
    assert calls[qualnames.index("outer")].lineno == outer.__code__.co_firstlineno + 1

assert names(look()) == ["<module>", "look"]


async def compare():
    await asyncio.sleep(0)
    graph, expected = asyncio.capture_call_graph(), []
    while graph:
        expected += [entry.frame.f_code.co_qualname for entry in graph.call_stack]
        graph = graph.awaited_by and graph.awaited_by[0]
    ours = [call.qualname for call in scoria.await_stack()][::-1]
    assert "outer" in expected and ours[: ours.index("outer") + 1] == expected[: expected.index("outer") + 1]


asyncio.run(outer(compare))


async def first(task):
    return await task


async def second(task):
    return await task


async def several():
    async def late():
        for _ in range(3):
            await asyncio.sleep(0)
        return await leaf()

    task = asyncio.create_task(late())
    waiters = [asyncio.create_task(first(task)), *(asyncio.create_task(second(task)) for _ in range(5))]
    stack = names((await asyncio.gather(*waiters))[0])
    assert "first" in stack and "second" not in stack
    return [weakref.ref(task) for task in [task, *waiters]]


gc.disable()
assert not any(task() for task in asyncio.run(several()))
