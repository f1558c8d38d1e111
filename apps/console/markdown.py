"""A model's Markdown as HTML that is safe to put in an operator's page."""

import json
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.safestring import SafeString
from django.views.decorators.http import require_POST
from markdown_it import MarkdownIt

from formation.errors import invalid_request
from formation.text import storable

# Raw HTML stays text. An image would make the browser call any address that the model names.
# A reference copies its URL at each use, which can make 100 KB of text into 600 MB, and time grows with nesting.
_PARSER = MarkdownIt("js-default", {"html": False, "breaks": True, "maxNesting": 20}).disable(
    ["image", "reference"]
)
_PARSER.validateLink = lambda url: url.lower().startswith(("http://", "https://", "mailto:"))  # type: ignore[method-assign]


def _link_open(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    tokens[index].attrs.update(target="_blank", rel="noopener noreferrer")
    return renderer.renderToken(tokens, index, options, env)


def _cell_open(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    # The pages' content security policy allows no style attribute.
    if style := tokens[index].attrs.pop("style", None):
        tokens[index].attrs["class"] = style.replace("text-align:", "align-")
    return renderer.renderToken(tokens, index, options, env)


_PARSER.add_render_rule("link_open", _link_open)
_PARSER.add_render_rule("th_open", _cell_open)
_PARSER.add_render_rule("td_open", _cell_open)


def to_html(text: str) -> SafeString:
    return SafeString(_PARSER.render(text))


@require_POST
def render_texts(request: HttpRequest) -> HttpResponse:
    """Answers a JSON array of Markdown texts with an array of HTML."""
    try:
        texts = json.loads(request.body)
    except (ValueError, RecursionError):
        texts = None
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        return JsonResponse(invalid_request("Send a JSON array of strings.").body, status=400)
    return JsonResponse([to_html(storable(text)) for text in texts], safe=False)
