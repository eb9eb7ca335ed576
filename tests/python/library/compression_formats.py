import io
import lzma
import zipfile
from compression import zstd
from unittest import TestCase

raises = TestCase().assertRaises
data = b"".join(b"%d bottles, " % (n * n) for n in range(20_000))

for options in {}, {"format": lzma.FORMAT_ALONE}, {"check": lzma.CHECK_SHA256, "preset": 1}:
    assert lzma.decompress(lzma.compress(data, **options)) == data
chain = [{"id": lzma.FILTER_DELTA, "dist": 4}, {"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": 0}]
assert lzma.decompress(lzma.compress(data, lzma.FORMAT_RAW, filters=chain), lzma.FORMAT_RAW, filters=chain) == data
raises(ValueError, lzma.LZMACompressor, filters=[{"id": lzma.FILTER_DELTA, "lc": 1}])
raises(lzma.LZMAError, lzma.decompress, lzma.compress(data, preset=6), memlimit=1000)

for module, decompressor, error in (
    (lzma, lzma.LZMADecompressor(), lzma.LZMAError),
    (zstd, zstd.ZstdDecompressor(), zstd.ZstdError),
):
    packed = module.compress(data)
    pieces = [decompressor.decompress(packed[:99], 0), decompressor.decompress(packed[99:] + b"after", 1000)]
    while not decompressor.eof:
        assert not decompressor.needs_input
        pieces.append(decompressor.decompress(b"", 1000))
    assert b"".join(pieces) == data and max(map(len, pieces)) == 1000
    assert decompressor.unused_data == b"after"
    raises(EOFError, decompressor.decompress, b"more")
    raises(error, module.decompress, packed[:-9])
    raises(error, module.decompress, b"not compressed at all")

samples = [b'{"user": %d, "roles": ["reader", "writer"], "visits": %d}' % (n, n * 7) for n in range(500)]
shared = zstd.train_dict(samples, 2000)
for usage in shared, shared.as_digested_dict, shared.as_undigested_dict:
    packed = zstd.compress(samples[3], zstd_dict=usage)
    assert len(packed) < len(zstd.compress(samples[3]))
    assert zstd.get_frame_info(packed).dictionary_id == shared.dict_id
    assert zstd.decompress(packed, usage) == samples[3]
    raises(zstd.ZstdError, zstd.decompress, packed)
assert zstd.decompress(zstd.compress(data * 9, options={zstd.CompressionParameter.nb_workers: 2})) == data * 9
raises(ValueError, zstd.ZstdCompressor, options={12345: 1})

for method in zipfile.ZIP_LZMA, zipfile.ZIP_ZSTANDARD, zipfile.ZIP_BZIP2:
    with zipfile.ZipFile(stored := io.BytesIO(), "w", method) as archive:
        archive.writestr("zeros", bytes(3_000_000))
    with zipfile.ZipFile(stored).open("zeros") as member:
        start = member.read1(100)
        assert len(member.peek()) < 10_000
        assert start + member.read() == bytes(3_000_000)
