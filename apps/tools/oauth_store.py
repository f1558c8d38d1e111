"""Where the MCP SDK keeps what it needs for one credential. All of it is encrypted, and goes with that row."""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models.functions import Now
from mcp.client.oauth import StoreKey

from apps.tools.models import Credential, OAuthValue, unexpired
from formation.database import in_thread


class Store:
    def __init__(self, credential_id: UUID) -> None:
        self._credential_id = credential_id

    async def get(self, key: StoreKey, /) -> str | None:
        return await in_thread(self._get, str(key))

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return await in_thread(self._compare_and_set, str(key), expected, value, ttl)

    def _get(self, key: str) -> str | None:
        row = OAuthValue.objects.filter(unexpired(), credential=self._credential_id, key=key).first()
        return row.value if row else None

    @transaction.atomic
    def _compare_and_set(self, key: str, expected: str | None, value: str | None, ttl: int | None) -> bool:
        # Ciphertexts cannot be compared, so writers take turns at the credential's row.
        owner = Credential.objects.filter(pk=self._credential_id).select_for_update(no_key=True)
        exists = bool(owner.values("pk"))
        if self._get(key) != expected:
            return False
        named: dict[str, Any] = {"credential_id": self._credential_id, "key": key}
        # What is written for a credential that has been deleted is as good as deleted with it.
        if value is None or not exists:
            OAuthValue.objects.filter(**named).delete()
        else:
            expires_at = None if ttl is None else Now() + timedelta(seconds=ttl)
            OAuthValue.objects.update_or_create({"value": value, "expires_at": expires_at}, **named)
        return True
