"""The parts of ``_decimal`` that need no speed.

The native module computes with finite numbers of ordinary size. For special values, results at the
limits of the exponent range and the rarer operations, it asks ``_pydecimal`` through ``compute``.
"""

from collections.abc import Iterator, MutableMapping
from typing import Any

# The type stubs describe only its public names.
_decimal: Any = __import__("_decimal")


class SignalDict(MutableMapping):
    """A live view of a context's flags or traps, which it keeps as bits."""

    __slots__ = ("_attribute", "_context")

    def __init__(self, context: Any, attribute: str) -> None:
        self._context = context
        self._attribute = attribute

    def __getitem__(self, signal: type) -> bool:
        return bool(getattr(self._context, self._attribute) & _decimal.Context._signal_bit(signal))

    def __setitem__(self, signal: type, on: object) -> None:
        bits, bit = (
            getattr(self._context, self._attribute),
            _decimal.Context._signal_bit(signal),
        )
        setattr(self._context, self._attribute, bits | bit if on else bits & ~bit)

    def __delitem__(self, signal: type) -> None:
        raise ValueError("signal keys cannot be deleted")

    def __iter__(self) -> Iterator[type]:
        return iter(_decimal._signals)

    def __len__(self) -> int:
        return len(_decimal._signals)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{signal!r}:{on}" for signal, on in self.items()) + "}"

    def copy(self) -> dict[type, bool]:
        return dict(self)


def _format(number: Any, context: Any, spec: str, locale: dict[str, Any] | None) -> str:
    if spec.endswith("N"):
        import warnings

        warnings.warn("Format specifier 'N' is deprecated", DeprecationWarning, stacklevel=3)
        return _format(number, context, spec[:-1] + "n", locale).upper()
    if locale and isinstance(locale.get("grouping"), str):
        locale = locale | {"grouping": [*map(ord, locale["grouping"])]}
    return number.__format__(spec, context, locale)


def compute(name: str, context: Any, *arguments: Any) -> tuple[Any, int]:
    """Run the ``_pydecimal.Context`` method ``name``. Return its result and the bits of its signals."""
    import _pydecimal

    def convert(value: Any, source: Any, target: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(convert(item, source, target) for item in value)
        if isinstance(value, source.Decimal):
            return target.Decimal(source.Decimal.__str__(value))
        return value

    twin = _pydecimal.Context(
        context.prec,
        context.rounding,
        context.Emin,
        context.Emax,
        context.capitals,
        context.clamp,
        [],
        [],
    )
    first, *rest = convert(arguments, _decimal, _pydecimal)
    if name == "__format__":
        result = _format(first, twin, *rest)
    else:
        result = getattr(twin, name)(first, *rest)
    raised = [signal for signal in _decimal._signals if twin.flags[getattr(_pydecimal, signal.__name__)]]
    return convert(result, _pydecimal, _decimal), sum(map(_decimal.Context._signal_bit, raised))
