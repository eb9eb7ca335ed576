"""The faults of the bundled library that the build mends."""

import abc
import asyncio
import configparser
import gettext
import http.client
import io
import ipaddress
import logging
import os
import plistlib
import stringprep
import sys
import tarfile
import tempfile
import types
import unittest
import urllib.request
import xml.etree.ElementTree as ET
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

raises = unittest.TestCase().assertRaises


def response(reply):
    answer = http.client.HTTPResponse(types.SimpleNamespace(makefile=lambda _: io.BytesIO(reply)))
    answer.begin()
    return answer.read()


def check_network_input():
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n"
    assert response(b"HTTP/1.1 100 Continue\r\n\r\n" * 99 + chunked + b"A: b\r\n" * 100 + b"\r\n") == b"x"
    raises(http.client.HTTPException, response, b"HTTP/1.1 100 Continue\r\n\r\n" * 100 + chunked)
    raises(http.client.HTTPException, response, chunked + b"A: b\r\n" * 101)

    passwords = urllib.request.HTTPPasswordMgr()
    passwords.add_password("realm", "https://host.invalid/", "user", "word")
    assert passwords.find_user_password("realm", "https://host.invalid/page") == ("user", "word")
    assert passwords.find_user_password("realm", "http://host.invalid/page") == (None, None)
    assert [stringprep.map_table_b3(letter) for letter in "A\u13a0\u10a0"] == ["a", "\u13a0", "\u10a0"]


def check_archives():
    with tempfile.TemporaryDirectory() as scratch, tarfile.open(fileobj=(stored := io.BytesIO()), mode="w") as archive:
        archive.addfile(tarfile.TarInfo("../outside/../inside/file"), io.BytesIO())
        archive.close()
        with tarfile.open(fileobj=io.BytesIO(stored.getvalue())) as reopened:
            reopened.extractall(f"{scratch}/inside")
        assert os.listdir(scratch) == ["inside"]


def check_results():
    settings = configparser.ConfigParser(delimiters=(" ", "="))
    settings.read_string("[s]\nkey two=words")
    assert dict(settings["s"]) == {"key": "two=words"}
    assert gettext.c2py("!n + 1")(0) == 2
    assert ipaddress.ip_address("fe80::1%eth0").exploded == "fe80:0000:0000:0000:0000:0000:0000:0001%eth0"
    assert plistlib.loads(plistlib.dumps({"b": 1, 2: 2, "a": 3}, skipkeys=True)) == {"a": 3, "b": 1}
    assert ET.canonicalize("<a> \xa0 </a>", strip_text=True) == "<a>\xa0</a>"

    class Base(unittest.TestCase, abc.ABC):
        @abc.abstractmethod
        def test_it(self): ...

    assert unittest.defaultTestLoader.loadTestsFromTestCase(Base).countTestCases() == 0

    logger, seen, once, always = logging.getLogger("repairs"), [], logging.Handler(), logging.Handler()
    once.emit, always.emit = lambda _: logger.removeHandler(once), seen.append
    logger.handlers += [once, always]
    logger.error("event")
    assert len(seen) == 1


async def check_wait_ignores_open_pipes():
    child = "import os, sys; os.fork() or sys.stdin.read()"
    read_end, write_end = os.pipe()
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", child, stdin=read_end, stdout=-1)
    assert await asyncio.wait_for(process.wait(), 60) == 0
    os.close(write_end)
    assert await process.stdout.read() == b""


if __name__ == "__main__":
    check_network_input()
    check_archives()
    check_results()
    asyncio.run(check_wait_ignores_open_pipes())
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=2)
    assert [pool.submit(abs, -1).result(60)] + list(pool.map(abs, range(-4, 0), timeout=60)) == [1, 4, 3, 2, 1]
    pool.shutdown()
