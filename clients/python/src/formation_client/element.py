"""The module that defines `<formation-chat>`. A proxy serves it at its own URL, so a page needs no other route."""

import hashlib
from functools import cache
from importlib.resources import files

from .serving import Response

# The query parameter by which a GET asks for it.
ELEMENT_PARAMETER = "element"


@cache
def _module() -> tuple[bytes, str]:
    code = files("formation_client").joinpath("static/formation_client/element.js").read_bytes()
    return code, f'"{hashlib.sha256(code).hexdigest()[:32]}"'


def serve_element(if_none_match: str | None = None) -> Response:
    """It is the same for everyone, so it needs no login. `if_none_match` is the request's header."""
    code, etag = _module()
    # Checked at each load, so that an upgrade reaches every browser at once.
    headers = {"ETag": etag, "Cache-Control": "no-cache"}
    # A server that compresses it makes the tag weak.
    if etag in (if_none_match or ""):
        return Response(304, headers, b"")
    kind = {"Content-Type": "text/javascript; charset=utf-8", "X-Content-Type-Options": "nosniff"}
    return Response(200, headers | kind, code)
