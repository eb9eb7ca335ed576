"""Work that is done in pieces, or that calls back into the program, gives the results that it would all at once."""

import array
import collections
import decimal
import hashlib
import io
import pickle
import pyexpat
import sys
import xml.etree.ElementTree as tree


class Trickle(io.RawIOBase):
    """Takes and gives little at a time, and notes how much room or data it was offered."""

    def __init__(self):
        self.offered, self.written, self.owners = 0, bytearray(), []

    readable = writable = lambda self: True

    def readinto(self, room):
        self.offered += len(room)
        room[:1] = b"a"
        return min(len(room), 4096)

    def write(self, data):
        self.owners.append(data.obj)
        self.written += data[:4096]
        return min(len(data), 4096)


raw, data = Trickle(), bytes(range(251)) * 2000
with io.BufferedWriter(raw, 8192) as writer:
    writer.write(data)
assert raw.written == data
assert len(set(map(id, raw.owners))) <= 2, "each short write copied all the rest"
raw = Trickle()
assert len(io.BufferedReader(raw, 8192).read(len(data))) == len(data)
# CPython offers the room too, but does not clear it.
if "Scoria" in sys.version:
    assert raw.offered < 4 * len(data), "each short read cleared room for all the rest"

stream = io.BytesIO(b"abcdef")
stream.seek(2)
assert stream.readinto(stream.getbuffer()) == 4 and stream.getvalue() == b"cdefef"

stream = io.StringIO("abc")
for text in "é", "€", "😀😀":
    stream.write(text)
assert stream.getvalue() == "é€😀😀"


class Counting(pickle.Pickler):
    def persistent_id(self, _):
        sizes.append(len(self.memo.copy()))


class Peeking(pickle.Unpickler):
    def find_class(self, *_):
        return self.memo.copy()


sizes = []
Counting(io.BytesIO()).dump(["a", "b"])
assert sizes == [0, 1, 2]
assert Peeking(io.BytesIO(pickle.dumps(int))).load() == {0: "builtins", 1: "int"}

parser = pyexpat.ParserCreate()
parser.SetParamEntityParsing(pyexpat.XML_PARAM_ENTITY_PARSING_ALWAYS)
parser.ExternalEntityRefHandler = lambda *_: parser.SetBase("moved") or 1
parser.Parse('<!DOCTYPE a SYSTEM "a.dtd"><a/>', True)
assert parser.GetBase() == "moved"

builder = tree.TreeBuilder()
element = builder.start("a", {})
element.text = "given, "
builder.data("parsed")
assert builder.end("a").text == "given, parsed"

# Tokens and characters that straddle the pieces of a long input.
long = "€" * 800_000
for encoding in "utf-8", "utf-16":
    puller = tree.XMLPullParser(["start"])
    puller.feed(f'<a>{long}<b c="{long}">'.encode(encoding))
    puller.flush()
    [(_, outer), (_, inner)] = puller.read_events()
    assert outer.text == inner.get("c") == long

for step in 1, 2, 3, -1, -2, -4, 20:
    for start in range(7):
        items, packed = list(range(9)), array.array("h", range(9))
        assert packed[start::step].tolist() == items[start::step]
        del items[start::step], packed[start::step]
        assert packed.tolist() == items
packed = array.array("i", range(3))
packed[::-1] = array.array("i", packed)
packed[1:1] = packed
assert packed.tolist() == [2, 2, 1, 0, 1, 0]

assert collections.deque([1, 2]) < collections.deque([1, 2, 0]) < collections.deque([1, 3])


class Clearing:
    def __eq__(self, _):
        left.clear()
        return True


left = collections.deque([Clearing(), 1])
try:
    left == collections.deque([0, 1])  # noqa: B015
except RuntimeError:
    pass
else:
    raise AssertionError("a deque changed unnoticed while it was compared")

exact = decimal.Context(decimal.MAX_PREC, Emax=decimal.MAX_EMAX)
for digits in "1", "64", "125", "7" * 50:
    for zeros in *range(70), 100_000:
        assert exact.normalize(decimal.Decimal(digits + "0" * zeros)).as_tuple().exponent == zeros
assert str(decimal.Decimal("1600.0") / 2) == "800.0" and str(decimal.Decimal("1600.00").sqrt()) == "40.0"

# From RFC 6070: more than one block, and more than one round.
key = hashlib.pbkdf2_hmac("sha1", b"passwordPASSWORDpassword", b"saltSALT" * 4 + b"salt", 4096, 25)
assert key.hex() == "3d2eec4fe41c849b80c8d83662c0e44a8b291a964cf2f07038"
