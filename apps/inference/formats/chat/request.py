"""The conversation and tools of a Chat Completions request."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, assert_never

from apps.inference.decoder import Json
from apps.inference.formats.cache_marks import messages_to_mark
from apps.inference.media import Placeholder, pdf_fields
from apps.inference.types import AssistantMessage, Media, Prompt, PromptMessage, ToolMessage, UserMessage

PdfPart = Callable[[Media], Json]


def as_file(media: Media) -> Json:
    return {"type": "file", "file": pdf_fields(media)}


def as_image_url(media: Media) -> Json:
    return {"type": "image_url", "image_url": {"url": Placeholder.of(media, as_url=True)}}


def as_document_url(media: Media) -> Json:
    return {"type": "document_url", "document_url": Placeholder.of(media, as_url=True)}


def chat_fields(prompt: Prompt, pdf_part: PdfPart = as_file) -> Json:
    system = [{"role": "system", "content": prompt.instructions}] if prompt.instructions else []
    return {
        "messages": system
        + [_message(message, pdf_part, tools_withdrawn=not prompt.tools) for message in prompt.messages],
        "tools": [{"type": "function", "function": asdict(tool)} for tool in prompt.tools] or None,
    }


def mark_for_cache(messages: list[Json], mark: Any, *, answering: bool) -> None:
    """OpenRouter takes a mark on a part of text. Unmarked text is a part too, so that it reads the same later."""
    for message in messages:
        if isinstance(text := message["content"], str) and text.strip() and not _makes_calls(message):
            message["content"] = [{"type": "text", "text": text}]
    system = [message for message in messages if message["role"] == "system"]
    for message in system + messages_to_mark(messages, makes_calls=_makes_calls, answering=answering):
        if isinstance(parts := message["content"], list) and parts[-1]["text"].strip():
            parts[-1]["cache_control"] = mark


def _makes_calls(message: Json) -> bool:
    return "tool_calls" in message


def _message(message: PromptMessage, pdf_part: PdfPart, *, tools_withdrawn: bool) -> Json:
    match message:
        case UserMessage(media=()):
            return {"role": "user", "content": message.text}
        case UserMessage():
            files = [as_image_url(each) if each.is_image else pdf_part(each) for each in message.media]
            content = [*files, {"type": "text", "text": message.text}]
            return {"role": "user", "content": content}
        case ToolMessage():
            return {"role": "tool", "tool_call_id": message.request_id, "content": message.text}
        case AssistantMessage(tool_requests=()):
            return {"role": "assistant", "content": message.text}
        case AssistantMessage():
            reasoning = message.replay.get("reasoning", {})
            if tools_withdrawn and _is_bound_to_tools(reasoning):
                reasoning = {}
            return {
                "role": "assistant",
                "content": message.text or None,
                "tool_calls": _calls(message),
                **reasoning,
            }
        case _:
            assert_never(message)


def _is_bound_to_tools(reasoning: Json) -> bool:
    """Claude refuses its own thinking once anything before it has changed, the list of tools included."""
    details = reasoning.get("reasoning_details", [])
    return any(str(detail.get("format")).startswith("anthropic") for detail in details)


def _calls(message: AssistantMessage) -> list[Json]:
    extra_content = message.replay.get("extra_content", {})
    return [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        | ({"extra_content": extra_content[call.id]} if call.id in extra_content else {})
        for call in message.tool_requests
    ]
