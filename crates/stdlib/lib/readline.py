"""Line editing, history and completion for `input()`, with the interface of GNU Readline.

This module only keeps the settings. The editor is loaded when a line is first read from a terminal.
"""

# Signatures must be readable without the names that only type checkers import.
from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TextIO

    from _scoria_line_editor import Editor

    type Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

# These name the syntax of bindings and the version of the interface that programs may expect.
backend = "readline"
_READLINE_VERSION = _READLINE_RUNTIME_VERSION = 0x0802
_READLINE_LIBRARY_VERSION = "8.2"


class _Settings:
    def __init__(self) -> None:
        self.history: list[str] = []
        self.history_length = -1
        self.adds_to_history = True
        self.completer: Callable[[str, int], str | None] | None = None
        self.delimiters = " \t\n`~!@#$%^&*()-=+[{]}\\|;:'\",<>/?"
        self.completed = (0, 0)
        self.completion_type = 0
        self.startup_hook: Callable[[], object] | None = None
        self.pre_input_hook: Callable[[], object] | None = None
        self.display_hook: Callable[[str, list[str], int], object] | None = None
        # The lines of init files, which the editor interprets.
        self.bindings: list[str] = []
        self.init_file: Path | None = None
        # The line, while no editor holds it.
        self.line = ""
        self.editor: Editor | None = None


_settings = _Settings()


def _read_line(stdin: TextIO, stdout: TextIO, prompt: object) -> str | None:
    """What `input()` calls. It returns None if the line cannot be edited."""
    try:
        if (stdin.fileno(), stdout.fileno()) != (0, 1) or not os.isatty(0) or not os.isatty(1):
            return None
    except AttributeError, OSError, ValueError:
        return None
    from _scoria_line_editor import read_line

    stdout.flush()
    line = read_line(_settings, str(prompt), stdin.encoding)
    if line and _settings.adds_to_history and _settings.history[-1:] != [line]:
        add_history(line)
    return line


def _text(value: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"argument must be str, not {type(value).__name__}")
    return value


def _hook[T](name: str, function: T) -> T:
    if function is not None and not callable(function):
        raise TypeError(f"set_{name}(func): argument not callable")
    return function


def parse_and_bind(string: str, /) -> None:
    """Carry out one line of an init file, such as `tab: complete`."""
    if _text(string) in _settings.bindings:
        _settings.bindings.remove(string)
    _settings.bindings.append(string)


def read_init_file(filename: Path | None = None, /) -> None:
    """Carry out the key bindings of a file, by default the last one read or the user's `.inputrc`."""
    path = filename or _settings.init_file or os.environ.get("INPUTRC") or os.path.expanduser("~/.inputrc")
    applies: list[bool] = []
    with open(path, encoding="utf-8", errors="surrogateescape") as file:
        for line in file:
            match line.lower().split():
                case ["$if", *condition]:
                    applies.append(condition in (["python"], ["mode=emacs"]))
                case ["$else"] if applies:
                    applies[-1] = not applies[-1]
                case ["$endif"]:
                    del applies[-1:]
                case [_, *_] if all(applies):
                    parse_and_bind(line.strip())
    _settings.init_file = path


def get_line_buffer() -> str:
    """Return the line that is being edited."""
    return _settings.editor.get_unicode() if _settings.editor else _settings.line


def insert_text(string: str, /) -> None:
    """Insert text at the cursor."""
    if _settings.editor:
        _settings.editor.insert(_text(string))
    else:
        _settings.line += _text(string)


def redisplay() -> None:
    """Show the line as it now is."""
    if _settings.editor:
        _settings.editor.refresh()


def _history_file(filename: Path | None) -> Path:
    return os.path.expanduser("~/.history") if filename is None else os.fspath(filename)


def _read_entries(filename: Path | None) -> list[str]:
    with open(_history_file(filename), "rb") as file:
        return [os.fsdecode(line) for line in file.read().splitlines() if line]


def _latest(entries: list[str], count: int) -> bytes:
    kept = entries if count < 0 else entries[max(len(entries) - count, 0) :]
    return b"".join(os.fsencode(entry) + b"\n" for entry in kept)


