"""Name resolution where scopes meet: classes, comprehensions, annotations and type parameters."""

x = "global"


class Outer:
    x = "class"
    seen = [x for _ in [0]]
    first = [y for y in [x]]
    annotated: x
    if not x:
        skipped: int

    def method(self):
        self.__hidden = 1
        return __class__


assert (Outer.seen, Outer.first) == (["global"], ["class"])
assert Outer.__annotations__ == {"annotated": "class"}
assert Outer().method() is Outer and Outer.__static_attributes__ == ("__hidden",)


def comprehension_restores():
    i = "outer"
    closures = [lambda: i for i in range(2)]  # noqa: B023
    try:
        [1 / i for i in (1, 0)]
    except ZeroDivisionError:
        pass
    return i, [closure() for closure in closures], [last := n for n in (5, 6)], last


assert comprehension_restores() == ("outer", [1, 1], [5, 6], 6)


def maybe_unbound(flag):
    if flag:
        value = 1
    try:
        return value
    except UnboundLocalError:
        return "unbound"


assert (maybe_unbound(True), maybe_unbound(False)) == (1, "unbound")


def generic[T: x, *Ts](a: T, b=1, *, c=2) -> tuple[*Ts]:
    return T


assert generic(0).__bound__ == "global" and generic.__kwdefaults__ == {"c": 2}


def classify(subject):
    match subject:
        case [a, b, 0] | [0, b, a]:
            return a, b
        case {"key": str(text), **rest}:
            return text, rest
        case [_, *_, last] if last:
            return last


assert [classify(s) for s in ([1, 2, 0], [0, 2, 1], {"key": "k", 1: 2}, [7, 8], 3)] == [
    (1, 2),
    (1, 2),
    ("k", {1: 2}),
    8,
    None,
]
