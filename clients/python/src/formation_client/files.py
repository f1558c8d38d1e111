"""Files on their way through an app: their size, and how a browser gets them."""

import math
from urllib.parse import parse_qs, urlencode

from .errors import FormationError

MAX_FILE_BYTES = 10 * 2**20
MAX_FILES = 10
# The query parameter by which a GET names a file.
FILE_PARAMETER = "attachment"
# A file is served from the app's own origin, where one that ran would act as the user.
INERT_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif", "application/pdf", "text/plain")
INERT_HEADERS = {
    "Cache-Control": "private, no-store",
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "Cross-Origin-Resource-Policy": "same-site",
    "X-Content-Type-Options": "nosniff",
}


def base64_length(size: int) -> int:
    return math.ceil(size / 3) * 4


def too_large(limit: int) -> FormationError:
    return FormationError("too_large", f"A file can be at most {limit / 2**20:.3g} MiB.", 413)


def check_size(size: int, limit: int = MAX_FILE_BYTES) -> None:
    if size > limit:
        raise too_large(limit)


def file_url(chat_url: str, attachment_id: str) -> str:
    return f"{chat_url}{'&' if '?' in chat_url else '?'}{urlencode({FILE_PARAMETER: attachment_id})}"


def attachment_id_in(url: str) -> str | None:
    return parse_qs(url.partition("?")[2]).get(FILE_PARAMETER, [None])[0]
