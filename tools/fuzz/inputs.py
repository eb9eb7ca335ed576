"""Random values that favour the edges of Scoria's representations."""

import math
import random
import struct
from typing import Any

ALPHABETS = ["ab", "ab \n", "aAbB_1 \t\r\n", "aé ßÿµ\x85\xa0", "aΣσςİıǅﬁ€\u2028٣²", "a😀𐐀\ud800\0'\"\\"]


class Inputs(random.Random):
    def pick(self, words: str) -> str:
        """One of the words, of which `~` is the empty one."""
        return self.choice(words.split()).replace("~", "")

    def size(self, most: int) -> int:
        return int((most + 1) ** self.random()) - (self.random() < 0.1)

    def integer(self) -> int:
        bits = self.choice([0, 3, 8, 30, 31, 32, 53, 60, 62, 63, 64, 90, 120, 127, 128, self.size(3000)])
        magnitude = self.choice(
            [(1 << bits) + self.randint(-2, 2), self.getrandbits(bits), self.getrandbits(9) << bits]
        )
        return self.choice([magnitude, -magnitude])

    def finite(self) -> float:
        value = self.choice(
            [
                struct.unpack("d", self.randbytes(8))[0],
                self.randint(-9999, 9999) / self.choice([1, 2, 8, 10, 100, 1000]),
                math.ldexp(self.choice([1, -1, 1 - 2**-53]), self.choice([-1074, -1022, -897, -128, 53, 62, 129, 897])),
                float(f"{self.randint(-99, 99)}e{self.randint(-25, 25)}"),
            ]
        )
        return value if math.isfinite(value) else -0.0

    def real(self) -> float:
        return self.finite() if self.random() < 0.9 else self.choice([math.inf, -math.inf, math.nan, 0.0, -0.0])

    def text(self, most: int = 40, alphabet: str = "") -> str:
        return "".join(self.choices(alphabet or self.choice(ALPHABETS), k=self.size(most)))

    def data(self, is_json: bool = False, depth: int = 3) -> Any:
        items = [self.data(is_json, depth - 1) for _ in range(self.randrange(4) if depth else 0)]
        choices = [None, True, self.integer(), self.finite(), self.text(6), items, items, {self.text(3): items}]
        others = [tuple(items), self.randbytes(3), {self.integer()}, complex(1, 2.5), {self.integer(): items}]
        return self.choice(choices if is_json else choices + others)

    def damaged(self, data: bytes, alphabet: bytes = bytes(range(256))) -> bytes:
        for _ in range(self.randint(1, 3)):
            at, other = self.randint(0, len(data)), self.randint(0, len(data))
            inserted = self.choice([b"", bytes([self.choice(alphabet)]), data[other : other + self.size(8)]])
            data = data[:at] + inserted + data[at + self.choice([0, 1, 1, len(inserted), self.size(30)]) :]
        return data
