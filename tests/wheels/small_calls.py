"""A million small calls across the C boundary, in both directions, which must leave memory flat."""

import os
from pathlib import Path

import lxml.etree
import msgspec
import numpy
import orjson
import pyarrow
import pydantic


class Reading(pydantic.BaseModel):
    sensor: str
    level: float

    @pydantic.field_validator("sensor")
    @classmethod
    def tidy(cls, sensor):
        return sensor.strip()


class Window(msgspec.Struct):
    start: int
    peaks: list[float]


signal = numpy.sin(numpy.arange(64) / 4)
labels = pyarrow.array([f" probe {number} " for number in range(6)])
document = lxml.etree.fromstring("<log><at t='1'/><at t='2'/></log>")


def step(number):
    start = number % 50
    part = signal[start : start + 6]
    peaks = [float(level) for level in part * 3 if level > 0]
    window = msgspec.json.decode(msgspec.json.encode(Window(start, peaks)), type=Window)
    sensors = [label.as_py() for label in labels]
    reading = Reading(sensor=sensors[number % 6], level=max(map(part.item, range(6))))
    record = orjson.loads(orjson.dumps({"at": window.start, **reading.model_dump()}))
    return len(window.peaks) + len(record["sensor"]) + sum(int(node.get("t")) for node in document)


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


print(sum(map(step, range(10_000))))
before = resident()
print(sum(map(step, range(60_000))))
assert resident() - before < 4 << 20
