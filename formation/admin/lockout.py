"""Whose failed logins django-axes counts together, and how many it allows.

Without FORMATION_PROXY_COUNT, a peer on a private network is taken for a proxy. It may be a guesser who forges
X-Forwarded-For instead, so a username then has a limit over all addresses too. A browser in which the user has
logged in is counted apart, where no stranger's failures reach it.
"""

import hashlib
import re
from datetime import timedelta
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

from axes.attempts import get_cool_off_threshold
from axes.helpers import get_client_username
from axes.models import AccessAttempt
from django.conf import settings
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse

FAILURES_AT_ONE_ADDRESS = 5
FAILURES_AT_ALL_ADDRESSES = 20
# No client has it: an IPv6 address counts as the first of its /64.
_KNOWN_BROWSER = "100::1"
_KNOWN_FOR = timedelta(days=365)


def client_address(request: HttpRequest) -> str | None:
    """Each proxy appends the address that it saw. Anything further left is the client's own claim."""
    username = request.POST.get("username", "").strip()
    if request.get_signed_cookie(_cookie_of(username), None, max_age=_KNOWN_FOR):
        return _KNOWN_BROWSER
    proxies = 1 if _may_be_proxied(request) else settings.FORMATION_PROXY_COUNT or 0
    hops = request.headers.get("X-Forwarded-For", "").split(",")
    forwarded = _parse(hops[-proxies]) if 0 < proxies <= len(hops) else None
    address = forwarded or _peer(request)
    if isinstance(address, IPv6Address):
        # One subscriber has a whole /64.
        address = IPv6Address(int(address) >> 64 << 64)
    return str(address) if address else None


def failure_limit(request: HttpRequest, credentials: Any) -> int:
    if _may_be_proxied(request) and client_address(request) != _KNOWN_BROWSER:
        recent = AccessAttempt.objects.filter(
            username=get_client_username(request, credentials),
            attempt_time__gte=get_cool_off_threshold(request),
        ).exclude(ip_address=_KNOWN_BROWSER)
        if recent.aggregate(all=Sum("failures_since_start", default=0))["all"] >= FAILURES_AT_ALL_ADDRESSES:
            return 0
    return FAILURES_AT_ONE_ADDRESS


def remember_browser(request: HttpRequest, response: HttpResponse) -> None:
    """For the response of the login page. The cookie grants nothing but a count of its own."""
    response.set_signed_cookie(
        _cookie_of(request.user.get_username()),
        "known",
        max_age=_KNOWN_FOR,
        path=request.path,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def _cookie_of(username: str) -> str:
    """Django signs a cookie together with its name, so one user's is of no use for another."""
    return f"known_{hashlib.sha256(username.encode()).hexdigest()[:32]}"


def _may_be_proxied(request: HttpRequest) -> bool:
    peer = _peer(request)
    return settings.FORMATION_PROXY_COUNT is None and not (peer and peer.is_global)


def _peer(request: HttpRequest) -> IPv4Address | IPv6Address | None:
    return _parse(request.META.get("REMOTE_ADDR") or "")


def _parse(hop: str) -> IPv4Address | IPv6Address | None:
    # Some proxies add the client's port.
    bare = re.sub(r"^\[(.*)\](?::\d+)?$|^([\d.]+):\d+$", r"\1\2", hop.strip())
    try:
        address = ip_address(bare)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
