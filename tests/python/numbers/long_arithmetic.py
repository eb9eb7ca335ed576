"""Powers large enough to be computed in steps."""

import struct
from unittest import TestCase

PRIME = 2**61 - 1
for base, exponent in (3, 1_100_001), (-12, 600_001), (-12, 600_000), (7**300_000 << 5, 3):
    power = base**exponent
    assert power % PRIME == pow(base, exponent, PRIME) and (power < 0) == (base < 0 and exponent % 2 == 1)

MERSENNE = 2**11213 - 1
assert pow(3, MERSENNE, MERSENNE) == 3
assert pow(5, 2**9000 + 12345, PRIME * MERSENNE) % PRIME == pow(5, 2**9000 + 12345, PRIME)

raises = TestCase().assertRaises
raises(struct.error, struct.pack, "<e", 10**6)
raises(OverflowError, struct.pack, "<e", 1e6)
TestCase().assertRaisesRegex(struct.error, "too large", struct.pack, "P", 2**64)
