"""The warning about a resource that was never closed names the object, so that its origin can be shown."""

import gc
import os
import socket
import sqlite3
import tracemalloc
import warnings

tracemalloc.start()
for make in (lambda: open(os.devnull), lambda: socket.socket(), lambda: os.scandir(), lambda: sqlite3.connect("")):
    with warnings.catch_warnings(record=True, action="always") as caught:
        kind = type(make())
        gc.collect()
    (warning,) = caught
    assert warning.category is ResourceWarning and type(warning.source) is kind
    assert tracemalloc.get_object_traceback(warning.source)[-1].lineno == make.__code__.co_firstlineno
