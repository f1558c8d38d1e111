"""One model request: from the provider, through the guard, into the draft."""

import asyncio
import logging
from contextlib import aclosing, nullcontext, suppress
from typing import Self

from apps.agents.learning import remember
from apps.conversations.attachments import content_of
from apps.conversations.fence import Fence
from apps.conversations.models import Attachment
from apps.delivery.actions import earlier_answer_is_unsent
from apps.inference.client import send
from apps.inference.media import attachments_in
from apps.inference.types import AnswerText, AssistantMessage, Completion, Learned, ProviderError, Usage
from apps.native.previews import previewing
from apps.runtime.models import Attempt
from apps.runtime.replies.code_guard import CodeGuard
from apps.runtime.replies.guard import ReplyGuard
from apps.runtime.turn.attempts import ModelRequest
from apps.runtime.turn.ending import record_interruption
from apps.runtime.turn.interruptions import MustWait
from apps.runtime.turn.outcome import Outcome
from apps.streaming.writer import DraftStream, Writer
from formation.database import Outage, in_thread
from formation.metrics import ATTEMPTS, TOKENS

logger = logging.getLogger(__name__)


class ModelCall:
    """Left by an exception, it records the attempt as interrupted, with the usage so far."""

    def __init__(self, fence: Fence, request: ModelRequest, writer: Writer) -> None:
        self._fence = fence
        self._request = request
        self._draft = DraftStream(writer, fence, request.attempt_id, request.topic)
        self._usage: Usage | None = None
        self._status = Attempt.Status.ABANDONED

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._count()
        if failure:
            self._draft.stop()
        # After an outage it is for the next claim to close the attempt, as one that does not count.
        if failure and failure is not Outage:
            with suppress(Outage):
                await asyncio.shield(in_thread(record_interruption, self._request, self._usage))

    async def ask(self) -> Outcome:
        request = self._request
        try:
            preview = previewing(self._fence, request.attempt_id, earlier_answer_is_unsent)
            async with preview if request.previewed else nullcontext():
                response = await self._receive()
        except ProviderError as error:
            self._status = Attempt.Status.FAILED
            logger.warning("Attempt %s failed: %s", request.attempt_id, error)
            return Outcome(error, self._usage)
        self._status = Attempt.Status.SUCCEEDED
        return Outcome(response, self._usage)

    async def _receive(self) -> AssistantMessage:
        request = self._request
        guard_class = CodeGuard if request.turn.stream_code else ReplyGuard
        guard = guard_class(
            starts_in_reasoning=request.starts_in_reasoning, tool_names=request.turn.tool_names
        )
        named = set(attachments_in(request.body))
        contents = await in_thread(_contents_of, named) if named else None
        sending = send(request.endpoint, request.body, answering=request.answering, contents=contents)
        try:
            async with aclosing(sending) as events:
                async for event in events:
                    match event:
                        case AnswerText(text) if request.public:
                            self._draft.push(guard.feed(text))
                        case Usage():
                            self._usage = event
                        case Learned(facts):
                            await in_thread(remember, request.this_try.model, facts)
                        case Completion(message):
                            response = message
        except ProviderError:
            # If the run fails with this attempt, its draft keeps all that was said.
            await self._draft.flush()
            raise
        await self._draft.flush()
        return response

    def _count(self) -> None:
        model = self._request.model_name
        ATTEMPTS.labels(model, self._status).inc()
        if self._usage:
            TOKENS.labels(model, "input").inc(self._usage.input_tokens or 0)
            TOKENS.labels(model, "output").inc(self._usage.output_tokens or 0)


def _contents_of(attachment_ids: set[str]) -> dict[str, bytes]:
    try:
        return {attachment_id: content_of(attachment_id) for attachment_id in attachment_ids}
    except Attachment.DoesNotExist:
        # Its message was erased a moment ago. If this run is still wanted, its next attempt will not name it.
        raise MustWait(0) from None
