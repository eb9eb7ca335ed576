"""Libraries that curry or complete calls read the signatures of builtin types."""

import inspect

assert str(inspect.signature(map)) == "(function, iterable, /, *iterables, strict=False)"
assert str(inspect.signature(list)) == "(iterable=(), /)"
assert str(inspect.signature(zip)) == "(*iterables, strict=False)"
for overloaded in dict, int, str:
    assert overloaded.__text_signature__ is None
    assert overloaded.__doc__.startswith(f"{overloaded.__name__}(")
