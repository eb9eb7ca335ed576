"""Evaluates one expression for each line of standard input, and prints one line for each: its value or its exception."""

import io
import json
import json.decoder
import json.scanner
import marshal
import math
import pickle
import re
import resource
import string
import struct
import sys
import warnings
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Any


def attempt(function: Callable[..., object], *arguments: object) -> str:
    """For input so broken that only the fact of its refusal is specified."""
    try:
        return ascii(function(*arguments))
    except SystemError:
        raise
    except Exception:  # noqa: BLE001
        return "refused"


class Unpickler(pickle.Unpickler):
    """Damaged data must not get to call anything that it happens to name."""

    def find_class(self, module: str, name: str) -> Any:
        return {"set": set, "frozenset": frozenset, "complex": complex}[name]


def plain_json(text: str) -> object:
    """Decodes with the library's Python code alone."""
    decoder: Any = json.JSONDecoder()
    decoder.parse_string = json.decoder.py_scanstring  # type: ignore[attr-defined]
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return decoder.decode(text)


def acts_like_a_list_of_pairs(steps: list[tuple[str, object]]) -> bool:
    table: dict[object, int] = {}
    pairs: list[tuple[object, int]] = []
    for number, (action, key) in enumerate(steps):
        at = next((index for index, pair in enumerate(pairs) if pair[0] == key), None)
        match action:
            case "set" if at is None:
                table[key] = number
                pairs.append((key, number))
            case "set" if at is not None:
                table[key] = number
                pairs[at] = pairs[at][0], number
            case "pop":
                assert table.pop(key, None) == (None if at is None else pairs.pop(at)[1])
            case "popitem" if pairs:
                assert table.popitem() == pairs.pop()
            case "copy":
                table = table.copy() if number % 2 else {**table}
        if len(table) != len(pairs) or (key in table) != any(pair[0] == key for pair in pairs):
            return False
    return repr(list(table.items())) == repr(pairs) and list(reversed(table)) == [key for key, _ in reversed(pairs)]


def sorts_stably(items: list[Any], reverse: bool) -> bool:
    order = sorted(range(len(items)), key=items.__getitem__, reverse=reverse)
    neighbours = ((items[first], items[second], first < second) for first, second in pairwise(order))
    return (
        all(kept if left == right else (left > right) == reverse for left, right, kept in neighbours)
        and sorted(order) == list(range(len(items)))
        and repr(sorted(items, reverse=reverse)) == repr([items[index] for index in order])
    )


def matches(pattern: str, text: str) -> object:
    compiled = re.compile(pattern)
    found = [compiled.fullmatch(text), compiled.match(text, 1), *compiled.finditer(text)]
    return [match and (match.regs, match.lastindex) for match in found], compiled.sub("-", text), compiled.split(text)


def main() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    warnings.simplefilter("ignore")
    names = globals() | {module.__name__: module for module in (io, marshal, math, string, struct)}
    names |= {"Decimal": Decimal, "Fraction": Fraction, "inf": math.inf, "nan": math.nan}
    for line in sys.stdin:
        try:
            answer = ascii(eval(line, names))
        except Exception as error:  # noqa: BLE001
            answer = f"raised {type(error).__name__}: {str(error)!a}"
        print(answer, flush=True)


if __name__ == "__main__":
    main()
