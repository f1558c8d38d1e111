"""The models that think before they answer, by default, and may send nothing meanwhile."""

import re

_SILENT = re.compile(
    r"claude-([a-z]+-)?[5-9]\b|claude-mythos|\bgpt-[5-9](?![\d.]*-chat)|(^|/)o[134]\b", re.IGNORECASE
)


def thinks_in_silence(model: str) -> bool:
    return bool(_SILENT.search(model))
