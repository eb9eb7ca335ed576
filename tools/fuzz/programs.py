"""Seeded programs that get hot, and then break what the JIT has assumed.

A program is a list of pieces. Any piece can be removed and leave a valid program, which is how a failure is shrunk.
"""

import random
import textwrap
from collections.abc import Callable
from dataclasses import dataclass

PRELUDE = """\
import gc, math, sys
log = []
def show(value):
    if isinstance(value, (tuple, list)):
        return type(value).__name__, len(value), [type(item).__name__ for item in value[:4]]
    if isinstance(value, Point):
        return type(value).__name__, type(getattr(value, "x", None)).__name__
    if isinstance(value, (int, float, str)):
        return value
    return type(value).__name__
def note(value):
    log.append(show(value))
def small(value):
    if isinstance(value, int):
        return value if value.bit_length() < 200 else value % 1000003
    return value[:6] if isinstance(value, (str, list, tuple)) else value
class Point:
    scale = 2
    def __init__(self, x, y=1): self.x, self.y = x, y
    def get(self): return self.x
    def plus(self, other, *, times=1): return self.y + other * times
    @property
    def both(self): return self.x, self.y
    def __add__(self, other): return Point(self.y, other)
    def __getitem__(self, index): return (self.x, self.y)[index]
class Child(Point):
    def __init__(self, x):
        super().__init__(x, 3)
        self.z = 0.5
    def get(self): return super().get()
class Slotted:
    __slots__ = ("x", "y")
    def __init__(self, x): self.x = self.y = x
    def get(self): return self.y
class Noisy:
    x = y = 7
    def __del__(self):
        global G
        G = len(log) % 5
        note("freed")
class Scope:
    def __enter__(self): return 1
    def __exit__(self, kind, *rest):
        note(kind and kind.__name__)
        return kind is ZeroDivisionError
def twice(value, extra=0): return value + value + extra
def first(*values, **named): return values[0]
def count_to(limit, value):
    for index in range(limit):
        yield value if index & 1 else index
def peek(name): return sys._getframe(1).f_locals.get(name)
def poke(name, value): sys._getframe(1).f_locals[name] = value
G, H, shared, items, table = 3, 2.5, Point(4, 5), [1, 2, 3, 4], {0: 1, 1: 2.0, "a": 3}
"""

DRIVER = """
for step in range(70):
    for when, change in changes:
        if when == step:
            change()
    for function in functions:
        try:
            note(function(*arguments, step))
        except Exception as error:
            frames, entry = [], error.__traceback__
            while entry:
                frames.append(entry.tb_lineno)
                entry = entry.tb_next
            note(f"{type(error).__name__} {frames}")
    print(step, log)
    log.clear()
"""

