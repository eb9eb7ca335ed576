"""A buffer whose rows are reached through pointers, as image libraries export them."""

from ctypes import Structure, addressof, byref, c_char_p, c_int, c_ssize_t, c_ubyte, c_void_p, py_object, pythonapi


class Buffer(Structure):
    _fields_ = [
        *[(name, c_void_p) for name in ["data", "exporter"]],
        *[(name, c_ssize_t) for name in ["length", "item_size"]],
        *[(name, c_int) for name in ["readonly", "rank"]],
        ("format", c_char_p),
        *[(name, c_void_p) for name in ["shape", "strides", "suboffsets", "internal"]],
    ]


rows = [(c_ubyte * 4)(99, *row) for row in [(1, 2, 3), (4, 5, 6)]]
pointers = (c_void_p * 2)(*map(addressof, rows))
layout = [(c_ssize_t * 2)(*pair) for pair in [(2, 3), (8, 1), (1, -1)]]
pythonapi.PyMemoryView_FromBuffer.restype = py_object
image = pythonapi.PyMemoryView_FromBuffer(
    byref(Buffer(addressof(pointers), 0, 6, 1, 0, 2, b"B", *map(addressof, layout)))
)

assert image.suboffsets == (1, -1) and not image.contiguous
assert image.tolist() == [[1, 2, 3], [4, 5, 6]] and image[::-1].tolist() == [[4, 5, 6], [1, 2, 3]]
assert (bytes(image), image.tobytes("F")) == (b"\1\2\3\4\5\6", b"\1\4\2\5\3\6")
image[1, 2] = 60
assert list(rows[1]) == [99, 4, 5, 60]
assert image == memoryview(b"\1\2\3\4\5\x3c").cast("B", (2, 3))

STRIDED, INDIRECT = 0x1C, 0x11C
exported = Buffer()
try:
    pythonapi.PyObject_GetBuffer(py_object(image), byref(exported), STRIDED)
except BufferError as error:
    assert "suboffsets" in str(error)
else:
    raise AssertionError("a consumer that cannot follow pointers was given them")
pythonapi.PyObject_GetBuffer(py_object(image), byref(exported), INDIRECT)
pythonapi.PyBuffer_GetPointer.restype = c_void_p
assert pythonapi.PyBuffer_GetPointer(byref(exported), (c_ssize_t * 2)(1, 1)) == addressof(rows[1]) + 2
pythonapi.PyBuffer_Release(byref(exported))
assert image.obj is None

scalar = memoryview(b"\7").cast("B", ())
assert scalar[()] == 7 and scalar[...] is scalar
