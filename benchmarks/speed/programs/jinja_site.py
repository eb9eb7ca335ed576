"""Build a static blog with Jinja2: inheritance, macros, filters and autoescaping."""

import hashlib
import random
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from jinja2 import DictLoader, Environment, StrictUndefined

POSTS = 3400
WORDS = [
    "basalt",
    "lava",
    "<vent>",
    "ash",
    "&",
    "crater",
    "magma",
    "flow",
    "cone",
    '"tuff"',
    "pumice",
    "dyke",
    "naïve",
    "fissure",
    "rift",
]
TAGS = ["field notes", "maps", "hazards", "history", "chemistry", "q&a"]
TEMPLATES = {
    "base.html": """<!doctype html><title>{% block title %}{{ site }}{% endblock %}</title>
<nav>{% for tag in tags %}<a href="/tag/{{ tag|urlencode }}">{{ tag|title }}</a>
{%- if not loop.last %} | {% endif %}{% endfor %}</nav>
<main>{% block main required %}{% endblock %}</main>{% include "footer.html" %}""",
    "footer.html": "<footer>{{ site|upper }}: {{ tags|length }} tags</footer>",
    "parts.html": """{% macro card(post, length=70) -%}
<article{{ {"id": "p%d"|format(post.id), "class": post.tags|first}|xmlattr }}>
<h2>{{ post.title|capitalize }}</h2><time>{{ post.day.isoformat() }}</time>
<p>{{ post.paragraphs[0]|truncate(length) }}</p>{% if caller is defined %}{{ caller() }}{% endif %}</article>
{%- endmacro %}""",
    "post.html": """{% extends "base.html" %}{% from "parts.html" import card %}
{% block title %}{{ post.title }} - {{ super() }}{% endblock %}
{% block main %}<p>{{ post.paragraphs|map("wordcount")|sum }} words, in {{ post.tags|sort|join(", ") }}</p>
{% for text in post.paragraphs %}<p class="{{ loop.cycle('odd', 'even') }}">{{ text }}</p>{% endfor %}
<ul>{% for comment in post.comments recursive %}
<li data-depth="{{ loop.depth }}">{{ comment.author|default("anonymous", true) }}: {{ comment.text }}
{% if comment.replies %}<ul>{{ loop(comment.replies) }}</ul>{% endif %}</li>{% endfor %}</ul>
{% for other in related|rejectattr("id", "eq", post.id) %}{{ card(other, 40) }}{% endfor %}{% endblock %}""",
    "archive.html": """{% extends "base.html" %}{% from "parts.html" import card %}
{% block main %}{% for year, group in posts|groupby("day.year") %}<h1>{{ year }}</h1>
{% for row in group|sort(attribute="day,id")|batch(3) %}<div>{% for post in row %}
{% call card(post) %}{{ post.comments|length }} comments{% endcall %}
{% endfor %}</div>{% endfor %}{% endfor %}{% endblock %}""",
}


@dataclass
class Post:
    id: int
    title: str
    day: date
    tags: list[str]
    paragraphs: list[str]
    comments: list[dict]


def sentence(rng: random.Random, length: int) -> str:
    return " ".join(rng.choices(WORDS, k=length))


def thread(rng: random.Random, depth: int) -> list[dict[str, Any]]:
    return [
        {"author": rng.choice(["ana", "bo", ""]), "text": sentence(rng, 8), "replies": thread(rng, depth - 1)}
        for _ in range(rng.randrange(depth + 1))
    ]


def make_post(rng: random.Random, number: int) -> Post:
    day = date(2015, 1, 1) + timedelta(rng.randrange(3650))
    paragraphs = [sentence(rng, 30) for _ in range(rng.randrange(3, 9))]
    return Post(number, sentence(rng, 5), day, rng.sample(TAGS, 2), paragraphs, thread(rng, 4))


def main() -> None:
    rng = random.Random(2)
    posts = [make_post(rng, number) for number in range(POSTS)]
    env = Environment(loader=DictLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined)
    env.globals.update(site="Cinder & Smoke", tags=TAGS)
    digest = hashlib.sha256()
    for post in posts:
        page = env.get_template("post.html").render(post=post, related=rng.sample(posts, 6))
        digest.update(page.encode())
    for tag in TAGS:
        page = env.get_template("archive.html").render(posts=[p for p in posts if tag in p.tags])
        digest.update(page.encode())
    print(digest.hexdigest()[:16])


if __name__ == "__main__":
    main()