NUMBERS = ["0", "1", "-1", "2", "7", "255", "0.5", "-2.25", "3.0"]
EDGES = [
    "2**62 - 1",
    "-(2**62)",
    "2**63",
    "2**31",
    "1e308",
    "1e-300",
    "-0.0",
    "math.inf",
    "math.nan",
    "True",
    "2**53 + 1",
]
OBJECTS = ["'ab'", "None", "(1, 2.5)", "[3, 4]", "Point(1.5)", "Child(2)", "Slotted(6)"]
VARIABLES = ["a", "b", "c", "d"]
# In a template, each E is an expression, V a variable, K a number and R one of the rarer values.
EXPRESSIONS = [
    *["(E + E)", "(E - E)", "(E * K)", "(E + K)"] * 4,
    *["(E // E)", "(E % E)", "(E / E)", "(n & E)", "(E >> 3)", "(n << 59)", "(n ^ E)", "(-E)", "(E * 1.5)"],
    *["(E < E)", "(E == E)", "(E is None)", "(not E)", "(E and E)", "(E or E)", "(E if E > K else E)"],
    *["(R if n == 55 else E)", "(R if n > 40 else E)", "(E if n & 1 else K)", "(E in items)", "(E in (1, 2, G))"],
    *["abs(E)", "min(E, E)", "max(E, K)", "int(E)", "float(E)", "len(items)", "math.sqrt(abs(E))", "twice(E)"],
    *["twice(E, extra=E)", "first(E, E, k=E)", "first(*(E, E))", "(E, E)[n & 1]", "(shared, E)[1]", "[E, E][-1]"],
    *["shared.x", "shared.get()", "shared.plus(E, times=K)", "shared.both[1]", "shared[n & 1]", "shared.scale"],
    *["Point(E).get()", "Child(E).y", "Slotted(E).x", "(shared + E).y", "items[n % 4]", "table[n & 1]"],
    *["isinstance(E, (int, Point))", "isinstance(shared, (Child, Slotted))", "(type(E) is float)", "Noisy().x"],
    *["sum(count_to(3, E))", "sum(i + V for i in items[:3])", "[i * K for i in range(3)][2]", "(lambda: V)()"],
    *["(peek('V') if n == 50 else E)", "len(f'{n}:{G}')", "table.get(n, E)"],
]
# B is a nested block.
STATEMENTS = [
    *["V = small(E)"] * 6,
    *["V += K", "V, V = small(E), V", "note(E)", "shared.x = small(E)", "items[n % 3] = small(E)", "G = small(E)"],
    *[
        "table[1] = small(E)",
        "t = (Point, shared, G)\nB\nnote(t[1])",
        "t = shared.x\nB\nV = t",
        "t = Noisy()\nB\ndel t",
    ],
    *["if E > K:\n B\nelse:\n B", "if n > 45:\n B", "if n == 60:\n poke('V', R)", "if n == 52:\n del V"],
    *["for i in range(n % 9):\n B", "for i, t in enumerate(items[:4]):\n V = t\n B", "if n == 58:\n gc.collect()"],
    *["for t in count_to(4, E):\n B\n if t == 2: break", "if n > 63:\n return E", "with Scope() as t:\n B"],
    *["try:\n B\nexcept (TypeError, ArithmeticError):\n V = K", "try:\n B\nfinally:\n note(V)"],
]
CHANGES = [
    *["arguments = (R, K)", "arguments = (K, R)", "arguments = (K, K)"] * 2,
    *["G = R", "H = R", "shared = Child(K)", "shared = Slotted(K)", "shared.x = R", "shared.extra = 1", "del shared.y"],
    *["shared.__dict__", "shared.__class__ = Child", "shared.get = lambda: R", "Point.scale = R", "items[1] = R"],
    *["Point.get = lambda self: K", "Point.x = property(lambda self: K, lambda self, value: None)", "items.pop()"],
    *["twice.__defaults__ = (K,)", "twice.__code__ = (lambda value, extra=0: value).__code__", "table.clear()"],
    *["abs = lambda value: K", "Child.__bases__ = (type('Other', (Point,), {'scale': 9}),)", "items = tuple(items)"],
]


@dataclass(frozen=True)
class Piece:
    """A statement of a function, or with no function a change to make at some step."""

    function: int | None
    source: str
    step: int = 0


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def expand(self, template: str, depth: int) -> str:
        choose = self.random.choice
        rules: dict[str, Callable[[], str]] = {
            "E": lambda: self.expression(depth - 1),
            "V": lambda: choose(VARIABLES),
            "K": lambda: f"({choose(NUMBERS)})",
            "R": lambda: f"({choose(EDGES + OBJECTS)})",
        }
        padded = f" {template} "
        stands_alone = (not (padded[at].isalpha() or padded[at + 2].isalpha()) for at in range(len(template)))
        return "".join(
            rules[char]() if alone and char in rules else char for char, alone in zip(template, stands_alone)
        )

    def expression(self, depth: int) -> str:
        if depth <= 0 or self.random.random() < 0.25:
            return self.expand(self.random.choice(["V", "V", "V", "K", "n", "G", "H"]), 0)
        return self.expand(self.random.choice(EXPRESSIONS), depth)

    def statement(self, depth: int) -> str:
        template = self.random.choice([each for each in STATEMENTS if depth or "B" not in each])
        lines = []
        for line in template.splitlines():
            if line.strip() == "B":
                block = "\n".join(self.statement(depth - 1) for _ in range(self.random.randint(1, 2)))
                lines.append(textwrap.indent(block, line.removesuffix("B")))
            else:
                lines.append(self.expand(line, 3))
        return "\n".join(lines)

    def pieces(self) -> list[Piece]:
        statements = [Piece(function, self.statement(2)) for function in range(4) for _ in range(5)]
        changes = (self.expand(self.random.choice(CHANGES), 0) for _ in range(6))
        return statements + [Piece(None, change, self.random.randint(25, 65)) for change in changes]


def source_of(pieces: list[Piece]) -> str:
    parts = [PRELUDE, "functions, changes, arguments = [], [], (3, 4)"]
    for function in sorted({piece.function for piece in pieces if piece.function is not None}):
        body = "\n".join(piece.source for piece in pieces if piece.function == function)
        parts.append(f"@functions.append\ndef _(a, b, n):\n global G\n c, d = 1, 0.5\n{textwrap.indent(body, ' ')}")
        parts.append(" note(a), note(b), note(c)\n return d")
    for piece in pieces:
        if piece.function is None:
            parts.append("def change():\n global G, H, shared, items, abs, arguments")
            parts.append(f" try:\n  {piece.source}\n except (AttributeError, TypeError):\n  note('unchanged')")
            parts.append(f"changes.append(({piece.step}, change))")
    return "\n".join([*parts, DRIVER])
