import ctypes


def raises(kind, call):
    try:
        call()
    except kind:
        return True
    return False


array = bytearray(b"abcdef")
with memoryview(array) as view:
    assert raises(BufferError, lambda: array.append(0))
    view[1:5] = view[0:4]
    assert array == b"aabcdf" and view[::-2].tobytes() == b"fca"
    assert view.cast("B", [2, 3]).tolist() == [[97, 97, 98], [99, 100, 102]]
assert raises(ValueError, lambda: view[0])
del array[:2], array[::2]
array[1:1] = array
assert array == b"ccff"


class Shrinks:
    def __index__(self):
        array.clear()
        return 1


assert raises(IndexError, lambda: array.__setitem__(0, Shrinks()))


class Exporter:
    released = 0

    def __buffer__(self, flags):
        return memoryview(b"12")

    def __release_buffer__(self, view):
        self.released += 1


exporter = Exporter()
assert b"0" + exporter == b"012" and exporter.released == 1


class Empty(ctypes.Structure):
    _fields_ = []


# Items of no size, in a format that `struct` does not know.
assert memoryview(Empty()) != memoryview(Empty())
assert memoryview((Empty * 3)()) != memoryview((Empty * 3)())
