import cmath
import math
from fractions import Fraction


def raises(error, function, *args):
    try:
        function(*args)
    except error:
        return True
    return False


EDGES = [
    sign * (2**bits + step)
    for bits in (0, 30, 61, 62, 63, 64, 120, 127, 300)
    for step in (-1, 0, 1)
    for sign in (1, -1)
]
for a in EDGES:
    assert int(str(a)) == int(hex(a), 16) == int.from_bytes(a.to_bytes(40, signed=True), signed=True) == a
    assert ~a == -a - 1 and a << 70 >> 70 == a and hash(a) == hash(Fraction(a))
    for b in EDGES:
        assert a + b - b == a and (a & b) + (a | b) == a + b and a ^ b == (a | b) - (a & b)
        if b:
            quotient, remainder = divmod(a, b)
            assert quotient * b + remainder == a and 0 <= remainder * b < b * b
            assert a * b // b == a and (a // b, a % b) == (quotient, remainder)

assert 2**53 + 1 > 2.0**53 and 10**400 / 10**399 == 10.0 and 2**-2 == 0.25
assert (round(2.5), round(2.675, 2), round(250, -2), round(-0.4)) == (2, 2.67, 200, 0)
assert (int(" ١_2 "), float("1_0.5e1"), complex("(1-j)")) == (12, 105.0, 1 - 1j)
assert f"{1234567.891:>14,.2f}|{255:#06x}|{1e16}|{True:d}|{1j:.1f}" == "  1,234,567.89|0x00ff|1e+16|1|0.0+1.0j"
assert (True & False) is False and True + True == 2 and (0.75).as_integer_ratio() == (3, 4)
assert isinstance((-8) ** 0.5, complex) and pow(38, -1, 97) == 23
assert raises(ValueError, int, "1" * 5000) and raises(OverflowError, float, 10**400)
assert raises(MemoryError, lambda: 1 << (1 << 50))

assert math.fsum([1e100, 1.0, -1e100]) == sum([1e100, 1.0, -1e100]) == 1.0
assert (math.comb(100, 50), math.isqrt(10**40 - 1), math.lcm(4, -6)) == (
    100891344545564193334812497256,
    10**20 - 1,
    12,
)
assert (math.hypot(3, 4), math.log10(10**400), math.gamma(6)) == (5.0, 400.0, 120.0)
assert raises(ValueError, math.sqrt, -1) and raises(OverflowError, math.exp, 1000)
assert cmath.sqrt(complex(-4, -0.0)) == -2j and cmath.isclose(cmath.exp(cmath.pi * 1j), -1)

for size in range(1, 20):
    least = -(1 << 8 * size - 1)
    for number in least, least + 1, -256 % least, -1:
        assert number.to_bytes(size, signed=True) == (number % 256**size).to_bytes(size)
    for number in least - 1, 2 * least, -least:
        try:
            number.to_bytes(size, signed=True)
        except OverflowError:
            continue
        raise AssertionError(f"{number} fits in {size} bytes")


class Truncating(int):
    def __add__(self, other):
        return Truncating(int(self) + int(other))

    def __mul__(self, other):
        return Truncating(int(self) * other)

    __radd__ = __add__


assert math.sumprod([Truncating(1), 1.5, 1.5], [1, 1, 1]) == 3
assert math.sumprod([1, 1e100, 1.0, -1e100], [1, 1, 1, 1]) == 2.0
