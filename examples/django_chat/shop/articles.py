"""The help centre. A real one would be in the database, with a search engine in front."""

import re
from typing import NamedTuple


class Article(NamedTuple):
    title: str
    text: str


ARTICLES = {
    "returns": Article(
        "Returns and refunds",
        "Our policy is that you may return unused goods within 30 days. A refund reaches your card in a week.",
    ),
    "delivery": Article(
        "Delivery times and costs",
        "Shipping takes two to four working days. It costs 5 euros, and nothing for orders over 50 euros.",
    ),
    "warranty": Article(
        "Warranty and repairs",
        "Frames have a warranty of five years, and all other parts of two. We repair or replace what breaks.",
    ),
    "tyres": Article(
        "Choosing winter tyres",
        "The size is printed on the side of your old tyre. Choose studs for ice, and a deep tread for snow.",
    ),
}
COMMON_WORDS = {"about", "does", "have", "help", "that", "this", "what", "with", "your"}


def search(query: str, limit: int = 3) -> dict[str, Article]:
    """The articles that share the most words with the query, by slug."""
    shared = {slug: len(_stems(query) & _stems(" ".join(article))) for slug, article in ARTICLES.items()}
    best = sorted(ARTICLES, key=lambda slug: -shared[slug])[:limit]
    return {slug: ARTICLES[slug] for slug in best if shared[slug]}


def _stems(text: str) -> set[str]:
    return {word[:4] for word in re.findall(r"\w{4,}", text.lower()) if word not in COMMON_WORDS}
