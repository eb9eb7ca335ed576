"""Counts primes with a plain Python loop, and shows what the JIT made of it."""

import time

import scoria


def is_prime(number: int) -> bool:
    divisor = 2
    while divisor * divisor <= number:
        if number % divisor == 0:
            return False
        divisor += 1
    return number > 1


def main() -> None:
    limit = 1_000_000
    start = time.perf_counter()
    count = sum(is_prime(number) for number in range(limit))
    print(f"{count} primes below {limit:,}, in {time.perf_counter() - start:.2f} s")
    print("is_prime was compiled:", scoria.jit.is_compiled(is_prime))


if __name__ == "__main__":
    main()
