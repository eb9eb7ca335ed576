"""The editor behind `readline`: the reader of the interactive prompt, for one line and without colour."""

import contextlib
import functools
import glob
import itertools
import os
import re
from _pyrepl import commands, keymap, unix_console  # type: ignore[import-not-found]
from _pyrepl.historical_reader import HistoricalReader  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from readline import _Settings

_BINDING = re.compile(r"""\s*(?:"(?P<keys>(?:\\.|[^"\\])+)"|(?P<name>[\w-]+))\s*:\s*(?P<action>\S.*?)\s*""")
_KEY_NAMES = {"tab": r"\t", "esc": r"\e", "escape": r"\e", "space": " ", "ret": r"\r", "return": r"\r"}
_ARROWS = {"A": "up", "B": "down", "C": "right", "D": "left", "F": "end", "H": "home"}
_COMMAND_NAMES = {
    "accept-line": "accept",
    "backward-char": "left",
    "backward-delete-char": "backspace",
    "delete-char": "delete",
    "forward-char": "right",
    "forward-search-history": "forward-history-isearch",
    "menu-complete": "complete",
    "reverse-search-history": "reverse-history-isearch",
}


def _quietly(function: Callable[..., object] | None, *arguments: object) -> object:
    """A hook's errors must not end the line."""
    with contextlib.suppress(Exception):
        return function(*arguments) if function else None
    return None


class _Console(unix_console.UnixConsole):
    """Echoes what is typed as plain text, which is what programs that drive a terminal look for."""

    def __init__(self, encoding: str) -> None:
        super().__init__(0, 1, encoding=encoding)
        self.ich1 = None

    def _UnixConsole__hide_cursor(self) -> None:
        """One line is redrawn too quickly to flicker."""

    def _UnixConsole__enable_bracketed_paste(self) -> None:
        """Pasted lines are to be read one at a time."""


class _Complete(commands.Command):
    def do(self) -> None:
        self.reader.complete(is_repeated=self.reader.last_command_is(_Complete))


class _InsertTab(commands.Command):
    def do(self) -> None:
        self.reader.insert("\t")


class Editor(HistoricalReader):
    buffer: list[str]
    pos: int
    keymap: tuple[tuple[str, object], ...]

    def __init__(self, settings: _Settings, encoding: str) -> None:
        super().__init__(console=_Console(encoding))
        self.settings, self.can_colorize = settings, False
        self.commands.update({"complete": _Complete, "tab-insert": _InsertTab})
        self.default_keymap = (*self.keymap, (r"\n", "accept"))
        self.bindings: list[str] | None = None

    def apply_bindings(self) -> None:
        if self.bindings == self.settings.bindings:
            return
        self.bindings, self.keymap = self.settings.bindings.copy(), self.default_keymap
        self.bind(r"\t", "tab-insert")
        for binding in filter(None, map(_BINDING.fullmatch, self.bindings)):
            before = self.keymap
            try:
                self.bind(self._keys(binding), self._command(binding["action"]))
            except keymap.KeySpecError, KeyError, IndexError:
                self.keymap = before

    @staticmethod
    def _keys(binding: re.Match[str]) -> str:
        if keys := binding["keys"]:
            return re.sub(r"\\e[\[O]([A-DFH])", lambda arrow: rf"\<{_ARROWS[arrow[1]]}>", keys)
        *modifiers, key = binding["name"].lower().split("-")
        return "".join(rf"\{modifier[0].upper()}-" for modifier in modifiers) + _KEY_NAMES.get(key, key)

    def _command(self, action: str) -> type:
        """The command with this name, or one that types a quoted text."""
        if action[0] not in "\"'":
            return self.commands[_COMMAND_NAMES.get(action, action)]
        text = re.sub(r"\\(.)", lambda escape: {"t": "\t"}.get(escape[1], escape[1]), action[1:-1])
        return type("Macro", (commands.Command,), {"do": lambda command: command.reader.insert(text)})

    def _with_tabs_expanded[T](self, measure: Callable[[], T]) -> T:
        """The reader takes a tab to be one column wide."""
        buffer, position = self.buffer, self.pos
        if "\t" not in buffer:
            return measure()
        self.buffer, self.pos = list("".join(buffer).expandtabs(4)), len("".join(buffer[:position]).expandtabs(4))
        try:
            return measure()
        finally:
            self.buffer, self.pos = buffer, position

    def calc_screen(self) -> list[str]:
        self.last_refresh_cache.invalidated = True
        return self._with_tabs_expanded(super().calc_screen)

    def pos2xy(self) -> tuple[int, int]:
        return self._with_tabs_expanded(super().pos2xy)

    def run_hooks(self) -> None:
        """Keep a GUI's event loop going. Unlike the prompt, leave the reporting of threads' exceptions alone."""
        _quietly(self.console.input_hook)

    def error(self, msg: str = "") -> None:
        self.console.beep()

    def finish(self) -> None:
        """The history is `readline`'s to add to."""

    def _completions(self, word: str) -> list[str]:
        if self.settings.completer is None:
            return sorted(path + "/" * os.path.isdir(path) for path in glob.glob(glob.escape(word) + "*"))
        offers = (_quietly(self.settings.completer, word, state) for state in itertools.count())
        return sorted({str(offer) for offer in itertools.takewhile(lambda offer: isinstance(offer, str), offers)})

    def complete(self, *, is_repeated: bool) -> None:
        """Extend the word at the cursor as far as its completions agree, or list them the second time."""
        start = end = self.pos
        while start > 0 and self.buffer[start - 1] not in self.settings.delimiters:
            start -= 1
        word = "".join(self.buffer[start:end])
        self.settings.completed, self.settings.completion_type = (start, end), ord("?" if is_repeated else "\t")
        matches = self._completions(word)
        shared = os.path.commonprefix(matches)
        if matches == [word]:
            return
        if len(matches) == 1 or len(shared) > len(word):
            del self.buffer[start:end]
            self.pos = start
            self.insert(shared)
        elif matches and is_repeated:
            self._list(shared, matches)
        else:
            self.error()

    def _list(self, shared: str, matches: list[str]) -> None:
        self.console.finish()
        self.console.restore()
        if self.settings.display_hook:
            _quietly(self.settings.display_hook, shared, matches, max(map(len, matches)))
        else:
            width = max(map(len, matches)) + 2
            rows = -(-len(matches) // max(self.console.width // width, 1))
            for row in range(rows):
                print("".join(match.ljust(width) for match in matches[row::rows]).rstrip(), flush=True)
        self.console.prepare()
        self.dirty = True

    def _start(self) -> None:
        _quietly(self.settings.startup_hook)
        self.refresh()
        _quietly(self.settings.pre_input_hook)

    def read(self, prompt: str) -> str:
        self.apply_bindings()
        self.ps1 = self.ps2 = prompt
        self.history = self.settings.history
        self.settings.editor = self
        try:
            return str(self.readline(self._start))
        finally:
            self.settings.editor, self.settings.line = None, self.get_unicode()


@functools.cache
def _editor(settings: _Settings, encoding: str) -> Editor | None:
    try:
        return Editor(settings, encoding)
    except unix_console._error:
        return None


def read_line(settings: _Settings, prompt: str, encoding: str) -> str | None:
    """Return None if the terminal cannot move its cursor, or if a line is being edited already."""
    editor = _editor(settings, encoding)
    if editor is None or settings.editor is not None:
        return None
    try:
        return editor.read(prompt)
    except EOFError:
        raise EOFError from None
