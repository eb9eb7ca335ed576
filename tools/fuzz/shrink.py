"""Makes a failing program smaller, for as long as it keeps failing."""

import ast
import time
from collections.abc import Callable, Iterator
from functools import partial


def smaller_blocks(block: list[ast.stmt], fails: Callable[[], bool]) -> None:
    """Removes ever shorter runs of statements, then replaces compound statements by their bodies."""

    def attempt(start: int, stop: int, replacement: list[ast.stmt]) -> bool:
        before = block[:]
        block[start:stop] = replacement
        block[:] = block or [ast.Pass()]
        if not (is_kept := not all(isinstance(each, ast.Pass) for each in before) and fails()):
            block[:] = before
        return is_kept

    for length in (16, 4, 1):
        for start in reversed(range(0, len(block) - length + 1, length)):
            attempt(start, start + length, [])
    for index, statement in reversed(list(enumerate(block))):
        if isinstance(statement, ast.If | ast.For | ast.Try | ast.With):
            attempt(index, index + 1, statement.body)


def blocks(node: ast.AST) -> Iterator[list[ast.stmt]]:
    """Outermost and last first, skipping whatever has been removed meanwhile."""
    for _, value in ast.iter_fields(node):
        if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
            yield value
    for child in reversed(list(ast.iter_child_nodes(node))):
        yield from blocks(child)


def smaller_expressions(node: ast.AST, fails: Callable[[], bool]) -> None:
    """Replaces operations by one of their operands."""

    def reduce(expression: object, put: Callable[[object], None]) -> None:
        if isinstance(expression, ast.BinOp | ast.BoolOp | ast.UnaryOp | ast.IfExp | ast.Compare | ast.Call):
            for operand in expression.args if isinstance(expression, ast.Call) else ast.iter_child_nodes(expression):
                if isinstance(operand, ast.expr):
                    put(operand)
                    if fails():
                        return reduce(operand, put)
            put(expression)
        if isinstance(expression, ast.AST):
            smaller_expressions(expression, fails)

    for field, value in ast.iter_fields(node):
        if isinstance(value, list):
            for index, item in enumerate(value):
                reduce(item, partial(value.__setitem__, index))
        else:
            reduce(value, partial(setattr, node, field))


def shrink(source: str, fails: Callable[[str], bool], seconds: float) -> str:
    tree, deadline = ast.parse(source), time.monotonic() + seconds

    def still_fails() -> bool:
        return time.monotonic() < deadline and fails(ast.unparse(tree))

    if not still_fails():
        return source
    while True:
        before = ast.unparse(tree)
        for block in blocks(tree):
            smaller_blocks(block, still_fails)
        smaller_expressions(tree, still_fails)
        if ast.unparse(tree) == before:
            return before + "\n"
