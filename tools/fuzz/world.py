"""The fixed text around every generated program: what its functions work on, and the loop that runs them."""

STEPS = 90
# Comes between the log and the number of blocks that are still allocated.
CENSUS = "blocks left:"

PRELUDE = """\
import array, collections, contextlib, functools, gc, math, sys
gc.disable()
log, pending, changes, functions = [], [], [], []
def show(value, depth=2):
    if isinstance(value, (int, float, str, bytes, complex, type(None))):
        return repr(value)
    if isinstance(value, (tuple, list)) and depth:
        return type(value).__name__, len(value), [show(item, depth - 1) for item in value[:5]]
    if isinstance(value, dict) and depth:
        return [(show(key, 0), show(item, 0)) for key, item in value.items()]
    if isinstance(value, BaseException) and not isinstance(value, RecursionError):
        lines, entry = [], value.__traceback__
        while entry:
            lines.append(entry.tb_lineno)
            entry = entry.tb_next
        return type(value).__name__, str(value)[:70].split("0x")[0], lines, depth and show(value.__context__, depth - 1)
    return type(value).__name__
def note(value):
    log.append(show(value))
def small(value):
    if isinstance(value, int):
        return value if value.bit_length() < 200 else value % 1000003
    return value[:6] if isinstance(value, (str, list, tuple)) else value
def real(value): return value if isinstance(value, (int, float)) else 1
def tick():
    while pending:
        try:
            pending.pop()()
        except (AttributeError, TypeError, LookupError, NameError, ValueError, OverflowError):
            note("unchanged")
    return 1
ticks = iter(tick, 0)
def generated_frame():
    frame = sys._getframe()
    while frame and "d" not in frame.f_code.co_varnames + frame.f_code.co_cellvars:
        frame = frame.f_back
    return frame
def where():
    frame, found = sys._getframe(1), []
    while frame:
        found.append((frame.f_code.co_name, frame.f_lineno))
        frame = frame.f_back
    return str(found)
def peek(name): return sys._getframe(1).f_locals.get(name)
def poke(name, value): sys._getframe(1).f_locals[name] = value
class Point:
    scale = 2
    def __init__(self, x, y=1): self.x, self.y = x, y
    def get(self): return self.x
    def plus(self, other, *, times=1): return self.y + other * times
    @property
    def both(self): return self.x, self.y
    @property
    def alias(self): return self.x
    @alias.setter
    def alias(self, value): self.x = value
    @classmethod
    def scaled(cls, value): return cls.scale + value
    @staticmethod
    def same(value): return value
    def __add__(self, other): return Point(self.y, other)
    def __radd__(self, other): return other
    def __lt__(self, other): return NotImplemented if other == 7 else self.x
    def __call__(self, value, extra=2): return extra + value
    def __getitem__(self, index): return (self.x, self.y)[index]
    def __setitem__(self, index, value): self.y = value
    def __len__(self): return 2
    def __repr__(self): return "point"
class Child(Point):
    def __init__(self, x):
        super().__init__(x, 3)
        self.z = 0.5
    def get(self): return super().get()
class Slotted:
    __slots__ = ("x", "y")
    def __init__(self, x): self.x = self.y = x
    def get(self): return self.y
    def __repr__(self): return "slotted"
Pair = collections.namedtuple("Pair", "x y")
class Stored:
    def __get__(self, instance, owner): return getattr(instance, "held", 5)
    def __set__(self, instance, value): instance.held = value
class Computed:
    def __get__(self, instance, owner): return G
class Dynamic(Point):
    x, computed = Stored(), Computed()
    @property
    def broken(self): return self.y if self.y != 1 else [].absent
    def __getattr__(self, name):
        if name in ("missing", "broken"):
            return len(name)
        raise AttributeError(name)
class Noisy:
    x = y = 7
    def __del__(self):
        global G
        G = len(log) % 5
        tick()
        note("freed")
class Mortal(int):
    def __del__(self): log.append("gone")
class Counter:
    def __init__(self, limit): self.left = limit
    def __iter__(self): return self
    def __next__(self):
        if not self.left:
            raise StopIteration
        self.left -= 1
        return self.left
    def __aiter__(self): return self
    async def __anext__(self):
        for value in self:
            return await Pause(value)
        raise StopAsyncIteration
class Scope:
    def __enter__(self): return 1
    def __exit__(self, kind, error, traceback):
        note(error)
        return kind is ZeroDivisionError
    async def __aenter__(self): return await Pause(2)
    async def __aexit__(self, *details): return self.__exit__(*details)
@contextlib.contextmanager
def managed(value):
    try:
        yield value
    except LookupError as error:
        note(error)
class Pause:
    def __init__(self, value): self.value = value
    def __await__(self):
        yield self.value
        return self.value
class Problem(Exception): pass
def fail(condition, value):
    if condition:
        raise Problem(show(value))
    return value
def twice(value, extra=0): return value + value + extra
def first(*values, **named): return values[0] if values else named["k"]
def pick(p, q=1, /, r=2, *, s=3): return (p, q, r, s)[len(log) & 3]
def forward(*values, **named): return twice(*values, **named)
def descend(depth, value): return descend(depth - 1, value) if depth else value
def adder(amount):
    def add(value): return value + amount
    def set_amount(value):
        nonlocal amount
        amount = value
    return add, set_amount
def count_to(limit, value):
    for index in range(limit):
        yield value if index & 1 else index
async def later(value): return value
def drive(resumable, throw_at=-1):
    try:
        for turn in range(12):
            note(resumable.throw(Problem(turn)) if turn == throw_at else resumable.send(turn or None))
        return 0
    except StopIteration as stop:
        return stop.value
    finally:
        resumable.close()
add, set_amount = adder(2)
bound, curried = Point(8).plus, functools.partial(twice, extra=1)
kinds = [type(f"Kind{i}", (Point,), {"scale": i, "get": lambda self, i=i: i} if i % 3 else {}) for i in range(7)]
crowd = [Point(1), Child(2), Dynamic(3), *(kind(4) for kind in kinds), Slotted(5)]
lodgers = [type("Lodger", (), {"held": [Mortal(i)]})() for i in range(2)]
callees = [twice, add, abs, bound, curried, Point(1), first, float, Point.scaled, lambda value: value]
G, H, shared, dynamic, text = 3, 2.5, Point(4, 5), Dynamic(6), "hello world"
items, table, members, arguments = [1, 2, 3, 4], {0: 1, 1: 2.0, "a": 3}, {1, 2, 7}, (3, 4)
aliases = [shared, items]
octets, doubles, pair = bytearray(b"abcde"), array.array("d", [0.5, 1, 2, 1e300]), Pair(1, 2.5)
sys.unraisablehook = lambda details: note(details.exc_type.__name__)
"""

