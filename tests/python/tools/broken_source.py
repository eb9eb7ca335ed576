"""Wherever a program is cut short or loses a word, compiling it either works or raises SyntaxError."""

import codeop
import re
import warnings

PROGRAM = """\
import a.b as c
class K[T](Base, key=1):
    def f(self, x: int = 1, /, *rest, **more) -> T:
        try: raise E(f"{x!r:>{w}} é") from None
        except (A, B) as e: del v[*rest, 1:2]
        match x:
            case (1 as y) | K(a, b={**r}): return [i for i, j in z if i] if x else \\
                lambda *, k: (yield)
"""
words = re.findall(r"\w+|.|\n", PROGRAM)
sources = [PROGRAM[:end] for end in range(len(PROGRAM))]
sources += ["".join(words[:lost] + words[lost + 1 :]) for lost in range(len(words))]
warnings.simplefilter("ignore")
rejected = 0
for source in sources + [source.replace("\n", "\r\n") for source in sources]:
    for attempt in lambda text: compile(text, "f", "exec"), codeop.compile_command:
        try:
            attempt(source)
        except SyntaxError as error:
            assert error.msg and 0 <= error.lineno <= 10, (source, error)
            rejected += 1
assert rejected > len(sources)
