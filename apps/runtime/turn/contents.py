"""The files that a request names, read from Postgres as the provider takes them."""

import asyncio
from weakref import WeakKeyDictionary

from apps.conversations.model_bytes import prepare_late, sizes_for_model, slice_for_model, unprepared_images
from apps.inference.decoder import Json
from apps.inference.media import Contents, attachments_in
from formation.database import in_thread

# Other reads wait here, and leave the database's threads to other runs. None is held while a provider is waited for.
_READS_AT_ONCE = 2

_turns: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()
# An image that is being prepared is in memory whole.
_preparing: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Lock] = WeakKeyDictionary()


async def contents_for(body: Json) -> Contents | None:
    if not (named := set(attachments_in(body))):
        return None
    for attachment_id in await in_thread(unprepared_images, named):
        async with _preparing.setdefault(asyncio.get_running_loop(), asyncio.Lock()):
            await prepare_late(attachment_id)
    return Contents(await in_thread(sizes_for_model, named), _read)


async def _read(attachment_id: str, start: int, length: int) -> bytes:
    async with _turns.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(_READS_AT_ONCE)):
        return await in_thread(slice_for_model, attachment_id, start, length)
