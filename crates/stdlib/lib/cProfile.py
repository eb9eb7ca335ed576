"""A deterministic profiler, with the interface of `profile` and a native core."""

# Signatures must be readable without the names that only type checkers import.
from __future__ import annotations

import _lsprof
import profile as _profile
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType
    from typing import Any, Self

    type Label = tuple[str, int, str]

__all__ = ["Profile", "run", "runctx"]


def label(code: CodeType | str) -> Label:
    """Return the file, line and name by which `pstats` knows a function. Native ones sort last."""
    return ("~", 0, code) if isinstance(code, str) else (code.co_filename, code.co_firstlineno, code.co_name)


class Profile(_lsprof.Profiler):
    """Profile(timer=None, timeunit=0.0, subcalls=True, builtins=True)

    Counts and times calls between `enable()` and `disable()`, or inside a `with` block.
    """

    stats: dict[Label, tuple[int, int, float, float, dict[Label, tuple[Any, ...]]]]

    def __enter__(self) -> Self:
        self.enable()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self.disable()

    def run(self, cmd: str | CodeType) -> Self:
        """Profile a statement in the namespace of `__main__`."""
        namespace = vars(sys.modules["__main__"])
        return self.runctx(cmd, namespace, namespace)

    def runctx(self, cmd: str | CodeType, globals: dict[str, Any], locals: dict[str, Any] | None) -> Self:
        """Profile a statement in the given namespaces."""
        self.enable()
        try:
            exec(cmd, globals, locals)
            return self
        finally:
            self.disable()

    def runcall[T](self, func: Callable[..., T], /, *args: object, **kw: object) -> T:
        """Profile one call, and return its result."""
        self.enable()
        try:
            return func(*args, **kw)
        finally:
            self.disable()

    def create_stats(self) -> None:
        """Stop profiling, and put the results in `stats`."""
        self.disable()
        self.snapshot_stats()

    def snapshot_stats(self) -> None:
        """Put the results so far in `stats`."""
        entries = self.getstats()
        self.stats = {}
        for entry in entries:
            outermost = entry.callcount - entry.reccallcount
            self.stats[label(entry.code)] = (outermost, entry.callcount, entry.inlinetime, entry.totaltime, {})
        for entry in entries:
            caller = label(entry.code)
            for call in entry.calls or ():
                if callee := self.stats.get(label(call.code)):
                    share = (call.callcount, call.callcount - call.reccallcount, call.inlinetime, call.totaltime)
                    earlier = callee[-1].get(caller, (0, 0, 0, 0))
                    callee[-1][caller] = tuple(map(sum, zip(share, earlier, strict=True)))

    def print_stats(self, sort: Any = -1) -> None:
        """Print the results, sorted by one key or a tuple of them."""
        import pstats

        pstats.Stats(self).strip_dirs().sort_stats(*(sort if isinstance(sort, tuple) else [sort])).print_stats()

    def dump_stats(self, file: str) -> None:
        """Write the results to a file that `pstats` can read."""
        import marshal

        self.create_stats()
        with open(file, "wb") as output:
            marshal.dump(self.stats, output)


_runner: Any = _profile._Utils(Profile)  # type: ignore[attr-defined]


def run(statement: str, filename: str | None = None, sort: Any = -1) -> None:
    """Profile a statement in `__main__`, and print the results or write them to a file."""
    _runner.run(statement, filename, sort)


def runctx(
    statement: str | CodeType,
    globals: dict[str, Any],
    locals: dict[str, Any] | None,
    filename: str | None = None,
    sort: Any = -1,
) -> None:
    """Like `run`, in the given namespaces."""
    _runner.runctx(statement, globals, locals, filename, sort)


def _become_main(path: str) -> tuple[CodeType, dict[str, Any]]:
    """Compile a script, and give it a fresh `__main__` in which pickle and multiprocessing find its names."""
    import io
    import os
    from types import ModuleType

    with io.open_code(path) as script:
        code = compile(script.read(), path, "exec")
    sys.path.insert(0, os.path.dirname(path))
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__file__=path, __cached__=None)
    return code, vars(module)


def main() -> None:
    import optparse
    import os
    import pstats
    import runpy

    parser = optparse.OptionParser("cProfile.py [-o FILE] [-s KEY] [-m MODULE | SCRIPT] [ARGUMENT] ...")
    parser.disable_interspersed_args()
    parser.add_option("-o", "--outfile", help="write the results to this file, and do not print them")
    keys = sorted(pstats.Stats.sort_arg_dict_default)
    parser.add_option("-s", "--sort", default=2, choices=keys, help="sort the printed results by this key")
    parser.add_option("-m", dest="is_module", action="store_true", help="profile a module, not a script")
    options, arguments = parser.parse_args()
    if not arguments:
        parser.print_usage()
        sys.exit(2)
    sys.argv[:] = arguments
    # The program may change directory.
    destination = options.outfile and os.path.abspath(options.outfile)
    statement: str | CodeType = "run_module(name, run_name='__main__')"
    namespace = {"run_module": runpy.run_module, "name": arguments[0]}
    if not options.is_module:
        statement, namespace = _become_main(arguments[0])
    try:
        runctx(statement, namespace, None, destination, options.sort)
    except BrokenPipeError as error:
        # Flushing at exit would fail again.
        sys.stdout = None
        sys.exit(error.errno)


if __name__ == "__main__":
    main()
