"""Drawing on a character-cell terminal, and reading its keys."""

import contextlib as _contextlib
from _curses import *
from _curses import cbreak, echo, endwin, error, initscr, nocbreak, noecho, start_color
from collections.abc import Callable as _Callable


def wrapper[T](func: _Callable[..., T], /, *args: object, **kwds: object) -> T:
    """Call `func(screen, *args, **kwds)` with the terminal set up, and restore it however the call ends."""
    screen = initscr()
    with _contextlib.ExitStack() as restore:
        restore.callback(endwin)
        noecho()
        restore.callback(echo)
        cbreak()
        restore.callback(nocbreak)
        screen.keypad(True)
        restore.callback(screen.keypad, False)
        with _contextlib.suppress(error):
            start_color()
        return func(screen, *args, **kwds)
