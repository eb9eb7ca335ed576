"""Move JSON events through bounded asyncio queues: decode, enrich with retries, batch and store."""

import asyncio
import hashlib
import json
import random
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

EVENTS = 54_000
WORKERS = 16


class Directory:
    """An in-memory stand-in for a pooled service whose first answer for some events fails."""

    def __init__(self) -> None:
        self._slots = asyncio.Semaphore(6)

    @asynccontextmanager
    async def _connection(self) -> AsyncIterator[None]:
        async with self._slots:
            await asyncio.sleep(0)
            yield

    async def region(self, event: dict[str, Any], attempt: int) -> str:
        async with self._connection():
            if attempt == 0 and event["id"] % 11 == 0:
                raise ConnectionResetError(event["id"])
            return f"region-{event['account'] % 12}"


async def incoming(rng: random.Random) -> AsyncIterator[str]:
    for number in range(EVENTS):
        kind = rng.choice(["view", "click", "purchase", "refund"])
        yield json.dumps({"id": number, "kind": kind, "account": rng.randrange(3000), "cents": rng.randrange(9999)})


async def enrich(directory: Directory, inbox: asyncio.Queue[Any], outbox: asyncio.Queue[Any]) -> None:
    while (line := await inbox.get()) is not None:
        event = json.loads(line)
        for attempt in range(3):
            try:
                async with asyncio.timeout(3600):
                    event["region"] = await directory.region(event, attempt)
            except ConnectionError:
                continue
            await outbox.put(event | {"retries": attempt})
            break


async def batches(queue: asyncio.Queue[Any], size: int) -> AsyncIterator[list[Any]]:
    batch = []
    while (event := await queue.get()) is not None:
        batch.append(event)
        if len(batch) == size:
            yield batch
            batch = []
    yield batch


async def store(queue: asyncio.Queue[Any]) -> Counter[Any]:
    totals: Counter[Any] = Counter()
    lock = asyncio.Lock()

    async def write(event: dict[str, Any]) -> None:
        async with lock:
            totals[event["region"], event["kind"]] += event["cents"]
            totals[event["region"], "retries"] += event["retries"]

    async for batch in batches(queue, 50):
        await asyncio.gather(*map(write, batch))
    return totals


async def main() -> None:
    raw, enriched = asyncio.Queue[Any](64), asyncio.Queue[Any](64)
    directory = Directory()
    sink = asyncio.create_task(store(enriched))
    async with asyncio.TaskGroup() as workers:
        for _ in range(WORKERS):
            workers.create_task(enrich(directory, raw, enriched))
        async for line in incoming(random.Random(9)):
            await raw.put(line)
        for _ in range(WORKERS):
            await raw.put(None)
    await enriched.put(None)
    totals = await sink
    print(hashlib.sha256(repr(sorted(totals.items())).encode()).hexdigest()[:16])


if __name__ == "__main__":
    asyncio.run(main())
