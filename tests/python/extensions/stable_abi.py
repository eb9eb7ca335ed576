"""The parts of the stable ABI that run code or are meant for embedding, called in a running process."""

import ctypes
import sys
import threading
from ctypes import POINTER, PYFUNCTYPE, byref, c_char_p, c_int, c_ssize_t, c_void_p, c_wchar_p, py_object, pythonapi


def api(name, result, *parameters):
    return PYFUNCTYPE(result, *parameters)((name, pythonapi))


def vector(*items):
    return (py_object * len(items))(*items), len(items)


VECTOR = POINTER(py_object), c_int
evaluate = api("PyEval_EvalCodeEx", py_object, *[py_object] * 3, *VECTOR * 3, c_void_p, c_void_p)


def enclose(free):
    return lambda first, second, third, *, last: (first, second, third, last, free, shared)  # noqa: F821


function, last = enclose("free"), {"last": 4.5}
keywords = vector("second", 2)[0], 1
extras = id(last), id(function.__closure__)
result = evaluate(function.__code__, {"shared": 0}, {}, *vector(1), *keywords, *vector(3), *extras)
assert result == (1, 2, 3, 4.5, "free", 0), result
scope = {"given": 20}
evaluate(compile("made = given + 1", "<test>", "exec"), {}, scope, *vector() * 3, None, None)
assert scope["made"] == 21

if "Scoria" in sys.version:
    # Scoria's own answers: a frame from C runs its code afresh, and there is one interpreter.
    thread = api("PyThreadState_Get", c_void_p)()
    new_frame = api("PyFrame_New", py_object, c_void_p, py_object, py_object, c_void_p)
    frame = new_frame(thread, compile("given * 2", "<test>", "eval"), scope, None)
    assert api("PyEval_EvalFrame", py_object, py_object)(frame) == 40
    assert api("Py_NewInterpreter", c_void_p)() is None

import_frozen = api("PyImport_ImportFrozenModule", c_int, c_char_p)
assert import_frozen(b"no_such_module") == 0
assert import_frozen(b"genericpath") == 1

api("PySys_AddXOption", None, c_wchar_p)("colour=deep=blue")
api("PySys_AddXOption", None, c_wchar_p)("plain")
assert (sys._xoptions["colour"], sys._xoptions["plain"]) == ("deep=blue", True)
api("PySys_AddWarnOption", None, c_wchar_p)("ignore")
assert sys.warnoptions[-1] == "ignore" and api("PySys_HasWarnOptions", c_int)() == 1
api("PySys_ResetWarnOptions", None)()
assert sys.warnoptions == []
api("PySys_SetPath", None, c_wchar_p)("/one:/two")
api("PySys_SetArgvEx", None, c_int, POINTER(c_wchar_p), c_int)(2, (c_wchar_p * 2)("/dev/null", "é"), 1)
assert (sys.argv, sys.path) == (["/dev/null", "é"], ["/dev", "/one", "/two"])
count, arguments = c_int(), POINTER(c_wchar_p)()
pythonapi.Py_GetArgcArgv(byref(count), byref(arguments))
assert arguments[: count.value] == sys.orig_argv

# A thread that C starts may end itself, by unwinding its stack.
start = api("PyThread_start_new_thread", ctypes.c_ulong, c_void_p, c_void_p)
start(ctypes.cast(pythonapi.PyThread_exit_thread, c_void_p), None)
started = threading.Event()
entry = ctypes.CFUNCTYPE(None, c_void_p)(lambda _: started.set())
start(entry, None)
assert started.wait(60)

pythonapi.PyUnicode_FromFormat.restype = py_object
template = b"[%5d|%-4s|%03i|%.2s|%4U|%zd|%x|%s|%%]"
parts = -42, b"ab", -7, b"xyz", py_object("é"), c_ssize_t(-(2**63)), 255, "ü".encode()
assert pythonapi.PyUnicode_FromFormat(template, *parts) == "[  -42|ab  |-07|xy|   é|-9223372036854775808|ff|ü|%]"
