"""More live values than registers, moved in cycles, across calls, and read back at an exit."""

import random

WARM = 3000


def make_source(seed):
    """A loop that mixes ints and floats, and ends by overflowing one of them."""
    choose = random.Random(seed)
    ints = [f"i{number}" for number in range(choose.randint(2, 22))]
    floats = [f"f{number}" for number in range(choose.randint(2, 20))]
    lines = [f"{name} = {choose.randint(1, 99)}" for name in ints]
    lines += [f"{name} = {choose.random()}" for name in floats]
    lines.append("for step in range(count):")
    for _ in range(choose.randint(3, 25)):
        a, b, c = choose.choices(ints, k=3)
        x, y, z = choose.choices(floats, k=3)
        cycle = choose.sample(group := choose.choice([ints, floats]), choose.randint(2, min(len(group), 3)))
        statement = choose.choice(
            [
                f"{a} = ({b} * 31 + {c}) & 0xFFFFFFFF",
                f"{a} = ({b} - {c}) // ({a} % 7 + 1) % 1000003",
                f"{a} = ({b} & 0xFFFF) << ({c} & 7) >> ({a} & 3)",
                f"{a} = min({b}, {c}) ^ step",
                f"{x} = ({y} - {z}) * 0.25 + {a} % 5 + 1.0",
                f"{x} = abs({y}) / ({z} * {z} + 2.0) + 0.5",
                f"{', '.join(cycle)} = {', '.join(cycle[1:] + cycle[:1])}",
                f"if {a} & 1 or {x} < {y}: {b}, {z} = {c}, -{x}",
                f"if step % 3 == 0: kept.append({a})",
                f"if step % 5 == 0: {a} = hash({b}) & 0xFFFF" if seed % 2 else f"{a} += 1",
            ]
        )
        lines.append(f"    {statement}")
    lines.append(f"    {choose.choice(ints)} += step // (count - 2) * 0x3FFFFFFFFFFFFFFF")
    lines.append(f"return {', '.join(ints + floats)}, kept")
    return "def run(count):\n    kept = []\n" + "".join(f"    {line}\n" for line in lines)


def run_interpreted(source):
    """At module level, where the variables are in a dict that is not the globals."""
    body = [line[4:] for line in source.splitlines()[1:]]
    names = {"count": WARM}
    exec("\n".join(body[:-1]), {}, names)
    return eval(body[-1].removeprefix("return "), {}, names)


for seed in range(12):
    source, names = make_source(seed), {}
    exec(source, names)
    expected = run_interpreted(source)
    for _ in range(3):
        assert names["run"](WARM) == expected, source
