"""The sampling profiler charges time to the right stack, and its output survives whatever the program does."""

import asyncio
import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from xml.etree import ElementTree

import scoria
from scoria.profile import MAX_RATE, Profile

folder = tempfile.TemporaryDirectory()
os.chdir(folder.name)


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for number in range(2000):
            number * number


def repeat(action):
    """For long enough to be sampled on a busy machine."""
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        action()


def share(profile, name=None, activity=None):
    def matches(stack):
        return activity in (None, stack.activity) and (not name or any(place.name == name for place in stack.places))

    return sum(stack.seconds for stack in profile.stacks if matches(stack)) / sum(s.seconds for s in profile.stacks)


async def work():
    await asyncio.sleep(0)
    burn(0.01)


async def heavy():
    await asyncio.gather(work(), work(), work())


async def light():
    await asyncio.create_task(work())


async def serve():
    for _ in range(30):
        await asyncio.gather(heavy(), light())


with Profile("split.folded", rate=2000) as profile:
    asyncio.run(serve())
assert 0.6 < share(profile, "heavy") < 0.9 and 0.1 < share(profile, "light") < 0.4

numbers = [index * 7919 % 100_003 for index in range(300_000)]
with Profile("native.folded", rate=2000) as profile:
    repeat(lambda: sorted(numbers))
assert share(profile, "sorted", "native") > 0.5

cells = [[] for _ in range(300_000)]
with Profile("collector.folded", rate=2000) as profile:
    repeat(gc.collect)
assert share(profile, activity="collector") > 0.5


def nap():
    time.sleep(0.2)


for clock, naps in [("wall", True), ("cpu", False)]:
    with Profile("threads.json", clock=clock) as profile:
        thread = threading.Thread(target=nap)
        thread.start()
        burn(0.3)
        thread.join()
    napped = sum(stack.seconds for stack in profile.stacks if stack.places[-1].name == "sleep")
    assert (napped > 0.15) == naps, (clock, napped)
with open("threads.json") as file:
    document = json.load(file)
assert any(frame["name"] == "burn" for frame in document["shared"]["frames"])
assert all(len(thread["samples"]) == len(thread["weights"]) for thread in document["profiles"])

# Names stay text.
hostile = '</text><script>alert(1)</script>;\n\x1b\0\udc80"&'
renamed = type(burn)(burn.__code__.replace(co_qualname=hostile), globals())
with Profile("names.svg", rate=2000):
    renamed(0.3)
titles = [element.text for element in ElementTree.parse("names.svg").iter("{http://www.w3.org/2000/svg}title")]
assert any(title.startswith(r'</text><script>alert(1)</script>\x3b\n\x1b\x00\udc80"&') for title in titles), titles


def descend(depth):
    return sys._getframe().f_lineno if depth == 0 else descend(depth - 1)


def churn():
    repeat(lambda: descend(900))


with Profile("stress.folded", rate=MAX_RATE, clock="wall") as profile:
    if (child := os.fork()) == 0:
        profile.__exit__()
        os._exit(os.path.getsize("stress.folded"))
    assert os.waitpid(child, 0)[1] == 0
    threads = [threading.Thread(target=churn) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
assert share(profile, "descend") > 0

inspected = scoria.jit.stats()["exits"]["inspected"]
with Profile("quiet.folded", rate=MAX_RATE):
    burn(0.1)
assert scoria.jit.stats()["exits"]["inspected"] == inspected


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, check=False)


SPIN = "import os, sys, time\nend = time.process_time() + 0.3\nwhile time.process_time() < end: pass\n"
for ending, status in [
    ("print(sys.argv[1:])", 0),
    ("1 / 0", 1),
    ("sys.exit(7)", 7),
    ("os.kill(os.getpid(), 2); time.sleep(9)", -signal.SIGINT),
    ("os.kill(os.getpid(), 15); time.sleep(9)", -signal.SIGTERM),
]:
    with open("program.py", "w") as file:
        file.write(SPIN + ending)
    result = run("-m", "scoria.profile", "program.py", "-o", "x")
    assert result.returncode == status and "<module> (program.py:3)" in result.stderr, result
    assert status or result.stdout == "['-o', 'x']\n"

for output in ["missing/out.svg", "out.txt"]:
    result = run("-m", "scoria.profile", "-o", output, "-m", "this")
    assert result.returncode == 2 and not result.stdout and output in result.stderr

RAISES = "def parse(text):\n try:\n  return int(text)\n except ValueError:\n  pass\nfor _ in range(999): parse('x')"
report = run("-X", "jit=eager", "-X", "jit-report", "-c", RAISES).stderr
assert "<string>:3 in parse" in report and "an exception was raised" in report, report
os.chdir("/")
