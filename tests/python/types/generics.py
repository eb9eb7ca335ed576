import typing

from _checks import raises

type Pair[T] = tuple[T, T]


def boxed[T: int, *Rest, **P = [str]]():
    pass


T, Rest, P = boxed.__type_params__
assert T.__bound__ is int and P.__default__ == [str] and not Rest.has_default()
assert Pair.__value__[int] == tuple[int, int] and repr(Pair[str]) == "Pair[str]"
assert repr(dict[str, list[T]][int]) == "dict[str, list[int]]"
assert tuple[T, *Rest][int, str, bytes] == tuple[int, str, bytes]
assert (int | None | int) == typing.Union[None, int] and repr(T | None) == "T | None"  # noqa: UP007
assert isinstance(1, str | int) and (list[T] | str)[int] == list[int] | str
with raises(TypeError, "parameterized generic"):
    isinstance([], list[int])
with raises(TypeError, "Too many arguments"):
    list[T][int, str]


class Lazy:
    field: undefined_yet  # noqa: F821


with raises(NameError):
    assert Lazy.__annotations__
globals()["undefined_yet"] = int
assert Lazy.__annotations__ == {"field": int}
