"""What a profile is made of."""

import os
from typing import NamedTuple


class Place(NamedTuple):
    """A line of a function. A native function has only a name."""

    name: str
    filename: str
    first_line: int
    line: int

    def label(self, line: int) -> str:
        return f"{self.name} ({os.path.basename(self.filename)}:{line})" if self.filename else self.name


class Stack(NamedTuple):
    """The time that a thread spent in one way at one stack, whose places are outermost first.

    `activity` is `interpreted`, `compiled`, `inlined`, `native`, `collector` or `waiting`.
    """

    thread: str
    places: tuple[Place, ...]
    activity: str
    seconds: float
