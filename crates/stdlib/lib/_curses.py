"""Character-cell terminals, by way of the system's ncurses."""

# Signatures must be readable without the names that only type checkers import.
from __future__ import annotations

import ctypes as _ctypes
import os as _os
import re as _re
import sys as _sys
import tempfile as _tempfile
from collections import namedtuple as _namedtuple

import _scoria_ncurses as _c
from _scoria_curses_window import window
from _scoria_curses_window import wrap as _wrap
from _scoria_ncurses import ERR, error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, BinaryIO

    from _scoria_ncurses import Character
del TYPE_CHECKING, annotations

OK = 0
version = __version__ = b"2.2"
_Version = _namedtuple("ncurses_version", "major minor patch", module="curses")  # type: ignore[name-match]
ncurses_version = _Version._make(map(int, _re.findall(rb"\d+", _c.call("curses_version", "s:"))[:3]))
A_NORMAL, A_CHARTEXT, A_COLOR, A_ATTRIBUTES = 0, 0xFF, _c.A_COLOR, 0xFFFFFF00
KEY_MIN, KEY_MAX = 0o401, 0o777
BUTTON_CTRL, BUTTON_SHIFT, BUTTON_ALT, REPORT_MOUSE_POSITION = (1 << bit for bit in (25, 26, 27, 28))
ALL_MOUSE_EVENTS = REPORT_MOUSE_POSITION - 1
_ATTRIBUTES = """STANDOUT UNDERLINE REVERSE BLINK DIM BOLD ALTCHARSET INVIS PROTECT HORIZONTAL LEFT LOW RIGHT TOP
    VERTICAL ITALIC"""
_COLORS = "BLACK RED GREEN YELLOW BLUE MAGENTA CYAN WHITE"
_CLICKS = "RELEASED PRESSED CLICKED DOUBLE_CLICKED TRIPLE_CLICKED"
# Each character of the VT100's line-drawing set, followed by its names.
_LINE_DRAWING = """l ULCORNER BSSB; m LLCORNER SSBB; k URCORNER BBSS; j LRCORNER SBBS; t LTEE SSSB; u RTEE SBSS;
    v BTEE SSBS; w TTEE BSSS; q HLINE BSBS; x VLINE SBSB; n PLUS SSSS; o S1; p S3; r S7; s S9; ` DIAMOND; a CKBOARD;
    f DEGREE; g PLMINUS; ~ BULLET; , LARROW; + RARROW; . DARROW; - UARROW; h BOARD; i LANTERN; 0 BLOCK; y LEQUAL;
    z GEQUAL; { PI; | NEQUAL; } STERLING"""


def _publish(values: dict[str, object]) -> None:
    """Some constants are known only once the terminal is, and by then `curses` has copied this module's names."""
    globals().update(values)
    if package := _sys.modules.get("curses"):
        vars(package).update(values)


def _constants() -> dict[str, int]:
    constants = {f"A_{name}": 1 << bit for bit, name in enumerate(_ATTRIBUTES.split(), 16)}
    constants |= {f"COLOR_{name}": number for number, name in enumerate(_COLORS.split())}
    clicks = [f"BUTTON{button}_{click}" for button in range(1, 6) for click in _CLICKS.split()]
    constants |= {name: 1 << bit for bit, name in enumerate(clicks)}
    keys = {code: _c.call("keyname", "s:i", code) for code in range(KEY_MIN, KEY_MAX)}
    return constants | {name.translate(None, b"()").decode(): code for code, name in keys.items() if name}


def _plain(name: str, signature: str = "v:", needs: str | None = "initscr", *, returns: bool = False) -> Any:
    """A function that passes its arguments on."""

    def function(*arguments: object) -> Any:
        if needs:
            _c.require(needs)
        result = _c.checked(name, signature, *arguments)
        return result if returns or signature[0] in "bcs" else None

    function.__name__ = function.__qualname__ = name
    return function


def _switch(name: str, signature: str = "i:") -> Callable[..., None]:
    on, off = _plain(name, signature), _plain(f"no{name}", signature)
    return lambda flag=True, /: (on if flag else off)()


