"""Reshapes a prompt into one that providers accept, whichever protocol then carries it."""

import json
import re
from dataclasses import replace

from apps.inference.types import (
    AnswerMode,
    AssistantTurn,
    Prompt,
    ToolRequest,
    ToolResultTurn,
    ToolSpec,
    Turn,
    UserTurn,
)

# Mistral and Claude refuse an empty assistant message, and Mistral a user message straight after a tool's.
_SILENCE = AssistantTurn(text="(no reply)")


def prepare(prompt: Prompt, answer_mode: AnswerMode) -> Prompt:
    tools, turns = prompt.tools, prompt.turns
    if prompt.answering and answer_mode != "tool_choice_none":
        tools = ()
    if prompt.answering and answer_mode == "flatten":
        turns = _flatten(turns)
    return replace(prompt, tools=tuple(map(_with_object_schema, tools)), turns=_acceptable(turns))


def _with_object_schema(tool: ToolSpec) -> ToolSpec:
    return replace(tool, parameters={"type": "object", "properties": {}} | tool.parameters)


def _flatten(turns: tuple[Turn, ...]) -> tuple[Turn, ...]:
    """Tell tool work as part of the user's message: a model would imitate calls put in its own mouth."""
    flat: list[AssistantTurn | list[str]] = []
    arguments: dict[str, str] = {}
    for turn in turns:
        if isinstance(turn, AssistantTurn):
            arguments = {request.id: request.arguments for request in turn.tool_requests}
            if not arguments:
                flat.append(AssistantTurn(text=turn.text))
            continue
        text = turn.text
        if isinstance(turn, ToolResultTurn):
            text = f"Result of your tool {turn.name}, given {arguments.get(turn.request_id, '{}')}:\n{text}"
        if flat and isinstance(flat[-1], list):
            flat[-1].append(text)
        else:
            flat.append([text])
    return tuple(UserTurn(text="\n\n".join(turn)) if isinstance(turn, list) else turn for turn in flat)


def _acceptable(turns: tuple[Turn, ...]) -> tuple[Turn, ...]:
    accepted: list[Turn] = []
    for turn in turns:
        if isinstance(turn, AssistantTurn) and turn.tool_requests:
            turn = replace(turn, tool_requests=tuple(map(_well_formed, turn.tool_requests)))
        elif isinstance(turn, AssistantTurn) and not turn.text.strip():
            turn = _SILENCE
        elif isinstance(turn, UserTurn) and accepted and isinstance(accepted[-1], ToolResultTurn):
            accepted.append(_SILENCE)
        accepted.append(turn)
    return tuple(accepted)


def _well_formed(request: ToolRequest) -> ToolRequest:
    """Providers refuse a history that repeats their own model's bad name or broken arguments."""
    try:
        is_object = isinstance(json.loads(request.arguments), dict)
    except (ValueError, RecursionError):
        is_object = False
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", request.name[:64])
    return replace(request, name=name, arguments=request.arguments if is_object else "{}")
