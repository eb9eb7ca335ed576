"""The windows of `curses`."""

# Signatures must be readable without the names that only type checkers import.
from __future__ import annotations

import contextlib
import ctypes
import locale
import os
import tempfile

from _scoria_ncurses import A_COLOR, ERR, c_file, call, checked, error, narrow, wide

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, BinaryIO

    from _scoria_ncurses import Character

_LONGEST_STRING = 2047
_KEY_CODE_YES = 0o400


def wrap(pointer: int, parent: window | None = None, *, is_owned: bool = True) -> window:
    made = object.__new__(window)
    made._pointer, made._parent, made._is_owned = pointer, parent, is_owned
    made._encoding = parent.encoding if parent else locale.getencoding()
    return made


def _method(name: str, letters: str = "", result: str = "i") -> Callable[..., Any]:
    """A method that passes its arguments on. It returns the result only if that is a bool or a character."""

    def method(self: window, /, *arguments: object) -> Any:
        value = checked(name, f"{result}:p{letters}", self._pointer, *arguments)
        return value if result in "bc" else None

    return method


def _coordinates(name: str) -> Callable[[window], tuple[int, int]]:
    return lambda self: (call(f"get{name}y", "i:p", self._pointer), call(f"get{name}x", "i:p", self._pointer))


class window:
    """A rectangle of the screen, or a pad. A method that draws or reads may be given `y` and `x` first."""

    __module__ = "_curses"
    __slots__ = ("__weakref__", "_encoding", "_is_owned", "_parent", "_pointer")
    _encoding: str
    _is_owned: bool
    # A subwindow shares its parent's memory.
    _parent: window | None
    _pointer: int | None

    def __init__(self, *arguments: object) -> None:
        raise TypeError("cannot create '_curses.window' instances")

    def __del__(self, call: Callable[..., int] = call) -> None:
        if getattr(self, "_is_owned", False):
            pointer, self._pointer = self._pointer, None
            # At exit, the module that makes the call may have been emptied.
            try:
                call("delwin", "i:p", pointer)
            except TypeError, AttributeError:
                return

    @property
    def encoding(self) -> str:
        """How a str argument that must be one byte is encoded."""
        return self._encoding

    @encoding.setter
    def encoding(self, name: str) -> None:
        self._encoding = str.encode(name, "ascii").decode()

    @encoding.deleter
    def encoding(self) -> None:
        raise TypeError("encoding may not be deleted")

    def _do(self, name: str, letters: str = "", *arguments: object) -> None:
        checked(name, f"i:p{letters}", self._pointer, *arguments)

    def _placed(self, name: str, arguments: tuple[Any, ...], required: int, optional: int = 0) -> list[Any]:
        """Move to the position, if there is one. Return the other arguments, with None for one left out."""
        if len(arguments) - 2 >= required:
            y, x, *rest = arguments
        else:
            y, x, rest = None, None, list(arguments)
        if not required <= len(rest) <= required + optional:
            raise TypeError(f"{name} requires {required} to {required + optional + 2} arguments")
        if y is not None:
            self._do("wmove", "ii", y, x)
        return rest + [None] * (required + optional - len(rest))

    def _put(self, names: tuple[str, str], character: Character, attributes: int | None, *more: int) -> None:
        """Pass a character to the first function, or to the second if it is wide."""
        if isinstance(character, str) and len(character) == 1 and not character.isascii():
            self._do(names[1], "p" + "i" * len(more), wide(character, attributes or 0), *more)
        else:
            self._do(names[0], "c" + "i" * len(more), narrow(character, self._encoding) | (attributes or 0), *more)

    @contextlib.contextmanager
    def _styled(self, attributes: int | None) -> Iterator[None]:
        if attributes is None:
            yield
            return
        before = call("getattrs", "c:p", self._pointer)
        self.attrset(attributes)
        try:
            yield
        finally:
            self.attrset(before)

    def _write(self, name: str, text: str | bytes, count: int, attributes: int | None) -> None:
        if not isinstance(text, str | bytes):
            raise TypeError(f"expect bytes or str, got {type(text).__name__}")
        names = {"add": ("waddnstr", "waddnwstr"), "ins": ("winsnstr", "wins_nwstr")}[name]
        with self._styled(attributes):
            self._do(names[isinstance(text, str)], "wi" if isinstance(text, str) else "si", text, count)

    def _read(self, name: str, function: str, arguments: tuple[int, ...]) -> bytes:
        (limit,) = self._placed(name, arguments, 0, 1)
        if limit is not None and limit < 0:
            raise ValueError("'n' must be nonnegative")
        buffer = ctypes.create_string_buffer(_LONGEST_STRING + 1)
        limit = _LONGEST_STRING if limit is None else min(limit, _LONGEST_STRING)
        return b"" if call(function, "i:ppi", self._pointer, buffer, limit) == ERR else buffer.value

    def addch(self, /, *arguments: Any) -> None:
        """addch([y, x,] ch[, attr]): draw a character."""
        self._put(("waddch", "wadd_wch"), *self._placed("addch", arguments, 1, 1))

    def insch(self, /, *arguments: Any) -> None:
        """insch([y, x,] ch[, attr]): insert a character."""
        self._put(("winsch", "wins_wch"), *self._placed("insch", arguments, 1, 1))

    def echochar(self, ch: Character, attr: int = 0, /) -> None:
        """Draw a character and refresh."""
        self._put(("pechochar", "pecho_wchar") if self._is_pad() else ("wechochar", "wecho_wchar"), ch, attr)

    def addstr(self, /, *arguments: Any) -> None:
        """addstr([y, x,] str[, attr]): draw a string."""
        text, attributes = self._placed("addstr", arguments, 1, 1)
        self._write("add", text, -1, attributes)

    def addnstr(self, /, *arguments: Any) -> None:
        """addnstr([y, x,] str, n[, attr]): draw up to `n` characters."""
        self._write("add", *self._placed("addnstr", arguments, 2, 1))

    def insstr(self, /, *arguments: Any) -> None:
        """insstr([y, x,] str[, attr]): insert a string."""
        text, attributes = self._placed("insstr", arguments, 1, 1)
        self._write("ins", text, -1, attributes)

    def insnstr(self, /, *arguments: Any) -> None:
        """insnstr([y, x,] str, n[, attr]): insert up to `n` characters."""
        self._write("ins", *self._placed("insnstr", arguments, 2, 1))

    def hline(self, /, *arguments: Any) -> None:
        """hline([y, x,] ch, n[, attr]): draw a horizontal line."""
        character, length, attributes = self._placed("hline", arguments, 2, 1)
        self._put(("whline", "whline_set"), character, attributes, length)

    def vline(self, /, *arguments: Any) -> None:
        """vline([y, x,] ch, n[, attr]): draw a vertical line."""
        character, length, attributes = self._placed("vline", arguments, 2, 1)
        self._put(("wvline", "wvline_set"), character, attributes, length)

    def border(self, /, *characters: Character) -> None:
        """border([ls, rs, ts, bs, tl, tr, bl, br]): draw the sides and the corners. Zero stands for the usual line."""
        codes = [narrow(character, self._encoding) for character in characters]
        self._do("wborder", "c" * 8, *codes, *[0] * (8 - len(codes)))

    def box(self, /, *characters: Character) -> None:
        """box([vertch, horch]): draw a border."""
        self._do("box", "cc", *(narrow(character, self._encoding) for character in characters or (0, 0)))

    def bkgd(self, ch: Character, attr: int = 0, /) -> None:
        """Change the background of the whole window."""
        self._do("wbkgd", "c", narrow(ch, self._encoding) | attr)

    def bkgdset(self, ch: Character, attr: int = 0, /) -> None:
        """Set the background of what is drawn from now on."""
        call("wbkgdset", "v:pc", self._pointer, narrow(ch, self._encoding) | attr)

    def attrset(self, attr: int, /) -> None:
        """Set the attributes of what is drawn from now on."""
        self._do("wattrset", "c", attr)

    def chgat(self, /, *arguments: int) -> None:
        """chgat([y, x,] [num,] attr): change the attributes of what has been drawn."""
        first, second = self._placed("chgat", arguments, 1, 1)
        count, attributes = (-1, first) if second is None else (first, second)
        self._do("wchgat", "ichp", count, attributes & ~A_COLOR, (attributes & A_COLOR) >> 8, None)
        self.touchline(self.getyx()[0], 1)

    def delch(self, /, *position: int) -> None:
        """delch([y, x]): delete a character."""
        self._placed("delch", position, 0)
        self._do("wdelch")

    def inch(self, /, *position: int) -> int:
        """inch([y, x]): return a character with its attributes."""
        self._placed("inch", position, 0)
        return int(call("winch", "c:p", self._pointer))

    def instr(self, /, *arguments: int) -> bytes:
        """instr([y, x,] [n]): return the text up to the end of the line."""
        return self._read("instr", "winnstr", arguments)

    def getstr(self, /, *arguments: int) -> bytes:
        """getstr([y, x,] [n]): read a line from the user."""
        return self._read("getstr", "wgetnstr", arguments)

    def getch(self, /, *position: int) -> int:
        """getch([y, x]): read a byte or a key's code, or -1 if there is none."""
        self._placed("getch", position, 0)
        return int(call("wgetch", "i:p", self._pointer))

    def getkey(self, /, *position: int) -> str:
        """getkey([y, x]): read a character or a key's name."""
        if (code := self.getch(*position)) == ERR:
            raise error("no input")
        return chr(code) if code < 256 else str((call("keyname", "s:i", code) or b"").decode())

    def get_wch(self, /, *position: int) -> str | int:
        """get_wch([y, x]): read a whole character, or a key's code."""
        self._placed("get_wch", position, 0)
        code = ctypes.c_uint()
        if (kind := call("wget_wch", "i:pp", self._pointer, ctypes.byref(code))) == ERR:
            raise error("no input")
        return code.value if kind == _KEY_CODE_YES else chr(code.value)

    def _is_pad(self) -> bool:
        return bool(call("is_pad", "b:p", self._pointer))

    def _show(self, name: str, region: tuple[int, ...]) -> None:
        if not self._is_pad():
            self._do(f"w{name}", "", *region)
        elif region:
            self._do(f"p{name}", "i" * 6, *region)
        else:
            raise error(f"{name}() for a pad requires 6 arguments")

    def refresh(self, /, *region: int) -> None:
        """Update the screen. A pad takes its own corner, and two corners on the screen."""
        self._show("refresh", region)

    def noutrefresh(self, /, *region: int) -> None:
        """Like `refresh`, but leave the output to `doupdate`."""
        self._show("noutrefresh", region)

    def _part(self, name: str, arguments: tuple[int, ...]) -> window:
        size = (0, 0) if len(arguments) == 2 else ()
        return wrap(checked(name, "p:piiii", self._pointer, *size, *arguments), self)

    def subwin(self, /, *arguments: int) -> window:
        """subwin([nlines, ncols,] begin_y, begin_x): a part of the window, placed by the screen's coordinates."""
        return self._part("subpad" if self._is_pad() else "subwin", arguments)

    subpad = subwin

    def derwin(self, /, *arguments: int) -> window:
        """derwin([nlines, ncols,] begin_y, begin_x): a part of the window, placed by its own coordinates."""
        return self._part("derwin", arguments)

    def _copy(self, name: str, destination: window, region: tuple[int, ...]) -> None:
        if not isinstance(destination, window):
            raise TypeError(f"{name}() argument 1 must be _curses.window, not {type(destination).__name__}")
        if region:
            self._do("copywin", "p" + "i" * 7, destination._pointer, *region, name == "overlay")
        else:
            self._do(name, "p", destination._pointer)

    def overlay(self, destwin: window, /, *region: int) -> None:
        """Copy all but the blanks to another window."""
        self._copy("overlay", destwin, region)

    def overwrite(self, destwin: window, /, *region: int) -> None:
        """Copy everything to another window."""
        self._copy("overwrite", destwin, region)

    def putwin(self, file: BinaryIO, /) -> None:
        """Write the window to a file that `getwin` can read."""
        with tempfile.TemporaryFile() as staging:
            stream = c_file(os.dup(staging.fileno()), b"wb")
            try:
                self._do("putwin", "p", stream)
            finally:
                call("fclose", "i:p", stream)
            staging.seek(0)
            file.write(staging.read())

    def scroll(self, lines: int = 1, /) -> None:
        """Scroll up, or down for a negative number."""
        self._do("wscrl", "i", lines)

    def touchline(self, start: int, count: int, changed: bool = True, /) -> None:
        """Have lines redrawn, or not."""
        self._do("wtouchln", "iii", start, count, changed)

    def is_linetouched(self, line: int, /) -> bool:
        """Say whether a line has changed since the last refresh."""
        if not 0 <= line < self.getmaxyx()[0]:
            raise TypeError("is_linetouched: line number outside of boundaries")
        return bool(call("is_linetouched", "b:pi", self._pointer, line))

    attroff = _method("wattroff", "c")
    attron = _method("wattron", "c")
    clear = _method("wclear")
    clearok = _method("clearok", "b")
    clrtobot = _method("wclrtobot")
    clrtoeol = _method("wclrtoeol")
    cursyncup = _method("wcursyncup", result="v")
    deleteln = _method("wdeleteln")
    enclose = _method("wenclose", "ii", "b")
    erase = _method("werase")
    getbegyx = _coordinates("beg")
    getbkgd = _method("getbkgd", result="c")
    getmaxyx = _coordinates("max")
    getparyx = _coordinates("par")
    getyx = _coordinates("cur")
    idcok = _method("idcok", "b", "v")
    idlok = _method("idlok", "b")
    immedok = _method("immedok", "b", "v")
    insdelln = _method("winsdelln", "i")
    insertln = _method("winsertln")
    is_wintouched = _method("is_wintouched", result="b")
    keypad = _method("keypad", "b")
    leaveok = _method("leaveok", "b")
    move = _method("wmove", "ii")
    mvderwin = _method("mvderwin", "ii")
    mvwin = _method("mvwin", "ii")
    nodelay = _method("nodelay", "b")
    notimeout = _method("notimeout", "b")
    redrawln = _method("wredrawln", "ii")
    redrawwin = _method("redrawwin")
    resize = _method("wresize", "ii")
    scrollok = _method("scrollok", "b")
    setscrreg = _method("wsetscrreg", "ii")
    standend = _method("wstandend")
    standout = _method("wstandout")
    syncdown = _method("wsyncdown", result="v")
    syncok = _method("syncok", "b")
    syncup = _method("wsyncup", result="v")
    timeout = _method("wtimeout", "i", "v")
    touchwin = _method("touchwin")
    untouchwin = _method("untouchwin")
