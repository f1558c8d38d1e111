"""Responses API responses. Only the text of messages that are not commentary is the answer."""

from dataclasses import dataclass, field
from typing import Any

from apps.inference import failures
from apps.inference.decoder import (
    Json,
    PartialCall,
    as_arguments,
    as_count,
    as_object,
    as_objects,
    as_text,
)
from apps.inference.formats.openai import OpenAIDecoder
from apps.inference.types import AssistantMessage, Learned, ProviderError

LABELS_LATE = "labels_late"
_LATE_COMMENTARY = (
    "The provider marked text as commentary only after streaming it. "
    "From now on, its text is held until it is marked."
)


@dataclass
class _Item:
    type: str
    id: str
    phase: str = ""
    opened_as_answer: bool = False
    pieces: list[str] = field(default_factory=list)
    pieces_released: int = 0
    closed: bool = False
    reasoning: Json = field(default_factory=dict)
    call: PartialCall | None = None


class ResponsesDecoder(OpenAIDecoder):
    def __init__(self, *, allow_missing_finish_reason: bool, hold_unlabelled: bool) -> None:
        """With `hold_unlabelled`, a message that opens with no phase is kept back until it closes."""
        super().__init__(allow_missing_finish_reason=allow_missing_finish_reason)
        self._hold_unlabelled = hold_unlabelled
        self._items: list[_Item] = []
        self._by_id: dict[tuple[str, str], _Item] = {}
        self._by_index: dict[tuple[str, int | None], _Item] = {}

    def finish(self) -> AssistantMessage:
        if self._finished and not self.failure:
            for item in self._items:
                self._release(item)
        return super().finish()

    def _read_usage(self, event: Json) -> None:
        usage = (as_object(event.get("response")) or event).get("usage")
        self._count_tokens(usage, "input_tokens", "output_tokens")

    def _read_event(self, event: Json) -> None:
        kind, index = as_text(event.get("type")), event.get("output_index")
        match kind:
            case "response.output_text.delta":
                item = self._find("message", event.get("item_id"), index)
                item.pieces.append(self._counted(as_text(event.get("delta"))))
                if item.phase or not self._hold_unlabelled:
                    self._release(item)
            case "response.function_call_arguments.delta":
                item = self._find("function_call", event.get("item_id"), index)
                item.pieces.append(self._counted(as_text(event.get("delta"))))
            case "response.output_item.added" | "response.output_item.done":
                fields = as_object(event.get("item"))
                item = self._find(as_text(fields.get("type")), fields.get("id"), index)
                self._update(item, fields, closing=kind.endswith(".done"))
                self.thinking = item.type == "reasoning" and not item.closed
            case "response.refusal.delta":
                self._add_refusal(event.get("delta"))
            case "response.completed" | "response.incomplete" | "response.failed":
                self._end(as_object(event.get("response")), kind.removeprefix("response."))
            case _ if kind.endswith(".delta"):
                # Private, but a sign of progress.
                if self._counted(str(event.get("delta") or "")) and kind.startswith("response.reasoning"):
                    self._note_reasoning()

    def _read_whole(self, body: Json) -> None:
        if "output" not in body:
            raise failures.malformed(f"The response has no output: {body!r}")
        self._end(body, as_text(body.get("status")))

    def _end(self, response: Json, status: str) -> None:
        self.ended = True
        if status == "incomplete" or response.get("status") == "incomplete":
            reason = as_object(response.get("incomplete_details")).get("reason")
            self._stop_early(response, as_text(reason))
        elif status in ("failed", "cancelled") or response.get("error"):
            self._fail(failures.reported(response.get("error") or status))
        elif self.token_limit and as_object(response.get("usage")).get("output_tokens") == self.token_limit:
            # Ollama and `transformers serve` call such a response completed.
            self._stop_early(response, "max_output_tokens")
        else:
            self._finished |= status == "completed"
            self._read_output(as_objects(response.get("output")))

    def _stop_early(self, response: Json, reason: str) -> None:
        failure = failures.stopped_early(reason)
        if failure.reason == "token_limit":
            self._read_output(as_objects(response.get("output")))
        self._fail(failure)

    def _read_output(self, output: list[Json]) -> None:
        streamed_types = {item.type for item in self._items}
        for fields in output:
            item_type, item_id = as_text(fields.get("type")), as_text(fields.get("id"))
            # Some gateways give streamed items new ids here. Those must not count twice.
            if item_type not in streamed_types:
                self._update(self._open(item_type, item_id), fields, closing=True)
            elif item := self._by_id.get((item_type, item_id)):
                self._update(item, fields, closing=True)

    def _find(self, item_type: str, item_id: Any, index: Any) -> _Item:
        item_id, position = as_text(item_id), (item_type, as_count(index))
        item = self._by_id.get((item_type, item_id)) or self._by_index.get(position)
        if item is None or (item.closed and item.id != item_id):
            item = self._by_index[position] = self._open(item_type, item_id)
        return item

    def _open(self, item_type: str, item_id: str) -> _Item:
        item = _Item(item_type, item_id, call=self._open_call() if item_type == "function_call" else None)
        self._counted(repr(item))
        self._items.append(item)
        if item_type == "reasoning":
            self._note_reasoning()
        if item_id:
            self._by_id[item_type, item_id] = item
        return item

    def _update(self, item: _Item, fields: Json, *, closing: bool) -> None:
        if phase := as_text(fields.get("phase")):
            if phase == "commentary" != item.phase and any(item.pieces):
                self._events.append(Learned({LABELS_LATE: True}))
            if phase != item.phase:
                item.opened_as_answer = phase == "final_answer" and not (closing or any(item.pieces))
            item.phase = self._counted(phase)
            self._hold_unlabelled = True
            if phase == "commentary" and item.pieces_released:
                self._fail(ProviderError(_LATE_COMMENTARY, retryable=True))
        if item.closed:
            return
        item.closed = closing
        if item.call:
            item.call.id = self._counted(as_text(fields.get("call_id"))) or item.call.id
            item.call.name = self._counted(as_text(fields.get("name"))) or item.call.name
            item.call.arguments = item.pieces
            if closing and (arguments := as_arguments(fields.get("arguments"))):
                item.pieces[:] = [self._counted(arguments)]
        elif closing and item.type == "reasoning":
            item.reasoning = {name: fields.get(name) or [] for name in ("summary", "encrypted_content")}
            self._counted(repr(item.reasoning))
        elif closing and item.type == "message":
            self._close_message(item, as_objects(fields.get("content")))

    def _close_message(self, item: _Item, parts: list[Json]) -> None:
        for part in parts:
            if not self._refusal:
                self._add_refusal(part.get("refusal"))
        text = "".join(as_text(part.get("text")) for part in parts if part.get("type") == "output_text")
        streamed = "".join(item.pieces)
        if text.startswith(streamed):
            item.pieces.append(self._counted(text.removeprefix(streamed)))
        self._release(item)

    def _release(self, item: _Item) -> None:
        if item.type != "message" or item.phase == "commentary":
            return
        if text := "".join(item.pieces[item.pieces_released :]):
            follows_another_message = self._answer_size and not item.pieces_released
            text = f"\n\n{text}" if follows_another_message else text
            self._add_answer(text, is_labelled=item.opened_as_answer)
            item.pieces_released = len(item.pieces)
        elif item.pieces_released < len(item.pieces):
            del item.pieces[item.pieces_released :]

    def _replay(self) -> Json:
        reasoning = [item.reasoning for item in self._items if item.type == "reasoning"]
        # Nothing is stored at the provider, so an id means something only beside its encrypted reasoning.
        keep_ids = bool(reasoning) and all(fields.get("encrypted_content") for fields in reasoning)
        items = []
        for item in self._items:
            fields: Json = {"type": item.type} | ({"id": item.id} if keep_ids and item.id else {})
            if item.call:
                items.append(fields | {"call_id": item.call.id})
            elif item.type == "reasoning" and keep_ids:
                items.append(fields | item.reasoning)
            elif item.type == "message" and (text := "".join(item.pieces)):
                fields |= {"role": "assistant", "content": text} | (
                    {"phase": item.phase} if item.phase else {}
                )
                if "id" in fields:
                    part = {"type": "output_text", "text": text, "annotations": []}
                    fields |= {"status": "completed", "content": [part]}
                items.append(fields)
        return {"items": items}
