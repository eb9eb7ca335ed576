"""The state of the JIT."""

from _scoria import is_compiled
from _scoria import jit_stats as stats

__all__ = ["is_compiled", "stats"]
