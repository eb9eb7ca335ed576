"""Mistakes are reported with Python's message, line and column."""

import warnings

CASES = [
    ("x = (1,\n2", "'(' was never closed", 1, 5),
    ("x = [1)", "closing parenthesis ')' does not match opening parenthesis '['", 1, 7),
    ("é = 'abc", "unterminated string literal (detected at line 1)", 1, 5),
    ("x = 1 € 2", "invalid character '€' (U+20AC)", 1, 7),
    (
        "x = 09",
        "leading zeros in decimal integer literals are not permitted; use an 0o prefix for octal integers",
        1,
        5,
    ),
    ("x = 1px", "invalid decimal literal", 1, 5),
    ("if x\n    pass", "expected ':'", 1, 5),
    ("if x = 3: pass", "invalid syntax. Maybe you meant '==' or ':=' instead of '='?", 1, 4),
    ("def f():\nreturn", "expected an indented block after function definition on line 1", 2, 1),
    ("x = 1\n  y = 2", "unexpected indent", 2, 2),
    ("if x:\n        a\n\tb", "inconsistent use of tabs and spaces in indentation", 3, 1),
    ("print 'hi'", "Missing parentheses in call to 'print'. Did you mean print(...)?", 1, 1),
    ("f(a b)", "invalid syntax. Perhaps you forgot a comma?", 1, 3),
    ("f() = 1", "cannot assign to function call here. Maybe you meant '==' instead of '='?", 1, 1),
    ("f(a=1, 2)", "positional argument follows keyword argument", 1, 9),
    ("f(a=1, a=2)", "keyword argument repeated: a", 1, 8),
    ("y = a if b", "expected 'else' after 'if' expression", 1, 5),
    ("f'{a!z}'", "f-string: invalid conversion character 'z': expected 's', 'r', or 'a'", 1, 6),
    ("try:\n    pass\nx = 1", "expected 'except' or 'finally' block", 3, 1),
    ("return 1", "'return' outside function", 1, 1),
    ("def f():\n    await x", "'await' outside async function", 2, 5),
    ("def f():\n    nonlocal x", "no binding for nonlocal 'x' found", 2, 5),
    ("def f(a, a): pass", "duplicate argument 'a' in function definition", 1, 10),
    ("[i := 0 for i in x]", "assignment expression cannot rebind comprehension iteration variable 'i'", 1, 2),
    ("match x:\n case a: pass\n case 1: pass", "name capture 'a' makes remaining patterns unreachable", 2, 7),
    (
        "import a\nfrom __future__ import annotations",
        "from __future__ imports must occur at the beginning of the file",
        2,
        1,
    ),
]
for source, *expected in CASES:
    try:
        compile(source, "<test>", "exec")
    except SyntaxError as error:
        assert [error.msg, error.lineno, error.offset] == expected, (source, error.msg, error.lineno, error.offset)
    else:
        raise AssertionError(source)

for source, start in [
    ("x is 1", "\"is\" with 'int' literal"),
    ("'\\d'", '"\\d" is an invalid escape sequence'),
    ("assert (x, 'why')", "assertion is always true"),
    ("[(1, 2) (3, 4)]", "'tuple' object is not callable"),
    ("def f():\n try: pass\n finally: return", "'return' in a 'finally' block"),
    ("try: pass\nfinally: 1if x else 2", "invalid decimal literal"),
]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        compile(source, "<test>", "exec")
    assert [(w.category, str(w.message)[: len(start)]) for w in caught] == [(SyntaxWarning, start)], source
