"""One model request: from the provider, through the guard, into the draft."""

import logging
from contextlib import AsyncExitStack, aclosing
from typing import Any, Self

from apps.agents.learning import BARE_REASONING, LABELS_LATE, count_response_without, remember, signs_missing
from apps.connectors.platforms import has_previews
from apps.conversations.fence import Fence
from apps.delivery.actions import earlier_answer_is_unsent
from apps.inference.client import send
from apps.inference.types import (
    AnswerText,
    AssistantMessage,
    CallBegan,
    Completion,
    Learned,
    ProviderError,
    Reasoned,
)
from apps.native.previews import previewing
from apps.runtime.endpoints import starts_inside
from apps.runtime.models import Attempt
from apps.runtime.replies.code_guard import CodeGuard
from apps.runtime.replies.guard import Guard, ReplyGuard
from apps.runtime.replies.scanner import has_bare_reasoning
from apps.runtime.turn.attempts import ModelRequest
from apps.runtime.turn.contents import contents_for
from apps.runtime.turn.metering import Meter
from apps.runtime.turn.outcome import Outcome
from apps.streaming.drafts import open_own_draft, withdraw_draft
from apps.streaming.writer import DraftStream, Writer
from formation.database import Outage, persistently
from formation.tasks import shielded

logger = logging.getLogger(__name__)


class ModelCall:
    """Left by an exception, it records the attempt as interrupted, with the usage so far."""

    def __init__(self, fence: Fence, request: ModelRequest, writer: Writer) -> None:
        self._fence = fence
        self._request = request
        self._draft = DraftStream(writer, fence, request.attempt_id, request.topic)
        self._draft_is_open = request.draft_is_open
        self._leading_space = ""
        self._preview = AsyncExitStack()
        self._labels: set[bool] = set()
        self._model = request.this_try.model
        self._starts_inside = starts_inside(self._model)
        self._guard: Guard | None = None
        self._learned: dict[str, Any] = {}
        self._meter = Meter(request)
        self._status = Attempt.Status.ABANDONED

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._meter.count_attempt(self._status)
        if failure:
            self._draft.stop()
        # After an outage it is for the next claim to close the attempt, as one that does not count.
        if failure and failure is not Outage:
            await self._meter.record_stop()

    async def ask(self) -> Outcome:
        request = self._request
        try:
            async with self._preview:
                if self._draft_is_open:
                    await self._begin_preview()
                response = await self._receive()
        except ProviderError as error:
            self._status = Attempt.Status.FAILED
            logger.warning("Attempt %s failed: %s", request.attempt_id, error)
            await self._meter.close()
            return Outcome(error, self._meter.usage, self._starts_inside, is_labelled=self._labels == {True})
        self._status = Attempt.Status.SUCCEEDED
        await self._meter.close()
        return Outcome(response, self._meter.usage, self._starts_inside, is_labelled=self._labels == {True})

    async def _receive(self) -> AssistantMessage:
        request = self._request
        mode = request.mode
        sending = send(
            request.endpoint,
            request.body,
            answering=not mode.may_call,
            public=mode.is_public,
            contents=await contents_for(request.body),
        )
        try:
            async with aclosing(sending) as events:
                async for event in events:
                    self._meter.see(event)
                    match event:
                        case AnswerText(text) if mode.is_public:
                            await self._publish(text)
                        case AnswerText(text, is_labelled) if mode.awaits_label:
                            self._labels.add(is_labelled)
                            if is_labelled:
                                await self._publish(text)
                        case CallBegan() if mode.awaits_label:
                            self._labels.add(False)
                            await self._withdraw()
                        case Reasoned() if self._guard is None:
                            self._starts_inside = starts_inside(self._model, reasoned=True)
                        case Learned(facts):
                            await self._learn(facts, withdraw=LABELS_LATE in facts)
                        case Completion(message):
                            response = message
        except ProviderError as error:
            # If the run fails with this attempt, its draft keeps all that was said.
            await self._settle(error.partial_text)
            raise
        await self._settle(response.text)
        if missing := signs_missing(self._model, self._learned):
            await persistently(count_response_without, self._model, missing)
        return response

    async def _publish(self, text: str) -> None:
        if self._guard is None:
            turn = self._request.turn
            guard_class = CodeGuard if turn.stream_code else ReplyGuard
            self._guard = guard_class(starts_in_reasoning=self._starts_inside, tool_names=turn.tool_names)
        public = self._guard.feed(text)
        if self._guard.published_reasoning and BARE_REASONING not in self._learned:
            await self._learn({BARE_REASONING: True}, withdraw=True)
        if self._draft_is_open:
            self._draft.push(public)
        elif not public.strip():
            # Many models write a blank line before a call, which must not replace a remark.
            self._leading_space += public
        elif not self._draft.is_stopped:
            await persistently(open_own_draft, self._fence, self._request.attempt_id)
            self._draft_is_open = True
            self._draft.push(self._leading_space + public)
            await self._begin_preview()

    async def _begin_preview(self) -> None:
        if has_previews(self._request.connector_kind):
            preview = previewing(self._fence, self._request.attempt_id, earlier_answer_is_unsent)
            await self._preview.enter_async_context(preview)

    async def _withdraw(self) -> None:
        self._draft.stop()
        if self._draft.has_begun:
            # A stop at this moment must not leave the text in place.
            await shielded(
                persistently(withdraw_draft, self._fence.conversation_id, self._request.attempt_id)
            )

    async def _settle(self, text: str) -> None:
        """Some reasoning shows only once the text has ended, and a private request has no guard to see any."""
        if self._guard:
            self._guard.finish()
        published = bool(self._guard and self._guard.published_reasoning)
        if BARE_REASONING not in self._learned and (
            published or has_bare_reasoning(text, starts_in_reasoning=self._starts_inside)
        ):
            await self._learn({BARE_REASONING: True}, withdraw=published)
        await self._draft.flush()

    async def _learn(self, facts: dict[str, Any], *, withdraw: bool) -> None:
        self._learned |= facts
        if withdraw:
            self._draft.stop()

        def record() -> None:
            if withdraw and self._draft.has_begun:
                withdraw_draft(self._fence.conversation_id, self._request.attempt_id)
            remember(self._model, facts)

        # A stop at this moment must not leave the text in place.
        await shielded(persistently(record))
