"""Several of the peers' pages, which play one story side by side."""

import json
from collections import Counter


class Pages:
    def __init__(self, peers, pages):
        self.peers = peers
        self.pages = pages

    def do(self, action, *args):
        for page in self.pages:
            self.peers.do(page, action, *args)

    def results_of(self, action, *args):
        return [self.peers.result_of(page, action, *args) for page in self.pages]

    def shows(self, status, *texts, asked=None):
        """In any order: `useChat` puts each answer after its question, and the others go by time."""

        def matches(view):
            return (
                status in (None, view["status"])
                and Counter(view["texts"]) == Counter(texts)
                and asked in (None, view.get("asked"))
            )

        return {page: self.peers.comes_to(page, matches, (status, texts, asked)) for page in self.pages}

    def rests_at(self, status, *texts, asked=None):
        """A reload must show what was on screen."""
        before = self.shows(status, *texts, asked=asked)
        self.peers.load(self.pages)
        after = self.shows(status, *texts, asked=asked)
        for page in self.pages:
            assert comparable(after[page]) == comparable(before[page])
        return after


def comparable(view):
    """Version 6 has no chunk for the decision itself, which a tool part's `state` shows all the same."""
    if not view["id"].startswith("sdk6"):
        return view
    return json.loads(json.dumps(view), object_hook=lambda fields: {**fields, "approved": None})
