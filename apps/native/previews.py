"""Showing an attempt's journaled text on a chat platform while the model writes."""

import asyncio
import enum
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from uuid import UUID

from django.conf import settings
from django.db.models import Q

from apps.connectors.chat.errors import Declined, OutcomeUnknown, Throttled, TryLater
from apps.connectors.chat.presenter import Presenter
from apps.connectors.chat.transport import CALL_SECONDS
from apps.connectors.platforms import PLATFORMS
from apps.conversations.fence import Fence, Fenced
from apps.conversations.models import Run
from apps.native import actions
from apps.native.actions import IsHeldBack
from apps.native.cleanup import remove_previews
from apps.native.models import Preview
from apps.streaming.drafts import read_draft
from formation.database import Outage, in_thread, persistently

logger = logging.getLogger(__name__)

_FIRST_WORDS_POLL_SECONDS = 0.3
# How long the turn waits for the last flush or the clean-up. A call that takes longer ends by itself.
_PATIENCE_SECONDS = 2

# The event loop holds tasks only weakly.
_tasks: set[asyncio.Task[None]] = set()


class _Ending(enum.Enum):
    FINISHED = enum.auto()
    FAILED = enum.auto()
    INTERRUPTED = enum.auto()


@asynccontextmanager
async def previewing(fence: Fence, attempt_id: UUID, must_wait: IsHeldBack) -> AsyncIterator[None]:
    """Preview the attempt from a task of its own, which raises nothing and which the model never waits for.

    The task is never cancelled, because a creation that was cut off would leave a message with no known id.
    """
    ending: asyncio.Future[_Ending] = asyncio.get_running_loop().create_future()
    task = asyncio.create_task(_present(fence, attempt_id, must_wait, ending))
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    try:
        yield
    except Exception:
        ending.set_result(_Ending.FAILED)
        await asyncio.wait([task], timeout=_PATIENCE_SECONDS)
        raise
    except BaseException:
        ending.set_result(_Ending.INTERRUPTED)
        raise
    ending.set_result(_Ending.FINISHED)
    await asyncio.wait([task], timeout=_PATIENCE_SECONDS)


async def _present(
    fence: Fence, attempt_id: UUID, must_wait: IsHeldBack, ending: asyncio.Future[_Ending]
) -> None:
    try:
        presenter = await in_thread(_presenter_for, fence.run_id)
        if not presenter.available:
            return
        with suppress(TryLater):
            await remove_previews(presenter, Q(run_id=fence.run_id) & ~Q(pk=attempt_id), fence=fence)
        updater = _Updater(presenter, fence, attempt_id, must_wait)
        await updater.follow(ending)
        if updater.withheld or await ending is _Ending.FAILED:
            await remove_previews(presenter, Q(pk=attempt_id), fence=fence)
    except (Fenced, Run.DoesNotExist, TryLater):
        pass  # The run's next owner, or its last delivery, removes what is left.
    except Outage:
        logger.warning("A preview stopped, as Postgres is unavailable")
    except Exception:
        logger.exception("A preview stopped unexpectedly")


def _presenter_for(run_id: UUID) -> Presenter:
    run = Run.objects.select_related("conversation__connector", "question", "turn").get(pk=run_id)
    connector = run.conversation.connector
    presenter = PLATFORMS[connector.kind].presenter(connector, run.question.address)
    presenter.streams_code = run.turn.stream_code
    return presenter


class _Updater:
    def __init__(self, presenter: Presenter, fence: Fence, attempt_id: UUID, must_wait: IsHeldBack) -> None:
        self._presenter = presenter
        self._fence = fence
        self._attempt_id = attempt_id
        self._must_wait = must_wait
        self._shown = ""
        self._last_call: float | None = None
        self._throttled_until = 0.0
        self._stopped = False
        self.withheld = False

    async def follow(self, ending: asyncio.Future[_Ending]) -> None:
        interval = settings.FORMATION_PREVIEW_INTERVAL_SECONDS
        # A stopped preview is still watched, so that it goes if it is withdrawn or may no longer be seen.
        while not self.withheld:
            wait = min(interval, _FIRST_WORDS_POLL_SECONDS) if self._last_call is None else interval
            await asyncio.wait([ending], timeout=wait)
            if ending.done():
                if ending.result() is _Ending.FINISHED:
                    await self._update(again=False)
                return
            await self._update(again=self._presenter.ephemeral)

    async def _update(self, *, again: bool) -> None:
        if self._last_call is not None:
            await asyncio.sleep(self._last_call + self._presenter.pause() - time.monotonic())
        draft = await in_thread(read_draft, self._fence.conversation_id)
        if draft is None:
            return
        self.withheld = draft.attempt_id != self._attempt_id or not draft.disclosable
        text = self._presenter.shown(draft.text)
        if self.withheld or self._stopped or time.monotonic() < self._throttled_until or not text.strip():
            return
        if not self._presenter.fits(text):
            await self._stop("The answer outgrew the platform's limit for a preview.")
        # Platforms refuse an update that adds only white space.
        elif again or text.rstrip() != self._shown.rstrip():
            preview = await in_thread(
                actions.reserve_update, self._fence, self._attempt_id, text, self._must_wait
            )
            if preview:
                await self._send(preview)

    async def _send(self, preview: Preview) -> None:
        try:
            # The reservation says how long the call may be in flight, signing in included.
            async with asyncio.timeout(CALL_SECONDS):
                message_id = await self._presenter.update(preview)
        except Declined as error:
            await in_thread(actions.release_update, preview)
            await self._stop(str(error))
        except TryLater as error:
            await in_thread(actions.release_update, preview)
            if isinstance(error, Throttled):
                self._throttled_until = time.monotonic() + error.seconds
        except (OutcomeUnknown, TimeoutError) as error:
            await self._stop(str(error) or "The platform did not answer in time.")
        else:
            await persistently(actions.confirm_update, preview, message_id)
            self._shown = preview.reserved_text
        self._last_call = time.monotonic()

    async def _stop(self, reason: str) -> None:
        self._stopped, self._last_call = True, time.monotonic()
        await in_thread(actions.stop_preview, self._attempt_id, reason)
