"""Writes to a preview. A reservation commits before the call that it stands for."""

from collections.abc import Callable
from contextlib import nullcontext
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db.models import F, Q
from django.db.models.functions import Now

from apps.connectors.chat.transport import CALL_SECONDS
from apps.conversations.fence import Fence, owning
from apps.conversations.models import Run
from apps.native.models import LIVE, Preview

IsHeldBack = Callable[[Run], bool]
"""Whether a run's preview may not begin yet. It is asked under the conversation's lock."""

_IN_FLIGHT = timedelta(seconds=CALL_SECONDS + 1)
_RELEASED: dict[str, Any] = {"unconfirmed": False, "reserved_text": "", "busy_until": None}


def reserve_update(fence: Fence, attempt_id: UUID, text: str, must_wait: IsHeldBack) -> Preview | None:
    """Reserve the creation or append that makes the preview show `text`. None means not now."""
    with owning(fence) as run:
        preview = Preview.objects.filter(pk=attempt_id)
        if not preview.exists():
            if must_wait(run):
                return None
            Preview.objects.create(attempt_id=attempt_id, run=run)
        reserved = preview.filter(status=Preview.Status.OPEN, unconfirmed=False).update(
            unconfirmed=True, reserved_text=text, busy_until=Now() + _IN_FLIGHT
        )
        return preview.get() if reserved else None


def confirm_update(preview: Preview, message_id: str) -> None:
    """Not fenced: whoever owns the run now needs the id."""
    Preview.objects.filter(pk=preview.pk).update(
        message_id=message_id,
        text=preview.reserved_text,
        updates=preview.updates + 1,
        updated_at=Now(),
        **_RELEASED,
    )


def release_update(preview: Preview) -> None:
    """The platform certainly did nothing."""
    Preview.objects.filter(pk=preview.pk).update(**_RELEASED)


def stop_preview(attempt_id: UUID, reason: str) -> None:
    Preview.objects.filter(pk=attempt_id, status=Preview.Status.OPEN).update(
        status=Preview.Status.STOPPED, error=reason, busy_until=None
    )


def reserve_removal(preview: Preview, fence: Fence | None) -> bool:
    """While the run is open, only its owner may remove a preview."""
    idle = Q(busy_until=None) | Q(busy_until__lte=Now())
    with owning(fence) if fence else nullcontext():
        return bool(
            Preview.objects.filter(idle, pk=preview.pk, status__in=LIVE).update(
                status=Preview.Status.DISCARDED,
                busy_until=Now() + _IN_FLIGHT,
                removal_tries=F("removal_tries") + 1,
            )
        )


def set_status(preview: Preview, status: Preview.Status, error: str = "") -> None:
    """One that has become the answer stays so. If it were live again, it would be removed."""
    Preview.objects.filter(pk=preview.pk).exclude(status=Preview.Status.REPLACED).update(
        status=status, error=error or F("error"), message_id=preview.message_id, busy_until=None
    )


def erase_preview_text(run_ids: list[UUID]) -> None:
    """Ids and reservations stay until the run is deleted."""
    Preview.objects.filter(run_id__in=run_ids).update(text="", reserved_text="")
