"""The conversation and tools of a Responses request."""

from dataclasses import asdict
from typing import assert_never

from apps.inference.decoder import Json
from apps.inference.types import AssistantTurn, Prompt, ToolResultTurn, Turn, UserTurn


def responses_fields(prompt: Prompt) -> Json:
    return {
        "instructions": prompt.instructions or None,
        "input": [item for turn in prompt.turns for item in _items(turn)],
        # Strict mode, the default here, would make every optional argument required.
        "tools": [{"type": "function", **asdict(tool), "strict": False} for tool in prompt.tools] or None,
        "store": False,
    }


def _items(turn: Turn) -> list[Json]:
    match turn:
        case UserTurn():
            return [{"role": "user", "content": turn.text}]
        case ToolResultTurn():
            return [{"type": "function_call_output", "call_id": turn.request_id, "output": turn.text}]
        case AssistantTurn():
            return _assistant_items(turn)
        case _:
            assert_never(turn)


def _assistant_items(turn: AssistantTurn) -> list[Json]:
    """The model's own output in its own order, if it was kept. The turn says which calls stand."""
    calls = {
        call.id: {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in turn.tool_requests
    }
    spoken = [{"type": "message", "role": "assistant", "content": turn.text}] if turn.text else []
    items = []
    for item in turn.replay.get("items", spoken):
        if item["type"] != "function_call":
            items.append(item)
        elif item["call_id"] in calls:
            items.append(item | calls.pop(item["call_id"]))
    items.extend(calls.values())
    # Reasoning is refused without the item that followed it.
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    return items
