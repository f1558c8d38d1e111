"""System checks of the URLs by which connections reach Formation, and it reaches them."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.checks import Error, Tags, Warning, register
from django.core.exceptions import ValidationError

from apps.connectors.platforms import PLATFORMS
from formation.outbound import validate_http_url


def _is_url(value: str) -> bool:
    try:
        validate_http_url(value)
    except ValidationError:
        return False
    return True


@register()
def public_url(**_: Any) -> Iterator[Error]:
    url = settings.FORMATION_PUBLIC_URL
    if url and (not _is_url(url) or "?" in url or "#" in url):
        yield Error(
            "FORMATION_PUBLIC_URL is not a URL that paths can be added to.",
            hint="Give the address at which browsers and chat platforms reach it, such as https://agents.example.com",
            id="formation.E003",
        )


@register()
def platform_urls(**_: Any) -> Iterator[Error]:
    prefixes = tuple(f"FORMATION_{kind.upper()}_" for kind in PLATFORMS)
    for name in sorted(set(dir(settings))):
        if name.startswith(prefixes) and name.endswith("_URL") and not _is_url(getattr(settings, name)):
            yield Error(
                f"{name} is not a URL.",
                hint="Start it with https://, or unset it to use the platform's own.",
                id="formation.E004",
            )


@register(Tags.security, deploy=True)
def public_url_is_https(**_: Any) -> Iterator[Warning]:
    if urlsplit(settings.FORMATION_PUBLIC_URL).scheme == "http":
        yield Warning(
            "FORMATION_PUBLIC_URL is plain HTTP, to which Slack, Telegram and Teams send nothing.",
            hint="Put a proxy that ends TLS in front of serve, and give its https:// address.",
            id="formation.W004",
        )


@register(Tags.security, deploy=True)
def private_urls(**_: Any) -> Iterator[Warning]:
    if settings.FORMATION_ALLOW_PRIVATE_URLS:
        yield Warning(
            "FORMATION_ALLOW_PRIVATE_URLS lets any operator point a webhook or tool source at your private network.",
            hint="Unset it, and list your private tool servers and webhooks in FORMATION_ALLOWED_PRIVATE_HOSTS.",
            id="formation.W005",
        )