def _replace_file(filename: Path | None, contents: bytes) -> None:
    """A failed write must not lose the history that was there."""
    path = os.fsdecode(os.path.realpath(_history_file(filename)))
    is_regular = os.path.isfile(path)
    staging = f"{path}.{os.getpid()}.tmp" if is_regular else path
    with open(staging, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(contents)
    if is_regular:
        os.replace(staging, path)


def read_history_file(filename: Path | None = None, /) -> None:
    """Add the lines of a file, by default `~/.history`, to the history."""
    _settings.history += _read_entries(filename)


def write_history_file(filename: Path | None = None, /) -> None:
    """Save the history, up to the length that was set, in place of what a file held."""
    _replace_file(filename, _latest(_settings.history, _settings.history_length))


def append_history_file(nelements: int, filename: Path | None = None, /) -> None:
    """Add the newest lines of the history to a file that exists."""
    if nelements < 0:
        raise ValueError("nelements must be positive")
    with open(os.open(_history_file(filename), os.O_WRONLY | os.O_APPEND), "ab") as file:
        file.write(_latest(_settings.history, nelements))
    if _settings.history_length >= 0:
        _replace_file(filename, _latest(_read_entries(filename), _settings.history_length))


def get_history_length() -> int:
    """Return the most lines that a history file gets. A negative number means all."""
    return _settings.history_length


def set_history_length(length: int, /) -> None:
    """Set the most lines that a history file gets."""
    _settings.history_length = range(length).stop


def get_current_history_length() -> int:
    """Return the number of lines in the history."""
    return len(_settings.history)


def add_history(string: str, /) -> None:
    """Add a line to the history."""
    _settings.history.append(_text(string))


def clear_history() -> None:
    """Empty the history."""
    _settings.history.clear()


def get_history_item(index: int, /) -> str | None:
    """Return a line of the history, counting from 1, or None."""
    return _settings.history[index - 1] if 1 <= index <= len(_settings.history) else None


def _position(position: int) -> int:
    if position < 0:
        raise ValueError("History index cannot be negative")
    if position >= len(_settings.history):
        raise ValueError(f"No history item at position {position}")
    return position


def remove_history_item(pos: int, /) -> None:
    """Remove a line of the history, counting from 0."""
    del _settings.history[_position(pos)]


def replace_history_item(pos: int, line: str, /) -> None:
    """Replace a line of the history, counting from 0."""
    _settings.history[_position(pos)] = _text(line)


def set_auto_history(enabled: bool, /) -> None:
    """Say whether each line that is read goes into the history."""
    _settings.adds_to_history = bool(enabled)


def set_startup_hook(function: Callable[[], object] | None = None, /) -> None:
    """Have a function called before each prompt is shown."""
    _settings.startup_hook = _hook("startup_hook", function)


def set_pre_input_hook(function: Callable[[], object] | None = None, /) -> None:
    """Have a function called after each prompt is shown."""
    _settings.pre_input_hook = _hook("pre_input_hook", function)


def set_completer(function: Callable[[str, int], str | None] | None = None, /) -> None:
    """Complete words with `function(text, state)`, called with 0, 1, 2 and so on until it returns None."""
    _settings.completer = _hook("completer", function)


def get_completer() -> Callable[[str, int], str | None] | None:
    """Return the completion function, or None."""
    return _settings.completer


def set_completion_display_matches_hook(function: Callable[[str, list[str], int], object] | None = None, /) -> None:
    """Have `function(substitution, matches, longest_length)` list the possible completions."""
    _settings.display_hook = _hook("completion_display_matches_hook", function)


def get_completer_delims() -> str:
    """Return the characters that end a word for completion."""
    return _settings.delimiters


def set_completer_delims(string: str, /) -> None:
    """Set the characters that end a word for completion."""
    _settings.delimiters = _text(string)


def get_completion_type() -> int:
    """Return the code of a tab while a word is being completed, or of `?` while its completions are listed."""
    return _settings.completion_type


def get_begidx() -> int:
    """Return where in the line the word being completed starts."""
    return _settings.completed[0]


def get_endidx() -> int:
    """Return where in the line the word being completed ends."""
    return _settings.completed[1]
