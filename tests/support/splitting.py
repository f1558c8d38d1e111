"""The ways in which a provider might cut a text into pieces."""

from itertools import pairwise


def every_split(text):
    return [list(text), *([text[:at], text[at:]] for at in range(len(text) + 1))]


def random_split(text, rng):
    cuts = sorted(rng.choices(range(len(text) + 1), k=rng.randrange(8)))
    return [text[start:end] for start, end in pairwise([0, *cuts, len(text)])]
