"""The end of a preview: it becomes the answer's first part, or it is removed."""

import asyncio
from contextlib import suppress

from django.db.models import Q
from django.db.models.functions import Now

from apps.connectors.chat.errors import OutcomeUnknown, PlatformError, Refused, TryLater
from apps.connectors.chat.presenter import Presenter
from apps.connectors.chat.types import Content
from apps.conversations.fence import Fence
from apps.native.actions import reserve_removal, set_status
from apps.native.models import LIVE, Preview
from formation.database import in_thread

_POLL_SECONDS = 0.1
_REMOVAL_TRIES = 4


async def live_previews(which: Q) -> list[Preview]:
    """Waits for calls in flight, whose outcome decides what there is to replace or remove."""
    previews = Preview.objects.filter(which, status__in=LIVE).annotate(busy=Q(busy_until__gt=Now()))
    while True:
        found = await in_thread(lambda: list(previews.all()))
        if not any(preview.busy for preview in found):
            return list(found)
        await asyncio.sleep(_POLL_SECONDS)


async def replace_preview(
    presenter: Presenter, preview: Preview, content: Content, marker: str
) -> str | None:
    """Return the id of the message that now shows `content`, or None if a new one must be posted."""
    if presenter.ephemeral or preview.status == Preview.Status.DISCARDED:
        return None
    with suppress(PlatformError):
        await _learn_id(presenter, preview)
    if not preview.message_id:
        return None
    # If the next call is repeated, a recovered id could no longer be found by its text.
    await in_thread(set_status, preview, Preview.Status.STOPPED)
    try:
        await presenter.replace(preview, content, marker)
    except Refused as refusal:
        await in_thread(set_status, preview, Preview.Status.DISCARDED, str(refusal))
        return None
    return preview.message_id


async def remove_previews(presenter: Presenter, which: Q, *, fence: Fence | None = None) -> None:
    """Raises `TryLater` if another try is worth making, and `Fenced` if the caller may not clean up."""
    for preview in await live_previews(which):
        if not await in_thread(reserve_removal, preview, fence):
            continue
        try:
            status = await _remove(presenter, preview)
        except (TryLater, OutcomeUnknown) as error:
            if preview.removal_tries + 1 >= _REMOVAL_TRIES:
                await in_thread(set_status, preview, Preview.Status.LEFT, str(error))
                continue
            await in_thread(set_status, preview, Preview.Status.DISCARDED, str(error))
            raise error if isinstance(error, TryLater) else TryLater(str(error)) from None
        except Refused as refusal:
            await in_thread(set_status, preview, Preview.Status.LEFT, str(refusal))
        else:
            await in_thread(set_status, preview, status)


async def _remove(presenter: Presenter, preview: Preview) -> Preview.Status:
    await _learn_id(presenter, preview)
    if not preview.message_id:
        return Preview.Status.LEFT if preview.unconfirmed else Preview.Status.NEVER_SHOWN
    await presenter.remove(preview)
    return Preview.Status.REMOVED


async def _learn_id(presenter: Presenter, preview: Preview) -> None:
    if preview.unconfirmed and not preview.message_id:
        known = Preview.objects.filter(run__conversation__runs=preview.run_id).values_list(
            "message_id", flat=True
        )
        preview.message_id = await presenter.recover(preview, await in_thread(lambda: set(known)))
