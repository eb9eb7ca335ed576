"""The classes of ASCII characters, whatever the locale. A character is a str or its code."""

NUL, SOH, STX, ETX, EOT, ENQ, ACK, BEL, BS, HT, LF, VT, FF, CR, SO, SI = range(16)
DLE, DC1, DC2, DC3, DC4, NAK, SYN, ETB, CAN, EM, SUB, ESC, FS, GS, RS, US = range(16, 32)
TAB, NL, SP, DEL = HT, LF, 32, 127
controlnames = [
    *["NUL", "SOH", "STX", "ETX", "EOT", "ENQ", "ACK", "BEL", "BS", "HT", "LF", "VT", "FF", "CR", "SO", "SI"],
    *["DLE", "DC1", "DC2", "DC3", "DC4", "NAK", "SYN", "ETB", "CAN", "EM", "SUB", "ESC", "FS", "GS", "RS", "US", "SP"],
]


def _code(c: str | int) -> int:
    return ord(c) if isinstance(c, str) else c


def _like(c: str | int, code: int) -> str | int:
    return chr(code) if isinstance(c, str) else code


def isupper(c: str | int) -> bool:
    """Say whether it is a capital letter."""
    return ord("A") <= _code(c) <= ord("Z")


def islower(c: str | int) -> bool:
    """Say whether it is a small letter."""
    return ord("a") <= _code(c) <= ord("z")


def isdigit(c: str | int) -> bool:
    """Say whether it is a digit."""
    return ord("0") <= _code(c) <= ord("9")


def isalpha(c: str | int) -> bool:
    """Say whether it is a letter."""
    return isupper(c) or islower(c)


def isalnum(c: str | int) -> bool:
    """Say whether it is a letter or a digit."""
    return isalpha(c) or isdigit(c)


def isxdigit(c: str | int) -> bool:
    """Say whether it is a hexadecimal digit."""
    return _code(c) in tuple(b"0123456789abcdefABCDEF")


def isascii(c: str | int) -> bool:
    """Say whether it is in ASCII."""
    return NUL <= _code(c) <= DEL


def isblank(c: str | int) -> bool:
    """Say whether it is a space or a tab."""
    return _code(c) in (SP, TAB)


def isspace(c: str | int) -> bool:
    """Say whether it is white space."""
    return _code(c) == SP or HT <= _code(c) <= CR


def isctrl(c: str | int) -> bool:
    """Say whether it is one of the first 32 characters."""
    return NUL <= _code(c) < SP


def iscntrl(c: str | int) -> bool:
    """Say whether it is a control character, DEL included."""
    return isctrl(c) or _code(c) == DEL


def isprint(c: str | int) -> bool:
    """Say whether it is printable."""
    return SP <= _code(c) < DEL


def isgraph(c: str | int) -> bool:
    """Say whether it is printable and not a space."""
    return SP < _code(c) < DEL


def ispunct(c: str | int) -> bool:
    """Say whether it is punctuation."""
    return isgraph(c) and not isalnum(c)


def ismeta(c: str | int) -> bool:
    """Say whether it is beyond ASCII."""
    return _code(c) > DEL


def ascii(c: str | int) -> str | int:
    """Keep the low seven bits."""
    return _like(c, _code(c) & 0x7F)


def ctrl(c: str | int) -> str | int:
    """Return what the key types with Control."""
    return _like(c, _code(c) & 0x1F)


def alt(c: str | int) -> str | int:
    """Set the eighth bit."""
    return _like(c, _code(c) | 0x80)


def unctrl(c: str | int) -> str:
    """Write a control character with `^`, and the eighth bit as `!`."""
    low = _code(c) & 0x7F
    return "!" * bool(_code(c) & 0x80) + (chr(low) if isprint(low) else "^" + chr(low ^ 0x40))
