"""Credentials at rest: Fernet under FORMATION_ENCRYPTION_KEYS, of which the first writes and all read."""

import json
from functools import cache
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import models
from django.db.models.query_utils import DeferredAttribute


class MissingKey(Exception):
    def __init__(self) -> None:
        super().__init__("No key in FORMATION_ENCRYPTION_KEYS decrypts this credential.")


class Ciphertext(str):
    """A value as it is stored."""


@cache
def _keyring(keys: tuple[str, ...]) -> MultiFernet:
    try:
        # Fernet wants the URL-safe alphabet, and openssl writes the standard one.
        return MultiFernet([Fernet(key.replace("+", "-").replace("/", "_")) for key in keys])
    except ValueError:
        raise ImproperlyConfigured(
            "FORMATION_ENCRYPTION_KEYS must hold 32-byte keys in base64, separated by commas. "
            "Make one with: openssl rand -base64 32"
        ) from None


def keyring() -> MultiFernet:
    return _keyring(tuple(settings.FORMATION_ENCRYPTION_KEYS))


def encrypt(value: Any) -> Ciphertext:
    return Ciphertext(keyring().encrypt(json.dumps(value).encode()).decode())


def decrypt(ciphertext: str) -> Any:
    try:
        return json.loads(keyring().decrypt(ciphertext))
    except InvalidToken:
        raise MissingKey from None


class _DecryptOnRead(DeferredAttribute):
    def __get__(self, instance: models.Model | None, cls: Any = None) -> Any:
        value = super().__get__(instance, cls)
        return decrypt(value) if isinstance(value, Ciphertext) else value

    def __set__(self, instance: models.Model, value: Any) -> None:
        instance.__dict__[self.field.attname] = value


class EncryptedField(models.Field):
    """Holds a string or any other JSON value.

    It is decrypted when the attribute is read, not when the row is, so a process that lacks the key can
    still list and save the row.
    """

    descriptor_class = _DecryptOnRead

    def get_internal_type(self) -> str:
        return "TextField"

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Ciphertext | None:
        return None if value is None else Ciphertext(value)

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        return model_instance.__dict__[self.attname]

    def get_prep_value(self, value: Any) -> str | None:
        if value is None:
            return None
        return str(value if isinstance(value, Ciphertext) else encrypt(value))
