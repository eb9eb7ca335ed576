"""Each subject yields expressions. A `Law` must be true, a `Survival` need only end, and any other must agree with CPython."""

import json
import marshal
import pickle
import re
from collections.abc import Iterator

from inputs import ALPHABETS, Inputs

type Cases = Iterator[str]


class Law(str):
    pass


class Survival(str):
    pass


def ints(random: Inputs) -> Cases:
    a, b, c = (f"({random.integer()})" for _ in range(3))
    shift = random.size(200)
    yield f"{a} {random.pick('+ - * // % / & | ^ < <= ==')} {random.choice([b, b, random.real()])}"
    yield f"pow({a}, {random.integer() % 2**70 - 9}, {b}), {a} ** {shift % 4}, round({a}, -{shift % 25})"
    yield f"hash({a}), {a}.bit_count(), math.gcd({a}, {b}), math.lcm({a}, {c}), float({a})"
    yield f"{a}.to_bytes({random.size(20)}, {random.pick('big little')!r}, signed={random.random() < 0.5})"
    yield f"int({random.text(9, '0011_79afxob -+٣')!a}, {random.pick('0 0 2 8 10 16 36')})"
    yield Law(f"{a} * ({b} + {c}) == {a} * {b} + {c} * {a} and {a} - {b} + {b} == {a}")
    yield Law(f"not {b} or {a} // {b} * {b} + {a} % {b} == {a} and 0 <= {a} % {b} * {b} < {b} * {b}")
    yield Law(f"({a} & {b}) + ({a} | {b}) == {a} + {b} == ({a} ^ {b}) + 2 * ({a} & {b}) and ~{a} == -{a} - 1")
    yield Law(f"{a} << {shift} == {a} * 2**{shift} and {a} >> {shift} == {a} // 2**{shift}")
    yield Law(
        f"int(str({a})) == int(hex({a}), 0) == int.from_bytes({a}.to_bytes(400, signed=True), signed=True) == {a}"
    )
    yield Law(f"math.isqrt(abs({a})) ** 2 <= abs({a}) < (math.isqrt(abs({a})) + 1) ** 2")


def floats(random: Inputs) -> Cases:
    x, y, finite, digits = f"({random.real()})", f"({random.real()})", f"({random.finite()})", random.size(25)
    yield f"{x} {random.pick('+ - * / // % ** < ==')} {y}"
    yield f"{x}.hex(), hash({x}), round({x}, {digits - 8}), round({x}), {x}.as_integer_ratio()"
    yield f"float({random.text(12, '0011559..ee-+_ ')!r})"
    yield f"float('{abs(random.integer()) % 10**50}.5e{random.randint(-380, 310)}')"
    yield f"float.fromhex('0x{random.text(18, '018f')}.{random.text(18, '008f')}p{random.randint(-1130, 1030)}')"
    yield f"complex({random.text(9, '015.e-+jj() ')!r}), complex({x}, {y})"
    yield Law(f"float(repr({finite})) == float.fromhex({finite}.hex()) == float(Fraction({finite})) == {finite}")
    yield Law(f"format({finite}, '.{digits}f') == format(Decimal({finite}), '.{digits}f')")
    yield Law(f"hash({finite}) == hash(Fraction({finite})) and ({finite} == int({finite})) == {finite}.is_integer()")
    # No shorter numeral reads back as the same number.
    shorter = f"len(Decimal(repr({finite})).normalize().as_tuple().digits) - 2"
    yield Law(f"{shorter} < 0 or float('%.*e' % ({shorter}, {finite})) != {finite}")


