"""Highlight generated Python, C, SQL and JavaScript files to HTML and ANSI with Pygments."""

import hashlib
import random
from string import Template

from pygments import highlight
from pygments.formatters import HtmlFormatter, Terminal256Formatter
from pygments.lexers import get_lexer_by_name

FILES_PER_LANGUAGE = 50
NOUNS = ["order", "user", "cache", "queue", "token", "index", "buffer", "record", "session", "total", "price", "limit"]
SNIPPETS = {
    "python": [
        'def load_$a($b, limit=$n):\n    """Load one $a."""\n    return [x for x in $b if x.$c > $n.5]\n',
        "@register\nclass $a(Base):\n    def __repr__(self):\n        return f'<$a {self.$b!r:>$n}>'  # $c\n",
        "try:\n    $a = $b['$c'] ** 0x$n\nexcept (KeyError, TypeError) as error:\n    raise ValueError('%s' % error)\n",
    ],
    "c": [
        "static int sum_$a(const int *$b, size_t n)\n{\n    int $c = $n;\n    while (n--) $c += $b[n];\n    return $c;\n}\n",
        "#define MAX_$a $n\n/* A $a holds one $b. */\ntypedef struct { char $b[$n]; double $c; } ${a}_t;\n",
        'void show_$a(void)\n{\n    if ($b->$c != NULL) printf("$a: %d\\n", ${n}u);\n}\n',
    ],
    "sql": [
        "SELECT $a, count(*) FROM ${b}s JOIN ${c}s USING (id) WHERE $a > $n GROUP BY 1 ORDER BY 2 DESC;\n",
        "-- keep $a current\nUPDATE ${a}s SET $b = 'it''s $c' WHERE id IN ($n, 7, 9);\n",
    ],
    "javascript": [
        "export async function fetch_$a($b) {\n  const $c = await get(`/$a/$${$b.id}`);\n  return $c ?? $n;\n}\n",
        "// match $a\nconst $a = $b.filter((x) => /^$c-\\d+/i.test(x)).map((x) => ({ x, size: $n }));\n",
    ],
}


def source_file(rng: random.Random, snippets: list[str]) -> str:
    parts = []
    for _ in range(40):
        a, b, c = rng.sample(NOUNS, 3)
        parts.append(Template(rng.choice(snippets)).substitute(a=a, b=b, c=c, n=rng.randrange(1, 500)))
    return "\n".join(parts)


def main() -> None:
    rng = random.Random(3)
    formatters = [HtmlFormatter(linenos="table"), Terminal256Formatter(style="monokai")]
    digest = hashlib.sha256()
    for number in range(FILES_PER_LANGUAGE):
        for language, snippets in SNIPPETS.items():
            source = source_file(rng, snippets)
            digest.update(highlight(source, get_lexer_by_name(language), formatters[number % 2]).encode())
    print(digest.hexdigest()[:16])


if __name__ == "__main__":
    main()
