"""Each relative link in the Markdown files leads somewhere, and so does each page that the code names."""

import os
import re
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = "apps benchmarks clients deploy docs examples formation scripts templates tests"
CODE = {"", ".conf", ".html", ".ini", ".js", ".jsx", ".py", ".service", ".sh", ".sql", ".toml", ".yaml"}


def project_files(suffixes):
    files = [path for path in ROOT.iterdir() if path.is_file() and not path.name.startswith(".")]
    for top in FOLDERS.split():
        for folder, inside, names in os.walk(ROOT / top):
            inside[:] = [name for name in inside if name != "node_modules" and not name.startswith(".")]
            files += [Path(folder, name) for name in names]
    return [path for path in files if path.suffix in suffixes]


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def links_in(page):
    spans = [span for token in tokens_of(page) for span in token.children or ()]
    return [link for span in spans if (link := span.attrs.get("href") or span.attrs.get("src"))]


def anchors_in(page):
    """As GitHub makes them from the headings."""
    headings = [text for before, text in pairwise(tokens_of(page)) if before.type == "heading_open"]
    titles = ["".join(span.content for span in heading.children) for heading in headings]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def resolves(link, page):
    url = urlsplit(link)
    if url.scheme or url.netloc:
        return True
    target = (page.parent / unquote(url.path)).resolve() if url.path else page
    if not (target.is_relative_to(ROOT) and target.exists()):
        return False
    return not url.fragment or (target.suffix == ".md" and unquote(url.fragment) in anchors_in(target))


def broken(links):
    assert links
    return [f"{path.relative_to(ROOT)}: {link}" for path, link, base in links if not resolves(link, base)]


def test_each_link_in_a_markdown_file_resolves():
    assert broken([(page, link, page) for page in project_files({".md"}) for link in links_in(page)]) == []


def test_each_page_that_the_code_names_exists():
    mention = re.compile(r"(?<![\w/])docs/[\w-]+\.md(?:#[\w-]+)?")
    texts = {path: path.read_text(encoding="utf-8", errors="replace") for path in project_files(CODE)}
    links = [
        (path, link, ROOT / "README.md")
        for path, text in texts.items()
        if "docs/" in text
        for link in mention.findall(text)
    ]
    assert broken(links) == []


@pytest.mark.parametrize("link", ["no-such-page.md", "#no-such-heading", "CHANGELOG.md#limits", ".."])
def test_a_broken_link_is_noticed(link):
    assert not resolves(link, ROOT / "README.md")
