import gc
import io
import os
import sys
import tempfile
import threading
import warnings

with tempfile.TemporaryDirectory() as directory:
    path = os.path.join(directory, "file")

    with open(path, "w+b", buffering=4) as file:
        file.write(b"0123456789")
        file.seek(2)
        assert file.read(1) == b"2"
        file.write(b"x")
        assert (file.tell(), file.read(), file.seek(0), file.readline()) == (4, b"456789", 0, b"012x456789")

    # Every position that `tell` gives leads back to the same character.
    for encoding in ("utf-8", "utf-16", "utf-7"):
        with open(path, "w+", encoding=encoding, newline="") as file:
            file.write(text := "a€\r\n😀b\r" * 3)
            file.seek(0)
            file._CHUNK_SIZE = 5
            positions = [(file.tell(), file.read(1))[0] for _ in text]
            assert [(file.seek(position), file.read())[1] for position in positions] == [
                text[i:] for i in range(len(text))
            ]

    # Garbage is flushed, even from inside a cycle, where CPython may lose it.
    with warnings.catch_warnings(action="ignore"):
        cycle = [open(path, "w")]
        cycle[0].write("kept")
        cycle.append(cycle)
        del cycle
        gc.collect()
    with open(path) as file:
        assert file.read() == "kept" or "Scoria" not in sys.version

    with open(path, "wb", buffering=16) as file:
        threads = [threading.Thread(target=file.writelines, args=([b"%d23456\n" % n] * 500,)) for n in range(4)]
        for action in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                action(thread)
    with open(path, "rb") as file:
        assert sorted(file) == [b"%d23456\n" % n for n in range(4) for _ in range(500)]

stream = io.TextIOWrapper(io.BytesIO(b"a\r\nb\rc\n"), "ascii")
assert (list(stream), stream.newlines) == (["a\n", "b\n", "c\n"], ("\r", "\n", "\r\n"))

memory = io.StringIO("abc")
memory.seek(5)
memory.write("€")
assert memory.getvalue() == "abc\0\0€"
