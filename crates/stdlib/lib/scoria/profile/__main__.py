"""`scoria -m scoria.profile`."""

import argparse
import atexit
import os
import runpy
import signal
import sys

from . import DEFAULT_RATE, MAX_RATE, Profile


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("scoria -m scoria.profile", "%(prog)s [OPTIONS] (SCRIPT | -m MODULE) [ARGS]")
    parser.description = "Run a program, and show where its threads and tasks spend their time."
    parser.add_argument("-o", "--output", metavar="FILE", help="write a .svg, .json or .folded file, not a table")
    parser.add_argument("--clock", choices=["cpu", "wall"], default="cpu", help="wall time includes waiting")
    rate_help = f"samples a second, up to {MAX_RATE} (default: {DEFAULT_RATE})"
    parser.add_argument("--rate", type=int, default=DEFAULT_RATE, help=rate_help)
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, not a script")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="the script or module, and its arguments")
    return parser


def finish_when_terminated(profile: Profile) -> None:
    """Services are stopped by SIGTERM. It still ends the process, and a program may install a handler of its own."""

    def terminate(number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        try:
            profile.__exit__()
        finally:
            signal.raise_signal(number)

    def restore_in_child() -> None:
        if signal.getsignal(signal.SIGTERM) is terminate:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, terminate)
        os.register_at_fork(after_in_child=restore_in_child)


def main() -> None:
    parser = make_parser()
    options = parser.parse_args()
    if not options.program:
        parser.error("name a script, or a module after -m")
    target = options.program[0]
    try:
        if not options.is_module:
            os.stat(target)
        profile = Profile(options.output, clock=options.clock, rate=options.rate).__enter__()
    except (OSError, ValueError) as error:
        parser.error(str(error))
    # At exit, so that threads which outlive the main one are covered.
    atexit.register(profile.__exit__)
    finish_when_terminated(profile)
    sys.argv[:] = options.program
    if options.is_module:
        runpy.run_module(target, run_name="__main__", alter_sys=True)
        return
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(target))
    runpy.run_path(target, run_name="__main__")


if __name__ == "__main__":
    main()
