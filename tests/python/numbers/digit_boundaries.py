"""Ints are built in place, so results are tried where they gain or lose a digit, or stop fitting in a word."""

import fractions
import itertools

magnitudes = [2**bits + offset for bits in [0, 30, 53, 60, 62, 64, 90, 120, 127, 150, 600] for offset in [-1, 0, 1]]
numbers = [*magnitudes, 3, 10**19, *(-magnitude for magnitude in magnitudes)]

for left, right in itertools.product(numbers, numbers):
    total, product = left + right, left * right
    assert total - right == left and hash(total - left) == hash(right) and int(str(total)) == total
    assert total == (left ^ right) + ((left & right) << 1)
    if right:
        assert divmod(product, right) == (left, 0)
        # Scaling both keeps the quotient, and takes the path for long operands.
        assert repr(left / right) == repr((left << 200) / (right << 200))

assert (2**54 + 2) / 1 == 2.0**54 and (3 * (2**54 + 2) + 1) / 3 == 2.0**54 + 4
assert fractions.Fraction(2**64 / 3) == fractions.Fraction(6004799503160661 * 1024)

for length in range(50):
    data = bytes(range(200, 200 + length))
    expected = sum(byte << 8 * place for place, byte in enumerate(data))
    assert int.from_bytes(data, "little") == int.from_bytes(data[::-1]) == expected
    negative = expected - (1 << 8 * length) if length else 0
    assert int.from_bytes(data, "little", signed=True) == int.from_bytes(data[::-1], signed=True) == negative

assert [int("0b1", 16), int("0b1", 2), int("-ff", 16), int("+7"), int("-0")] == [177, 1, -255, 7, 0]
assert int("z" * 12, 36) == 36**12 - 1 and int("z" * 13, 36) == 36**13 - 1 and int("9" * 19) == 10**19 - 1
