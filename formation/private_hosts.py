"""The entries of FORMATION_ALLOWED_PRIVATE_HOSTS."""

import re
from dataclasses import dataclass
from functools import cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

import httpx2

# A last label of digits is a mistyped address.
_NAME = re.compile(r"([\w-]+\.)*(?![\d-]+$)[\w-]+", re.ASCII)
_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class AllowedHost:
    place: str | IPv4Network | IPv6Network
    """A name that starts with a dot stands for all names below it."""
    port: int | None = None

    def covers(self, url: httpx2.URL, address: IPv4Address | IPv6Address) -> bool:
        """`address` is one of those that the URL's host resolves to."""
        if self.port not in (None, url.port or _DEFAULT_PORTS.get(url.scheme)):
            return False
        if not isinstance(self.place, str):
            return address in self.place
        return _name_of(url).endswith(self.place) if self.place[0] == "." else _name_of(url) == self.place


@cache
def allowed_host(entry: str) -> AllowedHost:
    """Raises ValueError unless it is a network, or a name or an address, alone, with a port or in a URL."""
    try:
        return AllowedHost(ip_network(entry, strict=False))
    except ValueError:
        pass
    scheme, _, rest = entry.rpartition("://")
    authority, slash, _ = rest.partition("/")
    if scheme.lower() not in ("", *_DEFAULT_PORTS) or (slash and not scheme) or re.search("[@?#]", authority):
        raise ValueError(entry)
    exact = re.sub(r"^\*?\.", "", authority)
    try:
        url = httpx2.URL(f"http://{exact}")
    except httpx2.InvalidURL:
        raise ValueError(entry) from None
    # Not `url.port`, which hides 80.
    port = int(written[1]) if (written := re.search(r":(\d+)$", exact)) else None
    if port is not None and not 0 < port < 65536:
        raise ValueError(entry)
    if _NAME.fullmatch(name := _name_of(url)):
        return AllowedHost(name if exact == authority else f".{name}", port)
    if exact != authority:
        raise ValueError(entry)
    return AllowedHost(ip_network(name), port)


def _name_of(url: httpx2.URL) -> str:
    return url.raw_host.decode().lower().removesuffix(".")
