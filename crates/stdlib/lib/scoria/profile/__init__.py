"""A sampling profiler that covers every thread, and charges a task's time to the tasks that await it."""

import os
import sys
import threading
from typing import Literal, Self

import _scoria_sampler

from ._output import renderer_for, table
from ._stacks import Place, Stack

__all__ = ["DEFAULT_RATE", "MAX_RATE", "Place", "Profile", "Stack"]

DEFAULT_RATE = 200
MAX_RATE = 10_000


class Profile:
    """Profiles the body of a `with` statement, however that ends.

    The result goes to `output`, as its ending (`.svg`, `.json` or `.folded`) says, or else as a table to standard error.
    Afterwards it is also in `stacks`. `rate` is in samples a second.
    """

    def __init__(
        self,
        output: str | os.PathLike[str] | None = None,
        *,
        clock: Literal["cpu", "wall"] = "cpu",
        rate: int = DEFAULT_RATE,
    ) -> None:
        if clock not in ("cpu", "wall"):
            raise ValueError(f"clock must be 'cpu' or 'wall', not {clock!r}")
        if not 1 <= rate <= MAX_RATE:
            raise ValueError(f"rate must be from 1 to {MAX_RATE}, not {rate}")
        # The program may change directory.
        self._path = None if output is None else os.path.abspath(output)
        self._render = table if output is None else renderer_for(os.fspath(output))
        self._clock, self._rate = clock, rate
        self._process: int | None = None
        self.stacks: list[Stack] = []

    def __enter__(self) -> Self:
        if self._path:
            # Fail now and not after the run, without emptying an earlier profile yet.
            open(self._path, "ab").close()
        _scoria_sampler.start(self._rate, self._clock == "wall")
        self._process = os.getpid()
        return self

    def __exit__(self, *exception: object) -> None:
        # The child of a fork is not profiled, and must not overwrite its parent's result.
        if self._process != os.getpid():
            return
        rows, self._process = _scoria_sampler.stop(), None
        names = {thread.ident: thread.name for thread in threading.enumerate()}
        stacks = (
            Stack(names.get(thread, "ended threads"), _without_launcher(places), activity, seconds)
            for thread, places, activity, seconds in rows
        )
        self.stacks = [stack for stack in stacks if stack.places]
        text = self._render(self.stacks, "CPU time" if self._clock == "cpu" else "Wall time")
        if self._path:
            with open(self._path, "w", encoding="utf-8") as file:
                file.write(text)
        else:
            print(text, end="", file=sys.__stderr__)


def _without_launcher(places: tuple[tuple[str, str, int, int], ...]) -> tuple[Place, ...]:
    """Leave out the calls that started the program."""
    folder = os.path.dirname(__file__)
    for index, (_, filename, _, _) in enumerate(places):
        if filename and filename != "<frozen runpy>" and not filename.startswith(folder):
            return tuple(map(Place._make, places[index:]))
    return ()
