import os
import re
import time
from datetime import UTC, date, datetime, timedelta

assert re.sub(r"(?P<word>\w+) (\d)?", r"\2\g<word>|", "añb 1 日本 ") == "1añb| 日本|"
assert re.split(r"(,)|\b", "a,b") == ["", None, "a", ",", "", None, "b", None, ""]
assert re.findall(rb"(a*?)(b|$)", bytearray(b"aabaa")) == [
    (b"aa", b"b"),
    (b"aa", b""),
    (b"", b""),
]
found = re.search(r"(?i)(?<!x)(?P<a>k+)(z)?", "xk\u212aK")
assert (found.span(), found.groups("-"), found.lastgroup) == (
    (2, 4),
    ("\u212aK", "-"),
    "a",
)
assert re.fullmatch(r"(?:a|b)*+c", "ab" * 200_000 + "c")

for ordinal in [*range(1, 800), *range(730_000, 731_000), date.max.toordinal()]:
    day = date.fromordinal(ordinal)
    assert (
        day.toordinal() == ordinal and date.fromisocalendar(*day.isocalendar()) == date.fromisoformat(str(day)) == day
    )
assert str(timedelta(hours=-1.5) / 4) == "-1 day, 23:37:30" and timedelta(microseconds=2.5).microseconds == 2
moment = datetime.fromisoformat("2024-W09-4T23:30:00,5-01:00")
assert f"{moment.astimezone(UTC):%F %T.%f %:z}" == "2024-03-01 00:30:00.500000 +00:00"

os.environ["TZ"] = "EST5EDT,M3.2.0,M11.1.0"
time.tzset()
repeated = datetime(2023, 11, 5, 1, 30, fold=1)
assert repeated.timestamp() - repeated.replace(fold=0).timestamp() == 3600
assert datetime.fromtimestamp(repeated.timestamp()).fold == 1 and repeated.astimezone().tzname() == "EST"


# A subclass that declines an operator leaves it to the other operand.
def declining(base, *arguments):
    methods = dict.fromkeys(["__sub__", "__truediv__", "__floordiv__", "__mod__"], lambda self, other: NotImplemented)
    return type("Declining", (base,), methods)(*arguments)


assert (declining(date, 2020, 1, 3) - date(2020, 1, 1)).days == 2
assert (declining(datetime, 2020, 1, 3) - datetime.fromordinal(737425)).days == 2
week, two_days = declining(timedelta, 7), timedelta(2)
assert (week / two_days, week // two_days, (week % two_days).days) == (3.5, 3, 1)

try:
    date(2027, 1)
except TypeError as error:
    assert str(error) == "function missing required argument 'day' (pos 3)"
else:
    raise AssertionError("a date needs a day")
