"""Arithmetic that fits in machine words agrees with the general algorithms."""

import _pydecimal
import decimal
import math
import random

random.seed(11)

for _ in range(2000):
    dividend = random.getrandbits(random.randrange(1, 1300))
    bits = random.randrange(1, 61)
    for divisor in [random.getrandbits(bits) + 1, 2**bits - 1, 2 ** (bits - 1), 2 ** (bits - 1) + 1]:
        quotient, remainder = divmod(dividend, divisor)
        assert quotient * divisor + remainder == dividend and 0 <= remainder < divisor
    assert int(str(dividend)) == dividend
assert str(10**54 + 7) == "1" + "0" * 53 + "7"

for total in range(70):
    assert sum(math.comb(total, count) for count in range(total + 3)) == 2**total


def number():
    digits = random.choice([1, 2, 9, 19, 20, 28, 37, 38, 39])
    coefficient = random.choice([random.randrange(10**digits), 10**digits - 1, 5 * 10 ** (digits - 1), 2**127, 0])
    return f"{random.choice('+-')}{coefficient}E{random.choice([0, 0, -1, -2, -19, -38, -80, 3])}"


def outcome(module, operation, precision, rounding, operands):
    context = module.Context(prec=precision, rounding=rounding, traps=[])
    result = getattr(context, operation)(*map(module.Decimal, operands))
    return str(result), sorted(signal.__name__ for signal, raised in context.flags.items() if raised)


ROUNDINGS = [name for name in dir(decimal) if name.startswith("ROUND_")]
for _ in range(1000):
    settings = random.choice([1, 9, 28, 35, 36, 38, 50]), random.choice(ROUNDINGS), (number(), number())
    for operation in ["add", "subtract", "multiply", "divide", "quantize", "compare"]:
        assert outcome(decimal, operation, *settings) == outcome(_pydecimal, operation, *settings), settings

for text in [number() for _ in range(200)]:
    assert hash(decimal.Decimal(text)) == hash(_pydecimal.Decimal(text))
assert [round(value, -1) for value in [-25, -15, -14, 5, 15, 16]] == [-20, -20, -10, 0, 20, 20]
assert round(2**62 - 1, -18) == -round(1 - 2**62, -18) == 5 * 10**18
