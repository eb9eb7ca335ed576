import errno
import pickle

from _checks import raises

missing = OSError(errno.ENOENT, "gone", "a", None, "b")
assert type(missing) is FileNotFoundError and missing.args == (errno.ENOENT, "gone")
assert str(pickle.loads(pickle.dumps(missing))) == "[Errno 2] gone: 'a' -> 'b'"
assert BlockingIOError(errno.EAGAIN, "later", 5).characters_written == 5


class Timeout(OSError):
    def __init__(self, seconds):
        super().__init__(errno.ETIMEDOUT, f"after {seconds}")


assert Timeout(3).strerror == "after 3"
assert str(KeyError("k")) == "'k'" and repr(ValueError(1, 2)) == "ValueError(1, 2)"
assert str(SyntaxError("bad", ("dir/file.py", 3, 1, "text"))) == "bad (file.py, line 3)"
assert pickle.loads(pickle.dumps(ImportError("no", name="m"))).name == "m"
assert (SystemExit(1, 2).code, StopIteration(5).value) == ((1, 2), 5)
with raises(TypeError, "takes no keyword arguments"):
    raise ValueError(reason=1)

group = BaseExceptionGroup("all", [ValueError(1), ExceptionGroup("inner", [TypeError(2), ValueError(3)])])
group.add_note("noted")
values, rest = group.split(ValueError)
assert type(group) is ExceptionGroup and rest.__notes__ == ["noted"]
assert repr(values) == "ExceptionGroup('all', [ValueError(1), ExceptionGroup('inner', [ValueError(3)])])"
assert group.subgroup(KeyError) is None
with raises(TypeError, "Cannot nest"):
    raise ExceptionGroup("", [KeyboardInterrupt()])