def strings(random: Inputs) -> Cases:
    alphabet = random.choice(ALPHABETS)
    texts = [random.text(most, alphabet + random.text(1)) for most in (300, 4, 2)]
    kind = random.choice(["{!a}", "{!a}", "{!a}.encode(errors='replace')", "bytearray({!a}, 'utf-8', 'replace')"])
    s, part, other = map(kind.format, texts)
    start, stop = (random.choice([None, random.randint(-12, 12), random.size(300)]) for _ in range(2))
    yield f"{s}.{random.pick('find rfind index rindex count startswith endswith')}({part}, {start}, {stop})"
    yield f"{s}.{random.pick('split rsplit')}({random.choice([part, None])}, {random.randint(-1, 3)})"
    yield f"{s}.{random.pick('strip lstrip rstrip partition rpartition removeprefix removesuffix __lt__')}({part})"
    yield f"{s}.{random.pick('lower upper title capitalize swapcase casefold splitlines expandtabs strip __repr__')}()"
    yield f"{part}.is{random.pick('alpha alnum digit decimal numeric lower upper title space identifier printable')}()"
    yield f"{s}.replace({part}, {other}, {random.randint(-1, 3)}), {s}[{start}:{stop}:{random.pick('1 -1 2 -3')}]"
    yield f"{part}.zfill({random.size(9)}), {part}.{random.pick('center ljust rjust')}({random.size(9)}, {other})"
    codec = random.pick("utf-8 utf-16 utf-32-be utf-7 latin-1 ascii unicode_escape raw_unicode_escape cp1252")
    errors = random.pick("strict replace ignore backslashreplace surrogateescape surrogatepass")
    yield f"{texts[0][:12]!a}.encode({codec!r}, {errors!r})"
    yield f"{random.damaged(texts[0][:9].encode(codec, 'replace'))!r}.decode({codec!r}, {errors!r})"
    yield Law(f"not {part} or {other}.join({s}.split({part})) == {s}.replace({part}, {other})")
    yield Law(f"not {part} or {s}.count({part}) == len({s}.rsplit({part})) - 1")
    yield Law(f"(s := {s}).find(p := {part}) == next((i for i in range(len(s) + 1) if s[i:i + len(p)] == p), -1)")
    yield Law(f"eval(repr({s})) == {s} and hash(({texts[0]!a} + '😀')[:-1]) == hash({texts[0]!a})")


def dicts(random: Inputs) -> Cases:
    makers = [random.integer, random.finite, lambda: random.text(3), lambda: (random.size(3), 1.0), lambda: True]
    makers += [lambda: random.size(9) << 32, lambda: random.size(9) * (2**61 - 1), lambda: float(random.size(9))]
    kinds = random.sample(makers, random.randint(1, 3))
    keys = [random.choice(kinds)() for _ in range(1 + random.size(150))]
    steps = [
        (random.pick("set set set set pop pop popitem copy"), random.choice(keys)) for _ in range(random.size(400))
    ]
    yield Law(f"acts_like_a_list_of_pairs({steps!a})")
    left, right = (ascii(random.sample(keys, min(len(keys), random.size(40)))) for _ in range(2))
    yield Law(
        f"(a := set({left})) ^ (b := set({right})) == (a | b) - (a & b) == {{k for k in [*a, *b] if (k in a) != (k in b)}}"
    )
    yield f"dict.fromkeys({left}, 0) | dict.fromkeys({right}, 1)"


def sorting(random: Inputs) -> Cases:
    small = [lambda: random.size(9), lambda: float(random.size(9)), lambda: random.random() < 0.5]
    families: list[list] = [
        [random.integer],
        [random.finite],
        [lambda: random.text(12, "ab")],
        [lambda: random.text(3)],
        small,
    ]
    families += [[*small, random.integer, random.finite], [lambda: (random.size(3), random.choice(small)())]]
    family, items = random.choice(families), []
    for _ in range(random.size(6)):
        run: list = [random.choice(family)() for _ in range(random.size(200))]
        items += random.choice([run, sorted(run), sorted(run, reverse=True)])
    yield Law(f"sorts_stably({items!a}, {random.random() < 0.5})")
    yield f"min({items[:9]!a}), max({items[:9]!a})"


def formats(random: Inputs) -> Cases:
    parts = [
        "~ ~ ~ < > ^ = *< 0= é^ 0>",
        "~ ~ + -",
        "~ ~ ~ z",
        "~ ~ #",
        "~ ~ 0",
        "~ 1 7 12",
        "~ ~ , _",
        "~ ~ .0 .3 .17 ._ .4,",
    ]
    spec = "".join(map(random.pick, [*parts, "~ ~ b c d e E f F g G n o s x X %"]))
    value = ascii(random.choice([random.integer(), random.real(), random.size(999), True, random.text(5)]))
    yield f"format({value}, {spec!a})"
    yield f"format(complex({random.real()}, {random.real()}), {spec!a})"
    yield f"format({value}, {random.text(5, '<=+ z#019,_.dfs{')!a})"
    percent = (
        f"%{random.text(3, '-+ #0')}{random.pick('~ 1 9')}{random.pick('~ . .0 .5')}{random.choice('diouxXeEfgGcrsa')}"
    )
    yield f"{random.pick('~ b')}{percent!r} % ({value},)"
    yield f"{random.text(8, '%%%(a)*.1lsd')!r} % {random.choice([(2, 3), {'a': 1}, 1])}"
    template = random.text(10, "{{{}}}01a.[]!r:>")
    yield f"{template!r}.format([5], 3, a={{'a': 1}})"
    yield f"list(string.Formatter().parse({template!r}))"


