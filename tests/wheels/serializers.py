import dataclasses
import datetime
import gc
import weakref

import lxml.etree
import msgpack
import msgspec
import orjson
import yaml

document = {"ints": [0, -7, 2**40, 2**62], "floats": [0.5, 1e300], "text": "naïve ☃", "none": None, "yes": True}
for dump, load in [
    (orjson.dumps, orjson.loads),
    (msgpack.packb, msgpack.unpackb),
    (msgspec.json.encode, msgspec.json.decode),
    (lambda value: yaml.dump(value, Dumper=yaml.CDumper), lambda text: yaml.load(text, yaml.CLoader)),
]:
    print(dump(document), load(dump(document)) == document)
print(sum(document["ints"]), {0.5: "half"}[document["floats"][0]])


@dataclasses.dataclass
class Event:
    at: datetime.datetime
    count: int


class Point(msgspec.Struct, weakref=True):
    x: int
    y: float = 0.0
    links: list = []


print(orjson.dumps(Event(datetime.datetime(2025, 5, 6, 7, 8, tzinfo=datetime.UTC), 3)))
point = msgspec.json.decode(b'{"x": 1000}', type=Point)
for _ in range(5000):
    point.x += 1
    point.y += 0.5
print(msgspec.json.encode(point), point, point == Point(6000, 2500.0))
point.links.append(point)
watcher = weakref.ref(point)
del point
gc.collect()
print(watcher())

tree = lxml.etree.fromstring("<a><b n='1'>x</b><b n='2'/></a>")
print(tree.xpath("sum(//b/@n)"), [child.attrib for child in tree], lxml.etree.tostring(tree))
