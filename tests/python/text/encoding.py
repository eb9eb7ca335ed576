import codecs
import unicodedata

for name in ("utf-8", "utf-16", "utf-32-be", "utf-7", "unicode-escape"):
    encoded, decoder = "a€😀+".encode(name), codecs.getincrementaldecoder(name)()
    assert "".join(decoder.decode(bytes([byte])) for byte in encoded) + decoder.decode(b"", True) == "a€😀+"

assert b"\xff\xe2\x82".decode(errors="surrogateescape").encode(errors="surrogateescape") == b"\xff\xe2\x82"
assert "é€".encode("ascii", "namereplace") == rb"\N{LATIN SMALL LETTER E WITH ACUTE}\N{EURO SIGN}"
assert "€ł".encode("cp1252", "xmlcharrefreplace") == b"\x80&#322;"

codecs.register_error("skip-one-more", lambda error: ("?", error.end + 1))
assert b"a\xffbc".decode(errors="skip-one-more") == "a?c"

try:
    b"a\xc3(".decode()
except UnicodeDecodeError as error:
    message = str(error)
assert message == "'utf-8' codec can't decode byte 0xc3 in position 1: invalid continuation byte"

assert unicodedata.normalize("NFKC", "e\u0301\ufb01") == "éfi"
assert (unicodedata.category("\xad"), unicodedata.ucd_3_2_0.category("\xad")) == ("Cf", "Pd")

for name, text, encoded in [
    ("shift_jis", "日本ｱ", b"\x93\xfa\x96{\xb1"),
    ("gb18030", "中\x80😀", b"\xd6\xd0\x810\x810\x949\xfc6"),
    ("euc_kr", "가똠", b"\xb0\xa1\xa4\xd4\xa4\xa8\xa4\xc7\xa4\xb1"),
    ("euc_jis_2004", "æ\u0300æ", b"\xab\xc4\xa9\xdc"),
    ("iso2022_jp", "a日", b"a\x1b$BF|\x1b(B"),
    ("hz", "~中", b"~~~{VP~}"),
]:
    assert b"".join(codecs.iterencode(text, name)) == encoded
    assert "".join(codecs.iterdecode((bytes([byte]) for byte in encoded), name)) == text

# Long UTF-16 is decoded in blocks, which surrogates interrupt.
for codec in ["utf-16", "utf-16-le", "utf-16-be"]:
    for letter in "aé€":
        for position in [0, 63, 64, 65, 300]:
            text = letter * position + "😀" + letter * 700
            assert text.encode(codec).decode(codec) == text
            assert (letter * (position + 64)).encode(codec).decode(codec) == letter * (position + 64)
assert ("a" * 200 + "\ud800b").encode("utf-16-le", "surrogatepass").decode(
    "utf-16-le", "replace"
) == "a" * 200 + "\ufffdb"

every_byte = bytes(range(256)) * 3
assert every_byte.decode("ascii", "ignore") == "".join(map(chr, range(128))) * 3
assert (b"\xff" + b"a" * 600).decode("ascii", "ignore") == "a" * 600
try:
    unicodedata.lookup("A" * 300)
except KeyError as error:
    assert error.args == ("name too long",)
else:
    raise AssertionError("the name was found")
assert unicodedata.lookup("tangut ideograph-18d08") == "\U00018d08"
assert (
    b"\\N{TANGUT IDEOGRAPH-17000}\\N{TANGUT IDEOGRAPH-18D09}".decode("unicode_escape", "replace") == "\U00017000\ufffd"
)