def structs(random: Inputs) -> Cases:
    codes = [random.pick("~ ~ ~ 0 2 5") + random.choice("xcbB?hHiIlLqQnNefdspPFD") for _ in range(random.size(5))]
    layout, data = random.pick("~ @ = < > !") + "".join(codes), random.randbytes(400)
    yield f"(s := struct.Struct({layout!r})).size, (v := s.unpack_from({data!r}, {random.randint(-40, 9)}))"
    value = random.choice([random.integer(), random.real(), random.size(300), random.randbytes(random.size(4)), None])
    yield f"struct.pack({random.pick('~ < >') + random.choice('cbB?hHiIlLqQnNefdspP')!r}, {value!r})"
    yield f"struct.calcsize({random.text(24, '<@ 099999ixsz')!r})"
    exact = random.pick("< >") + random.text(9, "bBhHiIlLqQc")
    yield Law(f"(s := struct.Struct({exact!r})).pack(*s.unpack_from({data[:80]!r})) == {data[:80]!r}[:s.size]")


def json_texts(random: Inputs) -> Cases:
    value = random.data(is_json=True)
    options = f"ensure_ascii={random.random() < 0.5}, indent={random.pick('None None 0 2')}, sort_keys=True"
    text = random.damaged(json.dumps(value).encode(), b'"\\u{}[],:-+.eE0 \nNd8').decode()
    yield f"json.dumps({random.data()!a}, {options})"
    yield f"json.loads({text!a})"
    yield Law(f"json.loads(json.dumps({value!a}, {options})) == {value!a}")
    yield Law(f"attempt(json.loads, {text!a}) == attempt(plain_json, {text!a})")


def loading(call: str, data: bytes) -> str:
    case = f"attempt(lambda: {call.format(data)})"
    # CPython ignores what follows a NUL in a numeral, which Scoria refuses.
    return Survival(case) if re.search(rb"[\d.LIF]\0.*[\d\n]", data) else case


def pickles(random: Inputs) -> Cases:
    value, protocol = random.data(), random.randint(0, 5)
    yield Law(
        f"pickle._loads(pickle.dumps(v := {value!a}, {protocol})) == v == pickle.loads(pickle._dumps(v, {protocol}))"
    )
    yield loading("Unpickler(io.BytesIO({!r})).load()", random.damaged(pickle.dumps(value, protocol)))


def marshals(random: Inputs) -> Cases:
    value, version = random.data(), random.randint(0, 5)
    yield Law(f"marshal.loads(marshal.dumps(v := {value!a}, {version})) == v")
    yield loading("marshal.loads({!r}, allow_code=False)", random.damaged(marshal.dumps(value, version)))
    code = compile(f"def f(a, *b):\n try: return lambda: a + {random.integer()}\n finally: b", "name", "exec")
    yield Survival(f"attempt(marshal.loads, {random.damaged(marshal.dumps(code))!r})")


def pattern(random: Inputs, depth: int) -> str:
    def term() -> str:
        if random.random() < 0.15:
            return random.pick(r"^ $ \b \B \A \Z \1 (?<=a) (?<!b) (?(1)a|b)")
        atom = random.pick(r"a a b b ab c é ſ . \w \W \s \d [ab] [^a] [a-cé] [^\W\d] \n")
        if depth and random.random() < 0.4:
            atom = f"({random.pick('~ ~ ~ ?: ?: ?> ?= ?! ?i:')}{pattern(random, depth - 1)})"
        repeat = random.pick("~ ~ ~ ~ * + ? {2} {,2} {1,3}")
        return atom + repeat + (repeat and random.pick("~ ~ ~ ? ? +"))

    return "|".join("".join(term() for _ in range(random.size(4))) for _ in range(random.choice([1, 1, 2])))


def regexes(random: Inputs) -> Cases:
    source = random.pick("~ ~ ~ (?i) (?s) (?m) (?a)") + pattern(random, 2)
    text = random.text(12, random.choice(["ab", "aabbc \n1", "aAbéÉ", "absS€😀"]))
    yield f"matches({source!a}, {text!a})"
    # A search skips ahead by what it knows of the pattern, and must find what trying each position finds.
    first = "next(filter(None, (p.match(t, i) for i in range(len(t) + 1))), None)"
    yield Law(
        f"attempt(re.compile, s := {source!a}) == 'refused' or (lambda p, t: repr(p.search(t)) == repr({first}))(re.compile(s), {text!a})"
    )


SUBJECTS = {
    subject.__name__: subject
    for subject in (ints, floats, strings, dicts, sorting, formats, structs, json_texts, pickles, marshals, regexes)
}
