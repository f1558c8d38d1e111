"""What a model request costs: in the metrics, and in its actor's budget beyond what the provider reports."""

from contextlib import suppress
from dataclasses import asdict

from apps.inference.media import attachments_in
from apps.inference.types import AnswerText, AssistantMessage, Completion, Reasoned, Usage
from apps.runtime.turn.attempts import RecordedRequest
from apps.runtime.turn.ending import record_interruption
from apps.usage.budget import charge, estimate_input, estimate_output
from formation.database import Outage, in_thread
from formation.metrics import ATTEMPTS, TOKENS
from formation.tasks import shielded


class Meter:
    def __init__(self, request: RecordedRequest) -> None:
        self._request = request
        self.usage: Usage | None = None
        self._pieces: list[str] = []
        self._response: AssistantMessage | None = None
        self._began = self._closed = False

    def see(self, event: object) -> None:
        match event:
            case AnswerText(text):
                self._pieces.append(text)
            case Completion(message):
                self._response = message
            case Usage():
                self.usage = event
        self._began |= isinstance(event, AnswerText | Reasoned | Completion)

    def count_attempt(self, status: str) -> None:
        model = self._request.model_name
        ATTEMPTS.labels(model, status).inc()
        if self.usage:
            TOKENS.labels(model, "input").inc(self.usage.input_tokens or 0)
            TOKENS.labels(model, "output").inc(self.usage.output_tokens or 0)

    async def record_stop(self) -> None:
        """Ends the attempt as interrupted and charges for it, even if the caller is cancelled once more."""

        async def record() -> None:
            with suppress(Outage):
                await in_thread(record_interruption, self._request, self.usage)
            await self.close(interrupted=True)

        await shielded(record())

    async def close(self, *, interrupted: bool = False) -> None:
        """Only the first call counts. A provider's refusal or outage costs the actor nothing."""
        was_closed, self._closed = self._closed, True
        if not was_closed and (self._began or interrupted) and (tokens := self._unreported(interrupted)):
            request = self._request
            with suppress(Outage):
                await in_thread(
                    lambda: charge(
                        connector_id=request.connector_id, actor_id=request.actor_id, tokens=tokens
                    )
                )

    def _unreported(self, interrupted: bool) -> int:
        tokens, body = 0, self._request.body
        usage = self.usage or Usage(input_tokens=None, output_tokens=None, raw={})
        # Some servers report zeros in place of nothing.
        uncounted = not (usage.input_tokens or usage.output_tokens)
        if uncounted or usage.input_tokens is None:
            tokens += estimate_input(body, files=len(list(attachments_in(body))))
        if uncounted or usage.output_tokens is None or interrupted:
            written = asdict(self._response) if self._response else "".join(self._pieces)
            tokens += max(estimate_output(written) - (usage.output_tokens or 0), 0)
        return tokens
