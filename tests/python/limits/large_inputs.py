"""Under a limit on memory, a native module given one large input gives its result or raises MemoryError."""

from _scarce import failures_when_scarce

SETUP = """
import  array, binascii, bz2, collections, copy, csv, datetime, functools, hashlib, io, itertools, json, lzma
import operator, os, pickle, pyexpat, struct, tempfile, zlib
import xml.etree.ElementTree as tree
from compression import zstd
from decimal import MAX_PREC, Context, Decimal

csv.field_size_limit(2 * N)

def counted(opcode, payload, width=4):
    return opcode + len(payload).to_bytes(width, "little") + payload + b"."

def stored(data):
    file = tempfile.TemporaryFile(buffering=0)
    file.write(data)
    return file

def reopened(file, *args, **kwargs):
    file.seek(0)
    return open(file.fileno(), *args, closefd=False, **kwargs)

class Endless(io.RawIOBase):
    readable = writable = lambda self: True
    readinto = write = lambda self, room: len(room)

def expat(data):
    parser = pyexpat.ParserCreate()
    parser.buffer_text, parser.buffer_size = True, 2 * N
    parser.CharacterDataHandler = parser.StartElementHandler = parser.DefaultHandlerExpand = lambda *_: None
    parser.Parse(data, True)

def refused(function, *args):
    try:
        function(*args)
    except (ValueError, TypeError, tree.ParseError, pyexpat.ExpatError):
        pass
"""
# Expat reports a lack of memory as an error in the document.
XML = "refused(tree.fromstring, x) ; refused(expat, x)"
# How to make x, and what to do with it.
LARGE = {
    "b'1234' * (N // 4)": """
        zlib.compress(x, 0) ; zlib.compressobj(0).compress(x) ; zlib.decompressobj(zdict=x) ; zstd.ZstdDict(x, is_raw=True)
        [bz2.BZ2Compressor() for _ in range(3)] ; lzma.compress(x) ; [zlib.compressobj() for _ in range(200)]
        binascii.b2a_base64(x) ; binascii.a2b_base64(x) ; binascii.hexlify(x) ; binascii.hexlify(x, ":")
        binascii.unhexlify(x) ; binascii.a2b_qp(x) ; binascii.b2a_qp(x) ; refused(hashlib.pbkdf2_hmac, "md5", x, x, 1)
        struct.pack("9s", x) ; struct.unpack(f"{N}s", x) ; struct.unpack_from(f"{N // 40}Q", x) ; struct.Struct("b" * (N // 8))
        array._array_reconstructor(array.array, "l", 13, x) ; hashlib.shake_128().hexdigest(N // 5)
        pickle.dumps(x, 2) ; pickle.dump(x, Endless()) ; refused(datetime.date, x)
        io.BytesIO(memoryview(x)) ; io.BytesIO(x).write(b"a") ; io.BytesIO(x).getbuffer() ; io.BufferedWriter(Endless()).write(x)
        io.BufferedReader(Endless()).read(N // 5) ; Endless().read(N // 5) ; open(os.devnull, "wb", N // 2 + 9).write(x[:0])
    """,
    "b'1234\\n' * (N // 20)": "binascii.a2b_base64(x) ; io.BytesIO(x).readlines() ; binascii.a2b_base64(x[: N // 8] + b'!==')",
    "bytearray(N)": "pickle.dumps(x) ; pickle.dumps(x, 3) ; struct.pack('9s', x) ; io.BytesIO(bytes(9)).readinto(x)",
    # Bombs, and output that fits only once.
    "zlib.compress(bytes(N), 1)": "zlib.decompress(x) ; zlib.decompressobj().decompress(x, N // 4)",
    "zstd.compress(bytes(N), 1)": "zstd.decompress(x) ; zstd.ZstdDecompressor().decompress(x, N // 4)",
    "bz2.compress(bytes(N // 4), 1)": "bz2.decompress(x)",
    "lzma.compress(bytes(N // 4), preset=0)": "lzma.decompress(x)",
    "zlib.compress(b'a') + bytes(N)": "zlib.decompressobj().decompress(x) ; zlib._ZlibDecompressor().decompress(x)",
    "array.array('q', [1 << 62]) * (N // 8)": """
        x[::-1] ; x.tolist() ; x[: N // 40].tolist() ; repr(x) ; x.extend(x) ; x.__setitem__(slice(None), x)
        pickle.dumps(x, 2) ; x.__delitem__(slice(None, None, 9))
    """,
    "array.array('w', 'a€') * (N // 8)": "x.tounicode() ; repr(x) ; x.fromunicode('a' * (N // 8))",
    "'a' * N": """
        csv.writer(io.StringIO()).writerow([x]) ; list(csv.reader([x])) ; pickle.dumps(x[: N // 5], 0)
        datetime.date.min.strftime(x) ; refused(datetime.date.fromisoformat, x) ; refused(datetime.time, x)
        io.TextIOWrapper(io.BytesIO()).write(x) ; io.StringIO().__setstate__((x, "", 0, None))
        refused(hashlib.new, x) ; pyexpat.ParserCreate().SetBase(x)
    """,
    "'\"' + 'é€\\\\n\\r' * (N // 10) + '\"'": """
        list(csv.reader([x])) ; json.loads(x, strict=False) ; pickle.dumps(x) ; refused(datetime.time.fromisoformat, x)
        io.StringIO(x, None) ; io.IncrementalNewlineDecoder(None, True).decode(x)
    """,
    "io.StringIO('a' * N)": "x.write('€') ; x.seek(1), x.readlines()",
    "'\"' + 'a' * N + '\"'": "json.loads(x)",
    "'[' + '[],' * (N // 8) + '0]'": "json.loads(x) ; list(csv.reader([x]))",
    "'[' + '0,' * (N // 8) + '0]'": "json.loads(x)",
    "'{' + '\"\":0,' * (N // 80) + '\"\":0}'": "json.loads(x) ; json.loads(x, object_pairs_hook=list)",
    "counted(b'B', bytes(N))": "pickle.loads(x) ; pickle.load(io.BytesIO(x))",
    "counted(b'X', 'é'.encode() * (N // 2))": "pickle.loads(x)",
    "counted(b'\\x96', bytes(N), 8)": "pickle.loads(x)",
    "counted(b'\\x8b', b'1' * N)": "pickle.loads(x)",
    "b'(' + b'NN' * (N // 80) + b't.'": "pickle.loads(x) ; pickle.loads(x[:-2] + b'l.') ; pickle.loads(x[:-2] + b'd.')",
    "b']\\x94' * (N // 8) + b'.'": "pickle.loads(x)",
    "[str(number) for number in range(N // 64)]": "pickle.dumps(x)",
    "[0.5] * (N // 8)": """
        pickle.dumps(x, 2) ; list(itertools.batched(x, N // 32)) ; itertools.product(x) ; itertools.tee(x, N // 32)
        next(itertools.product([1], repeat=N // 32)) ; next(itertools.combinations_with_replacement([1], N // 32))
    """,
    "('a',) * (N // 8)": """
        functools.partial(max, *x) ; functools.cache(max)(*x) ; itertools.chain(*x) ; itertools.zip_longest(*x)
        operator.itemgetter(*x) ; operator.attrgetter(*x) ; operator.methodcaller(*x)
    """,
    "collections.deque([1] * (N // 8))": "x.extend(x) ; x.insert(1, 1) ; repr(x)",
    "collections.OrderedDict.fromkeys(range(N // 20))": """
        x.copy() ; x | x ; repr(x) ; tree.Element("a", x) ; setattr(element := tree.Element("a"), "attrib", x), element.items()
    """,
    "stored(b'a' * (N // 4))": """
        reopened(x, "rb").read() ; reopened(x, "rb", 0).read(N // 4) ; reopened(x, "rb").read1(N // 4)
        reopened(x, "rb", N // 4).peek() ; reopened(x).read() ; reopened(x).read(N // 4) ; reopened(x).readline()
        reopened(x, encoding="cp1252").read()
    """,
    "b'<a>' + b'b' * N + b'</a>'": XML,
    "b'<a b=\"' + b'c' * N + b'\"/>'": XML,
    "b'<a>' * (N // 16) + b'</a>' * (N // 16)": "refused(expat, x)",
    "b'<a ' + b''.join(b'b%d=\"\" ' % number for number in range(N // 256)) + b'/>'": XML,
    "b'<!DOCTYPE a [<!ENTITY e \"' + b'x' * (N // 90) + b'\">]><a b=\"' + b'&e;' * 90 + b'\">' + b'&e;' * 5 + b'</a>'": XML,
    "[element := tree.Element('a'), element.extend([tree.Element('b')] * (N // 8))][0]": """
        copy.copy(x) ; x.findall("b") ; x.__getstate__() ; x.extend(x) ; x[1:]
    """,
    "'1' * N": "Decimal(x) ; json.loads(x, parse_int=len)",
    "1 << N * 8": "Decimal(x) ; Decimal(1) + x ; pickle.dumps(x)",
    "Context(MAX_PREC, Emax=N).add(Decimal(f'1e{N // 20}'), 1)": """
        x.adjusted() ; str(x) ; float(x) ; x.as_tuple() ; x.copy_abs() ; x < 0.5 ; f"{x:,}"
    """,
    "Decimal('1e99999999')": "int(x) ; Context(MAX_PREC).add(x, 1)",
}

found = failures_when_scarce(SETUP, LARGE)
assert not found, found
