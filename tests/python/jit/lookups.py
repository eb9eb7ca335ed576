"""Dicts, sets, attributes and calls keep their meaning when a hot site meets what its short path does not cover."""

WARM = 3000


class Alias:
    """Equal to a string, by running code."""

    def __init__(self, text):
        self.text = text

    def __hash__(self):
        return hash(self.text)

    def __eq__(self, other):
        return self.text == other


def check(function, usual, *unusual):
    for arguments, expected in unusual:
        for _ in range(WARM):
            assert function(*usual[0]) == usual[1]
        assert function(*arguments) == expected, (function, arguments)


def raises(error, function, *arguments):
    try:
        function(*arguments)
    except error:
        return True
    return False


def store(table, key, value):
    table[key] = value
    return list(table.values())


check(lambda table, key: table[key], (({"a": 1}, "a"), 1), (({Alias("a"): 2}, "a"), 2), (({1.0: 3}, 1), 3))
check(lambda table, key: table.get(key, 0), (({"a": 1}, "b"), 0), (({Alias("b"): 2}, "b"), 2), (({1: 3}, True), 3))
check(store, (({"a": 1}, "a", 2), [2]), (({Alias("a"): 1}, "a", 3), [3]), (({}, 1.5, 4), [4]))
check(
    lambda item, items: item in items,
    (("a", ("b", None, 1)), False),
    (("a", ("b", Alias("a"))), True),
    ((1, [True]), True),
    ((99, list(range(100))), True),
    (("ab", "cab"), True),
    (("a", {Alias("a")}), True),
    (({1}, {frozenset([1])}), True),
    (((((((1,),),),),), [(((((1.0,),),),),)]), True),
)
check(lambda number: number + 1 in (2, 4, 6), ((3,), True), ((4,), False), ((1.0,), True))

LIMIT = 1
for number in range(WARM):
    store(globals() if number == WARM - 1 else {}, "LIMIT", 2)
    assert LIMIT == 1 + (number == WARM - 1)


def with_defaults(*defaults):
    def add(first, second=0, third=0):
        return first + second + third

    add.__defaults__ = defaults or None
    return add


def call_with_one(function):
    return function(1)


check(call_with_one, ((with_defaults(10, 100),), 111), ((with_defaults(5, 20, 200),), 221))
assert raises(TypeError, call_with_one, with_defaults(7))
assert raises(TypeError, call_with_one, with_defaults())


class Scale:
    def __call__(self, number):
        return 2 * number


def call_scale(scale):
    return scale(1)


check(call_scale, ((Scale(),), 2), ((abs,), 1))
Scale.__call__ = lambda self, number: 3 * number
assert call_scale(Scale()) == 3


def collect(*positional, **keywords):
    keywords["seen"] = True
    return positional, sorted(keywords)


def forward(positional, keywords):
    return collect(0, *positional, **keywords)


def forward_alone(positional, keywords):
    return collect(*positional, **keywords)


def emptying(keywords):
    keywords.clear()
    yield 1


shared = {"a": 1}
check(forward, (((1,), shared), ((0, 1), ["a", "seen"])), (([2], {}), ((0, 2), ["seen"])))
assert shared == {"a": 1}
assert forward_alone(emptying(shared), shared) == ((1,), ["a", "seen"])
assert raises(TypeError, forward, 1, {}) and raises(TypeError, forward, (), None)
assert raises(TypeError, forward_alone, (), {1: 2})


class Plain:
    shared = "class"


def probe(instance):
    return getattr(instance, "late", None), hasattr(instance, "late"), instance.shared


shaped, with_dict = Plain(), Plain()
vars(with_dict)
for instance in (shaped, with_dict):
    check(probe, ((instance,), (None, False, "class")), ((Plain,), (None, False, "class")))
    instance.late, instance.shared = 1, "own"
    assert probe(instance) == (1, True, "own")
Plain.__getattr__ = lambda self, name: name
assert probe(Plain()) == ("late", True, "class")
Plain.late = 2
assert probe(Plain()) == probe(Plain) == (2, True, "class")


class Base:
    pass


class Describing(Base):
    def __get__(self, instance, owner):
        return "described"


class Attribute(Base):
    pass


class Holder:
    attribute = Attribute()


def read_attribute(holder):
    return holder.attribute


check(read_attribute, ((Holder(),), Holder.attribute), ((Holder(),), Holder.attribute))
Attribute.__bases__ = (Describing,)
assert read_attribute(Holder()) == "described"


class Left:
    def __add__(self, other):
        return "left"


def add(left, right):
    return left + right


check(add, ((Left(), Left()), "left"), ((Left(), 1), "left"))


class Right(Left):
    def __radd__(self, other):
        return "right"


assert add(Left(), Right()) == "right"
