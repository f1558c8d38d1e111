"""Small pieces of HTML that lists and pages share."""

import re
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.admin.utils import quote
from django.db.models import Model
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import capfirst
from django.utils.timesince import timesince

# Not one that is quoted, or is part of an address.
_FIELD_NAME = re.compile(r"""(?<![\w"'/@[])[a-z]+(?:_[a-z]+)+\b""")


def base_url(request: HttpRequest) -> str:
    return settings.FORMATION_PUBLIC_URL or request.build_absolute_uri("/").rstrip("/")


def url_of(instance: Model, view: str = "change") -> str:
    options = instance._meta
    return reverse(f"admin:{options.app_label}_{options.model_name}_{view}", args=[quote(instance.pk)])


def link(instance: Model) -> SafeString:
    return format_html('<a href="{}">{}</a>', url_of(instance), instance)


def badge(state: str, label: str = "") -> SafeString:
    """The style sheet gives each state its colour."""
    return format_html('<span class="badge" data-state="{}">{}</span>', state, label or state.capitalize())


def visible_edges(text: str) -> str:
    """An id with a space at its edge is another id than the one without."""
    return re.sub(r"^\s+|\s+$", lambda spaces: "␣" * len(spaces[0]), text)


def labels_of(model: type[Model]) -> dict[str, Any]:
    return {field.name: capfirst(field.verbose_name) for field in model._meta.concrete_fields}


def with_labels(message: str, labels: Mapping[str, Any]) -> str:
    """Messages name fields as the API does. A page names them as its form does."""
    return _FIELD_NAME.sub(lambda name: f"“{labels[name[0]]}”" if name[0] in labels else name[0], message)


def moment(when: datetime) -> SafeString:
    recent = timezone.now() - when < timedelta(minutes=1)
    return format_html(
        '<time datetime="{}" title="{}">{}</time>',
        when.isoformat(),
        f"{when:%Y-%m-%d %H:%M:%S} UTC",
        "just now" if recent else f"{timesince(when, depth=1)} ago",
    )


def duration(span: timedelta | float | None) -> str:
    if span is None:
        return "–"
    seconds = max(span.total_seconds() if isinstance(span, timedelta) else span, 0)
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.0f} h"
