import array
import base64
import bz2
import collections
import csv
import datetime
import decimal
import gzip
import hashlib
import hmac
import io
import json
import pickle
import struct
import zlib

Point = collections.namedtuple("Point", "x y")
shared = [1.5, "é\ud800", b"\xff", 2**70, None]
shared.append(shared)
moment = datetime.datetime(2024, 2, 29, 1, 2, 3, 4, datetime.UTC)
samples = [
    Point(-1, {2}),
    moment,
    decimal.Decimal("1.50"),
    array.array("h", [1, -2]),
    bytearray(3),
    len,
    list(range(2500)),
]
for protocol in range(6):
    data = pickle.dumps(samples, protocol)
    assert pickle.loads(data) == pickle._loads(data) == pickle.load(io.BufferedReader(io.BytesIO(data))) == samples
    copy = pickle.loads(pickle.dumps(shared, protocol))
    assert copy[:5] == shared[:5] and copy[5] is copy

document = {"a": [1, -2.5e300, None, True, 10**30], "é\n\U0001f600": {}, "c": [[]]}
for options in ({}, {"indent": 2, "sort_keys": True}, {"ensure_ascii": False}):
    text = json.dumps(document, **options)
    assert text == "".join(json.JSONEncoder(**options).iterencode(document)) and json.loads(text) == document

rows = [["a,b", 'say "hi"', "two\nlines", ""], [""], ["x"]]
for options in ({}, {"quoting": csv.QUOTE_NONE, "escapechar": "\\"}):
    rows = [row for row in rows if not options or row != [""]]
    file = io.StringIO(newline="")
    csv.writer(file, **options).writerows(rows)
    file.seek(0)
    assert list(csv.reader(file, **options)) == rows

packed = struct.pack(">h3se?Q", -2, b"ab", 1.5, 7, 2**64 - 1)
assert packed.hex() == "fffe6162003e0001" + "ff" * 8 and struct.unpack(">h3se?Q", packed) == (
    -2,
    b"ab\0",
    1.5,
    True,
    2**64 - 1,
)

blob = packed * 5000
for module in (zlib, gzip, bz2):
    assert module.decompress(module.compress(blob)) == blob
assert base64.b64decode(base64.encodebytes(blob)) == blob and zlib.crc32(b"123456789") == 0xCBF43926
assert hashlib.sha256(b"abc").hexdigest().startswith("ba7816bf") and hashlib.md5().hexdigest().startswith("d41d8cd9")
assert hmac.digest(b"k" * 200, blob, "sha1") == hmac.new(b"k" * 200, blob, lambda data=b"": hashlib.sha1(data)).digest()
