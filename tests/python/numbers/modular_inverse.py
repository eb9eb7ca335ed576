"""Inverses on either side of the largest modulus that a machine word holds."""

import math

for modulus in 2, 3, 12, 1000003, 2**62, 2**63 - 1, 2**63, 2**63 + 1, 2**64 + 13:
    for value in 0, 1, 2, 3, 5, -7, modulus - 1, modulus // 2, modulus * 618 // 1000, modulus + 1, 3**90:
        for signed in modulus, -modulus:
            try:
                inverse = pow(value, -1, signed)
            except ValueError:
                assert math.gcd(value, modulus) > 1, (value, signed)
            else:
                assert inverse == inverse % signed and inverse * value % modulus == 1, (value, signed)
