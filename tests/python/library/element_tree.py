import copy
import io
import pickle
import sys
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

# Pickles of the pure-Python class, with an attribute that the native one has no room for.
for stored in (
    [
        b"ccopy_reg\n_reconstructor\nq\x00(cxml.etree.ElementTree\nElement\nq\x01c__builtin__\nobject\nq\x02Ntq\x03Rq\x04}q\x05(X\x03\x00\x00\x00tagq\x06X\x01\x00\x00\x00aq\x07X\x06\x00\x00\x00attribq\x08}q\tX\t\x00\x00\x00_childrenq\n]q\x0bh\x00(h\x01h\x02Ntq\x0cRq\r}q\x0e(h\x06X\x01\x00\x00\x00bq\x0fh\x08}q\x10h\n]q\x11ubaX\x04\x00\x00\x00textq\x12X\x01\x00\x00\x00tq\x13X\x05\x00\x00\x00extraq\x14K\x01ub.",
        b"\x80\x05\x95~\x00\x00\x00\x00\x00\x00\x00\x8c\x15xml.etree.ElementTree\x94\x8c\x07Element\x94\x93\x94)\x81\x94}\x94(\x8c\x03tag\x94\x8c\x01a\x94\x8c\x06attrib\x94}\x94\x8c\t_children\x94]\x94h\x02)\x81\x94}\x94(h\x05\x8c\x01b\x94h\x07}\x94h\t]\x94uba\x8c\x04text\x94\x8c\x01t\x94\x8c\x05extra\x94K\x01ub.",
    ]
    if "Scoria" in sys.version
    else []
):
    assert ET.tostring(pickle.loads(stored)) == b"<a>t<b /></a>"

# Each is wrong at the bar.
for marked in (
    '<!DOCTYPE a [<!ENTITY |a:b "x">]><a/>',
    '<!DOCTYPE a [<!NOTATION |a:b SYSTEM "x">]><a/>',
    "<!DOCTYPE a [<!NOTATION a |>]><a/>",
    "<!DOCTYPE |a:b:c><a/>",
    "<!DOCTYPE a [<!ELEMENT a (b,|c:d:e)>]><a/>",
    '<!DOCTYPE a [<!ATTLIST a |b:c:d CDATA "">]><a/>',
    '<!DOCTYPE a [<!ATTLIST a b CDATA #FIXED|"x">]><a/>',
    '<!DOCTYPE a [<!ATTLIST a b NOTATION|(x) "x">]><a/>',
    "<a><?p|:q?></a>",
    "<a>&a|:b;</a>",
    '<?xml version="1.0" encoding="|1a"?><a/>',
):
    try:
        ET.fromstring(marked.replace("|", "").encode())
    except ET.ParseError as error:
        assert error.position == (1, marked.index("|")), (marked, error)
    else:
        raise AssertionError(marked)
assert ET.fromstring('<!DOCTYPE p:a [<!ELEMENT p:a (p:b)><!ATTLIST p:a xmlns:p CDATA "u">]><p:a/>').tag == "{u}a"
