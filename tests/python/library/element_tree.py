import copy
import io
import pickle
import weakref
import xml.etree.ElementTree as ET
from unittest import TestCase

raises = TestCase().assertRaises
source = '<r xmlns:p="urn:1" p:k="v">a\nb<!--c-->d<p:x n="1">e</p:x>f<y xmlns:p="urn:2"><p:x/></y><p:x/></r>'
root = ET.fromstring(source)
assert [element.tag for element in root.iter()] == ["r", "{urn:1}x", "y", "{urn:2}x", "{urn:1}x"]
assert (root.attrib, root.text, list(root.itertext())) == ({"{urn:1}k": "v"}, "a\nbd", ["a\nbd", "e", "f"])
assert len(root.findall("{urn:1}x")) == 2 and len(root.findall(".//{*}x")) == 3
assert (root.findtext("y"), root.findtext("z", 5), root.find("{urn:1}x[last()]")) == ("", 5, root[-1])
for twin in copy.deepcopy(root), pickle.loads(pickle.dumps(root)):
    assert ET.tostring(twin) == ET.tostring(root) and twin[0] is not root[0] and twin.attrib is not root.attrib

root[::2] = root[::-2]
del root[1]
assert [child.get("n") for child in root] == [None, "1"]
raises(TypeError, root.extend, [1])
raises(IndexError, root.__getitem__, 2)

events = ET.iterparse(io.StringIO(source), ["start-ns", "comment"])
assert [getattr(item, "text", item) for _, item in events] == [("p", "urn:1"), "c", ("p", "urn:2")]
kept = ET.fromstring(source, ET.XMLParser(target=ET.TreeBuilder(insert_comments=True)))
assert (kept.text, kept[0].tail, "".join(kept.itertext())) == ("a\nb", "d", "a\nbdef")

parser = ET.XMLParser()
parser.entity["who"] = "us"
parser.feed('<!DOCTYPE r SYSTEM "none"><r>&who;</r>')
assert parser.close().text == "us"
with raises(ET.ParseError) as caught:
    ET.fromstring("<r>\n<a></r>")
assert (caught.exception.code, caught.exception.position) == (7, (2, 5))

assert weakref.ref(ET.fromstring(source))() is None
deep = ET.fromstring("<a>" * 300_000 + "</a>" * 300_000)
assert sum(1 for _ in deep.iter()) == 300_000
raises(RecursionError, copy.deepcopy, deep)


class Wrecker(str):
    def __eq__(self, other):
        root.clear()
        return True


root[0].tag = Wrecker()
assert len(root.findall("anything")) == 1 and len(root) == 0
