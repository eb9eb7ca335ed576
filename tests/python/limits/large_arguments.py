"""Under a limit on memory, a large argument to the compiler or the system gives a result or an exception."""

import resource
import sqlite3

from _scarce import N, failures_when_scarce

SETUP = """
import _locale,  _thread, ast, ctypes, fcntl, gc, io, marshal, mmap, os, pwd, socket, sqlite3, ssl, subprocess
import symtable, sys, syslog, time, tokenize, typing, warnings

def tried(function, *arguments, **keywords):
    try:
        function(*arguments, **keywords)
    except (OSError, ValueError, TypeError, KeyError, OverflowError, SyntaxError, ImportError, sqlite3.Error):
        pass

def constant(value):
    return ast.fix_missing_locations(ast.Expression(ast.Constant(value)))

def stored(value):
    database = sqlite3.connect(":memory:")
    database.execute("create table t as select ? as v", [value])
    database.create_function("size", 1, len)
    return database

null, zero = os.open(os.devnull, os.O_RDWR), os.open("/dev/zero", os.O_RDONLY)
pair, database = socket.socketpair(type=socket.SOCK_DGRAM), sqlite3.connect(":memory:")
pair[1].setblocking(False)
context, code = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), (lambda: 0).__code__
"""
SOURCE = "exec(x) ; ast.parse(x) ; symtable.symtable(x, '', 'exec')"
NAME = """
    tried(os.stat, x) ; tried(os.listdir, x) ; tried(os.unsetenv, x) ; tried(os.putenv, "=", x) ; os.path.normpath(x)
    os.path.splitroot(x) ; tried(os.posix_spawn, "/", ["a"], {"a": x}) ; tried(subprocess.run, ["/", x])
    tried(pair[0].bind, x) ; tried(fcntl.fcntl, null, fcntl.F_GETFD, x) ; tried(compile, "0", x, "eval")
    tried(sqlite3.connect, x) ; tried(database.execute, "select ?", [x]) ; tried(ctypes.CDLL, x) ; ssl.RAND_add(x, 0)
    tried(context.load_cert_chain, "", password=x) ; tried(ctypes.c_char, x) ; compile(constant(x), "", "eval")
"""
TEXT = """
    tried(pwd.getpwnam, x) ; tried(socket.inet_aton, x) ; _locale.strxfrm(x) ; _locale.strcoll(x, x) ; time.strftime(x)
    tried(database.execute, x) ; tried(database.executescript, x) ; tried(context.set_ciphers, x) ; ctypes.c_wchar_p(x)
    tried(context.wrap_bio, ssl.MemoryBIO(), ssl.MemoryBIO(), False, x) ; syslog.openlog(x) ; _thread.set_name(x)
    next(tokenize.generate_tokens(iter([x]).__next__)) ; tried(__import__, x) ; sys.intern(x)
    warnings.warn_explicit("", ImportWarning, x, 1) ; repr(typing.TypeVar(x)) ; repr(code.replace(co_name=x))
"""
BYTES = """
    tried(pair[0].setsockopt, 0, 0, x) ; tried(pair[0].sendmsg, [], [(0, 0, x)]) ; tried(ssl.MemoryBIO().write, x)
    tried(sqlite3.connect(":memory:").deserialize, x) ; code.replace(co_linetable=x) ; ctypes.string_at(x)
    ctypes.c_char_p(x).value ; tried(exec, x)
"""
ROWS = """
    x.execute("select v from t").fetchone() ; tried(x.execute, "select size(v) from t") ; tried(x.serialize)
    x.blobopen("t", "v", 1).read() ; x.blobopen("t", "v", 1)[::2]
"""
LOADS = "marshal.loads(x) ; marshal.load(io.BytesIO(x))"
# How to make x, and what to do with it.
LARGE = {
    "'a = 1\\n' * 30_000": SOURCE,
    "b'[' + b'1,' * 30_000 + b']'": SOURCE,
    "repr('a' * N)": SOURCE,
    "ast.Module([ast.parse('a = 1').body[0]] * 30_000)": "compile(x, '', 'exec')",
    "'a/' * (N // 2)": NAME + TEXT,
    "'€/' * (N // 4)": NAME + TEXT,
    "b'a/' * (N // 2)": NAME + BYTES,
    "[b'a'] * (N // 32)": "tried(os.writev, null, x) ; tried(pair[0].sendmsg, x) ; tried(subprocess.run, ['/', *x])",
    "N // 4": "os.read(zero, x) ; os.pread(zero, x, 0) ; os.urandom(x) ; tried(pair[1].recvmsg, 1, 4 * x)",
    "code.replace(co_linetable=code.co_linetable * (N // 16))": "x.co_positions()",
    "[[] for _ in range(N // 32)]": "gc.get_objects() ; gc.get_count()",
    "bytearray(N)": "tried(fcntl.ioctl, null, 0, x)",
    "mmap.mmap(-1, N)": "x.read() ; x[:] ; x[::2] ; x.readline() ; x.__setitem__(slice(None, None, -1), x)",
    "stored(bytes(N))": ROWS,
    "stored('a' * N)": ROWS,
    "marshal.dumps(bytes(N))": LOADS,
    "marshal.dumps('a€' * (N // 4))": LOADS,
    "marshal.dumps(1 << 4 * N)": LOADS,
    "b'(' + (N // 8).to_bytes(4, 'little') + b'N' * (N // 8)": "marshal.loads(x)",
    "[None] * (N // 8)": "marshal.dumps(x)",
    "set(range(N // 100))": "marshal.dumps(x)",
    "ctypes.create_string_buffer(b'a' * N)": "x.raw ; x.value ; x[:] ; x.__reduce__()",
    "ctypes.create_unicode_buffer('\\U00010000' * (N // 8))": "x.value ; x[:] ; ctypes.wstring_at(x)",
}
found = failures_when_scarce(SETUP, LARGE)
assert not found, found

# A blob that SQLite has no room to expand is an error, and not an empty one.
cursor = sqlite3.connect(":memory:").execute("select zeroblob(?)", [20 * N])
with open("/proc/self/statm") as sizes:
    size = int(sizes.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (size + N, resource.RLIM_INFINITY))
try:
    row = cursor.fetchone()
except MemoryError:
    row = None
assert row is None
cursor.connection.close()
