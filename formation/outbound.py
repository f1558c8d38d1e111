"""HTTP to URLs that operators type in. They may not lead into the private network unless that is allowed."""

import asyncio
import ipaddress
import re
import socket
import ssl
from functools import cache
from typing import Any

import httpx2
from django.conf import settings
from django.core.exceptions import ValidationError

from formation.private_hosts import allowed_host

PRIVATE_ADDRESS = (
    "This URL leads to an address that is not public. Add its host to FORMATION_ALLOWED_PRIVATE_HOSTS, "
    "for web processes and workers. FORMATION_ALLOW_PRIVATE_URLS=true allows every such address."
)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[!-~]([ -~]*[!-~])?")


def _addresses(host: str) -> list[str]:
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


def _is_allowed(url: httpx2.URL, address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    listed = map(allowed_host, settings.FORMATION_ALLOWED_PRIVATE_HOSTS)
    return (parsed.is_global and not parsed.is_multicast) or any(host.covers(url, parsed) for host in listed)


def validate_http_url(value: str) -> None:
    """Unlike Django's URLValidator, this accepts one-word hosts such as a container's name."""
    try:
        url = httpx2.URL(value)
    except (httpx2.InvalidURL, ValueError):
        raise ValidationError("Enter a valid URL.") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise ValidationError("Enter a URL that starts with http:// or https://.")
    if any(character.isspace() for character in value) or not 0 <= (url.port or 0) <= 65535:
        raise ValidationError("Enter a valid URL.")
    if url.userinfo:
        raise ValidationError("Leave the user name and password out: URLs are not stored encrypted.")


def validate_headers(value: Any) -> None:
    if not isinstance(value, dict) or not all(
        _HEADER_NAME.fullmatch(name) and isinstance(text, str) and _HEADER_VALUE.fullmatch(text)
        for name, text in value.items()
    ):
        raise ValidationError("Enter header names with their values, each on one line and in ASCII.")


def validate_outbound_url(value: str) -> None:
    validate_http_url(value)
    if settings.FORMATION_ALLOW_PRIVATE_URLS:
        return
    url = httpx2.URL(value)
    try:
        addresses = _addresses(url.raw_host.decode())
    except (OSError, UnicodeError):
        return  # The name may resolve later, and is checked again on each use.
    if not all(_is_allowed(url, address) for address in addresses):
        raise ValidationError(PRIVATE_ADDRESS)


class PrivateAddress(httpx2.ConnectError):
    pass


class _CheckingTransport(httpx2.AsyncHTTPTransport):
    """Connects to the very address that it checked, so that a second DNS answer cannot redirect it."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode()
        try:
            addresses = await asyncio.to_thread(_addresses, host)
        except (OSError, UnicodeError):
            raise httpx2.ConnectError("The host name does not resolve.") from None
        if not all(_is_allowed(request.url, address) for address in addresses):
            raise PrivateAddress(PRIVATE_ADDRESS)
        for address in addresses:
            pinned = httpx2.Request(
                request.method,
                request.url.copy_with(host=address),
                headers=request.headers,
                stream=request.stream,
                extensions={**request.extensions, "sni_hostname": host},
            )
            try:
                return await super().handle_async_request(pinned)
            except httpx2.ConnectError:
                continue
        raise httpx2.ConnectError("No address of the host accepts connections.")


@cache
def tls_context() -> ssl.SSLContext:
    """Loading the certificate store takes tens of milliseconds, so all clients share one."""
    return httpx2.create_ssl_context()


def outbound_transport(**options: Any) -> httpx2.AsyncHTTPTransport:
    """For one host, as it tells its connections apart by address alone."""
    transport = httpx2.AsyncHTTPTransport if settings.FORMATION_ALLOW_PRIVATE_URLS else _CheckingTransport
    return transport(verify=tls_context(), **options)


def outbound_client(**options: Any) -> httpx2.AsyncClient:
    """A client for one host. It follows no redirects."""
    return httpx2.AsyncClient(transport=outbound_transport(), **options)
