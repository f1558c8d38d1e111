"""What a turn has done so far: its tool calls with their receipts, and a reply that was refused."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from apps.inference.types import AssistantMessage, PromptMessage, ToolMessage, ToolRequest, UserMessage
from apps.runtime.models import Attempt, ToolCall
from apps.runtime.prompt.wording import UNANSWERED, CallRecord, inert, paragraphs, record_of, shortened
from apps.runtime.replies.scanner import without_bare_reasoning

REFUSALS_UNTIL_STUCK = 3


class Work:
    def __init__(self, succeeded: Sequence[Attempt], calls: Sequence[ToolCall]) -> None:
        self._succeeded = succeeded
        self._calls = defaultdict(list)
        for call in calls:
            self._calls[call.attempt_id].append(call)

    @property
    def inferences(self) -> int:
        return len(self._succeeded)

    @property
    def has_reasoning(self) -> bool:
        return any(attempt.response and attempt.response["replay"] for attempt in self._succeeded)

    @property
    def is_stuck(self) -> bool:
        """Its last messages got nothing but the same refusal. Left alone, it would go on to the step limit."""
        latest = list(self._calls.values())[-REFUSALS_UNTIL_STUCK:]
        receipts = {(call.status, call.result) for calls in latest for call in calls}
        return len(latest) == REFUSALS_UNTIL_STUCK and [status for status, _ in receipts] == [
            ToolCall.Status.REFUSED
        ]

    def has_arguments_over(self, cap: int | None) -> bool:
        requests = (request for attempt in self._succeeded for request, _ in self._calls_of(attempt))
        return cap is not None and any(len(request.arguments) > cap for request in requests)

    def size(self, cap: int | None) -> int:
        return len(self.as_text(through=None, cap=cap))

    def as_text(self, *, through: int | None, cap: int | None) -> str:
        """The inferences up to `through`, in a form that goes after the question and suits any model."""
        told = []
        for attempt in self._succeeded:
            if through is not None and attempt.inference > through:
                break
            if attempt.rejection:
                told.append(_refusal(attempt))
            for request, call in self._calls_of(attempt):
                if call.source_id or call.is_in_page:
                    told.append(record_of(_record(request, call), result_cap=cap, text_cap=cap))
                elif call.is_handoff:
                    told.append(call.result)
        return paragraphs(*told)

    def as_messages(self, *, after: int, cap: int | None) -> Iterator[PromptMessage]:
        """The later inferences, as the model wrote them."""
        for attempt in self._succeeded:
            if attempt.inference <= after or not (response := attempt.response):
                continue
            if attempt.rejection:
                text = without_bare_reasoning(response["text"])
                yield AssistantMessage(text=shortened(text, cap).strip() or UNANSWERED)
                yield UserMessage(text=_refusal(attempt))
                continue
            calls = self._calls_of(attempt)
            requests = tuple(request for request, _ in calls)
            yield AssistantMessage(text=response["text"], tool_requests=requests, replay=response["replay"])
            for request, call in calls:
                text = f"[receipt {call.label}: {call.status}]\n{inert(shortened(call.result, cap))}"
                yield ToolMessage(request_id=request.id, name=request.name, text=text)

    def _calls_of(self, attempt: Attempt) -> list[tuple[ToolRequest, ToolCall]]:
        if attempt.rejection or not attempt.response:
            return []
        requests = [ToolRequest(**request) for request in attempt.response["tool_requests"]]
        return list(zip(requests, self._calls[attempt.id], strict=True))


def _record(request: ToolRequest, call: ToolCall) -> CallRecord:
    return CallRecord(
        tool=f"{request.name} (receipt {call.label})",
        status=call.status,
        arguments=inert(request.arguments),
        result=inert(call.result),
    )


def _refusal(attempt: Attempt) -> str:
    return f"Your reply was not accepted, and the user has not seen it. {attempt.rejection}"
