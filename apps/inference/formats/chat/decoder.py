"""Chat Completions responses, in the dialects of OpenAI, OpenRouter and the compatible servers."""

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
from apps.inference.types import AssistantMessage, ProviderError

_CALL_FINISHES = ("tool_calls", "function_call")
_GOOD_FINISHES = ("stop", "eos", "eos_token", "end_turn", "stop_sequence", *_CALL_FINISHES)
_DETAIL_TEXT_FIELDS = {"reasoning.text": "text", "reasoning.summary": "summary"}


class ChatDecoder(OpenAIDecoder):
    def __init__(self, *, allow_missing_finish_reason: bool) -> None:
        super().__init__(allow_missing_finish_reason=allow_missing_finish_reason)
        self._calls_by_index: dict[int, PartialCall] = {}
        self._announced_calls = False
        self._reasoning: dict[str, list[str]] = {}
        self._details: list[tuple[Json, list[str]]] = []

    def finish(self) -> AssistantMessage:
        message = super().finish()
        if self._announced_calls and not message.tool_requests:
            raise ProviderError(
                "The provider announced a tool call and sent none. Check the server's tool-call parser.",
                retryable=True,
            )
        return message

    def _read_usage(self, event: Json) -> None:
        if usage := event.get("usage") or as_object(event.get("x_groq")).get("usage"):
            self._count_tokens(usage, "prompt_tokens", "completion_tokens")

    def _read_event(self, event: Json) -> None:
        if error := as_object(event.get("x_groq")).get("error"):
            self._fail(failures.reported(error))
        elif choices := as_objects(event.get("choices")):
            self._read_choice(choices[0], as_object(choices[0].get("delta")))

    def _read_whole(self, body: Json) -> None:
        choices = as_objects(body.get("choices"))
        if not choices:
            raise failures.malformed(f"The response has no choices: {body!r}")
        message = as_object(choices[0].get("message"))
        calls = [call | {"index": n} for n, call in enumerate(as_objects(message.get("tool_calls")))]
        self._read_choice(choices[0], message | {"tool_calls": calls})

    def _read_choice(self, choice: Json, message: Json) -> None:
        if error := choice.get("error"):
            self._fail(failures.reported(error))
            return
        # Reasoning precedes the content that comes in one message with it.
        for name, value in sorted(message.items(), key=lambda item: item[0] == "content"):
            if value is not None:
                self._read_field(name, value)
        if reason := as_text(choice.get("finish_reason")).lower():
            self._finished = True
            self._announced_calls |= reason in _CALL_FINISHES
            if reason not in _GOOD_FINISHES:
                self._fail(failures.stopped_early(reason))

    def _read_field(self, name: str, value: Any) -> None:
        match name:
            case "content" if isinstance(value, list):
                for part in as_objects(value):
                    if part.get("type") == "text":
                        self._read_field(name, as_text(part.get("text")))
                    else:
                        self._counted(repr(part))
                        if part.get("type") in ("thinking", "reasoning"):
                            self._note_reasoning()
            case "content":
                self._add_answer(self._counted(as_text(value)))
            case "reasoning" | "reasoning_content":
                self._reasoning.setdefault(name, []).append(self._counted(as_text(value)))
                if value.strip():
                    self._note_reasoning()
            case "reasoning_details":
                for detail in as_objects(value):
                    self._note_reasoning()
                    self._read_detail(detail)
            case "tool_calls":
                for fragment in as_objects(value):
                    self._read_call(fragment)
            case "refusal":
                self._add_refusal(value)

    def _read_detail(self, detail: Json) -> None:
        """Neighbouring text pieces of one index are one block, whose signature comes last."""
        text_field = _DETAIL_TEXT_FIELDS.get(as_text(detail.get("type")))
        block, pieces = self._details[-1] if self._details else ({}, [])
        continues = not block.get("signature") and all(
            block.get(k) == detail.get(k) for k in ("type", "index")
        )
        if not (text_field and continues):
            self._counted(repr(detail))
            self._details.append((detail, [as_text(detail.get(text_field))] if text_field else []))
            return
        pieces.append(self._counted(as_text(detail.get(text_field))))
        for name, value in detail.items():
            if name != text_field and value and not block.get(name):
                self._counted(f"{name}{value}")
                block[name] = value

    def _read_call(self, fragment: Json) -> None:
        function = as_object(fragment.get("function"))
        call_id, name = as_text(fragment.get("id")), as_text(function.get("name"))
        index = as_count(fragment.get("index"))
        call = self._calls_by_index.get(index) if index is not None else next(reversed(self._calls), None)
        # Gemini sends no index, and some servers send 0 for every call: then a second name opens a call,
        # unless the id or the index says that it only repeats the first.
        repeats = call and (call_id == call.id if call_id else index is not None)
        if call is None or (name and call.name and not repeats):
            call = self._open_call()
        if index is not None:
            self._calls_by_index[index] = call
        call.id = call.id or self._counted(call_id)
        call.name = call.name or self._counted(name)
        call.arguments.append(self._counted(as_arguments(function.get("arguments"))))
        if extra_content := as_object(fragment.get("extra_content")):
            self._counted(repr(extra_content))
            call.replay |= extra_content

    def _replay(self) -> Json:
        # Providers want reasoning back only beside the calls that it led to.
        if not self._calls:
            return {}
        reasoning: Json = {name: "".join(pieces) for name, pieces in self._reasoning.items()}
        if self._details:
            reasoning.pop("reasoning", None)
            reasoning["reasoning_details"] = [
                block | {_DETAIL_TEXT_FIELDS[block["type"]]: "".join(pieces)} if any(pieces) else block
                for block, pieces in self._details
            ]
        extra_content = {call.id: call.replay for call in self._calls if call.replay}
        replay = {"reasoning": reasoning, "extra_content": extra_content}
        return {name: value for name, value in replay.items() if value}
