import ctypes as c
import errno
import gc
import pickle
import struct
import threading
import unittest
import weakref

raises = unittest.TestCase().assertRaises
libc, libm = c.CDLL(None, use_errno=True), c.CDLL("libm.so.6")

text = c.create_string_buffer(32)
assert libc.snprintf(text, 32, b"%d %s %.1f %ls", -7, b"ab", c.c_double(2.5), "cd") == 12
assert text.value == b"-7 ab 2.5 cd"
assert (libc.close(-1), c.get_errno()) == (-1, errno.EBADF)
libm.powl.argtypes, libm.powl.restype = [c.c_longdouble] * 2, c.c_longdouble
assert libm.powl(2, 10) == 1024.0
libm.conj.argtypes, libm.conj.restype = [c.c_double_complex], c.c_double_complex
assert libm.conj(1 + 2j) == 1 - 2j
raises(c.ArgumentError, libm.powl, "2", 1)
split = c.CFUNCTYPE(c.c_double, c.c_double, c.POINTER(c.c_int))(("frexp", libm), ((1, "x"), (2, "exponent")))
assert split(x=48.0) == 6

numbers = (c.c_int * 5)(3, -1, 4, 1, 2**32 + 5)
compare = c.CFUNCTYPE(c.c_int, c.POINTER(c.c_int), c.POINTER(c.c_int))(lambda left, right: left[0] - right[0])
libc.qsort(numbers, 5, 4, compare)
assert numbers[:] == [-1, 1, 3, 4, 5]
assert (memoryview(numbers).format, memoryview(numbers).shape) == ("<i", (5,))

seen = []
start = c.CFUNCTYPE(c.c_void_p, c.c_void_p)(seen.append)
thread = c.c_ulong()
assert libc.pthread_create(c.byref(thread), None, start, c.c_void_p(42)) == 0
assert (libc.pthread_join(thread, None), seen) == (0, [42])


class Quotient(c.Structure):
    _fields_ = (("whole", c.c_long), ("rest", c.c_long))


class Mixed(c.Structure):
    _fields_ = (("count", c.c_short), ("weights", c.c_float * 2))


class Header(c.BigEndianStructure):
    _fields_ = (("version", c.c_uint16, 4), ("delta", c.c_int16, 12), ("name", c.c_char * 4))


libc.ldiv.restype = Quotient
quotient = pickle.loads(pickle.dumps(libc.ldiv(c.c_long(17), c.c_long(5))))
assert (quotient.whole, quotient.rest) == (3, 2)
total = c.CFUNCTYPE(c.c_double, Mixed)(lambda mixed: mixed.count + sum(mixed.weights))
assert total(Mixed(1, (0.5, 0.25))) == 1.75
header = Header(4, -2, b"ab")
assert (bytes(header), header.delta, header.name) == (b"\x4f\xfeab\0\0", -2, b"ab")

shared = bytearray(8)
c.c_int.from_buffer(shared, 4).value = 9
assert struct.unpack("ii", shared) == (0, 9)
raises(ValueError, c.c_int.from_buffer, shared, 5)
raises(ValueError, lambda: c.POINTER(c.c_int)()[0])


class Holder(c.Structure):
    _fields_ = (("target", c.POINTER(Quotient)),)


target = Quotient(8, 9)
holder, watcher = Holder(c.pointer(target)), weakref.ref(target)
del target
gc.collect()
assert watcher() is not None and holder.target.contents.rest == 9
del holder
gc.collect()
assert watcher() is None

items = [1, 2.5]
assert c.py_object(items).value is items and c.cast(id(items), c.py_object).value == [1, 2.5]
assert c.wstring_at(c.create_unicode_buffer("a\U0001f40d")) == "a\U0001f40d"

# A callback made while the caller holds the GIL.
assert c.PYFUNCTYPE(c.py_object, c.py_object)(lambda value: [value])(2.5) == [2.5]
c.pythonapi.PyLong_FromLong.restype = c.py_object
assert c.pythonapi.PyLong_FromLong(c.c_long(7)) == 7
raises(TypeError, c.pythonapi.PyLong_AsLong, c.py_object("7"))


def spin():
    try:
        started.set()
        while True:
            pass
    except LookupError as error:
        seen.append(type(error))


started, spinner = threading.Event(), threading.Thread(target=spin)
spinner.start()
started.wait()
assert c.pythonapi.PyThreadState_SetAsyncExc(c.c_ulong(spinner.ident), c.py_object(KeyError)) == 1
spinner.join()
assert seen == [42, KeyError]
