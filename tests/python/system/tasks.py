import asyncio
import contextvars
import gc
import threading

assert asyncio.Task.__module__ == "_asyncio"
variable = contextvars.ContextVar("variable", default="outer")
events = []


async def note(name):
    events.append((name, variable.get()))
    variable.set(name)
    await asyncio.sleep(0)
    return variable.get()


async def fail():
    raise KeyError("lost")


async def forever(future):
    try:
        await future
    except asyncio.CancelledError as error:
        events.append(error.args)
        raise


async def main():
    loop, this = asyncio.get_running_loop(), asyncio.current_task()
    lazy = asyncio.create_task(note("lazy"))
    eager = asyncio.Task(note("eager"), eager_start=True)
    assert events == [("eager", "outer")] and asyncio.current_task() is this
    assert asyncio.all_tasks() == {this, lazy, eager}
    assert await asyncio.gather(lazy, eager) == ["lazy", "eager"]
    assert (variable.get(), asyncio.all_tasks()) == ("outer", {this})

    seen = []
    thread = threading.Thread(target=lambda: seen.append(asyncio.current_task(loop)))
    thread.start()
    thread.join()
    assert seen == [this]

    future = loop.create_future()
    waiters = [asyncio.create_task(forever(future)) for _ in range(2)]
    await asyncio.sleep(0)
    assert future._asyncio_awaited_by == set(waiters)
    assert len(asyncio.capture_call_graph(future).awaited_by) == 2
    waiters[0].cancel("enough")
    await asyncio.wait(waiters)
    assert ("enough",) in events and all(task.cancelled() for task in waiters)

    reports = []
    loop.set_exception_handler(lambda _, report: reports.append(report["message"]))
    dropped = [asyncio.create_task(fail()), asyncio.create_task(forever(loop.create_future()))]
    await asyncio.sleep(0)
    dropped.clear()
    gc.collect()
    assert sorted(reports) == ["Task exception was never retrieved", "Task was destroyed but it is pending!"]


asyncio.run(main())