globals().update(_constants())
baudrate = _plain("baudrate", "i:", returns=True)
beep = _plain("beep", "i:")
can_change_color = _plain("can_change_color", "b:")
cbreak, nocbreak = _switch("cbreak"), _plain("nocbreak", "i:")
curs_set = _plain("curs_set", "i:i", returns=True)
def_prog_mode = _plain("def_prog_mode", "i:")
def_shell_mode = _plain("def_shell_mode", "i:")
delay_output = _plain("delay_output", "i:i")
doupdate = _plain("doupdate", "i:")
echo, noecho = _switch("echo"), _plain("noecho", "i:")
endwin = _plain("endwin", "i:")
filter = _plain("filter", needs=None)
flash = _plain("flash", "i:")
flushinp = _plain("flushinp")
get_escdelay = _plain("get_escdelay", "i:", None, returns=True)
halfdelay = _plain("halfdelay", "i:i")
has_colors = _plain("has_colors", "b:")
has_ic = _plain("has_ic", "b:")
has_il = _plain("has_il", "b:")
is_term_resized = _plain("is_term_resized", "b:ii")
isendwin = _plain("isendwin", "b:")
longname = _plain("longname", "s:")
mouseinterval = _plain("mouseinterval", "i:i", returns=True)
napms = _plain("napms", "i:i", returns=True)
nl, nonl = _switch("nl"), _plain("nonl", "i:")
putp = _plain("putp", "i:s", "setupterm")
qiflush, noqiflush = _switch("qiflush", "v:"), _plain("noqiflush")
raw, noraw = _switch("raw"), _plain("noraw", "i:")
reset_prog_mode = _plain("reset_prog_mode", "i:")
reset_shell_mode = _plain("reset_shell_mode", "i:")
resetty = _plain("resetty", "i:")
savetty = _plain("savetty", "i:")
termattrs = _plain("termattrs", "c:")
termname = _plain("termname", "s:")
typeahead = _plain("typeahead", "i:i")
use_default_colors = _plain("use_default_colors", "i:", "start_color")
assume_default_colors = _plain("assume_default_colors", "i:ii", "start_color")
use_env = _plain("use_env", "v:b", None)


def _on_screen(name: str, signature: str, *arguments: object) -> Any:
    _c.require("initscr")
    return _c.checked(name, signature, *arguments)


def _screen(name: str = "stdscr") -> int:
    _c.require("initscr")
    return _ctypes.c_void_p.in_dll(_c.library, name).value or 0


def setupterm(term: str | None = None, fd: int = -1) -> None:
    """Read the description of a terminal, by default that of `TERM`."""
    if fd == -1:
        if _sys.stdout is None:
            raise error("lost sys.stdout")
        fd = _sys.stdout.fileno()
    if "setupterm" not in _c.started:
        status = _ctypes.c_int()
        if _c.call("setupterm", "i:sip", term and str.encode(term), fd, _ctypes.byref(status)) == ERR:
            raise error(f"setupterm: could not find {'terminal' if status.value == 0 else 'terminfo database'}")
        _c.started.add("setupterm")


def initscr() -> window:
    """Take over the terminal, and return the window that covers it."""
    if "initscr" in _c.started:
        _c.call("wrefresh", "i:p", _screen())
        return _wrap(_screen(), is_owned=False)
    # This fails with an exception where `initscr` would end the process.
    setupterm(fd=1)
    _c.checked("initscr", "p:")
    _c.started.add("initscr")
    table = (_ctypes.c_uint * 128).in_dll(_c.library, "acs_map")
    entries = map(str.split, _LINE_DRAWING.split(";"))
    _publish({f"ACS_{name}": table[ord(character)] for character, *names in entries for name in names})
    update_lines_cols()
    return _wrap(_screen(), is_owned=False)


def update_lines_cols() -> None:
    """Make `LINES` and `COLS` the screen's size."""
    _publish({name: _c.variable(name) for name in ("LINES", "COLS")})


def _resize(name: str, lines: int, columns: int) -> None:
    _on_screen(name, "i:hh", lines, columns)
    update_lines_cols()


def resizeterm(nlines: int, ncols: int, /) -> None:
    """Give the screen a new size, and queue `KEY_RESIZE`."""
    _resize("resizeterm", nlines, ncols)


