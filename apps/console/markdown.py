"""A model's Markdown as HTML that is safe to put in an operator's page."""

from typing import Any

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

# An ordinary answer of 100,000 characters takes about half of these.
_MOST_STEPS = 25_000
_MOST_LEVELS = 20

# Raw HTML stays text. An image would make the browser call any address that the model names.
# A reference copies its URL at each use, which can make 100 KB of text into 600 MB.
_PARSER = MarkdownIt("js-default", {"html": False, "breaks": True}).disable(["image", "reference"])
_PARSER.validateLink = lambda url: url.lower().startswith(("http://", "https://", "mailto:"))  # type: ignore[method-assign]


class _TooIntricate(Exception):
    pass


def _count_step(state: Any, *_: Any) -> bool:
    """A rule that matches nothing. Tokens count too, as 1.5 KB of table can make 60,000 cells."""
    state.env["steps_left"] -= 1
    if len(state.tokens) > state.env["steps_left"] or state.level > _MOST_LEVELS:
        raise _TooIntricate
    return False


def _link_open(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    tokens[index].attrs.update(target="_blank", rel="noopener noreferrer")
    return renderer.renderToken(tokens, index, options, env)


def _cell_open(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    # The pages' content security policy allows no style attribute.
    if style := tokens[index].attrs.pop("style", None):
        tokens[index].attrs["class"] = style.replace("text-align:", "align-")
    return renderer.renderToken(tokens, index, options, env)


def _code(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    # Without the last line break, which would make a terminal run what is pasted.
    code = escape(tokens[index].content.removesuffix("\n"))
    button = '<button type="button" class="button small" data-copy>Copy</button>'
    return f'<div class="copyable"><pre><code>{code}</code></pre>{button}</div>'


# With `alt`, it also runs for each further line of a paragraph, quote, list or table.
_PARSER.block.ruler.before("table", "count", _count_step, {"alt": ["paragraph", "blockquote", "list"]})
_PARSER.inline.ruler.before("text", "count", _count_step)
_PARSER.add_render_rule("link_open", _link_open)
_PARSER.add_render_rule("fence", _code)
_PARSER.add_render_rule("code_block", _code)
_PARSER.add_render_rule("th_open", _cell_open)
_PARSER.add_render_rule("td_open", _cell_open)


def to_html(text: str) -> SafeString:
    """Text that would be slow to parse is shown whole, as it was written."""
    try:
        return SafeString(_PARSER.render(text, {"steps_left": min(500 + 2 * len(text), _MOST_STEPS)}))
    except _TooIntricate:
        return format_html('<p class="plain-text">{}</p>', text)
