"""The link at which an operator signs in to a source. It is at the public URL, which may not know their login."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core import signing

from apps.tools.models import ToolSource

_SALT = "operator sign-in"
_LIFETIME = timedelta(days=1)


def operators_link(source: ToolSource, operator: Any, *, return_url: str) -> str:
    ticket = signing.dumps([str(source.pk), operator.pk, return_url], salt=_SALT)
    return settings.FORMATION_PUBLIC_URL and f"{settings.FORMATION_PUBLIC_URL}/sign-in/{ticket}"


def read_ticket(ticket: str) -> tuple[str, int, str]:
    """The source's id, the operator's, and where they return to. Raises `BadSignature`."""
    source_id, operator_id, return_url = signing.loads(ticket, salt=_SALT, max_age=_LIFETIME)
    return source_id, operator_id, return_url
