"""Block Kit's blocks, in the markup of a message's `text`. Apps write them in many shapes, so none is an error."""

import html
from typing import Any

from apps.connectors.chat.files import as_code
from apps.connectors.chat.tables import as_markdown

# Where a block keeps what it shows, in reading order. A kind that is new is read by these too.
_SHOWN = (
    *("title", "rich_text_title", "subtitle", "label", "text", "body", "description", "fields", "elements"),
    *("child_blocks", "tasks", "details", "output", "subtext", "accessory", "actions"),
)


def markup_of(node: Any) -> str:
    match node:
        case str():
            return node
        case list():
            return "\n".join(filter(None, map(markup_of, node)))
        case {"type": "text" | "raw_text" | "plain_text" | "markdown", "text": str(text)}:
            return _escaped(text)
        case {"type": "raw_number", "value": value}:
            return _escaped(str(node.get("text") or value))
        case {"rows": list(rows)}:
            cells = [[markup_of(cell) for cell in row] for row in rows if isinstance(row, list)]
            return markup_of([node.get("caption"), as_markdown(cells)])
        case {"type": "rich_text_section", "elements": list(elements)}:
            return "".join(map(markup_of, elements))
        case {"type": "rich_text_quote", "elements": list(elements)}:
            return "\n".join(f"&gt; {line}" for line in "".join(map(markup_of, elements)).splitlines())
        case {"type": "rich_text_preformatted", "elements": list(elements)}:
            return f"```\n{''.join(map(markup_of, elements))}\n```"
        case {"type": "rich_text_list", "elements": list(items)}:
            marks = (f"{n}." if node.get("style") == "ordered" else "•" for n in range(1, len(items) + 1))
            return "\n".join(f"{mark} {markup_of(item)}" for mark, item in zip(marks, items, strict=True))
        case {"type": "image"}:
            return (
                f"(An image that you cannot see: {_escaped(as_code(str(node.get('alt_text') or 'image')))})"
            )
        case dict():
            return _inline(node) or markup_of([node.get(name) for name in _SHOWN])
    return ""


def _inline(element: dict[str, Any]) -> str:
    match element:
        case {"url": str(url)}:
            label = markup_of(element.get("text"))
            label = _escaped(label) if isinstance(element.get("text"), str) else label
            # Slack's own way to write a link has a bar, which would end a table's cell.
            return f"[{label}]({_escaped(url)})" if label else _escaped(url)
        case {"type": "user", "user_id": str(user)}:
            return f"<@{user}>"
        case {"type": "channel", "channel_id": str(channel)}:
            return f"<#{channel}>"
        case {"type": "usergroup", "usergroup_id": str(group)}:
            return f"<!subteam^{group}>"
        case {"type": "broadcast", "range": str(everyone)}:
            return f"<!{everyone}>"
        case {"type": "emoji", "name": str(name)}:
            return f":{name}:"
        case {"type": "date", "fallback": str(text)} | {"type": "color", "value": str(text)}:
            return _escaped(text)
        case {"type": "date", "timestamp": int(seconds)}:
            return f"<!date^{seconds}>"
    return ""


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
