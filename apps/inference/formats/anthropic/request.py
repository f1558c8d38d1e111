"""The system prompt, tools and conversation of a Messages request."""

import re
from itertools import groupby
from typing import Any, assert_never

from apps.inference.decoder import LENIENT_JSON, Json
from apps.inference.formats.anthropic.decoder import THINKING_TYPES
from apps.inference.formats.anthropic.prefix import Prefix
from apps.inference.media import Placeholder
from apps.inference.types import AssistantMessage, Media, Prompt, PromptMessage, ToolMessage, UserMessage


def preamble_of(prompt: Prompt, cache_control: Any) -> Json:
    system = _text(prompt.instructions)
    tools: list[Json] = [
        {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
        for tool in prompt.tools
    ]
    # A mark of their own lets all of an agent's conversations share them. Tools come first in the cache.
    if cache_control and (blocks := system or tools):
        blocks[-1]["cache_control"] = cache_control
    return {"system": system or None, "tools": tools or None}


def messages_of(prompt: Prompt, prefix: Prefix) -> list[Json]:
    """Roles alternate, so neighbours of one role, such as the results of parallel calls, share a message."""
    messages, call_ids = [], _CallIds()
    for role, neighbours in groupby(prompt.messages, _role):
        content = [block for message in neighbours for block in _blocks(message, call_ids, prefix)]
        messages.append({"role": role, "content": content or _text("(empty)")})
        prefix.add_message(messages[-1])
    return messages


def makes_calls(message: Json) -> bool:
    return any(block["type"] == "tool_use" for block in message["content"])


def has_thinking(messages: list[Json]) -> bool:
    return any(block["type"] in THINKING_TYPES for message in messages for block in message["content"])


def turn_opens_without_thinking(messages: list[Json]) -> bool:
    """To Claude, calls and their results are one turn, which lasts until a message with no result."""
    opening = None
    for message in reversed(messages):
        if message["role"] == "assistant":
            opening = message["content"][0]["type"]
        elif message["content"][0]["type"] != "tool_result":
            break
    return opening is not None and opening not in THINKING_TYPES


class _CallIds:
    """Other providers' ids may hold any character and repeat in a conversation. Here they may do neither."""

    def __init__(self) -> None:
        self._used: set[str] = set()
        self._latest: dict[str, str] = {}

    def for_call(self, original: str) -> str:
        call_id = re.sub(r"[^a-zA-Z0-9_-]", "_", original)
        while not call_id or call_id in self._used:
            call_id += f"_{len(self._used)}"
        self._used.add(call_id)
        self._latest[original] = call_id
        return call_id

    def for_result(self, original: str) -> str:
        return self._latest.get(original, original)


def _role(message: PromptMessage) -> str:
    return "assistant" if isinstance(message, AssistantMessage) else "user"


def _text(text: str) -> list[Json]:
    """A blank text block is refused."""
    return [{"type": "text", "text": text}] if text.strip() else []


def _media_block(media: Media) -> Json:
    source = {"type": "base64", "media_type": media.media_type, "data": Placeholder.of(media, as_url=False)}
    return {"type": "image" if media.is_image else "document", "source": source}


def _blocks(message: PromptMessage, call_ids: _CallIds, prefix: Prefix) -> list[Json]:
    match message:
        case UserMessage():
            return [*map(_media_block, message.media), *_text(message.text)]
        case ToolMessage():
            call_id = call_ids.for_result(message.request_id)
            return [{"type": "tool_result", "tool_use_id": call_id, "content": message.text}]
        case AssistantMessage():
            return _assistant_blocks(message, call_ids, prefix)
        case _:
            assert_never(message)


def _assistant_blocks(message: AssistantMessage, call_ids: _CallIds, prefix: Prefix) -> list[Json]:
    """The model's own blocks in its own order, while its thinking is valid. The message says which calls stand."""
    calls = {
        call.id: {
            "type": "tool_use",
            "id": call_ids.for_call(call.id),
            "name": call.name,
            "input": LENIENT_JSON.decode(call.arguments),
        }
        for call in message.tool_requests
    }
    is_valid = calls and message.replay.get("prefix") == prefix.digest()
    blocks = []
    for block in message.replay["blocks"] if is_valid else _text(message.text):
        if block["type"] != "tool_use":
            blocks.append(block)
        elif block["id"] in calls:
            blocks.append(calls.pop(block["id"]))
    return [*blocks, *calls.values()]
