"""What generated programs are made of, by theme.

In a template each E is an expression, I one that is usually an int, V a variable, K a number, R one of the rarer values,
N a step and B a nested block. P is a place, the same one throughout its template. C is a condition that is sometimes
true. F, Y, A and Z call an earlier function, generator, coroutine and async generator, and t is a new variable. M is a
value of any type, U a statement that shows what t is, and Q an expression that uses t as a number.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Theme:
    """Templates separated by ` ¦ ` or by new lines. In a statement, ` ↵` starts a line."""

    expressions: str = ""
    statements: str = ""
    changes: str = ""
    places: str = ""


NUMBERS = "0 ¦ 1 ¦ -1 ¦ 2 ¦ 3 ¦ 7 ¦ -7 ¦ 8 ¦ 255 ¦ 0.5 ¦ -2.25 ¦ 3.0"
RARE = """
    2**62 - 1 ¦ -2**62 ¦ 2**62 ¦ 2**61 ¦ 2**63 ¦ -2**63 ¦ 2**64 - 1 ¦ 2**31 ¦ 2**53 + 1 ¦ 2.0**53 ¦ 1e308 ¦ 1e-300 ¦ 1e38
    -0.0 ¦ 0 ¦ -1 ¦ -5 ¦ 1.5 ¦ math.inf ¦ math.nan ¦ True ¦ False ¦ Mortal(3) ¦ Mortal(0)
    'ab' ¦ None ¦ (1, 2.5) ¦ [3, 4] ¦ Point(1.5) ¦ Child(2) ¦ Slotted(6)
"""
CONDITIONS = "n & 1 ¦ n % 3 ¦ n % 5 == 0 ¦ n > N ¦ n < N ¦ n == N ¦ E > K ¦ E <= E ¦ E"
MIXED = """
    None ¦ n ¦ n / 4 ¦ n * 1e200 ¦ n << 60 ¦ True ¦ text ¦ b"ab" ¦ items ¦ table ¦ members ¦ (n, 1) ¦ () ¦ range(n % 3) ¦ shared
    Point(n) ¦ Slotted(n) ¦ Pair(n, 2) ¦ Mortal(n) ¦ Point ¦ twice ¦ add ¦ bound ¦ len ¦ math ¦ crowd[n % 11] ¦ callees[n % 10]
"""
OBSERVATIONS = """
    note(t) ¦ note(t is None) ¦ note(type(t).__name__) ¦ note(not t) ¦ note(isinstance(t, (int, Point))) ¦ note(t == 1)
    note(type(t) is float) ¦ note(callable(t)) ¦ note(t is shared) ¦ note((t, 1)[n & 1]) ¦ note(t.__class__.__name__)
"""
USES = """
    t + 1 ¦ t * 0.5 ¦ -t ¦ abs(t) ¦ t < 3 ¦ min(t, t) ¦ int(t) ¦ float(t) ¦ t // 3 ¦ t ** 2 ¦ math.sqrt(t) ¦ t + t
