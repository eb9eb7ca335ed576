"""Calls into the system's ncurses, for `_curses` and `_curses_panel`."""

import ctypes
import functools
import locale
import operator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    type Character = int | str | bytes

ERR = -1
A_COLOR = 0xFF00
# The C type of each letter in a signature. A `c` is a character with its attributes.
_TYPES: dict[str, Any] = {
    "b": ctypes.c_bool,
    "c": ctypes.c_uint,
    "h": ctypes.c_short,
    "i": ctypes.c_int,
    "l": ctypes.c_long,
    "p": ctypes.c_void_p,
    "s": ctypes.c_char_p,
    "v": None,
    "w": ctypes.c_wchar_p,
}
_RANGES = {"c": range(1 << 32), "h": range(-(1 << 15), 1 << 15), "i": range(-(1 << 31), 1 << 31)}
_RANGES["l"] = range(-(1 << 63), 1 << 63)


class error(Exception):
    """A curses function failed."""

    __module__ = "_curses"


def load(name: str) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(f"lib{name}.so.6", use_errno=True)
    except OSError as failure:
        raise ImportError(f"curses needs the system's ncurses 6: {failure}") from None


library = load("ncursesw")
# Which of `setupterm`, `initscr` and `start_color` have been called.
started: set[str] = set()


def require(step: str) -> None:
    if step not in started:
        raise error(f"must call {step}() first")


@functools.cache
def _function(owner: ctypes.CDLL, name: str, signature: str) -> Callable[..., Any]:
    function = owner[name]
    function.restype, *function.argtypes = (_TYPES[letter] for letter in signature.replace(":", ""))
    return function


def _converted(letter: str, value: Any) -> object:
    if letter in _RANGES and (value := operator.index(value)) not in _RANGES[letter]:
        raise OverflowError(f"{value} does not fit the C type that curses expects")
    if letter in "sw" and value is not None and (b"\0" if letter == "s" else "\0") in value:
        raise ValueError("embedded null character")
    return value


def call(name: str, signature: str, *arguments: object, owner: ctypes.CDLL = library) -> Any:
    """Call a function whose signature is its result's letter, a colon, and its parameters' letters."""
    if len(arguments) != len(signature) - 2:
        raise TypeError(f"{name}() got the wrong number of arguments")
    return _function(owner, name, signature)(*map(_converted, signature[2:], arguments))


def checked(name: str, signature: str, *arguments: object, owner: ctypes.CDLL = library) -> Any:
    """Like `call`, but a result of `ERR` or null is an error."""
    result = call(name, signature, *arguments, owner=owner)
    if result == ERR or result is None and signature[0] != "v":
        raise error(f"{name}() returned {'NULL' if result is None else 'ERR'}")
    return result


def outputs(name: str, first: int, count: int) -> tuple[int, ...]:
    """Call a function that stores its results through pointers to ints."""
    places = [ctypes.c_int() for _ in range(count)]
    checked(name, "i:i" + "p" * count, first, *map(ctypes.byref, places))
    return tuple(place.value for place in places)


def variable(name: str) -> int:
    return ctypes.c_int.in_dll(library, name).value


def narrow(character: Character, encoding: str | None = None) -> int:
    """The code of a character that is one byte in the terminal's encoding."""
    if isinstance(character, str) and len(character) == 1:
        encoded = character.encode(encoding or locale.getencoding())
        if len(encoded) != 1:
            raise OverflowError("byte doesn't fit in chtype")
        return encoded[0]
    if isinstance(character, bytes) and len(character) == 1:
        return character[0]
    if not isinstance(character, int):
        raise TypeError(f"expect int or bytes or str of length 1, got {type(character).__name__}")
    return _converted("c", character)  # type: ignore[return-value]


def wide(character: str, attributes: int) -> object:
    """A `cchar_t`."""
    cell = (ctypes.c_uint * 16)()
    checked("setcchar", "i:pwchp", cell, character, attributes, (attributes & A_COLOR) >> 8, None)
    return cell


def c_file(descriptor: int, mode: bytes) -> int:
    """A `FILE` that owns the descriptor."""
    return int(checked("fdopen", "p:is", descriptor, mode))
