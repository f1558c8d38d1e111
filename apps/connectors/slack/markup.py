"""Keeping text from notifying anyone. No argument of Slack's does that."""

import re

# A zero-width space after the first character spoils the syntax, and shows the same in prose and in code.
_PING = re.compile(
    r"<(?=[@#]\w|!(?!--|\[|doctype))|@(?=(?:here|channel|everyone)(?![a-z0-9]))", re.IGNORECASE
)
_UNFINISHED = re.compile(r"(?:<(?:[@#]|![\w-]{0,7})?|@[a-z]{0,8})\Z", re.IGNORECASE)


def without_pings(markdown: str) -> str:
    return _PING.sub("\\g<0>\u200b", markdown)


def prefix_without_pings(unfinished: str) -> str:
    """The same, less an ending that the next words could turn into a ping. The result only ever grows."""
    return without_pings(_UNFINISHED.sub("", unfinished))
