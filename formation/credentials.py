"""A stored credential belongs to the origin that it was given for. The API and the admin both ask here."""

from collections.abc import Container

import httpx2
from django.core.exceptions import ValidationError
from django.db.models import Model

from formation.encryption import EncryptedField, MissingKey
from formation.outbound import validate_http_url


def origin_of(url: str) -> str:
    """Its scheme, host and port. Empty if it is no URL."""
    try:
        validate_http_url(url)
    except ValidationError:
        return ""
    parsed = httpx2.URL(url)
    return f"{parsed.scheme}://{parsed.netloc.decode()}"


def is_stored(row: Model | None, credential: str) -> bool:
    try:
        return row is not None and bool(getattr(row, credential))
    except MissingKey:
        return True


def carried_along(row: Model, *, old_url: str, new_url: str, replaced: Container[str]) -> list[str]:
    """The row's credentials that this change would send to another origin."""
    if origin_of(old_url) == origin_of(new_url):
        return []
    names = [field.name for field in row._meta.concrete_fields if isinstance(field, EncryptedField)]
    return [name for name in names if name not in replaced and is_stored(row, name)]
