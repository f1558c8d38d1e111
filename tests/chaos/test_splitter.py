"""Whatever Markdown a model writes, its parts fit their platform, none is empty, and no word is lost."""

import re

from hypothesis import given, settings
from hypothesis import strategies as st

from apps.connectors.chat.splitting import cut, split_markdown, utf16_length

MARKUP = [
    *(
        "```",
        "```py",
        "````",
        "~~~",
        "`",
        "> ",
        "- ",
        "1. ",
        "# ",
        "    ",
        "\t",
        " ",
        "|",
        "**",
        "\\",
        "<",
        "](",
    ),
    *("\n", "\n\n", "\r\n", "\r", "\n```\n", "\n> ```\n", "\u2028", "\u200d", "\u0301", "👩‍👩‍👧", "😀"),
]
# Stands for a word. Each becomes a character of its own, so that one lost, doubled or moved shows.
WORD = "\0"
FIRST_WORD = 0x20000
WORDS = re.compile("[\U00020000-\U0003ffff]")

RUNS = st.tuples(
    st.lists(st.sampled_from([*MARKUP, *[WORD] * 8]), min_size=1, max_size=4),
    st.sampled_from([1, 1, 3, 60, 300]),
)
LIMITS = st.integers(1000, 1300)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=80)


@st.composite
def answers(draw):
    text = "".join("".join(pieces) * times for pieces, times in draw(st.lists(RUNS, min_size=4, max_size=20)))
    return re.sub(WORD, lambda found: chr(FIRST_WORD + found.start()), text)


@seeded
@given(answers(), LIMITS)
def test_parts_fit_and_keep_every_word_in_order(markdown, limit):
    parts = split_markdown(markdown, limit)
    assert max(map(utf16_length, parts), default=0) <= limit
    assert len(parts) == 1 or all(part.strip() for part in parts)
    # The line that reopens a code block repeats its label.
    assert list(dict.fromkeys(WORDS.findall("".join(parts)))) == WORDS.findall(markdown)


@seeded
@given(answers(), st.integers(2, 300))
def test_every_cut_moves_on_and_fits(text, limit):
    start = 0
    while start < min(len(text), 20 * limit):
        end = cut(text, start, limit)
        assert end > start and utf16_length(text[start:end]) <= limit
        start = end
