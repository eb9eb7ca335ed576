import io
import plistlib
import xmlrpc.client
from xml.dom import minidom
from xml.etree import ElementTree
from xml.parsers import expat
from xml.sax import saxutils


def events(*pieces):
    parser, seen = expat.ParserCreate(namespace_separator=" "), []
    parser.StartElementHandler = lambda *event: seen.append(event)
    parser.CharacterDataHandler = seen.append
    try:
        for piece in pieces:
            parser.Parse(piece)
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        return str(error)
    return [event for event in seen if isinstance(event, tuple)], "".join(e for e in seen if isinstance(e, str))


source = """<?xml version="1.0" encoding="{}"?><!DOCTYPE a [<!ENTITY e "<p:b/>é"><!ATTLIST a d NMTOKENS " x  y ">]>
<a xmlns:p="urn:p" p:k="1&#10;\t&lt;">&e;\r\n<![CDATA[<]]]><!-- c --></a>"""
expected = [("a", {"urn:p k": "1\n <", "d": "x y"}), ("urn:p b", {})], "é\n<]"
for encoding in "utf-8", "utf-16", "cp1252":
    data = source.format(encoding).encode(encoding)
    assert events(data) == expected
    assert events(*(bytes([byte]) for byte in data)) == expected

assert events(b"<a>\n</b>") == "mismatched tag: line 2, column 2"
assert events(b"<a>\xff</a>") == "not well-formed (invalid token): line 1, column 3"
assert events(b"<a b='' b=''/>") == "duplicate attribute: line 1, column 8"
assert events(b"<a>&b;</a>") == "undefined entity: line 1, column 3"
assert events(b"<p:a/>") == "unbound prefix: line 1, column 0"
assert events(b"<a>") == "no element found: line 1, column 3"
assert events(b"<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>").startswith("recursive entity")
levels = "".join(f"<!ENTITY e{n + 1} '{f'&e{n};' * 10}'>" for n in range(9))
for body in "<a>&e9;</a>", "<a b='&e9;'/>":
    assert events(f"<!DOCTYPE a [<!ENTITY e0 '{'x' * 500}'>{levels}]>{body}").startswith("limit on input")

parser, calls = expat.ParserCreate(), []
parser.StartElementHandler = lambda name, _: calls.append(name) or {}[name]
try:
    parser.Parse("<a><b/></a>", True)
except KeyError:
    calls.append("raised")
assert calls == ["a", "raised"]

assert ElementTree.fromstring("<a xmlns='u'><b>t</b></a>").findtext("{u}b") == "t"
assert minidom.parseString("<a b='c'>d<!--e--></a>").documentElement.toxml() == '<a b="c">d<!--e--></a>'
value = {"key": [1, 2.5, "<&>", True]}
assert plistlib.loads(plistlib.dumps(value)) == value
assert xmlrpc.client.loads(xmlrpc.client.dumps((value,)))[0] == (value,)

for prefix in None, "p":
    output, uri = io.StringIO(), 'u"<&'
    writer = saxutils.XMLGenerator(output)
    writer.startPrefixMapping(prefix, uri)
    writer.startElementNS((uri, "a"), None, {})
    writer.endElementNS((uri, "a"), None)
    assert ElementTree.fromstring(output.getvalue()).tag == "{" + uri + "}a"

# A tree's parser counts lines in bulk, and still places each error.
for ending in ["\n", "\r\n", "\r"]:
    for fault, column in [("</b>", 10), ("&nope;", 8), ("<a b=1/>", 13)]:
        document = '<!DOCTYPE r SYSTEM "r.dtd"><r>' + f"<a>é</a><a/>{ending}" * 40 + f"<a>é</a>{fault}</r>"
        for size in [7, len(document)]:
            tree_parser = ElementTree.XMLParser()
            try:
                for start in range(0, len(document), size):
                    tree_parser.feed(document[start : start + size])
                tree_parser.close()
            except ElementTree.ParseError as error:
                assert error.position == (41, column), (fault, error.position)
            else:
                raise AssertionError(fault)
