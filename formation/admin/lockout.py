"""Whose failed logins django-axes counts together."""

import ipaddress

from django.conf import settings
from django.http import HttpRequest


def client_address(request: HttpRequest) -> str | None:
    """Each proxy appends the address that it saw. Anything further left is the client's own claim."""
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), request.META.get("REMOTE_ADDR", "")]
    try:
        return str(ipaddress.ip_address(hops[-1 - settings.FORMATION_PROXY_COUNT].strip()))
    except (IndexError, ValueError):
        return request.META.get("REMOTE_ADDR")
