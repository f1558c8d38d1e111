"""The conversation and tools of a Chat Completions request."""

from dataclasses import asdict
from typing import assert_never

from apps.inference.decoder import Json
from apps.inference.types import AssistantTurn, Prompt, ToolResultTurn, Turn, UserTurn


def chat_fields(prompt: Prompt) -> Json:
    system = [{"role": "system", "content": prompt.instructions}] if prompt.instructions else []
    return {
        "messages": system + [_message(turn, tools_withdrawn=not prompt.tools) for turn in prompt.turns],
        "tools": [{"type": "function", "function": asdict(tool)} for tool in prompt.tools] or None,
    }


def _message(turn: Turn, *, tools_withdrawn: bool) -> Json:
    match turn:
        case UserTurn():
            return {"role": "user", "content": turn.text}
        case ToolResultTurn():
            return {"role": "tool", "tool_call_id": turn.request_id, "content": turn.text}
        case AssistantTurn(tool_requests=()):
            return {"role": "assistant", "content": turn.text}
        case AssistantTurn():
            reasoning = turn.replay.get("reasoning", {})
            if tools_withdrawn and _is_bound_to_tools(reasoning):
                reasoning = {}
            return {
                "role": "assistant",
                "content": turn.text or None,
                "tool_calls": _calls(turn),
                **reasoning,
            }
        case _:
            assert_never(turn)


def _is_bound_to_tools(reasoning: Json) -> bool:
    """Claude refuses its own thinking once anything before it has changed, the list of tools included."""
    details = reasoning.get("reasoning_details", [])
    return any(str(detail.get("format")).startswith("anthropic") for detail in details)


def _calls(turn: AssistantTurn) -> list[Json]:
    extra_content = turn.replay.get("extra_content", {})
    return [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
        | ({"extra_content": extra_content[call.id]} if call.id in extra_content else {})
        for call in turn.tool_requests
    ]
