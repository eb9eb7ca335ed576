"""`scoria -m scoria.profile`."""

import atexit
import getopt
import os
import runpy
import signal
import sys
from typing import Literal, cast

from . import DEFAULT_RATE, MAX_RATE, Profile

USAGE = "usage: scoria -m scoria.profile [OPTIONS] (SCRIPT | -m MODULE) [ARGS]"
HELP = f"""{USAGE}

Run a program, and show where its threads and tasks spend their time.

  -o, --output FILE  write a .svg, .json or .folded file, not a table
  --clock CLOCK      cpu (the default) or wall, which includes waiting
  --rate RATE        samples a second, up to {MAX_RATE} (default: {DEFAULT_RATE})
  -m                 run a module, not a script"""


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


def start(options: dict[str, str], program: list[str]) -> Profile:
    if not program:
        raise ValueError("name a script, or a module after -m")
    if "-m" not in options:
        os.stat(program[0])
    clock = cast('Literal["cpu", "wall"]', options.get("--clock", "cpu"))
    output, rate = options.get("-o", options.get("--output")), int(options.get("--rate", DEFAULT_RATE))
    return Profile(output, clock=clock, rate=rate).__enter__()


def main() -> None:
    try:
        # Importing argparse would cost a short program more than all of its samples.
        pairs, program = getopt.getopt(sys.argv[1:], "hmo:", ["clock=", "help", "output=", "rate="])
        options = dict(pairs)
        if options.keys() & {"-h", "--help"}:
            return print(HELP)
        profile = start(options, program)
    except (getopt.GetoptError, OSError, ValueError) as error:
        print(f"{USAGE}\nscoria -m scoria.profile: error: {error}", file=sys.stderr)
        sys.exit(2)
    target = program[0]
    # At exit, so that threads which outlive the main one are covered.
    atexit.register(profile.__exit__)
    finish_when_terminated(profile)
    sys.argv[:] = program
    if "-m" in options:
        runpy.run_module(target, run_name="__main__", alter_sys=True)
        return
    if not sys.flags.safe_path:
        sys.path[0] = os.path.dirname(os.path.realpath(target))
    runpy.run_path(target, run_name="__main__")


if __name__ == "__main__":
    main()
