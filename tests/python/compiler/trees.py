"""Syntax trees, tokens and symbol tables."""

import ast
import copy
import io
import symtable
import tokenize

tree = ast.parse("@d\nasync def f(a, /, b=1, *c): return f'{a!r:>{b}}' if é else -1\n")
function = tree.body[0]
assert (function.lineno, function.col_offset, function.end_col_offset) == (2, 0, 62)
assert ast.unparse(function.body[0]) == "return f'{a!r:>{b}}' if é else -1"
assert ast.dump(copy.deepcopy(tree)) == ast.dump(tree)
assert repr(ast.Name("x")) == "Name(id='x', ctx=Load())"

tree = ast.parse("6 + 7", mode="eval")
tree.body.op = ast.Mult()
assert eval(compile(tree, "<tree>", "eval")) == 42

cycle = ast.UnaryOp(ast.Not(), None, lineno=1, col_offset=0)
cycle.operand = cycle
for body, error in [
    (ast.Name("x"), TypeError),
    (ast.Name("x", ast.Store(), lineno=1, col_offset=0), ValueError),
    (ast.BoolOp(ast.And(), [], lineno=1, col_offset=0), ValueError),
    (ast.Constant([], lineno=1, col_offset=0), TypeError),
    (cycle, RecursionError),
]:
    try:
        compile(ast.Expression(body), "<tree>", "eval")
    except error:
        pass
    else:
        raise AssertionError(error)

tree = ast.parse("x = 1  # type: int\ny  # type: ignore[name]\n", type_comments=True)
assert (tree.body[0].type_comment, tree.type_ignores[0].tag) == ("int", "[name]")

tokens = list(tokenize.generate_tokens(io.StringIO("if é:  # why\n  f'a{{{b:>3}'").readline))
assert [token.string for token in tokens] == [
    *["if", "é", ":", "# why", "\n", "  "],
    *["f'", "a{", "{", "b", ":", ">3", "}", "'", "", "", ""],
]
assert (tokens[2].start, tokens[-1].start) == ((1, 4), (3, 0))

inner = symtable.symtable("def f(a):\n return lambda: a + b", "<test>", "exec").lookup("f").get_namespace()
assert inner.get_parameters() == ("a",)
assert (inner.get_children()[0].get_frees(), inner.get_children()[0].get_globals()) == (("a",), ("b",))
