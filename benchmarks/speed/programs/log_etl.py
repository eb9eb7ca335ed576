"""Turn a web access log into session and endpoint CSV reports (re, datetime, dataclasses, csv)."""

import csv
import hashlib
import io
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from itertools import groupby, pairwise
from operator import attrgetter
from typing import Any
from urllib.parse import parse_qs, urlsplit

LINES = 54_000
LINE = re.compile(
    r'(?P<user>\S+) \[(?P<when>[^]]+)\] "(?P<method>[A-Z]+) (?P<target>\S+) HTTP/1\.[01]" '
    r"(?P<status>\d{3}) (?P<size>\d+|-) (?P<seconds>\d+\.\d+)$"
)
TIME_FORMAT = "%d/%b/%Y:%H:%M:%S %z"
TARGETS = ["/", "/item/{}", "/item/{}/reviews?page=2", "/search?q=caf%C3%A9+{}&from=mail", "/cart?add={}&from=ad"]


@dataclass(frozen=True, slots=True)
class Hit:
    user: str
    when: datetime
    endpoint: str
    campaign: str
    status: int
    size: int
    seconds: Decimal


def generate_log(rng: random.Random) -> Iterator[str]:
    zones = [timezone(timedelta(hours=hours)) for hours in (-5, 0, 1, 9)]
    now = datetime(2024, 2, 28, tzinfo=UTC)
    for _ in range(LINES):
        now += timedelta(seconds=rng.randrange(6))
        when = now.astimezone(rng.choice(zones)).strftime(TIME_FORMAT)
        target = rng.choice(TARGETS).format(rng.randrange(5000))
        status, size = rng.choice([(200, rng.randrange(90_000))] * 7 + [(304, "-"), (404, 153), (503, 0)])
        line = f'u{rng.randrange(400)} [{when}] "GET {target} HTTP/1.1" {status} {size} {rng.random() * 2:.3f}'
        yield line[:30] if rng.random() < 0.01 else line


def parse(lines: Iterable[str]) -> Iterator[Hit]:
    for line in lines:
        if match := LINE.match(line):
            url = urlsplit(match["target"])
            yield Hit(
                user=match["user"],
                when=datetime.strptime(match["when"], TIME_FORMAT).astimezone(UTC),
                endpoint=re.sub(r"\d+", ":id", url.path),
                campaign=parse_qs(url.query).get("from", ["direct"])[0],
                status=int(match["status"]),
                size=0 if match["size"] == "-" else int(match["size"]),
                seconds=Decimal(match["seconds"]),
            )


def sessions(hits: list[Hit]) -> Iterator[Any]:
    for _, group in groupby(sorted(hits, key=attrgetter("user", "when")), attrgetter("user")):
        visits = list(group)
        current = visits[:1]
        for before, hit in pairwise(visits):
            if hit.when - before.when > timedelta(minutes=30):
                yield current
                current = []
            current.append(hit)
        yield current


def main() -> None:
    hits = list(parse(generate_log(random.Random(8))))
    report = io.StringIO()
    writer = csv.writer(report)
    for session in sessions(hits):
        first, last = session[0], session[-1]
        campaign, _ = Counter(hit.campaign for hit in session).most_common(1)[0]
        writer.writerow([first.user, first.when.isoformat(), last.when - first.when, len(session), campaign])

    hourly = defaultdict(list)
    for hit in hits:
        hourly[hit.when.replace(minute=0, second=0), hit.endpoint].append(hit)
    for (hour, endpoint), group in sorted(hourly.items()):
        times = sorted(hit.seconds for hit in group)
        mean = (sum(times, Decimal(0)) / len(times)).quantize(Decimal("0.0001"))
        errors = sum(hit.status >= 500 for hit in group)
        writer.writerow([hour, endpoint, mean, times[len(times) * 95 // 100], errors, sum(h.size for h in group)])
    print(hashlib.sha256(report.getvalue().encode()).hexdigest()[:16])


if __name__ == "__main__":
    main()
