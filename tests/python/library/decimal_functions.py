"""The native logarithms, powers and formats agree with the library's Python ones, in digits and in signals."""

import _pydecimal
import decimal
import random

choose = random.Random(5)


def operand():
    digits = choose.choice([1, 2, 9, 40])
    near_one = choose.choice(["1." + "0" * digits + "3", "0." + "9" * digits, "1", "100", "4", "0.5", "0"])
    ordinary = f"{choose.choice('++-')}{choose.randrange(10**digits)}E{choose.randint(-digits - 8, 3 - digits)}"
    return choose.choice([near_one, ordinary, ordinary, ordinary])


def outcome(module, precision, rounding, name, operands):
    context = module.Context(precision, rounding, traps=[])
    result = getattr(context, name)(*map(module.Decimal, operands))
    return str(result), sorted(signal.__name__ for signal, is_set in context.flags.items() if is_set)


for _ in range(1200):
    name, count = choose.choice([("exp", 1), ("ln", 1), ("log10", 1), ("power", 2), ("fma", 3)])
    rounding = choose.choice([decimal.ROUND_HALF_EVEN, decimal.ROUND_HALF_EVEN, decimal.ROUND_CEILING])
    case = choose.choice([1, 5, 28, 120]), rounding, name, [operand() for _ in range(count)]
    if name == "power":
        case = (
            case[0],
            decimal.ROUND_HALF_EVEN,
            name,
            [operand(), choose.choice(["0.5", "-1.25", "0.0031", "77.7", "0", "3.0", "-2E+1", "-1200", "3000"])],
        )
    assert outcome(decimal, *case) == outcome(_pydecimal, *case), case

for _ in range(3000):
    spec = (
        choose.choice(["", ">14", "+012,", "*^20_"]) + choose.choice(["", ".0", ".1", ".6"]) + choose.choice("fFeEgG% ")
    )
    number = choose.choice([operand(), "9.9999", "0E+3", "-0.000", "12E+7"])
    assert format(decimal.Decimal(number), spec.strip()) == format(_pydecimal.Decimal(number), spec.strip()), (
        number,
        spec,
    )

# A modulus takes part in choosing the implementation.
assert repr(pow(10, 2, decimal.Decimal(7))) == "Decimal('2')"
