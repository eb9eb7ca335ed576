"""What is particular to Scoria: its call stack, its counters and its JIT."""

from typing import NamedTuple

from _scoria import awaiting_calls as _awaiting_calls
from _scoria import calls as _calls
from _scoria import stats

from . import jit

__all__ = ["Call", "await_stack", "call_stack", "jit", "stats"]


class Call(NamedTuple):
    """A call in progress."""

    qualname: str
    filename: str
    lineno: int


def call_stack() -> list[Call]:
    """The calls in progress on this thread, outermost first. It makes no frame objects."""
    return [Call(*call) for call in _calls()[:0:-1]]


def await_stack() -> list[Call]:
    """Like `call_stack()`, with the tasks that await the running one placed between the event loop and it."""
    return [Call(*call) for call in _awaiting_calls()[:0:-1]]