def resize_term(nlines: int, ncols: int, /) -> None:
    """Give the screen a new size."""
    _resize("resize_term", nlines, ncols)


def newwin(nlines: int, ncols: int, /, *corner: int) -> window:
    """newwin(nlines, ncols[, begin_y, begin_x]): make a window."""
    return _wrap(_on_screen("newwin", "p:iiii", nlines, ncols, *(corner or (0, 0))))


def newpad(nlines: int, ncols: int, /) -> window:
    """Make a window that may be larger than the screen."""
    return _wrap(_on_screen("newpad", "p:ii", nlines, ncols))


def getwin(file: BinaryIO, /) -> window:
    """Read a window that `putwin` wrote."""
    with _tempfile.TemporaryFile() as staging:
        staging.write(file.read())
        staging.seek(0)
        stream = _c.c_file(_os.dup(staging.fileno()), b"rb")
        try:
            return _wrap(_on_screen("getwin", "p:p", stream))
        finally:
            _c.call("fclose", "i:p", stream)


def has_extended_color_support() -> bool:
    """Say whether there can be more than 32,767 colours and pairs."""
    return hasattr(_c.library, "init_extended_pair")


def start_color() -> None:
    """Turn colours on, and define `COLORS` and `COLOR_PAIRS`."""
    _on_screen("start_color", "i:")
    _c.started.add("start_color")
    _publish({name: _c.variable(name) for name in ("COLORS", "COLOR_PAIRS")})


def _within(value: int, what: str, limit: int) -> int:
    _c.require("start_color")
    if not 0 <= value < limit:
        raise ValueError(f"{what} is {'less than 0' if value < 0 else f'greater than {limit - 1}'}.")
    return value


def _color(number: int) -> int:
    return _within(number, "Color number", _c.variable("COLORS"))


def _with_pair[T](number: int, use: Callable[[], T]) -> T:
    """Default colours add pairs beyond `COLOR_PAIRS`, so only a failure shows that a number is too large."""
    _within(number, "Color pair number", 1 << 31)
    try:
        return use()
    except error:
        _within(number, "Color pair number", _c.variable("COLOR_PAIRS"))
        raise


def init_color(color_number: int, r: int, g: int, b: int, /) -> None:
    """Define a colour by components from 0 to 1000."""
    components = [_within(component, "Color component", 1001) for component in (r, g, b)]
    _c.checked("init_extended_color", "i:iiii", _color(color_number), *components)


def color_content(color_number: int, /) -> tuple[int, ...]:
    """Return a colour's components."""
    return _c.outputs("extended_color_content", _color(color_number), 3)


def init_pair(pair_number: int, fg: int, bg: int, /) -> None:
    """Define a pair of colours. A negative one is the terminal's default."""
    colors = [-1 if color < 0 else _color(color) for color in (fg, bg)]
    _with_pair(pair_number, lambda: _c.checked("init_extended_pair", "i:iii", pair_number, *colors))


def pair_content(pair_number: int, /) -> tuple[int, ...]:
    """Return a pair's colours."""
    return _with_pair(pair_number, lambda: _c.outputs("extended_pair_content", pair_number, 2))


def color_pair(pair_number: int, /) -> int:
    """Return the attribute that draws in a pair of colours."""
    _c.require("start_color")
    return pair_number << 8 & A_COLOR


def pair_number(attr: int, /) -> int:
    """Return the pair of colours that an attribute draws in."""
    _c.require("start_color")
    return (attr & A_COLOR) >> 8


def erasechar() -> bytes:
    """Return the terminal's erase character."""
    return bytes([_on_screen("erasechar", "c:") & 0xFF])


def killchar() -> bytes:
    """Return the terminal's line-kill character."""
    return bytes([_on_screen("killchar", "c:") & 0xFF])


def has_key(key: int, /) -> bool:
    """Say whether the terminal has a key."""
    return bool(_on_screen("has_key", "i:i", key))


def keyname(key: int, /) -> bytes:
    """Return the name of a key."""
    _c.require("initscr")
    if key < 0:
        raise ValueError("invalid key number")
    return _c.call("keyname", "s:i", key) or b""


