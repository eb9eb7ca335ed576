"""Runs a workload for a long time, and fails if its memory keeps growing."""

import argparse
import asyncio
import json
import resource
import statistics
import sys
import time
from pathlib import Path

import scoria

SAMPLES = 20
MAX_GROWTH = 1.1
DEFINITIONS = """
class Shape{number}(Base):
    def __init__(self, side):
        self.side = side
    def area(self):
        return self.side * self.side + {number}
def total{number}(count):
    shape, result = Shape{number}(3), 0
    for _ in range(count):
        result += shape.area()
    return result
"""

resident: list[float] = []


def sample(progress: str) -> None:
    resident.append(int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20)
    jit = scoria.jit.stats()
    print(f"{progress}: {resident[-1]:.1f} MiB, {jit['compilations']} compilations, {jit['code_bytes']} bytes of code")
    sys.stdout.flush()


def churn(count: int, passes: int) -> None:
    base = type("Base", (), {})
    for number in range(1, count + 1):
        exec(DEFINITIONS.format(number=number), names := {"Base": base})  # noqa: S102
        assert names[f"total{number}"](passes) == passes * (9 + number)
        if number % (count // SAMPLES) == 0:
            sample(f"{number} classes")


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    async for line in reader:
        try:
            request = json.loads(line)
            async with asyncio.timeout(5), asyncio.TaskGroup() as group:
                tasks = [group.create_task(asyncio.sleep(0, item * 2)) for item in request["items"]]
            reply = {"total": sum(task.result() for task in tasks)}
        except ValueError:
            reply = {"total": None}
        writer.write(json.dumps(reply).encode() + b"\n")
        await writer.drain()
    writer.close()


async def serve(seconds: float, rate: float) -> None:
    answered, started = 0, time.monotonic()

    async def client() -> None:
        nonlocal answered
        while True:
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            for size in range(20):
                writer.write(json.dumps({"items": list(range(size))}).encode() + b"\n" if size % 7 else b"{\n")
                assert json.loads(await reader.readline())["total"] == (size * (size - 1) if size % 7 else None)
                answered += 1
                await asyncio.sleep(len(clients) / rate)
            writer.close()
            await writer.wait_closed()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server, asyncio.TaskGroup() as group:
        port = server.sockets[0].getsockname()[1]
        clients = [group.create_task(client()) for _ in range(20)]
        for _ in range(SAMPLES):
            await asyncio.sleep(seconds / SAMPLES)
            sample(f"{time.monotonic() - started:.0f} s, {answered} requests")
        server.close_clients()
        for task in clients:
            task.cancel()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    workloads = parser.add_subparsers(dest="workload", required=True)
    server = workloads.add_parser("server", help="an asyncio server and its clients, on loopback")
    server.add_argument("--seconds", type=float, default=600)
    server.add_argument("--rate", type=float, default=500, help="requests each second")
    definitions = workloads.add_parser("definitions", help="define, heat and drop functions and classes")
    definitions.add_argument("--count", type=int, default=1_000_000)
    definitions.add_argument("--passes", type=int, default=5000, help="how often each function's loop goes round")
    options = parser.parse_args()
    if options.workload == "server":
        asyncio.run(serve(options.seconds, options.rate))
    else:
        churn(options.count, options.passes)
    # The first quarter is for warming up.
    early, late = statistics.median(resident[SAMPLES // 4 : SAMPLES // 2]), statistics.median(resident[-SAMPLES // 4 :])
    print(f"{early:.1f} MiB in the second quarter, {late:.1f} MiB in the last")
    return int(late > early * MAX_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
