"""A stream starts afresh, whatever became of the one before it."""

import gzip
import zlib

data = b"the quick brown fox " * 500
expected = zlib.compress(data)

abandoned = zlib.compressobj(zdict=b"quick brown")
with_dictionary = abandoned.compress(data) + abandoned.flush(zlib.Z_SYNC_FLUSH)
del abandoned
assert zlib.compress(data) == expected

for spoiled in [expected[:20], expected[:10] + b"\xff" * 20, with_dictionary]:
    try:
        zlib.decompress(spoiled)
    except zlib.error:
        assert zlib.decompress(expected) == data
    else:
        raise AssertionError(spoiled)

for _ in range(2):
    assert zlib.decompress(zlib.compress(data, wbits=9), 0) == zlib.decompress(expected, 0) == data
for packed in [expected, gzip.compress(data), expected]:
    assert zlib.decompress(packed, 47) == data

flushed = zlib.decompressobj()
assert flushed.decompress(expected) + flushed.flush() == data
try:
    flushed.decompress(b"more")
except zlib.error:
    assert flushed.unused_data == b""
else:
    raise AssertionError("an ended stream took more data")
