import json
from typing import Any

from django import template
from django.contrib.admin.helpers import Fieldset
from django.templatetags.static import static
from django.utils.html import format_html
from django.utils.safestring import SafeString

from apps.console.markdown import to_html
from formation.admin import display

register = template.Library()
register.filter("url_of", display.url_of)
register.filter("link", display.link)
register.filter("badge", display.badge)
register.filter("moment", display.moment)
register.filter("duration", display.duration)
register.filter("markdown", to_html)


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', static("console/icons.svg"), name
    )


@register.filter
def has_errors(fieldset: Fieldset) -> bool:
    return any(line.errors() for line in fieldset)


@register.filter
def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
