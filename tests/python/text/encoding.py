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
