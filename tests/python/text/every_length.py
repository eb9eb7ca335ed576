"""Text is copied, compared, searched and converted in pieces, so each operation is tried across their boundaries."""

import binascii
import codecs
import unicodedata

LENGTHS = [*range(36), 63, 64, 65, 127, 128, 129, 300]


def codes(text):
    return [ord(character) for character in text]


for filler, odd in ["a,", "aé", "é,", "я,", "a€", "😀я"]:
    for length in LENGTHS:
        plain = filler * length
        for at in range(0, length, 1 if length < 66 else 7):
            text = plain[:at] + odd + plain[at + 1 :]
            assert codes(text) == [ord(odd if index == at else filler) for index in range(length)]
            assert text != plain and text == "".join(list(text)) and {text: 1}["".join(list(text))]
            assert text.isascii() == (max(codes(text)) < 128)
            assert text.find(odd) == text.rfind(odd) == at and text.count(odd) == 1
            assert text.split(odd) == [plain[:at], plain[at + 1 :]] and odd.join(text.split(odd)) == text
            assert text.replace(odd, "<>") == plain[:at] + "<>" + plain[at + 1 :]
            assert text.startswith(plain[:at]) and not text.startswith(plain[: at + 1])
            assert text.encode() == b"".join(character.encode() for character in text)
            for encoding in ["utf-8", "utf-16-le", "utf-16-be"]:
                assert text.encode(encoding).decode(encoding) == text
        assert (plain + "B").lower() == plain + "b" and (plain + "b").upper() == filler.upper() * length + "B"

# A separator that is never used does not widen the result.
for separator, parts, joined in [("€", ["ab"], "ab"), ("é", ["", ""], "é"), ("€", [], "")]:
    assert separator.join(parts) == joined
for separator, limit, parts in [(",", 1, ["a", "b,c"]), ("€", -1, ["a,b,c"]), (",", 0, ["a,b,c"])]:
    assert "a,b,c".split(separator, limit) == parts
assert "a\r\nb\rc\n\nd\r".splitlines(True) == ["a\r\n", "b\r", "c\n", "\n", "d\r"]

edges = "\x7f\x80\u07ff\u0800\ud7ff\ue000\uffff" * 20
assert edges.encode() == b"\x7f\xc2\x80\xdf\xbf\xe0\xa0\x80\xed\x9f\xbf\xee\x80\x80\xef\xbf\xbf" * 20

for text in ["abcdefghij", b"abcdefghij", bytearray(b"abcdefghij")]:
    for start in range(-11, 12):
        for step in [2, 3, 20, -1, -2]:
            assert list(text[start::step]) == list(text)[start::step]

assert "a\tbc\t\td\re\tf\n\t".expandtabs(4) == "a   bc      d\re   f\n    "
assert "a\tb".expandtabs(0) == "ab" and len(("\t" * 300).expandtabs(1000)) == 300_000

everything = bytes(range(256))
for data in [everything, everything.replace(b"'", b""), everything.replace(b'"', b"")]:
    assert eval(repr(data)) == data and repr(data).isascii() and repr(data).isprintable()
assert "é\t\\'\x7f€😀".encode("unicode_escape") == rb"\xe9\t\\'\x7f\u20ac\U0001f600"
assert "é\t\\'\x7f".encode("unicode_escape") == rb"\xe9\t\\'\x7f"
assert binascii.unhexlify(everything.hex().upper()) == everything == bytes.fromhex(everything.hex())
assert everything[65:66] is b"A".strip(b"x")

# Replacing in one pass gives what a handler that is told of each fault does.
codecs.register_error("one mark", lambda error: ("\ufffd", error.end))
codecs.register_error("marks", lambda error: ("?" * (error.end - error.start), error.end))
codecs.register_error("nothing", lambda error: ("", error.end))
for piece in [b"\xff", b"\xe2\x82", b"\xed\xa0\x80", b"\xf0\x9f\x98", b"\xc0\x80", b"\xe0\x80", b"\xf4\x90\x80\x80"]:
    data = (piece + "aé€".encode() + piece) * 40
    assert data.decode("utf-8", "replace") == data.decode("utf-8", "one mark")
for encoding in ["ascii", "latin-1", "cp1251", "cp037"]:
    text = "aéя€😀\ud800z" * 30
    assert text.encode(encoding, "replace") == text.encode(encoding, "marks")
    assert text.encode(encoding, "ignore") == text.encode(encoding, "nothing")
for at in [0, 127, 128, 299]:
    data = b"\xe0" * at + b"\x98" + b"\xe1" * (299 - at)
    assert data.decode("cp1251", "replace") == "\u0430" * at + "\ufffd" + "\u0431" * (299 - at)
    try:
        ("\u0430" * at + "éé" + "\u0431" * 200).encode("cp1251")
    except UnicodeEncodeError as error:
        assert (error.start, error.end) == (at, at + 2)
    else:
        raise AssertionError

latin = everything.decode("latin-1")
for form in ["NFD", "NFKD"]:
    assert unicodedata.normalize(form, latin) + "€" == unicodedata.normalize(form, latin + "€")
# Runs between stable characters are normalized apart, which must not change how they combine or are ordered.
assert unicodedata.normalize("NFC", "ae\u0301 é\u0323x\u0301") == "aé \u1eb9\u0301x\u0301"
assert unicodedata.normalize("NFKC", "\u0301é\u0323½a\u0308") == "\u0301\u1eb9\u03011\u20442ä"
assert unicodedata.normalize("NFD", "a\u1e69b€é\u0323") == "as\u0323\u0307b€e\u0323\u0301"

codecs.register_error("escapes", codecs.lookup_error("surrogateescape"))
codecs.register_error("backslashes", codecs.backslashreplace_errors)
codecs.register_error("references", codecs.xmlcharrefreplace_errors)
data, text = "aé€😀".encode() * 20 + b"\xe2\x82x\xed\xa0\x80" * 20 + b"\xf0\x9f", "aéя€😀\ud800z" * 30
for encoding in ["ascii", "utf-8"]:
    assert data.decode(encoding, "ignore") == data.decode(encoding, "nothing")
    assert data.decode(encoding, "surrogateescape") == data.decode(encoding, "escapes")
for encoding in ["ascii", "latin-1", "cp1251"]:
    assert text.encode(encoding, "backslashreplace") == text.encode(encoding, "backslashes")
    assert text.encode(encoding, "xmlcharrefreplace") == text.encode(encoding, "references")

for count in range(40):
    for old, new in [("<", "&lt;"), ("<>", ""), ("<", "["), ("", "-")]:
        text = "a<>" * count
        assert text.replace(old, new) == text.replace(old, new, 1000)
    data = bytes(range(count))
    assert data[::-1] == bytes(reversed(data)) and data[-2:2:-1] == bytes(list(data)[-2:2:-1])

for encoding, text in [
    ("shift_jis", "日本ｱa\0"),
    ("euc_jis_2004", "かか\u309a"),
    ("gb18030", "中😀a"),
    ("euc_kr", "한똠"),
]:
    assert (text * 50).encode(encoding) == text.encode(encoding) * 50
    assert (text.encode(encoding) * 50).decode(encoding) == text * 50
assert binascii.hexlify(b"ab", "\xe9") == binascii.hexlify(b"ab", b"\xe9") == b"61\xe962"
