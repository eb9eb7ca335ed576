"""Generators, coroutines and running loops move between the tiers with their state intact."""

WARM = 3000


def pack(*values):
    return values


def yields_inside_a_call(count):
    for number in range(count):
        yield pack(number * 0.5, (yield number), number)


generator = yields_inside_a_call(WARM)
for number in range(WARM):
    assert next(generator) == number
    assert generator.send("sent") == (number * 0.5, "sent", number)


def each(values):
    for index, value in enumerate(values, 10):
        yield index, value


for _ in range(WARM):
    assert list(each([1, 2])) == [(10, 1), (11, 2)]
waiting = each((7, 8))
assert next(waiting) == (10, 7)
assert list(each("xy")) == [(10, "x"), (11, "y")]
assert list(waiting) == [(11, 8)]


class Pause:
    def __await__(self):
        return (yield "paused")


async def fibonacci(n, pauses):
    if n < 2:
        return await Pause() if pauses else n
    return await fibonacci(n - 1, pauses) + await fibonacci(n - 2, pauses)


def run(coroutine):
    try:
        coroutine.send(None)
        while True:
            coroutine.send(1)
    except StopIteration as stop:
        return stop.value


assert run(fibonacci(18, False)) == 2584
assert run(fibonacci(18, True)) == 4181


def nested_loops(size):
    total = 0
    for row in range(size):
        scale = 0.5
        for column in range(size, 0, -1):
            if row == size - 2 and column == 3:
                scale = 2**70
            total += row * scale
    return total


assert nested_loops(100) == 3.470939364909189e23

counter = 0
for number in range(20_000):
    counter += number
    if number == 15_000:
        counter = float(counter)
assert repr(counter) == "199990000.0"


def breaks_to_the_outer_header(limit):
    steps = rounds = 0
    while True:
        rounds += 1
        while steps < limit:
            steps += 1
            if steps % 7 == 0:
                break
        else:
            return steps, rounds


assert breaks_to_the_outer_header(70_000) == (70_000, 10_001)
