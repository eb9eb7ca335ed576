import _multiprocessing
import mmap
import os
import resource
import select
import socket
import subprocess
import sys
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

name, *aliases = subprocess.check_output(["getent", "hosts", "127.0.0.1"], text=True).split()[1:]
assert socket.gethostbyaddr("127.0.0.1") == (name, aliases, ["127.0.0.1"])
assert os.sysconf("SC_CHAR_BIT") == 8 and "PC_ALLOC_SIZE_MIN" in os.pathconf_names

# Results come in the order of registration, which a change of events does not disturb.
poller, closed = select.poll(), range(100_000, 200_000)
for fd in reversed(closed):
    poller.register(fd)
for fd in closed[3:]:
    poller.unregister(fd)
poller.modify(closed[2], select.POLLIN)
assert poller.poll(0) == [(fd, select.POLLNVAL) for fd in reversed(closed[:3])]

# A semaphore that was opened twice is unmapped with its last owner.
name = f"/calls-{os.getpid()}"
lock = _multiprocessing.SemLock(1, 1, 1, name, False)
twin, start = _multiprocessing.SemLock._rebuild(0, 1, 1, name), f"{lock.handle:x}-"
_multiprocessing.sem_unlink(name)
del lock
assert twin.acquire(False)
del twin
with open("/proc/self/maps") as mappings:
    assert not [line for line in mappings if line.startswith(start) and "/sem." in line]

left, right = socket.socketpair(type=socket.SOCK_DGRAM)
with left, right:
    room = bytearray(b"....")
    left.send(b"ab")
    assert (right.recv_into(room, 0, socket.MSG_TRUNC), room) == (2, b"ab..")

events = []
sys.addaudithook(lambda event, _: events.append(event))
resource.setrlimit(resource.RLIMIT_CORE, resource.getrlimit(resource.RLIMIT_CORE))
assert events == ["resource.setrlimit"], events
