"""Windows that are stacked, by way of the system's ncurses."""

import weakref as _weakref

import _scoria_ncurses as _c
from _scoria_curses_window import window as _window

version = __version__ = "1.0"
_library = _c.load("panelw")
_panels: _weakref.WeakValueDictionary[int, panel] = _weakref.WeakValueDictionary()


class error(Exception):
    """A panel function failed."""


def _pointer_of(win: _window) -> int | None:
    if not isinstance(win, _window):
        raise TypeError(f"argument must be _curses.window, not {type(win).__name__}")
    return win._pointer


def _neighbour(function: str, pointer: int | None) -> panel | None:
    _c.require("initscr")
    return _panels.get(_c.call(function, "p:p", pointer, owner=_library))


def _delete(pointer: int, _window_in_use: list[_window]) -> None:
    _c.call("del_panel", "i:p", pointer, owner=_library)


class panel:
    """A window with a place in the stack."""

    __slots__ = ("__weakref__", "_pointer", "_shown", "_user_data")
    _pointer: int
    _user_data: object
    # In a list that the finalizer shares, since the window must outlive the panel.
    _shown: list[_window]

    def __init__(self, *arguments: object) -> None:
        raise TypeError("cannot create '_curses_panel.panel' instances")

    def _do(self, function: str, letters: str = "", *arguments: object) -> int:
        result: int = _c.call(function, f"i:p{letters}", self._pointer, *arguments, owner=_library)
        if result == _c.ERR:
            raise error(f"{function}() returned ERR")
        return result

    def above(self) -> panel | None:
        """Return the next panel up."""
        return _neighbour("panel_above", self._pointer)

    def below(self) -> panel | None:
        """Return the next panel down."""
        return _neighbour("panel_below", self._pointer)

    def top(self) -> None:
        """Go to the top of the stack."""
        self._do("top_panel")

    def bottom(self) -> None:
        """Go to the bottom of the stack."""
        self._do("bottom_panel")

    def hide(self) -> None:
        """Leave the stack."""
        self._do("hide_panel")

    def show(self) -> None:
        """Come back, at the top of the stack."""
        self._do("show_panel")

    def hidden(self) -> bool:
        """Say whether the panel is out of the stack."""
        return bool(self._do("panel_hidden"))

    def move(self, y: int, x: int, /) -> None:
        """Move the window's corner."""
        self._do("move_panel", "ii", y, x)

    def window(self) -> _window:
        """Return the window."""
        return self._shown[0]

    def replace(self, win: _window, /) -> None:
        """Show another window."""
        self._do("replace_panel", "p", _pointer_of(win))
        self._shown[0] = win

    def set_userptr(self, obj: object, /) -> None:
        """Keep an object with the panel."""
        self._user_data = obj

    def userptr(self) -> object:
        """Return what `set_userptr` was given."""
        try:
            return self._user_data
        except AttributeError:
            raise error("no userptr set") from None


def new_panel(win: _window, /) -> panel:
    """Put a window on top of the stack, for as long as the panel that is returned lives."""
    made = object.__new__(panel)
    made._pointer, made._shown = _c.checked("new_panel", "p:p", _pointer_of(win), owner=_library), [win]
    _panels[made._pointer] = made
    _weakref.finalize(made, _delete, made._pointer, made._shown)
    return made


def top_panel() -> panel | None:
    """Return the panel at the top of the stack."""
    return _neighbour("panel_below", None)


def bottom_panel() -> panel | None:
    """Return the panel at the bottom of the stack."""
    return _neighbour("panel_above", None)


def update_panels() -> None:
    """Prepare the next `doupdate` to show the stack."""
    _c.require("initscr")
    _c.call("update_panels", "v:", owner=_library)
