"""The formats in which a profile is written."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable

import _scoria_sampler

from ._stacks import Stack

type Renderer = Callable[[list[Stack], str], str]

ROWS = 12
COLORS = {
    "[interpreted]": 0x8FB8DE,
    "[compiled]": 0x7FC97F,
    "[inlined]": 0x6ED3CF,
    "[native]": 0xC9A0DC,
    "[collector]": 0xF4A6C0,
    "[waiting]": 0xCCCCCC,
}


def printable(text: str) -> str:
    """Escape what a terminal would obey, and what XML and UTF-8 cannot hold."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def labels(stack: Stack) -> list[str]:
    return [*(place.label(place.first_line) for place in stack.places), f"[{stack.activity}]"]


def table(stacks: list[Stack], title: str) -> str:
    total = sum(stack.seconds for stack in stacks)
    if not total:
        return "No samples were taken.\n"
    own: defaultdict[str, float] = defaultdict(float)
    within, lines, activities = own.copy(), own.copy(), own.copy()
    ways: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    for stack in stacks:
        functions = labels(stack)[:-1]
        own[functions[-1]] += stack.seconds
        ways[functions[-1]][stack.activity] += stack.seconds
        activities[stack.activity] += stack.seconds
        for function in set(functions):
            within[function] += stack.seconds
        place = next(place for place in reversed(stack.places) if place.filename)
        lines[place.label(place.line)] += stack.seconds

    def largest(times: dict[str, float]) -> list[str]:
        return sorted(times, key=times.__getitem__, reverse=True)[:ROWS]

    def share(seconds: float) -> str:
        return f"{seconds / total:6.1%}"

    summary = ", ".join(f"{activities[name] / total:.0%} {name}" for name in largest(activities))
    rows = [f"{title}: {total:.2f} s ({summary})", "", "   Own   Total  Mostly       Function"]
    rows += (f"{share(own[name])}  {share(within[name])}  {largest(ways[name])[0]:11}  {name}" for name in largest(own))
    rows += ["", "   Own  Line", *(f"{share(lines[name])}  {name}" for name in largest(lines))]
    return "".join(f"{printable(row)}\n" for row in rows)


def folded(stacks: list[Stack], title: str) -> str:
    """One line for each stack, with its microseconds. The format has no escape for its separator."""
    microseconds: Counter[str] = Counter()
    for stack in stacks:
        names = (name.replace(";", r"\x3b") for name in [f"[{stack.thread}]", *labels(stack)])
        microseconds[";".join(names)] += round(stack.seconds * 1e6)
    return "".join(f"{printable(line)} {count}\n" for line, count in sorted(microseconds.items()) if count)


def flame_graph(stacks: list[Stack], title: str) -> str:
    text = folded(stacks, title) or "[no samples] 1"
    names = {name for line in text.splitlines() for name in line.rpartition(" ")[0].split(";")}
    # Pale shades of orange, on which the names stay legible.
    colors = {name: 0xFBA870 + sum(map(ord, name)) % 16 * 0x0402 for name in names}
    return _scoria_sampler.flame_graph(text, title, colors | COLORS)


def speedscope(stacks: list[Stack], title: str) -> str:
    import json

    indices: dict[tuple[str, str, int], int] = {}
    threads: defaultdict[str, list[tuple[list[int], float]]] = defaultdict(list)
    for stack in stacks:
        frames = [*(place[:3] for place in stack.places), (f"[{stack.activity}]", "", 0)]
        threads[stack.thread].append(([indices.setdefault(frame, len(indices)) for frame in frames], stack.seconds))
    profiles = [
        {
            "type": "sampled",
            "name": thread,
            "unit": "seconds",
            "startValue": 0,
            "endValue": sum(seconds for _, seconds in samples),
            "samples": [frames for frames, _ in samples],
            "weights": [seconds for _, seconds in samples],
        }
        for thread, samples in threads.items()
    ]
    shared = [{"name": name} | ({"file": file, "line": line} if file else {}) for name, file, line in indices]
    schema = "https://www.speedscope.app/file-format-schema.json"
    return json.dumps({"$schema": schema, "name": title, "shared": {"frames": shared}, "profiles": profiles})


def renderer_for(path: str) -> Renderer:
    renderers: dict[str, Renderer] = {".svg": flame_graph, ".json": speedscope, ".folded": folded}
    if renderer := renderers.get(os.path.splitext(path)[1].lower()):
        return renderer
    raise ValueError(f"the output's name must end in .svg, .json or .folded: {path!r}")
