"""The conversation and tools of a Chat Completions request."""

from dataclasses import asdict
from typing import assert_never

from apps.inference.decoder import Json
from apps.inference.media import Placeholder, pdf_fields
from apps.inference.types import AssistantMessage, Media, Prompt, PromptMessage, ToolMessage, UserMessage


def chat_fields(prompt: Prompt) -> Json:
    system = [{"role": "system", "content": prompt.instructions}] if prompt.instructions else []
    return {
        "messages": system
        + [_message(message, tools_withdrawn=not prompt.tools) for message in prompt.messages],
        "tools": [{"type": "function", "function": asdict(tool)} for tool in prompt.tools] or None,
    }


def _message(message: PromptMessage, *, tools_withdrawn: bool) -> Json:
    match message:
        case UserMessage(media=()):
            return {"role": "user", "content": message.text}
        case UserMessage():
            content = [*map(_media_input, message.media), {"type": "text", "text": message.text}]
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


def _media_input(media: Media) -> Json:
    if media.is_image:
        return {"type": "image_url", "image_url": {"url": Placeholder.of(media, as_url=True)}}
    return {"type": "file", "file": pdf_fields(media)}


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
