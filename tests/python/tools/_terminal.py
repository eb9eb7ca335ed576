"""Drives a program through a pseudo-terminal."""

import os
import pty
import re
import select
import signal
import sys
import termios

ESCAPES = re.compile(r"\x1b(\[[0-9;?]*[@-~]|[=>]|\([0B])")
PATIENCE = 60


class Terminal:
    def __init__(self, *arguments, home, **variables):
        environment = {name: value for name, value in os.environ.items() if "COLOR" not in name}
        environment |= {"TERM": "xterm", "HOME": home, "LC_ALL": "C.UTF-8"} | variables
        self.pid, self.descriptor = pty.fork()
        if self.pid == 0:
            termios.tcsetwinsize(0, (40, 120))
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.chdir(home)
            os.execve(sys.executable, [sys.executable, *arguments], environment)
        self.raw, self.position = b"", 0

    def _read(self):
        assert select.select([self.descriptor], [], [], PATIENCE)[0], self.raw
        try:
            chunk = os.read(self.descriptor, 65536)
        except OSError:
            chunk = b""
        self.raw += chunk
        return bool(chunk)

    def expect(self, *texts):
        """Waits for each text to be shown, after whatever was expected last."""
        for text in texts:
            while (found := ESCAPES.sub("", self.raw.decode(errors="replace")).find(text, self.position)) < 0:
                assert self._read(), (text, self.raw)
            self.position = found + len(text)

    def type(self, keys, *expected):
        os.write(self.descriptor, keys.encode())
        self.expect(*expected)

    def status(self):
        while self._read():
            pass
        os.close(self.descriptor)
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
