import json
from typing import Any

from django import template
from django.contrib.admin.helpers import Fieldset
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import capfirst

from apps.console import wording
from apps.console.markdown import to_html
from apps.conversations.disclosure import why_undisclosable
from formation.admin import display

register = template.Library()
register.filter("url_of", display.url_of)
register.filter("link", display.link)
register.filter("badge", display.badge)
register.filter("moment", display.moment)
register.filter("duration", display.duration)
register.filter("visible_edges", display.visible_edges)
register.filter("markdown", to_html)
register.filter("approval_badge", wording.approval_badge)
register.filter("connection_link", wording.connection_link)
register.filter("delivery_badge", wording.delivery_badge)
register.filter("logged_change", wording.logged_change)
register.filter("opening_words", wording.opening_words)
register.filter("token_counts", wording.token_counts)
register.filter("wait", wording.wait)
register.filter("why_undeliverable", wording.why_undeliverable)
register.filter("why_undisclosable", why_undisclosable)


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("console/icons.svg"), name
    )


@register.filter
def labelled(cells: list[SafeString], headers: list[dict[str, Any]]) -> list[SafeString]:
    """Gives each of a list's cells its column's name, which a phone shows beside it."""
    return [
        mark_safe(cell.replace(" ", format_html(' data-label="{}" ', capfirst(header["text"])), 1))
        for cell, header in zip(cells, headers, strict=True)
    ]


@register.filter
def has_errors(fieldset: Fieldset) -> bool:
    return any(line.errors() for line in fieldset)


@register.filter
def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
