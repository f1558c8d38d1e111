"""One model request, from the ledger through the provider and the guard, and back to the ledger."""

import asyncio
import logging
from contextlib import aclosing, nullcontext, suppress

from apps.conversations.fence import Fence
from apps.inference.client import send
from apps.inference.types import AnswerText, AssistantTurn, Completion, ProviderError, Usage
from apps.native.previews import previewing
from apps.runtime.attempt_end import record_failure, record_interruption, record_response
from apps.runtime.attempt_start import Request, begin_attempt
from apps.runtime.guard import ReplyGuard
from apps.runtime.models import Attempt
from apps.runtime.workflows import Next
from apps.streaming.writer import DraftStream, Writer
from formation.database import UNREACHABLE, in_thread, persistently
from formation.metrics import ATTEMPTS, TOKENS

logger = logging.getLogger(__name__)


async def infer(fence: Fence, writer: Writer) -> Next:
    request = await in_thread(begin_attempt, fence)
    if isinstance(request, Next):
        return request
    return await _Inference(
        fence, request, DraftStream(writer, fence, request.attempt_id, request.topic)
    ).run()


class _Inference:
    def __init__(self, fence: Fence, request: Request, draft: DraftStream) -> None:
        self._fence = fence
        self._request = request
        self._draft = draft
        self._usage: Usage | None = None

    async def run(self) -> Next:
        fence, request = self._fence, self._request
        status = Attempt.Status.ABANDONED
        try:
            try:
                async with previewing(fence, request.attempt_id) if request.previewed else nullcontext():
                    response = await self._receive()
            except ProviderError as error:
                status = Attempt.Status.FAILED
                logger.warning("Attempt %s failed: %s", request.attempt_id, error)
                return await persistently(record_failure, fence, request, error, self._usage)
            status = Attempt.Status.SUCCEEDED
            return await persistently(record_response, fence, request, response, self._usage)
        except BaseException:
            self._draft.stop()
            with suppress(*UNREACHABLE):
                await asyncio.shield(in_thread(record_interruption, request, self._usage))
            raise
        finally:
            self._count(status)

    async def _receive(self) -> AssistantTurn:
        request = self._request
        guard = ReplyGuard(
            starts_in_reasoning=request.starts_in_reasoning, tool_names=request.turn.tool_names
        )
        try:
            async with aclosing(send(request.endpoint, request.body, answering=request.answering)) as events:
                async for event in events:
                    match event:
                        case AnswerText(text) if request.public:
                            self._draft.push(guard.feed(text))
                        case Usage():
                            self._usage = event
                        case Completion(turn):
                            response = turn
        except ProviderError:
            # If the run fails with this attempt, its draft keeps all that was said.
            await self._draft.flush()
            raise
        await self._draft.flush()
        return response

    def _count(self, status: str) -> None:
        model = self._request.model_name
        ATTEMPTS.labels(model, status).inc()
        if self._usage:
            TOKENS.labels(model, "input").inc(self._usage.input_tokens or 0)
            TOKENS.labels(model, "output").inc(self._usage.output_tokens or 0)