INTERRUPTIONS = """\
import _thread, atexit, signal, time
def doze():
    while True:
        time.sleep(1e-5)
sys.setswitchinterval(1e-6)
_thread.start_new_thread(doze, ())
signal.signal(signal.SIGALRM, slice)
signal.setitimer(signal.ITIMER_REAL, 1e-4, 1e-4)
atexit.register(signal.setitimer, signal.ITIMER_REAL, 0)
"""

# A change waits in `pending`, so that a function which ticks makes it while compiled code is on the stack.
DRIVER = f"""\
for step in range({STEPS}):
    pending += [change for when, change in changes if when == step]
    for function in functions:
        try:
            note(function(arguments[0], arguments[1], step))
        except Exception as error:
            note(error)
    with contextlib.suppress(ZeroDivisionError):
        tick()
    note((globals().get("G"), items, table, len(members), sys.exception()))
    print(step, log)
    log.clear()
"""

# The generated statements go in its `try`. Their variables are globals.
MODULE_LOOP = f"""\
a, b, c, d = 3, 4, 1, 0.5
for n in range({STEPS}):
    try:
BODY
    except Exception as error:
        note(error)
    print(n, log)
    log.clear()
"""

# A builtin type's dict is filled in at its first use, and the compiler uses some that the interpreter need not.
ENDING = f"""\
import gc, sys
classes = [object]
while classes:
    vars(classes[-1])
    classes += type.__subclasses__(classes.pop())
gc.collect()
print({CENSUS!r}, sys.getallocatedblocks())
"""
