"""Messages API responses. Only text blocks are the answer."""

from dataclasses import dataclass, field
from typing import Any

from apps.inference import failures
from apps.inference.decoder import (
    Decoder,
    Json,
    PartialCall,
    as_arguments,
    as_count,
    as_object,
    as_objects,
    as_text,
)
from apps.inference.types import AssistantMessage

THINKING_TYPES = ("thinking", "redacted_thinking")
_GOOD_STOPS = ("end_turn", "stop_sequence", "tool_use")
# The field that holds a block's text, when it opens and in each of its deltas.
_TEXT_FIELDS = {
    "text": "text",
    "thinking": "thinking",
    "redacted_thinking": "data",
    "tool_use": "partial_json",
}
_CACHE_COUNTS = ("cache_read_input_tokens", "cache_creation_input_tokens")


@dataclass
class _Block:
    type: str
    pieces: list[str] = field(default_factory=list)
    signature: list[str] = field(default_factory=list)
    call: PartialCall | None = None


class AnthropicDecoder(Decoder):
    def __init__(self, *, allow_missing_finish_reason: bool, prefix_digest: str) -> None:
        super().__init__(allow_missing_finish_reason=allow_missing_finish_reason)
        self._prefix_digest = prefix_digest
        self._blocks: list[_Block] = []
        self._by_index: dict[int | None, _Block] = {}
        self._counts: Json = {}
        self._separator = ""

    def finish(self) -> AssistantMessage:
        for block in self._blocks:
            if block.call and block.pieces:
                block.call.arguments = block.pieces
        return super().finish()

    def _error_in(self, event: Json) -> Any:
        return event.get("error") or (event if event.get("type") == "error" else None)

    def _read_usage(self, event: Json) -> None:
        """A stream gives the input's counts as it starts, and at its end may repeat only some."""
        message = as_object(event.get("message")) if event.get("type") == "message_start" else event
        if counts := as_object(message.get("usage")):
            self._counted(repr(counts))
            self._counts |= {name: value for name, value in counts.items() if value is not None}
            read = as_count(self._counts.get("input_tokens"))
            if read is not None:
                # Other providers count cached tokens as input, and here they come beside it.
                read = as_count(read + sum(as_count(self._counts.get(name)) or 0 for name in _CACHE_COUNTS))
            self._set_usage(read, as_count(self._counts.get("output_tokens")), self._counts)

    def _read_event(self, event: Json) -> None:
        index = as_count(event.get("index"))
        match event.get("type"):
            case "content_block_start":
                self._by_index[index] = self._open(as_object(event.get("content_block")))
            case "content_block_delta" if index in self._by_index:
                self._extend(self._by_index[index], as_object(event.get("delta")))
            case "content_block_delta":
                raise failures.malformed("A delta belongs to no block.")
            case "content_block_stop":
                self.thinking = False
            case "message_delta":
                self._stop(as_object(event.get("delta")))
            case "message_stop":
                self.ended = True

    def _read_whole(self, body: Json) -> None:
        if "content" not in body:
            raise failures.malformed(f"The response has no content: {body!r}")
        for fields in as_objects(body["content"]):
            self._open(fields)
        self._stop(body)

    def _stop(self, fields: Json) -> None:
        if reason := as_text(fields.get("stop_reason")):
            self._finished = True
            if reason not in _GOOD_STOPS:
                self._fail(failures.stopped_early(reason))

    def _open(self, fields: Json) -> _Block:
        block = _Block(as_text(fields.get("type")))
        self._counted(repr(block))
        self._blocks.append(block)
        self.thinking = block.type in THINKING_TYPES
        if self.thinking:
            self._note_reasoning()
        elif block.type == "tool_use":
            block.call = call = self._open_call()
            call.id, call.name = (self._counted(as_text(fields.get(name))) for name in ("id", "name"))
            call.arguments = [self._counted(as_arguments(fields.get("input")))]
        # Citations split one sentence into neighbouring text blocks. Only another kind of block parts them.
        if block.type != "text" and self._answer_size:
            self._separator = "\n\n"
        self._extend(block, fields)
        return block

    def _extend(self, block: _Block, fields: Json) -> None:
        if block.type not in _TEXT_FIELDS:
            # A tool that Anthropic runs itself: private, but a sign of progress.
            self._counted(repr(fields))
            return
        if signature := as_text(fields.get("signature")):
            block.signature.append(self._counted(signature))
        if text := as_text(fields.get(_TEXT_FIELDS[block.type])):
            block.pieces.append(self._counted(text))
            if block.type == "text":
                self._add_answer(self._separator + text)
                self._separator = ""

    def _replay(self) -> Json:
        # Thinking is wanted back only beside the calls that it led to.
        if not (self._calls and any(block.type in THINKING_TYPES for block in self._blocks)):
            return {}
        blocks: list[Json] = []
        for block in self._blocks:
            text = "".join(block.pieces)
            if block.call:
                blocks.append({"type": block.type, "id": block.call.id})
            elif block.type == "thinking":
                blocks.append({"type": block.type, "thinking": text, "signature": "".join(block.signature)})
            elif block.type in _TEXT_FIELDS and text.strip():
                blocks.append({"type": block.type, _TEXT_FIELDS[block.type]: text})
        return {"prefix": self._prefix_digest, "blocks": blocks}