def unctrl(ch: Character, /) -> bytes:
    """Return a printable form of a character."""
    return bytes(_on_screen("unctrl", "s:c", _c.narrow(ch)))


def ungetch(ch: Character, /) -> None:
    """Make a byte or a key the next to be read."""
    _on_screen("ungetch", "i:c", _c.narrow(ch))


def unget_wch(ch: str | int, /) -> None:
    """Make a character the next to be read."""
    _on_screen("unget_wch", "i:i", ord(ch) if isinstance(ch, str) else ch)


def intrflush(flag: bool, /) -> None:
    """Say whether an interrupt discards pending output."""
    _on_screen("intrflush", "i:pb", None, flag)


def meta(yes: bool, /) -> None:
    """Say whether input has eight bits."""
    _on_screen("meta", "i:pb", _screen(), yes)


def set_escdelay(ms: int, /) -> None:
    """Set how long an escape waits for the rest of a key's sequence."""
    if ms < 0:
        raise ValueError("ms must be >= 0")
    _c.checked("set_escdelay", "i:i", ms)


def get_tabsize() -> int:
    """Return the distance between tab stops."""
    return _c.variable("TABSIZE")


def set_tabsize(size: int, /) -> None:
    """Set the distance between tab stops."""
    if size <= 0:
        raise ValueError("size must be > 0")
    _c.checked("set_tabsize", "i:i", size)


def getsyx() -> tuple[int, int]:
    """Return where the next update leaves the cursor, or (-1, -1) for anywhere."""
    screen = _screen("newscr")
    return (-1, -1) if _c.call("is_leaveok", "b:p", screen) else _wrap(screen, is_owned=False).getyx()


def setsyx(y: int, x: int, /) -> None:
    """Set what `getsyx` returns."""
    screen = _screen("newscr")
    _c.call("leaveok", "i:pb", screen, y == x == -1)
    _c.call("wmove", "i:pii", screen, y, x)


class _MouseEvent(_ctypes.Structure):
    _fields_ = [("id", _ctypes.c_short), *((axis, _ctypes.c_int) for axis in "xyz"), ("state", _ctypes.c_uint)]


def getmouse() -> tuple[int, int, int, int, int]:
    """Return the id, x, y, z and buttons of the event that `KEY_MOUSE` announced."""
    event = _MouseEvent()
    _on_screen("getmouse", "i:p", _ctypes.byref(event))
    return event.id, event.x, event.y, event.z, event.state


def ungetmouse(id: int, x: int, y: int, z: int, bstate: int, /) -> None:
    """Queue a mouse event."""
    _on_screen("ungetmouse", "i:p", _ctypes.byref(_MouseEvent(id, x, y, z, bstate)))


def mousemask(newmask: int, /) -> tuple[int, int]:
    """Choose the mouse events to report. Return those that can be, and the previous choice."""
    previous = _ctypes.c_uint()
    return _on_screen("mousemask", "c:cp", newmask & 0xFFFFFFFF, _ctypes.byref(previous)), previous.value


def _capability(function: str, result: str, name: str) -> Any:
    _c.require("setupterm")
    return _c.call(function, f"{result}:s", str.encode(name))


def tigetflag(capname: str, /) -> int:
    """Return a boolean capability, or -1 if there is none of that name."""
    return int(_capability("tigetflag", "i", capname))


def tigetnum(capname: str, /) -> int:
    """Return a numeric capability, -1 if the terminal lacks it, or -2 if there is none of that name."""
    return int(_capability("tigetnum", "i", capname))


def tigetstr(capname: str, /) -> bytes | None:
    """Return a string capability, or None."""
    address = _capability("tigetstr", "l", capname)
    return None if address in (0, -1) else _ctypes.string_at(address)


def tparm(str: bytes, /, *parameters: int) -> bytes:
    """Fill up to nine numbers into a string capability."""
    _c.require("setupterm")
    # These would take a number for the address of a string.
    if _re.search(rb"%[-+# :.\d]*[sl]", bytes.replace(str, b"%%", b"")):
        raise error("tparm() takes no string parameters")
    return bytes(_c.checked("tparm", "s:s" + "l" * 9, str, *parameters, *[0] * (9 - len(parameters))))
