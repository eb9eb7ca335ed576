from _checks import raises


class Base:
    pass


class Derived(Base):
    pass


Base.__add__ = lambda self, other: "added"
assert Derived() + 1 == "added"
del Base.__add__
with raises(TypeError, "unsupported operand"):
    Derived() + 1


class Row(list):
    def __add__(self, other):
        return "row"

    def __mul__(self, other):
        return "scaled"


row = Row([1])
row += [2]
assert type(row) is Row and row == [1, 2]
assert (row + [], row * 2, 2 * row) == ("row", "scaled", [1, 2, 1, 2])


class Equal:
    def __eq__(self, other):
        return True


assert Equal.__hash__ is None and (Equal() != 1) is False
with raises(TypeError, "unhashable"):
    hash(Equal())


class Blocked(list):
    __iter__ = __contains__ = None


with raises(TypeError, "not iterable"):
    iter(Blocked())
with raises(TypeError, "not a container"):
    assert 1 in Blocked()


class Mixin:
    def __len__(self):
        return 7


class Mixed(Mixin, dict):
    pass


assert len(Mixed()) == 7 and dict.__len__(Mixed()) == 0
assert (3).__pow__(4, 5) == 1 and [1].__rmul__(2) == [1, 1] and (1).__add__("") is NotImplemented
assert repr(int.__add__) == "<slot wrapper '__add__' of 'int' objects>"
with raises(TypeError, "requires a 'int' object"):
    int.__add__("", 1)


class Late:
    pass


class Holder:
    field = Late()


def read():
    return Holder().field


for _ in range(200):
    assert type(read()) is Late
Late.__get__ = lambda self, instance, owner: "described"
assert read() == "described"
