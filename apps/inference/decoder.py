"""What all decoders share: reading untrusted JSON, and collecting output within bounds."""

import json
import math
import secrets
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from apps.inference import failures, limits
from apps.inference.types import (
    AnswerText,
    AssistantMessage,
    CallBegan,
    ModelEvent,
    ProviderError,
    Reasoned,
    ToolRequest,
    Usage,
)
from formation.text import storable, storable_json

Json = dict[str, Any]


def _finite(number: str) -> float | None:
    value = float(number)
    return value if math.isfinite(value) else None


LENIENT_JSON = json.JSONDecoder(parse_float=_finite, parse_constant=_finite, strict=False)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    raise failures.malformed(f"Expected a string: {value!r}")


def as_object(value: Any) -> Json:
    if isinstance(value, dict):
        return value
    if value is None:
        return {}
    raise failures.malformed(f"Expected an object: {value!r}")


def as_objects(value: Any) -> list[Json]:
    if isinstance(value, list):
        return [as_object(item) for item in value]
    if value is None:
        return []
    raise failures.malformed(f"Expected a list: {value!r}")


def as_count(value: Any) -> int | None:
    """A count that an integer column can hold, or None."""
    return value if type(value) is int and 0 <= value < 2**31 else None


def as_arguments(value: Any) -> str:
    """Some servers send a call's arguments as an object, not as its JSON text."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict) else as_text(value)


@dataclass
class PartialCall:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    replay: Json = field(default_factory=dict)


class Decoder(ABC):
    """Turns one response into events, with no I/O. Input that it cannot use raises `ProviderError`."""

    keep_alive_event = "ping"
    """The name of the stream events that are skipped unread."""

    def __init__(self, *, allow_missing_finish_reason: bool) -> None:
        self.size = 0
        """Characters of output so far, private ones included. Progress is this number growing."""
        self.ended = False
        """Nothing but usage counts from here on."""
        self.thinking = False
        """The model may be thinking, so silence is no sign of a stall."""
        self.token_limit: int | None = None
        """What the request allowed, as it was sent."""
        self.failure: ProviderError | None = None
        self._finished = allow_missing_finish_reason
        self._calls: list[PartialCall] = []
        self._refusal: list[str] = []
        self._pieces: list[str] = []
        self._pieces_taken = 0
        self._is_labelled = False
        self._answer_size = 0
        self._half_character = ""
        self._usage: Usage | None = None
        self._events: list[ModelEvent] = []
        self._reasoned = False

    @abstractmethod
    def _read_event(self, event: Json) -> None: ...

    @abstractmethod
    def _read_whole(self, body: Json) -> None: ...

    @abstractmethod
    def _read_usage(self, event: Json) -> None: ...

    @abstractmethod
    def _error_in(self, event: Json) -> Any: ...

    @abstractmethod
    def _replay(self) -> Json: ...

    def feed(self, data: str, *, whole: bool = False) -> None:
        """Read the data of one stream event, or a whole body."""
        try:
            event = as_object(LENIENT_JSON.decode(data))
        except ValueError:
            raise failures.malformed(data) from None
        self._read_usage(event)
        if self.ended:
            return
        if error := self._error_in(event):
            self._fail(failures.reported(error))
        elif whole:
            self._read_whole(event)
        else:
            self._read_event(event)

    def take(self) -> list[ModelEvent]:
        """The events since the last call, with neighbouring pieces of text in one."""
        self._tell_text()
        events, self._events = self._events, []
        if self._usage:
            events.append(self._usage)
            self._usage = None
        return events

    def finish(self) -> AssistantMessage:
        """Judge a response that has been read to its end. It may leave more to `take`."""
        if self.failure:
            if self.failure.reason == "token_limit":
                self.failure.partial_text = "".join(self._pieces)
            raise self.failure
        if self._refusal:
            raise failures.refused("".join(self._refusal))
        if not self._finished:
            raise failures.cut_short()
        self._pieces.append(storable(self._half_character))
        requests = self._tool_requests()
        return AssistantMessage(
            text="".join(self._pieces), tool_requests=requests, replay=storable_json(self._replay())
        )

    def _tool_requests(self) -> tuple[ToolRequest, ...]:
        requests: dict[str, ToolRequest] = {}
        for call in self._calls:
            if not call.name:
                raise failures.malformed("A tool call has no name.")
            call.id = storable(call.id)
            if not call.id or call.id in requests:
                # Nine letters or digits is the one form that every provider accepts.
                call.id = secrets.token_hex(5)[:9]
            arguments = storable("".join(call.arguments)) or "{}"
            requests[call.id] = ToolRequest(id=call.id, name=storable(call.name), arguments=arguments)
        return tuple(requests.values())

    def _tell_text(self) -> None:
        if text := "".join(self._pieces[self._pieces_taken :]):
            self._pieces_taken = len(self._pieces)
            self._events.append(AnswerText(text, self._is_labelled))

    def _note_reasoning(self) -> None:
        if not self._reasoned:
            self._reasoned = True
            self._tell_text()
            self._events.append(Reasoned())

    def _fail(self, failure: ProviderError) -> None:
        self.failure = self.failure or failure
        self.ended = True

    def _counted(self, text: str) -> str:
        self.size += len(text)
        if self.size > limits.OUTPUT_CHARACTERS:
            raise failures.too_large(f"{limits.OUTPUT_CHARACTERS:,} characters of output")
        return text

    def _add_answer(self, text: str, *, is_labelled: bool = False) -> None:
        if is_labelled != self._is_labelled:
            self._tell_text()
            self._is_labelled = is_labelled
        self._answer_size += len(text)
        if self._answer_size > limits.ANSWER_CHARACTERS:
            raise failures.too_large(f"{limits.ANSWER_CHARACTERS:,} characters of answer")
        text, self._half_character = self._half_character + text, ""
        if "\ud800" <= text[-1:] <= "\udbff":
            text, self._half_character = text[:-1], text[-1]
        if text:
            self.thinking = False
            self._pieces.append(storable(text))

    def _add_refusal(self, value: Any) -> None:
        if text := as_text(value):
            self._refusal.append(self._counted(text))

    def _open_call(self) -> PartialCall:
        if len(self._calls) == limits.TOOL_CALLS:
            raise failures.too_large(f"{limits.TOOL_CALLS} tool calls")
        self.thinking = False
        if not self._calls:
            self._tell_text()
            self._events.append(CallBegan())
        self._calls.append(PartialCall())
        return self._calls[-1]

    def _set_usage(self, input_tokens: int | None, output_tokens: int | None, raw: Json) -> None:
        self._usage = Usage(input_tokens=input_tokens, output_tokens=output_tokens, raw=storable_json(raw))
