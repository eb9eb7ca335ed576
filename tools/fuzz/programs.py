"""Seeded programs that get hot, and then break what the JIT has assumed.

Each program draws on a few themes only. With all of them at once, every function would be full of calls and cells, and
the optimizer would have nothing to get wrong.
"""

import random
import re
import textwrap

from kernels import Kernel
from templates import BASE, CONDITIONS, INTEGERS, MIXED, NUMBERS, OBSERVATIONS, RARE, SUSPENSIONS, THEMES, USES
from world import DRIVER, INTERRUPTIONS, MODULE_LOOP, PRELUDE, STEPS

PLACEHOLDER = r"\b[EICKRVNPtFYAZMUQ]\b"
CHANGED_GLOBALS = (
    "G, H, shared, items, table, members, text, arguments, twice, bound, Problem, KeyError, len, ord, max, "
    "octets, doubles, pair"
)
# What is called while the program has no function of that kind yet.
STAND_INS = {"F": "twice(E)", "Y": "count_to(3, E)", "A": "later(E)", "Z": "Counter(2)"}


def alternatives(*templates: str) -> list[str]:
    found = (each.strip().replace(" ↵", "\n") for each in re.split("[¦\n]", "\n".join(templates)))
    return [each for each in found if each]


class Generator:
    def __init__(self, seed: int, themes: list[str] | None = None) -> None:
        self.random = random.Random(seed)
        self.names = themes or self.random.sample(sorted(THEMES), self.random.choice([1, 2, 2, 3, 3, 5]))
        chosen = [BASE, *(THEMES[name] for name in self.names)]
        self.expressions = alternatives(*(theme.expressions for theme in chosen))
        self.statements = alternatives(*(theme.statements for theme in chosen))
        self.changes = alternatives(*(theme.changes for theme in chosen))
        # Few places, so that reads and writes meet.
        self.places = self.random.choices(alternatives(*(theme.places for theme in chosen)), k=3)
        self.defined: dict[str, list[str]] = {kind: [] for kind in STAND_INS}
        self.calls_left = self.temporaries = 0

    def one_of(self, templates: str, depth: int) -> str:
        return self.expand(self.random.choice(alternatives(templates)), depth)

    def call(self, kind: str, depth: int) -> str:
        if not self.defined[kind] or self.calls_left <= 0:
            return self.expand(STAND_INS[kind], depth)
        self.calls_left -= 1
        return self.random.choice(self.defined[kind]) + self.one_of("(E, E, n) ¦ (V, n=n, b=E) ¦ (*(V, E), n)", depth)

    def expand(self, template: str, depth: int) -> str:
        place = self.random.choice(self.places)
        self.temporaries += bool(re.search(r"\bt\b", template))
        temporary = f"t{self.temporaries}"

        def fill(match: re.Match[str]) -> str:
            match match[0]:
                case "E" if depth > 0 and self.random.random() < 0.7:
                    return self.expand(self.random.choice(self.expressions), depth - 1)
                case "E":
                    return self.one_of("V ¦ V ¦ V ¦ K ¦ n ¦ P", 0)
                case "I":
                    return self.one_of(INTEGERS if depth >= 0 else "n ¦ (n - N) ¦ (N - n) ¦ 5", depth - 1)
                case "C":
                    return f"({self.one_of(CONDITIONS, 0)})"
                case "K" | "R":
                    return f"({self.one_of(NUMBERS if match[0] == 'K' else RARE, 0)})"
                case "M":
                    return f"({self.random.choice(alternatives(MIXED))})"
                case "U" | "Q":
                    chosen = self.random.choice(alternatives(OBSERVATIONS if match[0] == "U" else USES))
                    return re.sub(PLACEHOLDER, fill, chosen)
                case "V":
                    return self.random.choice("abcd")
                case "N":
                    return str(self.random.randint(12, STEPS - 10))
                case "P":
                    return place
                case "t":
                    return temporary
                case kind:
                    return self.call(kind, depth - 1)

        return re.sub(PLACEHOLDER, fill, template)

    def statement(self, kind: str, depth: int) -> str:
        suspends = kind in SUSPENSIONS and self.random.random() < 0.35
        templates = alternatives(SUSPENSIONS[kind]) if suspends else self.statements
        if kind == "module":
            templates = [each for each in templates if not re.search("return|nonlocal|f_locals|locals", each)]
        template = self.random.choice([each for each in templates if depth or not re.search(r"\bB\b", each)])
        text = self.expand(template.replace("return E", "return") if kind == "Z" else template, 2)
        return re.sub(r"(?m)^( *)B$", lambda match: textwrap.indent(self.block(kind, depth - 1, 2), match[1]), text)

    def block(self, kind: str, depth: int, longest: int) -> str:
        return "\n".join(self.statement(kind, depth) for _ in range(self.random.randint(1, longest)))

    def function(self, kind: str, depth: int, longest: int, calls: int) -> str:
        name = f"{kind.lower()}{len(self.defined[kind])}"
        self.calls_left = calls
        ending = self.expand("yield V" if kind in "YZ" else "note((a, b, c, d))" if calls > 1 else "pass", 0)
        result = "" if kind == "Z" else self.expand("small(E)", 1)
        body = f"global G, H\nc, d = n, 0.5\n{self.block(kind, depth, longest)}\n{ending}\nreturn {result}"
        self.defined[kind].append(name)
        return f"{'async ' if kind in 'AZ' else ''}def {name}(a, b, n):\n{textwrap.indent(body, ' ')}"

    def program(self) -> str:
        # The first two are small enough to be inlined.
        parts = [
            f"# Themes: {', '.join(self.names)}",
            PRELUDE,
            self.function("F", 0, 1, 0),
            self.function("F", 1, 2, 1),
        ]
        for theme, kinds in ("generators", "YY"), ("coroutines", "ZAA"):
            parts += [self.function(kind, 1, 4, 1) for kind in kinds if theme in self.names]
        kernels = 3 if "registers" in self.names else 0
        parts += ["@functions.append\n" + Kernel(self.random).function() for _ in range(kernels)]
        helpers = self.defined["F"]
        for _ in range(4):
            parts.append("@functions.append\n" + self.function("F", 2, 4, 3))
            helpers.pop()
        for _ in range(self.random.randint(2, 7)):
            change = self.expand(self.random.choice(self.changes), 0).replace("[n % ", "[step % ")
            parts.append(f"def change():\n global {CHANGED_GLOBALS}\n {change}")
            parts.append(self.expand("changes.append((N, change))", 0))
        parts += [INTERRUPTIONS] if "interruptions" in self.names else []
        self.calls_left = 2
        module_loop = MODULE_LOOP.replace("BODY", textwrap.indent(self.block("module", 2, 4), " " * 8))
        return "\n".join([*parts, DRIVER, module_loop])
