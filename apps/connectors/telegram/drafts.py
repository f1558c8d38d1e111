"""Markdown that is still being written, as a Telegram draft."""

import re

from apps.connectors.chat.types import Content
from apps.connectors.telegram import markup

_LAST_FENCE_LINE = re.compile(r"^[ >]*+(?:`{1,2}|~{1,2}|(?:`{3,}+|~{3,}+)[\w+#.-]*+)\s*+\Z", re.MULTILINE)


def without_last_fence_line(draft: str) -> str:
    """One that is half written, or has no code under it yet, would show as backticks. A closing one adds nothing."""
    return _LAST_FENCE_LINE.sub("", draft)


def render(draft: str) -> Content:
    """Formatted as the answer will be, if that makes one message. Links wait, as a bad one would stop the preview."""
    match markup.render(draft):
        case [{"text": text, "entities": entities}]:
            kept = [entity for entity in entities if entity["type"] != "text_link"]
            return {"text": text, "entities": kept or None}
    return {"text": markup.without_pings(draft)}
