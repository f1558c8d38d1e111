"""Every credential that is stored, whichever app holds it."""

from collections.abc import Iterator
from typing import Any

from django.apps import apps
from django.db import transaction

from formation.encryption import EncryptedField, decrypt, encrypt


def encrypted_fields() -> Iterator[EncryptedField]:
    for model in apps.get_models():
        yield from (field for field in model._meta.local_fields if isinstance(field, EncryptedField))


@transaction.atomic
def reencrypt(field: EncryptedField, pk: Any) -> bool:
    """Reads under the row's lock, so that it cannot put back a value that an edit has replaced.

    False if the row is gone.
    """
    row = field.model._base_manager.filter(pk=pk)
    stored = row.select_for_update(no_key=True).values_list(field.name, flat=True).first()
    return stored is not None and bool(row.update(**{field.name: encrypt(decrypt(stored))}))
