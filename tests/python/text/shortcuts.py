"""The quick ways through text operations agree with plain definitions, on both sides of each threshold."""

import random
import re

random.seed(5)
ALPHABETS = ["ab", "ab\0\x01", "a\xe9\xff\n", "a\u0100\u0101\u6161", "a\U00010061\u20ac"]


def text(alphabet, length):
    return "".join(random.choices(alphabet, k=length))


for alphabet in ALPHABETS:
    for length in [*range(20), 63, 64, 65, 190, 200, 400]:
        haystack = text(alphabet, length)
        for size in [1, 2, 3, 5, 8, 32, 33]:
            start = random.randrange(length + 1)
            for needle in [text(alphabet, size), haystack[start : start + size] or "a"]:
                places = [at for at in range(length) if haystack[at : at + len(needle)] == needle]
                assert haystack.find(needle) == min(places, default=-1)
                assert haystack.rfind(needle) == max(places, default=-1)
                pieces = haystack.split(needle)
                assert needle.join(pieces) == haystack and not any(needle in piece for piece in pieces)
                assert haystack.count(needle) == len(pieces) - 1
                assert haystack.replace(needle, "<\u20ac>") == "<\u20ac>".join(pieces)
        for encoding in ["utf-8", "utf-16-le", "utf-32-be"]:
            assert haystack.encode(encoding) == b"".join(character.encode(encoding) for character in haystack)
        for encoding in ["utf-8", "utf-16", "utf-32"]:
            assert haystack.encode(encoding).decode(encoding) == haystack
        assert eval(repr(haystack + "'\"\\\x7f")) == haystack + "'\"\\\x7f"
        assert haystack.translate({97: None, 98: "c"}) == haystack.replace("a", "").replace("b", "c")
        assert (haystack + "\x85x").splitlines() == [*haystack.split("\n"), "x"]

for prefix in ["", "\xe9" * 63, "\xe9" * 64, "a" * 300]:
    for bad in [b"\xc0\x80", b"\xe0\x9f\xbf", b"\xed\xa0\x80", b"\xf0\x8f\xbf\xbf", b"\xf4\x90\x80\x80"]:
        assert (prefix.encode() + bad + b"z").decode(errors="replace") == prefix + "\ufffd" * len(bad) + "z"
    assert (prefix + "\ud800z").encode(errors="replace") == prefix.encode() + b"?z"

for count in [2, 49, 50, 4096, 4097]:
    assert ", ".join(["twelve chars"] * count) == ("twelve chars, " * count)[:-2]
    assert b"-".join([b"a"] * count + [bytearray(b"b")]) == b"a-" * count + b"b"

assert "%s|%d|%5x|%-4d|%+05d|%X" % (7, -7, 255, 1, 2, -(2**61)) == "7|-7|   ff|1   |+0002|-2000000000000000"  # noqa: UP031
assert "{}{:*^7}{:=+6}{:x}".format(True, -12, 3, 0) == "True**-12**+    30"  # noqa: UP032
assert bytes.fromhex(bytes(range(256)).hex().upper()) == bytes(range(256))
for digit in set(map(chr, range(128))) - set("0123456789abcdefABCDEF"):
    try:
        bytes.fromhex("0" + digit)
    except ValueError:
        continue
    raise AssertionError(digit)

for pattern, subject, start, end, span in [
    ("a|$", "ab", 1, 1, (1, 1)),
    ("a|$", "ab", 9, 99, (2, 2)),
    ("a", "ab", -3, 2, (0, 1)),
    ("(?<=a)b", "ab", 1, 2, (1, 2)),
    ("(?!a)", "b", 0, 1, (0, 0)),
    ("(?i)\xe9k", "\xc9\u212a", 0, 2, (0, 2)),
    ("a", "ba", 0, 2, None),
]:
    found = re.compile(pattern).match(subject, start, end)
    assert (found and found.span()) == span

pattern, template = re.compile(b"(a)"), bytearray(rb"\1\1")
assert pattern.sub(template, b"a") == b"aa"
template[2:] = b"!"
assert pattern.sub(template, b"a") == b"a!"
