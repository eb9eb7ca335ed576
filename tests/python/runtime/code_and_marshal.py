"""Code objects can be taken apart, rebuilt and serialized."""

import io
import marshal
import types


def sample(a, *rest):
    return lambda: (a, 1.5, "text")


code = sample.__code__
assert (code.co_varnames, code.co_cellvars, code.co_nlocals) == (("a", "rest"), ("a",), 2)
assert code.replace() == code and hash(code.replace()) == hash(code) and code.replace(co_name="other") != code
assert len(list(code.co_positions())) * 2 == len(code.co_code) == list(code.co_lines())[-1][1]
assert types.FunctionType(marshal.loads(marshal.dumps(code)), {})(7)() == (7, 1.5, "text")
assert compile("1", "<test>", "eval") != compile("1.", "<test>", "eval")

values = [
    None,
    ...,
    True,
    -(1 << 100),
    1 << 31,
    2.5,
    1j,
    "é\ud800",
    "x" * 300,
    b"\0",
    (1, [2]),
    {3: {4}},
    frozenset("ab"),
]
for version in range(marshal.version + 1):
    assert marshal.loads(marshal.dumps(values, version)) == values
assert marshal.load(io.BytesIO(marshal.dumps(values))) == values
values.append(values)
loaded = marshal.loads(marshal.dumps(values))
assert loaded[-1] is loaded

data = marshal.dumps(code)
for damaged in [data[:length] for length in range(len(data))] + [b"r\5\0\0\0", b"[\xff\xff\xff\x7f", b")\1" * 10_000]:
    try:
        marshal.loads(damaged)
    except EOFError, ValueError:
        pass
    else:
        raise AssertionError(damaged)

# A string that is marked as ASCII has one character for each byte, whatever they are.
assert marshal.loads(b"z\x02\xc3\xa9") == marshal.loads(b"Z\x02\xc3\xa9") == "\xc3\xa9"
