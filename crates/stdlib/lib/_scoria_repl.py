"""The interactive prompt."""

import code
import os
import sys


class _Console(code.InteractiveConsole):
    """Takes its prompts from `sys` each time, and keeps them out of redirected output."""

    def raw_input(self, prompt: object = "") -> str:
        if sys.stdin.isatty() and sys.stdout.isatty():
            return input(prompt)
        sys.stdout.flush()
        self.write(str(prompt))
        sys.stderr.flush()
        if line := sys.stdin.readline():
            return line.removesuffix("\n")
        if self.buffer:
            return ""
        raise EOFError


def basic() -> None:
    _Console(vars(sys.modules["__main__"]), "<stdin>").interact(banner="", exitmsg="")


def start() -> None:
    """Run the full-screen prompt if the terminal allows it."""
    wants_basic = not sys.flags.ignore_environment and os.environ.get("PYTHON_BASIC_REPL")
    if sys.stdin.isatty() and not wants_basic:
        try:
            from _pyrepl.main import interactive_console  # type: ignore[import-not-found]
        except ImportError:
            pass
        else:
            return interactive_console(sys.modules["__main__"])
    return basic()
