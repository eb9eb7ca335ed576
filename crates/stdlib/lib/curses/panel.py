"""Windows that are stacked."""

from _curses_panel import *
