"""Source files as editors save them, and literals that are easy to get wrong."""

import codeop


def value(source):
    namespace = {}
    exec(source, namespace)
    return namespace["x"]


assert value(b"\xef\xbb\xbfx = '\xc3\xa9'\r\n") == "é"
assert value(b"#!/bin/python\n# -*- coding: latin-1 -*-\nx = '\xe9'") == "é"
assert value("# coding: ascii\nx = 'é'") == "é"
assert value("x = '''a\r\nb\rc'''") == "a\nb\nc"
for bad in [b"x = '\xe9'", b"# coding: nope\nx = 1", b"\xef\xbb\xbf# coding: latin-1\nx = 1", b"x = 1\0"]:
    try:
        value(bad)
    except SyntaxError:
        pass
    else:
        raise AssertionError(bad)

assert [ord(c) for c in value(r"x = '\ud800\ufffd\\ud800'[:3]")] == [0xD800, 0xFFFD, 92]
assert value("x = 0x1_0000_0000_0000_0000, -2**63, 7 // -2, 2**-1") == (1 << 64, -(1 << 63), -4, 0.5)
assert repr(value("x = 0.0, -0.0, 0, False, -0j")) == "(0.0, -0.0, 0, False, (-0-0j))"
assert value("ﬁ = 1; x = fi") == 1
assert value("a = 1; x = f'{a = :>{a + 2}}{{'") == "a =   1{"
assert value("x = '%-3s|%%|%3r' % ('a', 1)") == "a  |%|  1"
assert value(f"x = {list(range(300, 400))}") == list(range(300, 400))
assert value("def f():\n\t'''A\n\n\tb\n\t  c\n\t'''\nx = f.__doc__") == "A\n\nb\n  c\n"
future = "from __future__ import annotations\ndef f(a: (b + 1) * -c[1:2, ...], d: 'e' | 1e100): pass\n"
assert value(future + "x = f.__annotations__") == {"a": "(b + 1) * -c[1:2, ...]", "d": "'e' | 1e+100"}

for unfinished in ["if x:", "if x:\n  pass", "(1,", "'''a", "x = \\", "@decorator"]:
    assert codeop.compile_command(unfinished) is None, unfinished
assert codeop.compile_command("if x:\n  pass\n") is not None
