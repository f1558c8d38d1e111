"""The conversation and tools of a Responses request."""

from dataclasses import asdict
from typing import assert_never

from apps.inference.decoder import Json
from apps.inference.media import Placeholder, pdf_fields
from apps.inference.types import AssistantMessage, Media, Prompt, PromptMessage, ToolMessage, UserMessage


def responses_fields(prompt: Prompt) -> Json:
    return {
        "instructions": prompt.instructions or None,
        "input": [item for message in prompt.messages for item in _items(message)],
        # Strict mode, the default here, would make every optional argument required.
        "tools": [{"type": "function", **asdict(tool), "strict": False} for tool in prompt.tools] or None,
        "store": False,
    }


def _items(message: PromptMessage) -> list[Json]:
    match message:
        case UserMessage(media=()):
            return [{"role": "user", "content": message.text}]
        case UserMessage():
            content = [*map(_media_input, message.media), {"type": "input_text", "text": message.text}]
            return [{"role": "user", "content": content}]
        case ToolMessage():
            return [{"type": "function_call_output", "call_id": message.request_id, "output": message.text}]
        case AssistantMessage():
            return _assistant_items(message)
        case _:
            assert_never(message)


def _media_input(media: Media) -> Json:
    if media.is_image:
        return {"type": "input_image", "image_url": Placeholder.of(media, as_url=True), "detail": "auto"}
    return {"type": "input_file", **pdf_fields(media)}


def _assistant_items(message: AssistantMessage) -> list[Json]:
    """The model's own output in its own order, if it was kept. The message says which calls stand."""
    calls = {
        call.id: {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.tool_requests
    }
    spoken = [{"type": "message", "role": "assistant", "content": message.text}] if message.text else []
    items = []
    for item in message.replay.get("items", spoken):
        if item["type"] != "function_call":
            items.append(item)
        elif item["call_id"] in calls:
            items.append(item | calls.pop(item["call_id"]))
    items.extend(calls.values())
    # Reasoning is refused without the item that followed it.
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    return items
