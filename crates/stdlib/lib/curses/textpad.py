"""A box of text that the user edits with Emacs's keys."""

import curses
from collections.abc import Callable
from curses import ascii


def rectangle(win: curses.window, uly: int, ulx: int, lry: int, lrx: int) -> None:
    """Draw a frame with these upper left and lower right corners."""
    for x in ulx, lrx:
        win.vline(uly + 1, x, curses.ACS_VLINE, lry - uly - 1)
    for y in uly, lry:
        win.hline(y, ulx + 1, curses.ACS_HLINE, lrx - ulx - 1)
    corners = curses.ACS_ULCORNER, curses.ACS_URCORNER, curses.ACS_LRCORNER, curses.ACS_LLCORNER
    for y, x, corner in zip((uly, uly, lry, lry), (ulx, lrx, lrx, ulx), corners, strict=True):
        win.addch(y, x, corner)


class Textbox:
    """Edits a window's contents.

    | Control and | Does |
    |---|---|
    | A, E | goes to the start or the end of the line |
    | B, F, P, N | moves left, right, up or down, as the arrow keys do |
    | D, H | deletes the character under or before the cursor |
    | K, O | clears the rest of the line, or opens a new one |
    | L | redraws |
    | J | goes to the next line, or ends the editing of a single line |
    | G | ends the editing |
    """

    def __init__(self, win: curses.window, insert_mode: bool = False) -> None:
        self.win, self.insert_mode = win, insert_mode
        self.stripspaces = 1
        self.lastcmd: int | None = None
        self._measure()
        win.keypad(True)

    def _measure(self) -> None:
        self.maxy, self.maxx = (size - 1 for size in self.win.getmaxyx())

    def _row(self, y: int) -> str:
        """The whole of a line. The cursor stays where it is."""
        cursor = self.win.getyx()
        text = self.win.instr(y, 0).decode(self.win.encoding, "replace")
        self.win.move(*cursor)
        return text

    def _end(self, y: int) -> int:
        """The column after a line's text."""
        return min(len(self._row(y).rstrip(" ")), self.maxx)

    def _reach(self, y: int) -> int:
        return self._end(y) if self.stripspaces else self.maxx

    def _put(self, y: int, x: int, character: str) -> None:
        self.win.move(y, x)
        # Drawing in the last cell would fail, or scroll.
        put = self.win.insch if (y, x) == (self.maxy, self.maxx) else self.win.addch
        put(ord(character) if character.isascii() else character)

    def _type(self, character: str) -> None:
        y, x = self.win.getyx()
        following = self._row(y)[x:] + "".join(map(self._row, range(y + 1, self.maxy + 1))) if self.insert_mode else ""
        self._put(y, x, character)
        cursor = self.win.getyx()
        # The text up to the next blank is pushed along, on to the next line if need be.
        last = len(following) if following[: self.maxx + 1 - x][-1:] != " " else self.maxx + 1 - x
        for offset, moved in enumerate(following[: last - 1], y * (self.maxx + 1) + x + 1):
            self._put(*divmod(offset, self.maxx + 1), moved)
        self.win.move(*cursor)

    def do_command(self, ch: int | str) -> int:
        """Carry out one key. Return 0 if it ends the editing, and otherwise 1."""
        self._measure()
        win, (y, x) = self.win, self.win.getyx()
        key = self.lastcmd = ord(ch) if isinstance(ch, str) else ch
        if (
            ascii.isprint(key)
            or key > ascii.DEL
            and (isinstance(ch, str) or key < curses.KEY_MIN)
            and chr(key).isprintable()
        ):
            self._type(chr(key))
            return 1
        match key:
            case ascii.BEL:
                return 0
            case ascii.NL if self.maxy == 0:
                return 0
            case ascii.SOH:
                win.move(y, 0)
            case ascii.ENQ:
                win.move(y, self._reach(y))
            case ascii.STX | curses.KEY_LEFT | ascii.BS | curses.KEY_BACKSPACE | ascii.DEL:
                if x > 0 or y > 0:
                    win.move(*((y, x - 1) if x > 0 else (y - 1, self._reach(y - 1))))
                if key not in (ascii.STX, curses.KEY_LEFT):
                    win.delch()
            case ascii.ACK | curses.KEY_RIGHT if x < self.maxx:
                win.move(y, x + 1)
            case ascii.ACK | curses.KEY_RIGHT | ascii.NL if y < self.maxy:
                win.move(y + 1, 0)
            case ascii.SO | curses.KEY_DOWN if y < self.maxy:
                win.move(y + 1, min(x, self._end(y + 1)))
            case ascii.DLE | curses.KEY_UP if y > 0:
                win.move(y - 1, min(x, self._end(y - 1)))
            case ascii.EOT:
                win.delch()
            case ascii.VT if x == 0 and self._end(y) == 0:
                win.deleteln()
            case ascii.VT:
                win.clrtoeol()
            case ascii.SI:
                win.insertln()
            case ascii.FF:
                win.refresh()
        return 1

    def gather(self) -> str:
        """Return the text. With `stripspaces`, blank lines are left out and others end in at most one space."""
        self._measure()
        rows = [self._row(y) for y in range(self.maxy + 1)]
        if self.stripspaces:
            rows = [row[: len(row.rstrip(" ")) + 1] for row in rows if row.strip(" ")]
        return "".join(row + "\n" * (self.maxy > 0) for row in rows)

    def edit(self, validate: Callable[[int], int] | None = None) -> str:
        """Let the user edit, and return the text. `validate` may change each key, or drop it by returning 0."""
        while True:
            key = self.win.get_wch()
            # Only a character beyond ASCII stays a str, since its code could be mistaken for a key's.
            typed = ord(key) if isinstance(key, str) and key.isascii() else key
            if command := validate(typed) if validate else typed:  # type: ignore[arg-type]
                if not self.do_command(command):
                    return self.gather()
                self.win.refresh()
