"""What is particular to Scoria: its call stack, its counters and its JIT."""

from typing import NamedTuple

from _scoria import calls as _calls
from _scoria import stats

from . import jit

__all__ = ["Call", "call_stack", "jit", "stats"]


class Call(NamedTuple):
    """A call in progress."""

    qualname: str
    filename: str
    lineno: int


def call_stack() -> list[Call]:
    """The calls in progress on this thread, outermost first. It makes no frame objects."""
    return [Call(*call) for call in _calls()[:0:-1]]
