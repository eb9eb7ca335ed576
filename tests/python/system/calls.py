import mmap
import os
import select
import socket
import subprocess
import tempfile
import time

with tempfile.TemporaryDirectory() as directory:
    name = os.path.join(directory, "caf\udce9")
    os.close(os.open(name, os.O_CREAT))
    os.symlink(name, name + "-link")
    os.utime(name, ns=(1, 1_500_000_000))
    assert (os.stat(name + "-link").st_mtime, os.stat(name)[8]) == (1.5, 1)
    assert sorted(
        (entry.name, entry.is_file(), entry.is_symlink()) for entry in os.scandir(os.fsencode(directory))
    ) == [
        (b"caf\xe9", True, False),
        (b"caf\xe9-link", True, True),
    ]
    try:
        subprocess.run(["true"], cwd=name, check=True)
    except NotADirectoryError as error:
        culprit = error.filename
    assert culprit == name

assert [os.path.normpath(path) for path in ("", "//a/./../..", "a/../../b/")] == [".", "//", "../b"]
assert subprocess.run(["cat"], input=b"through", capture_output=True, check=True).stdout == b"through"
assert time.strftime("%Y é %j", time.gmtime(-0.5)) == "1969 é 365"

if (child := os.fork()) == 0:
    os._exit(7)
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7

first, second = socket.socketpair()
with first, second:
    reader, writer = os.pipe()
    socket.send_fds(first, [b"x"], [writer])
    assert select.select([first, second], [], [], 5)[0] == [second]
    os.write(socket.recv_fds(second, 1, 1)[1][0], b"passed")
    assert os.read(reader, 9) == b"passed"
    second.settimeout(0.01)
    try:
        outcome = second.recv(1)
    except TimeoutError as error:
        outcome = str(error)
    assert outcome == "timed out"

with mmap.mmap(-1, 8) as memory:
    memory.write(b"ab\ncd")
    memory.move(5, 0, 3)
    assert (memory[:], memory.find(b"ab", 1)) == (b"ab\ncdab\n", 5)
