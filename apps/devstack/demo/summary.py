"""What the scripted model writes when it is asked for a summary."""

import json
import re

LABEL = "Scripted summary. The user's messages began:"

_REQUEST = re.compile(r"\n\nSummarise (?:the conversation so far|these notes).* at most \d+ words\b.*\Z")
_EARLIER_NOTE = re.compile(r"^- .*", re.MULTILINE)
_USER_LINE = re.compile(r'^User: (".*")$', re.MULTILINE)
_WORDS_PER_NOTE = 12


def scripted_summary(asked: str) -> str:
    """The earlier notes, and the openings of the messages. Empty if something else was asked."""
    if not _REQUEST.search(asked):
        return ""
    openings = (json.loads(line).split()[:_WORDS_PER_NOTE] for line in _USER_LINE.findall(asked))
    notes = [*_EARLIER_NOTE.findall(asked), *(" ".join(["-", *words]) for words in openings)]
    return "\n".join([LABEL, *notes])
