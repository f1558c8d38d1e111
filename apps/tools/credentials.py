"""People's own credentials: whose one is, and the one-time code that makes it theirs."""

import asyncio
import hashlib
import re
import secrets
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from importlib import import_module
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from apps.tools.models import Credential, ToolSource, unexpired
from formation.credentials import origin_of
from formation.database import in_thread
from formation.encryption import MissingKey

FLOW_LIFETIME = timedelta(minutes=30)
CODE_LIFETIME = timedelta(minutes=10)
CODE_PREFIX = "fsi_"
# Link checkers open a link too, and each opening begins a flow.
FLOWS_PER_PERSON = 10

# As it is pasted: a phone capitalises it, and a chat may escape its underscore.
_CODE = re.compile(r"fsi\\?_([0-9a-f]{32})", re.IGNORECASE)
_STARTS_AS_A_CODE = re.compile(r"[\W_]*+fsi\\?_", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Person:
    """An actor on a connection, or an operator."""

    connector_id: UUID | None = None
    actor_id: str = ""
    operator_id: int | None = None

    @property
    def credentials(self) -> QuerySet[Credential]:
        return Credential.objects.filter(**asdict(self))


def act_as(person: Person, sources: Iterable[ToolSource]) -> None:
    """Gives each source that acts as a person this one's credential, if they have one that may still work."""
    if personal := {source.pk: source for source in sources if source.is_per_actor}:
        for credential in person.credentials.filter(unexpired(), is_bound=True, source__in=list(personal)):
            source = personal[credential.source_id]
            if credential.origin == origin_of(source.url):
                source.credential = credential


def want_scopes(source: ToolSource, scopes: Sequence[str]) -> None:
    if scopes and source.credential:
        Credential.objects.filter(pk=source.credential.pk).update(wanted_scopes=list(scopes))


def connected(source: ToolSource) -> int:
    return source.user_credentials.filter(
        unexpired(), is_bound=True, operator=None, connector__removed_at=None
    ).count()


def digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@transaction.atomic
def put_token(person: Person, source: ToolSource, token: str, expires_at: datetime | None) -> None:
    """An app may give the same one with every message, which keeps its listing."""
    if not _hold(source.pk, origin_of(source.url)):
        return
    held = person.credentials.filter(source=source, is_bound=True)
    old = held.first()
    with suppress(MissingKey):
        if old and old.token == token and not (old.listing or {}).get("error"):
            held.update(expires_at=expires_at)
            return
    held.delete()
    _new(person, source, is_bound=True, token=token, expires_at=expires_at).save(force_insert=True)


def begin_flow(person: Person, source: ToolSource, ticket: str) -> Credential:
    flows = person.credentials.filter(source=source, is_bound=False, code=None).order_by("-created_at")
    Credential.objects.filter(pk__in=flows.values("pk")[FLOWS_PER_PERSON - 1 :]).delete()
    flow = _new(person, source, ticket=ticket, expires_at=Now() + FLOW_LIFETIME)
    flow.save(force_insert=True)
    return flow


def _new(person: Person, source: ToolSource, **fields: object) -> Credential:
    return Credential(source=source, origin=origin_of(source.url), **asdict(person), **fields)


def open_flows() -> QuerySet[Credential]:
    return Credential.objects.filter(unexpired(), is_bound=False)


def issue_code(flow: Credential) -> str:
    """Another for the same flow replaces the first, and expires with it. Empty if the flow has ended."""
    code = CODE_PREFIX + secrets.token_hex(16)
    row = open_flows().filter(pk=flow.pk)
    row.filter(code=None).update(expires_at=Now() + CODE_LIFETIME)
    return code if row.update(code=digest(code)) else ""


def code_in(text: str) -> str | None:
    """None unless the text holds a code, or starts like one."""
    if found := _CODE.search(text):
        return CODE_PREFIX + found[1].lower()
    return CODE_PREFIX if _STARTS_AS_A_CODE.match(text) else None


def without_codes(text: str) -> str:
    return _CODE.sub("[a sign-in code]", text)


def void_if_anothers(person: Person, code: str) -> None:
    """Whoever brings it consented at a link that was not theirs, and the link's owner must not get that."""
    theirs = person.credentials.filter(code=digest(code)).values("pk")
    Credential.objects.filter(code=digest(code), is_bound=False).exclude(pk__in=theirs).delete()


@transaction.atomic
def redeem(person: Person, code: str, source_id: UUID) -> bool:
    """Whether it was good. Its credential then replaces the one that they had."""
    theirs = person.credentials.filter(source=source_id)
    flows = theirs.filter(unexpired(), is_bound=False, code=digest(code))
    if not ((flow := flows.first()) and _hold(source_id, flow.origin) and flows.select_for_update().first()):
        return False
    theirs.exclude(pk=flow.pk).delete()
    theirs.filter(pk=flow.pk).update(is_bound=True, expires_at=None, state=None, ticket="")
    return True


def was_redeemed(person: Person, code: str) -> QuerySet[Credential]:
    return person.credentials.filter(is_bound=True, code=digest(code))


async def sign_out(person: Person, source: ToolSource) -> None:
    theirs = person.credentials.filter(source=source)
    if granted := await in_thread(theirs.filter(is_bound=True, token=None).first):
        await (await load_oauth()).revoke(source, granted)
    await in_thread(theirs.delete)


async def load_oauth() -> Any:
    # The MCP SDK takes seconds to load, which readers must not wait for.
    return await asyncio.to_thread(import_module, "apps.tools.oauth")


def _hold(source_id: UUID, origin: str) -> bool:
    """Locks the source. False if it has just changed in a way that deletes its credentials."""
    source = ToolSource.objects.live().filter(pk=source_id, auth=ToolSource.Auth.PER_ACTOR)
    url = source.select_for_update(no_key=True).values_list("url", flat=True).first()
    return url is not None and origin_of(url) == origin


def delete_useless() -> int:
    useless = Credential.objects.filter(Q(expires_at__lt=Now()) | Q(connector__removed_at__isnull=False))
    return Credential.objects.filter(pk__in=useless.values("pk")[:500]).delete()[0]
