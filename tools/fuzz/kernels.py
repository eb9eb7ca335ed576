"""Numeric functions with more live variables than the processor has registers, for the JIT's back end."""

import random
import re
import textwrap

# I is an int, X a float, C a condition, and K a constant near the limits of an instruction's immediate operand.
INTS = """
    (I+I) (I-I) (I+K) (K-I) (I&I) (I|I) (I^K) (I&K) (-I) (~I) (I%1021*I) (I%65537*K%99991) (I//K) (I%K) (I//(I|1)) (I%(I|1))
    (I>>(I&63)) (I%255<<(I&31)) (I>>5) (I%4099<<7) abs(I) min(I,I) max(I,K) int(X%1e6) row[I&7] data[I&7] cell.x twice(I)
    (C)*3 (I~if~C~else~I) (I*6364136223846793005+I&2**64-1)>>33 len(row) ord(word[I&3])
"""
FLOATS = """
    (X+X) (X-X) (X*0.37) (X*X%97.0) (X/(abs(X)+1.5)) (-X) abs(X) (I*0.25) float(I) (X-I) (I/7) math.sqrt(abs(X)) math.sin(X)
    min(X,X) max(X,0.0) (X//3.0) reals[I&3] cell.y twice(X) (X~if~C~else~X) 0.0 -1.5
"""
CONDITIONS = "I<I I>=K I==I I&1 I&K X<X X>=X X!=X X>I not~X<=X (C~and~C) (C~or~C) n&3"
CONSTANTS = (
    "1 2 3 7 -1 -3 127 128 -128 -129 255 65536 1073741823 1073741824 -1073741824 2147483648 4294967295 -4294967297"
)


class Kernel:
    def __init__(self, source: random.Random) -> None:
        self.random = source
        self.ints = [f"i{number}" for number in range(source.choice([2, 6, 12, 20]))]
        self.floats = [f"x{number}" for number in range(source.choice([2, 6, 20]))]
        self.rules = {
            kind: source.sample(words.split(), source.randint(4, 12))
            for kind, words in [("I", INTS), ("X", FLOATS), ("C", CONDITIONS)]
        }

    def expand(self, template: str, depth: int = 2) -> str:
        def fill(match: re.Match[str]) -> str:
            if match[0] == "K":
                return f"({self.random.choice(CONSTANTS.split())})"
            if match[0] == "C":
                return self.expand(f"({self.random.choice(self.rules['C'])})" if depth >= 0 else "(I<I)", depth - 1)
            if depth > 0 and self.random.random() < 0.7:
                return self.expand(f"({self.random.choice(self.rules[match[0]])})", depth - 1)
            return self.random.choice(self.ints if match[0] == "I" else self.floats)

        return re.sub(r"\b[IXCK]\b", fill, re.sub(r"(?<=[\w)])~", " ", template))

    def block(self, depth: int) -> str:
        return "\n".join(self.statement(depth) for _ in range(self.random.randint(2, 5)))

    def statement(self, depth: int) -> str:
        choose = self.random.choice
        moved = self.random.sample(group := choose([self.ints, self.floats]), self.random.randint(2, len(group)))
        simple = [
            *[f"{choose(self.ints)} = I {choose(['& 0xFFFFFFFF', '% 1000003', '>> 24'])}"] * 3,
            *[f"{choose(self.floats)} = X * 0.01"] * 2,
            f"{', '.join(moved)} = {', '.join(self.random.sample(moved, len(moved)))}",
            f"{choose(self.ints)} = {choose(self.ints)}",
            choose(
                ["row[I & 7] = I % 999", "cell.x = I & 255", "cell.y = X % 9", "next(ticks)", "[I, X]", "Point(X, I)"]
            ),
            f"if n == {self.random.randint(20, 80)}:\n {choose(self.ints)} += {choose(['1', '2**62', '-2**61'])}",
        ]
        if not depth or self.random.random() < 0.65:
            return self.expand(choose(simple))
        loop = f"for {choose([*self.ints, '_'])} in range(n % 3 + 3):"
        headers = choose([["if C:"], ["if C:", "else:"], [loop], [loop]])
        ending = choose(["", "", "\n if C: break", "\n if C: continue\n " + simple[0]]) if headers == [loop] else ""
        blocks = (self.expand(header) + "\n" + textwrap.indent(self.block(depth - 1), " ") for header in headers)
        return "\n".join(blocks) + self.expand(ending)

    def function(self) -> str:
        lines = [
            "row, reals, data, word, cell = [n] * 8, [0.5, n / 3, -2.0, 9.25], b'\\0a\\x7f\\x80\\xffbcd', 'aé€z', Point(n, 0.5)"
        ]
        lines += [f"{name} = n * {self.random.randint(-999, 999)} + 1" for name in self.ints]
        lines += [f"{name} = n / {self.random.randint(2, 99)}" for name in self.floats]
        lines += ["for _ in range(4):", textwrap.indent(self.block(2) + "\n" + self.block(2), " ")]
        lines += [f"return repr(({', '.join(self.ints + self.floats)}, row, cell.both))"]
        return "def kernel(a, b, n):\n" + textwrap.indent("\n".join(lines), " ")
