import io
import statistics
import struct
from datetime import UTC, datetime, timedelta
from unittest import TestCase
from zoneinfo import ZoneInfo, _zoneinfo

HOUR = 3600


def tzif(rule, transitions=(), kinds=((0, 0),)):
    def header(times, types, characters):
        return b"TZif2" + bytes(15) + struct.pack(">6l", 0, 0, 0, times, types, characters)

    body = b"".join(struct.pack(">q", when) for when, _ in transitions) + bytes(kind for _, kind in transitions)
    body += b"".join(struct.pack(">lbb", offset, is_summer, 4 * is_summer) for offset, is_summer in kinds)
    return io.BytesIO(header(0, 0, 0) + header(len(transitions), len(kinds), 8) + body + b"WIN\0SUM\0\n%s\n" % rule)


start = int(datetime(2000, 1, 1, tzinfo=UTC).timestamp())
history = [(start + days * 24 * HOUR, kind) for days, kind in [(10, 0), (90, 1), (300, 0)]]
for rule in b"WIN-1SUM,M3.5.0,M10.5.0/3", b"WIN-1SUM-3,M10.1.0,M4.1.0/-1", b"WIN-1<+00>0,M10.5.0,M3.5.0/1", b"":
    native, plain = (
        kind.from_file(tzif(rule, history, [(HOUR, 0), (2 * HOUR, 1)])) for kind in (ZoneInfo, _zoneinfo.ZoneInfo)
    )
    for seconds in range(start, start + 700 * 24 * HOUR, HOUR):
        if seconds % (24 * HOUR) > 4 * HOUR:
            continue
        ours, theirs = datetime.fromtimestamp(seconds, native), datetime.fromtimestamp(seconds, plain)
        assert (ours.isoformat(), ours.fold, ours.dst()) == (theirs.isoformat(), theirs.fold, theirs.dst())
        for fold in 0, 1:
            wall = datetime.fromtimestamp(seconds, UTC).replace(fold=fold)
            assert native.tzname(wall) == plain.tzname(wall), (rule, wall)

assert ZoneInfo.from_file(tzif(b"WIN0")).utcoffset(None) == timedelta(0)
assert ZoneInfo.from_file(tzif(b"WIN0SUM,0/0,J365/25")).tzname(datetime(2040, 1, 1, tzinfo=UTC)) == "SUM"
for rule in b"WIN", b"WIN0SUM", b"WIN25", b"WIN0SUM,M13.1.0,J1", b"WIN0SUM,J0,J9", b"W N0":
    for kind in ZoneInfo, _zoneinfo.ZoneInfo:
        TestCase().assertRaises(ValueError, kind.from_file, tzif(rule))

normal = statistics.NormalDist(3, 2)
for p in 1e-13, 0.01, 0.3, 0.5, 0.99:
    assert abs(normal.cdf(normal.inv_cdf(p)) / p - 1) < 1e-9
