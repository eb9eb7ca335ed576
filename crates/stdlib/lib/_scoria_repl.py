"""The interactive prompt."""

import codeop
import itertools
import linecache
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

_statement_numbers = itertools.count()


def _read_line(name: str) -> str:
    """Show the prompt that `sys` has under this name, keeping it out of redirected output."""
    try:
        prompt = str(getattr(sys, name))
    except Exception:
        prompt = ""
    if sys.stdin.isatty() and sys.stdout.isatty():
        return input(prompt)
    sys.stdout.flush()
    sys.stderr.write(prompt)
    sys.stderr.flush()
    line: str = sys.stdin.readline()
    if not line:
        raise EOFError
    if not line.endswith("\n"):
        sys.stderr.write("\n")
    return line.removesuffix("\n")


def _read_statement(compiler: codeop.CommandCompiler) -> CodeType:
    filename = f"<stdin-{next(_statement_numbers)}>"
    source = _read_line("ps1")
    try:
        while (code := compiler(source, filename)) is None:
            try:
                source += "\n" + _read_line("ps2")
            except EOFError:
                sys.stderr.write("\n")
                code = compiler.compiler(source + "\n", filename, "single", incomplete_input=False)  # type: ignore[call-arg]
                break
    except SyntaxError as error:
        error.filename = "<stdin>"
        if error.text is None and error.lineno:
            error.text = "".join(source.split("\n")[error.lineno - 1 : error.lineno])
        raise
    linecache._register_code(code, source + "\n", "<stdin>")  # type: ignore[attr-defined]
    return code


def _report(error: BaseException, *, has_run: bool) -> None:
    """Print an exception without the prompt's own frames."""
    traceback = error.__traceback__.tb_next if has_run and error.__traceback__ else None
    sys.last_exc = sys.last_value = error.with_traceback(traceback)
    sys.last_type, sys.last_traceback = type(error), traceback
    try:
        sys.excepthook(type(error), error, traceback)
    except Exception as failure:
        for title, shown in ("Error in sys.excepthook:", failure), ("\nOriginal exception was:", error):
            print(title, file=sys.stderr)
            sys.__excepthook__(type(shown), shown, shown.__traceback__)


def basic() -> None:
    """Run statements in `__main__` until the input ends."""
    vars(sys).setdefault("ps1", ">>> ")
    vars(sys).setdefault("ps2", "... ")
    compiler = codeop.CommandCompiler()
    while True:
        code = failure = None
        try:
            code = _read_statement(compiler)
            exec(code, vars(sys.modules["__main__"]))
        except SystemExit:
            raise
        except BaseException as error:
            failure = error
        if code is None and isinstance(failure, EOFError | KeyboardInterrupt):
            sys.stderr.write("\n")
        if code is None and isinstance(failure, EOFError | OSError):
            return
        if failure is not None:
            _report(failure, has_run=code is not None)
        if sys.stdin is None or sys.stdin.closed:
            return


def start() -> None:
    """Run the full-screen prompt if the terminal allows it."""
    wants_basic = not sys.flags.ignore_environment and os.environ.get("PYTHON_BASIC_REPL")
    if wants_basic or not sys.stdin.isatty():
        return basic()
    from _pyrepl.main import interactive_console  # type: ignore[import-not-found]

    interactive_console(sys.modules["__main__"])
