"""An async service in miniature, to profile: two kinds of request share one slow helper."""

import asyncio
import json


def checksum(records: list[dict[str, int]]) -> int:
    total = 0
    for record in records:
        for value in record.values():
            total = (total * 31 + value) % 1_000_003
    return total


async def fetch(count: int) -> int:
    await asyncio.sleep(0)
    records = [{"id": index, "size": index * 7919 % 1000} for index in range(count)]
    records.sort(key=lambda record: record["size"])
    return checksum(json.loads(json.dumps(records)))


async def search() -> int:
    return sum(await asyncio.gather(*(fetch(4000) for _ in range(3))))


async def profile_page() -> int:
    return await asyncio.create_task(fetch(4000))


async def serve() -> None:
    for _ in range(100):
        async with asyncio.TaskGroup() as requests:
            requests.create_task(search())
            requests.create_task(profile_page())


asyncio.run(serve())
