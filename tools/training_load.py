"""Ordinary work of many kinds, done with the standard library alone, for `train.py` to record."""

import ast
import asyncio
import collections
import configparser
import contextlib
import copy
import csv
import dataclasses
import datetime
import decimal
import difflib
import email.message
import email.policy
import enum
import fractions
import functools
import gzip
import heapq
import html.parser
import inspect
import io
import ipaddress
import itertools
import json
import logging
import math
import pickle
import plistlib
import pprint
import pydoc
import random
import re
import shlex
import sqlite3
import statistics
import string
import struct
import textwrap
import time
import tokenize
import traceback
import unittest.mock
import urllib.parse
import xml.dom.minidom
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any
from xml.etree import ElementTree

SECONDS_EACH = 0.5
SOURCE = inspect.getsource(difflib)
WORDS = re.findall(r"[A-Za-z]{3,}", SOURCE)
RECORDS: list[dict[str, Any]] = [
    {"id": index, "name": word, "price": index / 7, "tags": WORDS[index : index + 3], "sold": index % 3 == 0}
    for index, word in enumerate(WORDS[:400])
]
JOBS: list[Callable[[], object]] = []
job = JOBS.append


@job
def read_source() -> None:
    tree = ast.parse(SOURCE)
    compile(ast.unparse(ast.NodeTransformer().visit(tree)), "source", "exec")
    tokenize.untokenize(tokenize.generate_tokens(io.StringIO(SOURCE).readline))


@job
def document() -> None:
    page = pydoc.HTMLDoc().docmodule(statistics)
    html.parser.HTMLParser().feed(page)
    pydoc.render_doc(collections)


@job
def edit_text() -> None:
    before = SOURCE.splitlines()[:500]
    after = [line.replace("the", "a").title() if index % 9 == 0 else line for index, line in enumerate(before)]
    "\n".join(difflib.ndiff(before, after))
    textwrap.fill(SOURCE[:20_000], 60)
    shlex.split(shlex.join(WORDS[:500]))
    for word, count in collections.Counter(word.lower() for word in WORDS).most_common(300):
        string.Template("$word: $count").substitute(word=f"{word!r:>20}", count=format(count, "5d"))


@job
def match_patterns() -> None:
    re.purge()
    kinds = [re.compile(kind) for kind in (r"\s+", r"#.*", r"(def|class)\b", r"[^\W\d]\w*", r"\d+(\.\d*)?", r"(?s).")]
    position = 0
    while position < 30_000:
        position = next(found for kind in kinds if (found := kind.match(SOURCE, position))).end()
    re.sub(r"(?P<name>\w+)\((.*?)\)", lambda found: found["name"].upper(), SOURCE)


@job
def serialize() -> None:
    records = copy.deepcopy(json.loads(json.dumps(RECORDS, indent=1)))
    pickle.loads(pickle.dumps(records))
    plistlib.loads(plistlib.dumps(records[:100]))
    pprint.pformat(records[:100])
    writer = csv.DictWriter(text := io.StringIO(), list(records[0]))
    writer.writerows(records)
    list(csv.reader(io.StringIO(gzip.decompress(gzip.compress(text.getvalue().encode(), 1)).decode())))
    b"".join(struct.pack("<Id", record["id"], record["price"]) for record in records)


@job
def markup() -> None:
    root = ElementTree.Element("shop")
    for record in RECORDS:
        ElementTree.SubElement(root, "item", name=record["name"]).text = " & ".join(record["tags"])
    xml.dom.minidom.parseString(ElementTree.tostring(root)).toprettyxml()
    ElementTree.fromstring(ElementTree.tostring(root)).findall("item[@name='the']")


@job
def speak_protocols() -> None:
    message = email.message.EmailMessage()
    message["To"], message["Subject"] = "Zoë <zoe@example.com>", " ".join(WORDS[:30])
    message.set_content(SOURCE[:3000])
    email.message_from_bytes(message.as_bytes(), policy=email.policy.default).items()
    for record in RECORDS[:60]:
        urllib.parse.parse_qs(urllib.parse.urlsplit(f"https://example.com/?{urllib.parse.urlencode(record)}").query)
    [str(network) for network in ipaddress.ip_network("10.0.0.0/18").subnets(6)]
    configparser.ConfigParser().read_dict({f"item{record['id']}": record for record in RECORDS[:30]})


@job
def define_classes() -> None:
    item = dataclasses.make_dataclass("Item", list(RECORDS[0]), order=True)
    [dataclasses.asdict(each) for each in sorted(item(**record) for record in RECORDS[:100])]
    functools.reduce(lambda left, right: left | right, enum.Flag("Colour", "red green blue"))
    unittest.mock.create_autospec(difflib.Differ)().compare([], [])


@job
def log_failures() -> None:
    logger = logging.getLogger("training")
    logger.handlers = [logging.StreamHandler(io.StringIO())]
    logger.handlers[0].setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    for record in RECORDS:
        with contextlib.suppress(KeyError), contextlib.ExitStack():
            logger.warning("%s costs %.2f", record["name"], record["price"])
            record["missing"]
    traceback.format_stack()


@job
def calculate() -> None:
    prices = [random.gauss(record["price"], 1) for record in RECORDS]
    statistics.stdev(prices), math.fsum(math.hypot(*pair) for pair in itertools.pairwise(sorted(prices)))
    sum(fractions.Fraction(1, index) for index in range(1, 200))
    sum(decimal.Decimal(f"{price:.2f}") * 3 for price in prices)
    days = (datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC) + datetime.timedelta(price) for price in prices)
    {datetime.datetime.fromisoformat(day.isoformat()).date() for day in days}


@job
def search_grid() -> None:
    def neighbours(x: int, y: int) -> Iterator[tuple[int, int]]:
        yield from ((x + dx, y + dy) for dx, dy in [(0, 1), (1, 0), (0, -1), (-1, 0)] if 0 <= x + dx < 40 > y + dy >= 0)

    queue, seen, rings = [(0.0, (0, 0))], {(0, 0)}, collections.defaultdict(list)
    while queue:
        cost, cell = heapq.heappop(queue)
        rings[int(cost)].append(cell)
        for other in set(neighbours(*cell)) - seen:
            seen.add(other)
            heapq.heappush(queue, (cost + math.sqrt(1 + other[0] * other[1] % 5), other))


@job
def query() -> None:
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute("create table item(id, name, price)")
        database.executemany("insert into item values(:id, :name, :price)", RECORDS)
        database.execute("select name, sum(price) from item group by name").fetchall()


@job
def run_tasks() -> None:
    async def items(queue: asyncio.Queue[int]) -> AsyncIterator[int]:
        for _ in range(10):
            yield await queue.get()

    async def consume(queue: asyncio.Queue[int]) -> int:
        return sum([item async for item in items(queue)])

    async def main() -> None:
        queue: asyncio.Queue[int] = asyncio.Queue(8)
        await asyncio.gather(*(consume(queue) for _ in range(200)), *(queue.put(index) for index in range(2000)))

    asyncio.run(main())


for work in JOBS:
    end = time.process_time() + SECONDS_EACH
    while time.process_time() < end:
        work()
