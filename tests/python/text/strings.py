def error(call):
    try:
        call()
    except Exception as raised:
        return f"{type(raised).__name__}: {raised}"


# The shared methods give each type its own kind of result.
for make in (str, str.encode, lambda text: bytearray(text.encode())):
    text = make(" a,b,,c ")
    assert text.split(make(","), 2) == [make(" a"), make("b"), make(",c ")]
    assert text.rsplit(None, 1) == [make("a,b,,c")]
    assert text.rpartition(make("?")) == (make(""), make(""), text)
    assert (text.find(make(""), 8), text.find(make(""), 9), text.count(make(","), -4)) == (8, -1, 2)
    assert make("ab").center(5, make("*")) == make("**ab*")
    assert type(text.strip().title()) is type(text)

assert "ΑΣ Σ".lower() == "ας σ" and "ßǆ".upper() == "SSǄ"
assert "a€😀"[::-1] == "😀€a" and "a€"[:1] == "a" and hash("a€"[:1]) == hash("a")
assert ("\u0100" * 99).find("\x01\x01") == -1
assert "abc".translate({97: None, 98: "€€"}) == "€€c"
assert repr("'\ud800\xa0é") == '"\'\\ud800\\xa0é"'

assert "%-5s|%+05d|%#x|%.2f|%c|%%" % ("a", 42, 255, 2.675, 8364) == "a    |+0042|0xff|2.67|€|%"  # noqa: UP031
assert b"%(k)s %(n).3d" % {b"k": memoryview(b"v"), b"n": 7} == b"v 007"
assert "{0[a]!r:>{1}}{{}}{2.real:.1e}".format({"a": "x"}, 5, 1500) == "  'x'{}1.5e+03"
assert error(lambda: "".join(iter(["a", 1]))) == "TypeError: sequence item 1: expected str instance, int found"
assert error(lambda: "a".ljust(2**62)) == "MemoryError: "
assert error(lambda: bytes.fromhex("0 1")) == "ValueError: non-hexadecimal number found in fromhex() arg at position 1"
assert b"\x01\x02\x03".hex(":", 2) == "01:0203"
