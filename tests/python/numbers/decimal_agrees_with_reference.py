"""The native arithmetic gives the results and flags of the library's reference implementation."""

import _pydecimal
import decimal
import random

generator = random.Random(5)


def literal():
    digits = generator.choice(
        [
            "0",
            "1",
            "5",
            "25",
            "999999",
            "1000",
            str(generator.getrandbits(generator.choice([8, 60, 150]))),
        ]
    )
    return f"{generator.choice('+-')}{digits}E{generator.choice([0, 0, -1, -2, 3, -40, 60, -98])}"


def outcome(module, settings, name, operands):
    context = module.Context(**settings, Emin=-99, Emax=99, traps=[])
    result = getattr(context, name)(*map(module.Decimal, operands))
    return str(result), sorted(signal.__name__ for signal, raised in context.flags.items() if raised)


UNARY = [
    "plus",
    "minus",
    "abs",
    "sqrt",
    "normalize",
    "to_integral_value",
    "to_integral_exact",
]
BINARY = [
    "add",
    "subtract",
    "multiply",
    "divide",
    "divide_int",
    "remainder",
    "quantize",
    "compare",
    "max",
    "min",
]
ROUNDINGS = [name for name in dir(decimal) if name.startswith("ROUND_")]
for _ in range(4000):
    settings = {
        "prec": generator.choice([1, 5, 28]),
        "rounding": generator.choice(ROUNDINGS),
        "clamp": generator.choice([0, 0, 1]),
    }
    name = generator.choice(UNARY + BINARY * 2)
    case = settings, name, [literal() for _ in range(1 if name in UNARY else 2)]
    assert outcome(decimal, *case) == outcome(_pydecimal, *case), case

Decimal = decimal.Decimal
assert hash(Decimal("2.50")) == hash(2.5) and Decimal("0.1") != 0.1 and Decimal("1.1") ** 2 == Decimal("1.21")
assert f"{Decimal('-1234.565'):,.2f} {Decimal('12.5'):.1e} {round(Decimal('2.5'))}" == "-1,234.56 1.2e+1 2"
with decimal.localcontext(prec=3) as context:
    assert str(Decimal(1) / 3) == "0.333" and context.flags[decimal.Inexact]
    try:
        Decimal(1) / 0
    except decimal.DivisionByZero as error:
        assert isinstance(error, ZeroDivisionError)
    else:
        raise AssertionError
