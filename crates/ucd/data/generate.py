"""Rewrite the property tables beside this file. Run it with a Python whose Unicode version is the one wanted.

Each line is a hexadecimal code point and a value, which holds until the next line's code point.
In a table of differences, an empty value means that there is none.
"""

import sys
import unicodedata
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

OLD = unicodedata.ucd_3_2_0


def write(name: str, value_of: Callable[[str], object]) -> None:
    runs = groupby(range(sys.maxunicode + 1), lambda code: value_of(chr(code)))
    lines = [f"{next(codes):X} {value}".rstrip() + "\n" for value, codes in runs]
    Path(__file__).with_name(f"{name}.txt").write_text("".join(lines))


def write_difference(name: str, *default: object) -> None:
    def difference(char: str) -> object:
        old, new = (getattr(database, name)(char, *default) for database in (OLD, unicodedata))
        return "" if old == new or OLD.category(char) == "Cn" else old

    write(f"{name}-3.2", difference)


def decomposition(char: str) -> str:
    """Write `*` for a mapping that is the full decomposition, which the normalizer knows."""
    mapping = unicodedata.decomposition(char)
    tag, bracket, codes = mapping.rpartition("> ")
    full = " ".join(f"{ord(part):04X}" for part in unicodedata.normalize("NFKD", char))
    return f"{tag}{bracket}*" if codes == full else mapping


write("decomposition", decomposition)
for name in ("bidirectional", "east_asian_width", "mirrored"):
    write(name, getattr(unicodedata, name))
for name in ("bidirectional", "category", "east_asian_width", "mirrored"):
    write_difference(name)
for name in ("decimal", "numeric"):
    write_difference(name, "none")
write("assigned-3.2", lambda char: int(OLD.category(char) != "Cn"))