"""
INTEGERS = """
    n ¦ n ¦ (n - N) ¦ (N - n) ¦ 3 ¦ -7 ¦ 255 ¦ int(E) ¦ (I + I) ¦ (I - I) ¦ (I * I) ¦ (I & I) ¦ (I | I) ¦ (I ^ I) ¦ (~I)
    (-I) ¦ (I << n % 67) ¦ (I >> n) ¦ (I >> 3) ¦ (n << 56) ¦ (2**62 - N + n) ¦ (N - 2**62 - n) ¦ (I % 8) ¦ (I // 4)
    (I % -3) ¦ (I // -1) ¦ (I // 7) ¦ (I % 1000003) ¦ (I // (n - N | 1)) ¦ (I % (n - N | 1)) ¦ abs(I)
    (I * 6364136223846793005 & 2**64 - 1) ¦ (I * 16777619 & 0xFFFFFFFF)
"""

BASE = Theme(
    expressions="""
        (E + E) ¦ (E - E) ¦ (E * K) ¦ (E + K) ¦ (K - E) ¦ (-E) ¦ (E if C else E) ¦ (R if n == N else E) ¦ (E < E)
        (E == E) ¦ (E and E) ¦ (E or E) ¦ (not E) ¦ P ¦ P ¦ F
    """,
    statements="""
        V = small(E) ¦ V = E % 1009 ¦ V = P ¦ V += K ¦ V, V = small(E), V ¦ note(E) ¦ note(E) ¦ P = small(E) ¦ P -= K
        t = P ↵B ↵note((t, P)) ¦ t = P ↵P = K ↵V = P ↵note(t) ¦ t = P ↵next(ticks) ↵V = P ↵note(t)
        if C: ↵ B ↵else: ↵ B ¦ if C: ↵ B ¦ if C: ↵ return E ¦ for t in range(n % 9): ↵ B
        t = 0 ↵for _ in range(8): ↵ t += P ↵ P = _ ↵note(t) ¦ for _ in range(7): ↵ V = P ↵ next(ticks)
    """,
    changes="arguments = (R, K) ¦ arguments = (K, R) ¦ arguments = (K, K) ¦ G = R ¦ H = R ¦ G = K ¦ P = R ¦ P = K",
    places="G ¦ H",
)

THEMES = {
    "ints": Theme(
        expressions="I ¦ I ¦ I ¦ I ¦ (I < I) ¦ (I >= E) ¦ (I / I) ¦ divmod(I, I)[n & 1] ¦ (I).bit_length() ¦ (I ** 2)",
        statements="note(I) ¦ note((I, I)) ¦ V = small(I) ¦ for t in range(2**62 - N + n, 2**62 - N + n + 7): ↵ V = t",
    ),
    "floats": Theme(
        expressions="""
            (E / E) ¦ (E // E) ¦ (E % E) ¦ (E * 1.5) ¦ (real(E) * real(E)) ¦ (E ** 2) ¦ (E * 1e37) ¦ (E / 1e37) ¦ float(E)
            int(E) ¦ round(E) ¦ abs(E) ¦ min(E, E) ¦ max(E, K) ¦ math.sqrt(E) ¦ math.floor(E) ¦ math.sin(E) ¦ (n / 4)
            ((n - N) * math.inf <= E) ¦ (E > n % 9 * math.inf) ¦ (not n % 7 * math.inf >= n / 2) ¦ min(n % 5 * math.inf, E)
            (E != E) ¦ (E >= E) ¦ (not E > E) ¦ (K < E <= E) ¦ (2**53 + n > 2.0**53 + n) ¦ (E + 0) ¦ (E * 0) ¦ (0.0 - E)
        """,
        statements="""
            t = 0.5 ↵for _ in range(8): ↵ t = t * 1.5 + V ↵note(t) ¦ V /= 2 ¦ V *= -1.0
            t = _ = n * 1e200 ↵if n == N: ↵ note(t is _) ¦ t = (n + 1) * 1e200 ↵for _ in range(8): ↵ V = t ↵ B ↵note(V is t)
            t = (n / 2, n) ↵V = twice(n * 1e200) ↵if C: ↵ t = V ↵note(t)
        """,
    ),
    # This one adds whole functions: see kernels.py.
    "registers": Theme(),
    # This one starts a thread and a timer, so that polls take their slow path.
    "interruptions": Theme(statements="try: ↵ V = len(repr(n)) ↵ B ↵finally: ↵ note(V)"),
    "loops": Theme(
        expressions="sum([t + V for t in range(4)]) ¦ len({t: V for t in items}) ¦ [E for t in range(3) if t][-1]",
        statements="""
            for t, V in enumerate(items[:4], n): ↵ B ↵ note(t) ¦ for V in range(n % 7, -3, -2): ↵ B
            for t, V in zip(text, (E, E)): ↵ B ¦ for V in Counter(n % 8): ↵ B ¦ for V in reversed(items[:3]): ↵ B
            for t in range(8): ↵ if t == n % 11: ↵  break ↵ if C: ↵  continue ↵ B ↵else: ↵ B
            t = n % 9 ↵while t: ↵ t -= 1 ↵ B ¦ for V in ((1, 2), [3], range(2), {4: 5})[n & 3]: ↵ B
            t = [1, 2, 3, 4, 5, 6, 7, 8] ↵for V in t: ↵ if C: ↵  t.pop() ¦ for t, V in dict(table).items(): ↵ B
            for t in table: ↵ if n == N: ↵  table[9] = 1
        """,
    ),
    "containers": Theme(
        expressions="""
            (E, E)[n & 1] ¦ [E, E][-1] ¦ (shared, E)[1] ¦ items[n % 4] ¦ items[-(n % 5)] ¦ items[n // 20] ¦ len(items)
            table[n & 1] ¦ table.get(n, E) ¦ (E in items) ¦ (E in (1, 2, G)) ¦ (E not in table) ¦ (E in members)
            len({E, E, 1}) ¦ len(members & {n % 9, E}) ¦ {"k": E, **table}["k"] ¦ [*items, E][-1] ¦ sum(items[1:3])
            ((E, E) < (E, E)) ¦ (E is None) ¦ isinstance(E, (int, Point)) ¦ (type(E) is float) ¦ bool(items)
        """,
        statements="""
            items.append(small(E)) ↵V = items.pop(0) ¦ t = items ↵t[0] = small(E) ↵V = items[0] ¦ V, *t = items
            t = (small(E), small(E)) ↵B ↵V, V = t ¦ V, V = items[:2 + (n == N)] ¦ members.add(n % 13) ¦ members.discard(V)
            table[n % 4] = small(E) ¦ V = table.pop(3, K) ¦ V = table.setdefault(2, K) ¦ items[1:2] = [small(E)]
            t = _ = (n, 1) ↵if n == N: ↵ note(t is _) ¦ t = items[0] ↵aliases[1][0] = n ↵note((t, items[0]))
            t = len(items) ↵items.append(n) ↵note((t, len(items), items.pop()))
            match (E, E): ↵ case (0, t) | (t, 1): ↵  B ↵ case (int(), float(t)) if t > 1: ↵  B ↵ case _: ↵  B
        """,
        changes="""
            items.pop() ¦ items = tuple(items) ¦ items.extend(range(5)) ¦ items.clear() ¦ table.clear() ¦ members = [1]
            table = type("Table", (dict,), {"__missing__": lambda self, key: 9})() ¦ len = lambda value: 3
            items = type("Items", (list,), {"__getitem__": lambda self, index: [2] if type(index) is slice else 2})(items)
        """,
        places="aliases[1][0] ¦ items[0] ¦ items[-1] ¦ items[n % 3] ¦ table[1] ¦ table['a']",
    ),
    "strings": Theme(
        expressions="""
            len(f"{(E)}:{n:>4}") ¦ ord(text[n % 11]) ¦ ord(text[-1]) ¦ text.find("o", n % 9) ¦ len(text[n % 5:]) ¦ len(str(E))
            (text[n % 7] == "l") ¦ (text[n % 3] in "aeiou") ¦ (text < chr(n + 60)) ¦ len(text.split()) ¦ b"abc"[n % 3]
            text.startswith(("he", "é")) ¦ len("%s %r" % (E, n)) ¦ int(str(n))
        """,
        statements="""
            t = "" ↵for _ in text[:8]: ↵ t += _ ↵ B ↵note(t) ¦ t = str(n) ↵_ = t ↵t += "é" ↵note((t, _)) ¦ note(f"{(E)!r}")
            note("-".join([text[:2], str(n)]).upper())
        """,
        changes='text = "héllo wörld" ¦ text = "h€llo 😀orld" ¦ text = "" ¦ text = b"hello world" ¦ ord = lambda value: 1',
    ),
    "buffers": Theme(
        expressions="""
            octets[n % 5] ¦ octets[-(n % 3)] ¦ len(octets) ¦ doubles[n % 4] ¦ doubles[-1] * E ¦ len(doubles) ¦ bool(octets)
            pair.x ¦ pair.y ¦ pair[n & 1] ¦ Pair(E, E).y ¦ ord(chr(n * 3)) ¦ math.exp(E) ¦ math.log(E) ¦ math.fabs(E)
            (id(shared) == id(aliases[0])) ¦ (n in frozenset((1, 2, 40))) ¦ (n % 7 in (1, 2, 5))
        """,
        statements="""
            octets.append(n) ↵V = octets[-1] ↵B ↵octets.pop() ¦ t = doubles[0] ↵memoryview(doubles)[0] = n / 2 ↵note((t, doubles[0]))
            for V in doubles[:3]: ↵ B ¦ V, V = pair ¦ t = iter(items[:6]) ↵for V in t: ↵ B ↵ if C: ↵  next(t, 0)
            for t in iter(range(2**62 - 50 + n, 2**62 - 43 + n)): ↵ for _ in range(0, t, t // 2 + 1): ↵  note(_)
            t = [n, Mortal(n), 0.5] ↵V = t[1] ↵t.pop() ↵t.pop() ↵B ↵note(t.pop()) ¦ t = str(n) ↵for _ in range(7): ↵ t += t[:2] ↵note(t)
            t = {n: Mortal(n)} ↵V = t[n] ↵t[n] = K ↵B ↵note(V) ¦ t = {1: Mortal(n)} ↵V = t.get(n & 1, Mortal(0)) ↵del t ↵note(V)
        """,
        changes="""
            octets.clear() ¦ octets = bytes(octets) ¦ doubles = array.array("f", [1, 2, 3, 4]) ¦ doubles = [1, 2.5, 3, 4] ¦ doubles.pop()
            octets.extend(bytes(999)) ¦ pair = (1, 2) ¦ pair = type("Wider", (Pair,), {})(R, K) ¦ Pair.x = property(len)
            pair = tuple.__new__(Pair, (1,))
        """,
        places="octets[0] ¦ octets[n % 3] ¦ doubles[1] ¦ doubles[n & 1]",
    ),
    "objects": Theme(
        expressions="""
            shared.get() ¦ shared.plus(E, times=K) ¦ shared.both[1] ¦ shared[n & 1] ¦ shared.scale ¦ shared.scaled(E)
            Point.same(E) ¦ Point(E).get() ¦ Point(y=E, x=E).y ¦ Child(E).x ¦ Slotted(E).x ¦ (shared + E).y ¦ (E + shared)
            (shared < E) ¦ shared(E) ¦ len(shared) ¦ (1 if shared else 2) ¦ isinstance(shared, (Child, Slotted))
            getattr(shared, "z", E) ¦ hasattr(shared, "extra")
        """,
        statements="""
            t = Point(small(E)) ↵B ↵t.y = V ↵note(t.both) ¦ t = shared ↵V = shared.x ↵t.x = small(E) ↵note(shared.x)
            t = shared.x ↵aliases[0].x = n ↵note((t, shared.x)) ¦ t = aliases[0] ↵t.y = n ↵shared.y = K ↵note(t.y)
            t = shared.get ↵B ↵V = t() ¦ shared[0] = small(E) ¦ shared.extra = K ↵B ↵del shared.extra
            match shared: ↵ case Child(z=t): ↵  B ↵ case Point(x=V): ↵  B
        """,
        changes="""
            shared = Child(K) ¦ shared = Slotted(K) ¦ shared = Dynamic(K) ¦ shared.extra = 1 ¦ del shared.y ¦ shared.__dict__
            shared.__dict__["x"] = R ¦ shared.__class__ = Child ¦ shared.get = lambda: R ¦ Point.get = lambda self: K
            Point.x = property(lambda self: K, lambda self, value: None) ¦ Point.__bool__ = lambda self: False
            Child.__bases__ = (type("Other", (Point,), {"scale": 9}),) ¦ Point.__add__ = lambda self, other: Point(0, K)
            Point.__setattr__ = lambda self, name, value: object.__setattr__(self, name, K) ¦ del Point.__getitem__
            Point.__getattribute__ = lambda self, name: K if name == "y" else object.__getattribute__(self, name)
            Point.__init__.__defaults__ = (R,) ¦ Point.plus.__kwdefaults__["times"] = K ¦ Point.__del__ = Mortal.__del__
            Slotted.__new__ = lambda cls, x: Point(K) ¦ Point.both.fget.__code__ = (lambda self: (K, K)).__code__
        """,
        places="aliases[0].x ¦ shared.x ¦ shared.x ¦ shared.y ¦ shared.alias ¦ Point.scale",
    ),
    # Instances that hold only numbers may never be allocated.
    "instances": Theme(
        expressions="""
            Point(n).get() ¦ Point(n, n / 2).both[1] ¦ (Point(n) + K).y ¦ Child(n * 0.5).z ¦ Point(n).plus(E) ¦ len(Point(n))
            (Point(n) is Point(n)) ¦ (Point(n) if C else Child(K)).x ¦ (Point(n), E)[0].x ¦ twice(Point(K).x)
        """,
        statements="""
            t = Point(n) ↵B ↵t.y = n / 4 ↵B ↵note(t.both) ¦ t = _ = Point(n) ↵t.x = K ↵if C: ↵ _.y = n ↵note((t.x, t.y, t is _))
            t = Point(n) ↵next(ticks) ↵t.extra = K ↵next(ticks) ↵note((t.x, t.extra)) ¦ t = Child(n) ↵if C: ↵ note(vars(t)) ↵V = t.z
            t = Point(0.5) ↵for _ in range(8): ↵ t = Point(t.x + _, t.y) ↵ B ↵note(t.both)
            t = _ = Point(n) ↵for V in range(8): ↵ t.x += V ↵ if C: ↵  t = Point(K) ↵note((t.x, _.x, t is _))
            t = Point(n) ↵if n == N: ↵ shared = t ↵t.x = K ↵note(shared.x) ¦ t = Point(n) ↵_ = (t, t) ↵_[0].x = K ↵note(_[1].x)
        """,
        changes="""
            Point.x = property(lambda self: K, lambda self, value: None) ¦ Point.__del__ = Mortal.__del__ ¦ gc.collect()
            Point.__init__.__defaults__ = (R,) ¦ Point.get = lambda self: K ¦ Child = type("Child", (Child,), {})
            note(type(generated_frame().f_locals.get("t")).__name__)
        """,
    ),
    # One variable has values of several types, and each path uses it as one of them.
    "paths": Theme(
        statements="""
            t = twice if n % 3 else M ↵if n % 3: ↵ V = t(n) ↵U ¦ t = bound if n & 1 else M ↵if n & 1: ↵ V = t(n) ↵U
            t = add if n % 3 else M ↵if n % 3: ↵ V = t(n) ↵else: ↵ U ↵U ¦ t = Point if n & 1 else M ↵if n & 1: ↵ V = t(n).x ↵U
            t = abs if n & 1 else M ↵if n & 1: ↵ V = t(n) ↵U ¦ t = n if n & 1 else M ↵if n & 1: ↵ V = Q ↵U
            t = n / 2 if n & 1 else M ↵if n & 1: ↵ V = Q ↵U ¦ t = shared if n & 1 else M ↵if n & 1: ↵ V = t.get() + t.y ↵U
            t = items if n % 3 else M ↵if n % 3: ↵ V = t[0] + len(t) ↵U ¦ t = text if n & 1 else M ↵if n & 1: ↵ V = ord(t[1]) ↵U
            t = (n, 2) if n & 1 else M ↵if n & 1: ↵ V, _ = t ↵U ¦ t = table if n & 1 else M ↵if n & 1: ↵ V = t.get(0) ↵U
            t = M if C else M ↵U ↵B ↵U ¦ t = M ↵for _ in range(7): ↵ U ↵ if C: ↵  t = M ↵U
            t = M if n > N else M ↵for _ in range(7): ↵ try: ↵  V = Q ↵ except (TypeError, AttributeError): ↵  U ↵ B
            t = crowd[3 + n % 7] ↵for _ in range(7): ↵ U ↵ t.__class__ = kinds[_] ↵ U
        """,
    ),
    "descriptors": Theme(
        expressions="""
            dynamic.missing ¦ dynamic.broken ¦ dynamic.computed ¦ Dynamic.computed ¦ Dynamic(E).x ¦ hasattr(dynamic, "no")
            crowd[n % 11].x ¦ crowd[n % 11].get() ¦ crowd[n % 3].get() ¦ crowd[n % 10].scale ¦ crowd[n % 10].scaled(E)
            crowd[n % 10].alias ¦ kinds[n % 7](E).x ¦ isinstance(crowd[n % 11], kinds[2]) ¦ crowd[n % 10][0]
        """,
        statements="for t in crowd: ↵ V = t.get() ↵ note((V, t.x)) ¦ for t in crowd: ↵ t.y = small(E)",
        changes="""
            dynamic.missing = R ¦ dynamic.computed = R ¦ Dynamic.missing = K ¦ del Dynamic.__getattr__ ¦ del Stored.__set__
            Computed.__get__ = lambda *_: K ¦ Computed.__set__ = lambda *_: None ¦ del Dynamic.x ¦ del kinds[4].get
            kinds[3].get = lambda self: K ¦ crowd[5].get = lambda: K ¦ Point.get = lambda self: K ¦ vars(crowd[6])
            kinds[2].x = property(lambda self: K, lambda self, value: None) ¦ crowd[4].scale = R ¦ del crowd[10].x
        """,
        places="dynamic.x ¦ dynamic.y ¦ crowd[n % 11].x ¦ crowd[4].y ¦ kinds[1].scale",
    ),
    "calls": Theme(
        expressions="""
            twice(E) ¦ twice(E, extra=E) ¦ twice(extra=E, value=E) ¦ twice(*(E, E)) ¦ twice(E, **{"extra": E}) ¦ first(k=E)
            first(E, E, k=E) ¦ first(*items) ¦ first(*items[:n % 3], **{"k": E}) ¦ forward(E) ¦ forward(E, extra=E)
            twice(*[E, E, E][:1 + n // N]) ¦ twice(E, **{"extra" if n < N else "value": 1}) ¦ pick(E) ¦ pick(E, E, s=E)
            pick(*(E, E), r=E) ¦ bound(E) ¦ bound(*[E], **{"times": K}) ¦ curried(E) ¦ callees[n % 10](E) ¦ Point(*(E, E)).y
            descend(n % 5, E) ¦ descend(9999 if n == N else 2, E) ¦ callees[n & 1](E) ¦ add(E) ¦ max(*(E, E)) ¦ sorted((E, E), key=twice)[0] ¦ sum(map(add, (E, E)))
        """,
        statements="t = {'k': V} ↵(lambda **named: named.clear())(**t) ↵note(t) ¦ note((lambda *p, **q: (p, q))(E, *items, z=E))",
        changes="""
            twice.__defaults__ = (K,) ¦ twice.__defaults__ = None ¦ twice.__code__ = (lambda value, extra=0: value).__code__
            twice = lambda extra, value=1: extra ¦ pick.__kwdefaults__["s"] = R ¦ pick.__kwdefaults__ = {"s": K}
            set_amount(R) ¦ add.__closure__[0].cell_contents = K ¦ del add.__closure__[0].cell_contents ¦ max = min
            bound = Child(K).plus ¦ curried.keywords["extra"] = K
        """,
    ),
    "closures": Theme(
        expressions="(lambda: V)() ¦ (lambda t=E: t + V)() ¦ adder(E)[0](E) ¦ add(E) ¦ sum(t + V for t in items[:3])",
        statements="""
            def t(value): ↵ nonlocal c ↵ c = value ↵B ↵t(small(E)) ↵note(c) ¦ t = lambda: V ↵B ↵note(t())
            set_amount(small(E)) ¦ t = [lambda: _ + V for _ in range(3)] ↵note(t[0]()) ¦ class t: ↵ x = V ↵note(t.x)
        """,
        changes="set_amount(R)",
    ),
    "exceptions": Theme(
        expressions="fail(C, E) ¦ fail(n % 4 == 0, E) ¦ (E // (n % 3)) ¦ table[n % 3] ¦ (sys.exception() is None)",
        statements="""
            try: ↵ B ↵except (TypeError, ArithmeticError): ↵ B ¦ try: ↵ B ↵finally: ↵ B ¦ with Scope() as V: ↵ B
            try: ↵ B ↵ fail(C, V) ↵ B ↵except Problem as t: ↵ note(t) ↵ B ↵else: ↵ B ↵finally: ↵ note(V)
            try: ↵ V = table[n % 3] ↵except KeyError: ↵ B ↵ note(sys.exception()) ↵note(sys.exception())
            try: ↵ V = (V, E, 1 // (n & 1))[0] ↵except Exception: ↵ B ↵ if C: ↵  raise
            try: ↵ raise Problem(n) ↵except Problem as t: ↵ B ↵ if C: ↵  raise KeyError(n) from t
            for t in range(8): ↵ try: ↵  V = fail(t % 3 == 1, t) ↵  B ↵ except Problem: ↵  continue ↵ finally: ↵  B
            try: ↵ if C: ↵  return E ↵ B ↵finally: ↵ V = K ¦ with managed(E) as t, Scope(): ↵ B ↵ V = items[n % 6]
            with Scope(): ↵ V = 1 / (n % 3) ↵ B ¦ assert n != N, V ¦ try: ↵ V = shared.z ↵except AttributeError: ↵ B
            try: ↵ fail(C, n) ↵except* Problem as t: ↵ note(t.exceptions) ¦ try: ↵ next(Counter(n & 1)) ↵except StopIteration: ↵ B
        """,
        changes="""
            Scope.__exit__ = lambda *details: True ¦ Scope.__enter__ = lambda self: R ¦ Problem = ZeroDivisionError
            Problem.__del__ = Mortal.__del__ ¦ del G ¦ KeyError = IndexError
        """,
    ),
    "generators": Theme(
        expressions="""
            sum(count_to(3, E)) ¦ next(count_to(2, E)) ¦ any(t > V for t in items) ¦ max(t * K for t in (E, E)) ¦ drive(Y)
            drive(Y, n % 5) ¦ len(list(Y)) ¦ next(Y, E) ¦ first(*Y, 0)
        """,
        statements="""
            for t in count_to(4, E): ↵ B ↵ if t == 2: ↵  break ¦ for V in Y: ↵ B ¦ for t in Y: ↵ note(t) ↵ if C: ↵  break
            t = Y ↵V = next(t, 0) ↵B ↵note(t.gi_frame and (t.gi_frame.f_lineno, t.gi_frame.f_locals.get("c"))) ↵note(list(t))
            t = Y ↵next(t, 0) ↵B ↵note(t.close()) ¦ V, V = count_to(2 + (n == N), E)
        """,
        changes="count_to.__code__ = (lambda limit, value: (yield value)).__code__",
    ),
    "coroutines": Theme(
        expressions="drive(A) ¦ drive(A) ¦ drive(A, n % 5 or -1) ¦ drive(later(E))", statements="note(drive(A))"
    ),
    "frames": Theme(
        expressions="""
            (peek("V") if C else E) ¦ peek("V") ¦ sys._getframe().f_lineno ¦ len(where()) ¦ locals()["n"] ¦ eval("V")
            next(ticks) ¦ next(ticks)
        """,
        statements="""
            if n == N: ↵ poke("V", R) ¦ poke("V", K) ¦ if n == N: ↵ del V ¦ note(where()) ¦ next(ticks) ¦ globals()["G"] = K
            t = sys._getframe().f_locals ↵B ↵note(t.get("V")) ↵t["V"] = K ↵del t
        """,
        changes="""
            generated_frame().f_locals["V"] = R ¦ generated_frame().f_locals["V"] = K ¦ note(where()) ¦ gc.collect()
            note([generated_frame().f_locals.get(name) for name in "abcd"]) ¦ globals().update(G=R) ¦ 1 / 0
            sys.setprofile(lambda *event: None), sys.setprofile(None)
        """,
    ),
    "finalizers": Theme(
        expressions="Noisy().x ¦ Mortal(n) ¦ Mortal(n) ¦ (Mortal(2), E)[1] ¦ first(E, Mortal(1)) ¦ Point(Mortal(n)).x",
        statements="""
            t = Noisy() ↵B ↵del t ¦ V = Mortal(n) ¦ P = Mortal(n) ↵t = P ↵P = K ↵note(t) ↵t = 0 ↵note(0)
            P = Mortal(n) if n % 16 == 15 else n ↵t = P ↵P = K ↵note(t) ¦ t = Noisy() if C else 1 ↵V = G ↵t = 0 ↵note((V, G))
            t = lodgers[-1].held ↵if n == N: ↵ lodgers[-1] = lodgers[0] ↵ gc.collect() ↵note(t)
            t = [Mortal(n)] ↵t.append(t) ↵del t ↵if n % 30 == 29: ↵ gc.collect()
        """,
        changes="P = Mortal(5) ¦ P = Mortal(6) ¦ arguments = (Mortal(1), Mortal(2))",
    ),
}

# Statements that only one kind of function may hold.
SUSPENSIONS = {
    "Y": "yield E ¦ V = (yield E) or K ¦ note((E, (yield V), V)) ¦ V = (yield from Y) or K ¦ yield from items[:2]",
    "A": """
        V = small(await Pause(E)) ¦ note((E, await later(E))) ¦ V = await A ¦ async with Scope() as V: ↵ B
        async for V in Counter(n % 3): ↵ B ¦ async for V in Z: ↵ B
    """,
    "Z": "yield small(E) ¦ V = small(await Pause(E))",
}
