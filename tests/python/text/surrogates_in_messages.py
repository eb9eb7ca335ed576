"""Lone surrogates, such as those of an undecodable file name, survive in the text of exceptions and other objects."""

import types


class Odd:
    def __repr__(self):
        return "\udc80"


def function():
    pass


function.__qualname__ = "\udc81"
assert str(OSError(1, "\udc80")) == "[Errno 1] \udc80"
assert str(OSError(1, "a", Odd())) == "[Errno 1] a: \udc80"
assert str(SyntaxError("\udc80", ("a/\udc81", 1, 1, ""))) == "\udc80 (\udc81, line 1)"
assert str(SyntaxError("a", ("\udc81", None, 1, ""))) == "a (\udc81)"
assert str(SyntaxError("a", (None, 2, 1, ""))) == "a (line 2)"
assert str(ExceptionGroup("\udc80", [OSError()])) == "\udc80 (1 sub-exception)"
assert repr(ExceptionGroup("a", [KeyError(Odd())])) == "ExceptionGroup('a', [KeyError(\udc80)])"
assert str(UnicodeEncodeError("\udc80", "ab", 0, 2, "\udc81")) == (
    "'\udc80' codec can't encode characters in position 0-1: \udc81"
)
assert repr(dict[Odd(), [Odd(), int]]) == "dict[\udc80, [\udc80, int]]"
assert repr(staticmethod(Odd())) == "<staticmethod(\udc80)>"
assert repr(function).startswith("<function \udc81 at 0x")
assert repr(types.MethodType(function, Odd())) == "<bound method \udc81 of \udc80>"
