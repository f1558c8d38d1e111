"""Reshapes a prompt into one that providers accept, whichever protocol then carries it."""

import json
import re
from dataclasses import replace

from apps.inference.types import (
    AnswerMode,
    AssistantMessage,
    Prompt,
    PromptMessage,
    ToolMessage,
    ToolRequest,
    ToolSpec,
    UserMessage,
)

# Mistral and Claude refuse an empty assistant message, and Mistral a user message straight after a tool's.
_SILENCE = AssistantMessage(text="(no reply)")


def reshape(prompt: Prompt, answer_mode: AnswerMode) -> Prompt:
    tools, messages = prompt.tools, prompt.messages
    if prompt.answering and answer_mode != "tool_choice_none":
        tools = ()
    if prompt.answering and answer_mode == "flatten":
        messages = _flatten(messages)
    return replace(prompt, tools=tuple(map(_with_object_schema, tools)), messages=_acceptable(messages))


def _with_object_schema(tool: ToolSpec) -> ToolSpec:
    return replace(tool, parameters={"type": "object", "properties": {}} | tool.parameters)


def _flatten(messages: tuple[PromptMessage, ...]) -> tuple[PromptMessage, ...]:
    """Tell tool work as part of the user's message: a model would imitate calls put in its own mouth."""
    flat: list[PromptMessage] = []
    arguments: dict[str, str] = {}
    for message in messages:
        if isinstance(message, AssistantMessage):
            arguments = {request.id: request.arguments for request in message.tool_requests}
            if not arguments:
                flat.append(AssistantMessage(text=message.text))
            continue
        if isinstance(message, ToolMessage):
            given = arguments.get(message.request_id, "{}")
            message = UserMessage(text=f"Result of your tool {message.name}, given {given}:\n{message.text}")
        if flat and isinstance(last := flat[-1], UserMessage):
            flat[-1] = UserMessage(text=f"{last.text}\n\n{message.text}", media=last.media + message.media)
        else:
            flat.append(message)
    return tuple(flat)


def _acceptable(messages: tuple[PromptMessage, ...]) -> tuple[PromptMessage, ...]:
    accepted: list[PromptMessage] = []
    for message in messages:
        if isinstance(message, AssistantMessage) and message.tool_requests:
            message = replace(message, tool_requests=tuple(map(_well_formed, message.tool_requests)))
        elif isinstance(message, AssistantMessage) and not message.text.strip():
            message = _SILENCE
        elif isinstance(message, UserMessage) and accepted and isinstance(accepted[-1], ToolMessage):
            accepted.append(_SILENCE)
        accepted.append(message)
    return tuple(accepted)


def _well_formed(request: ToolRequest) -> ToolRequest:
    """Providers refuse a prompt that repeats their own model's bad name or broken arguments."""
    try:
        is_object = isinstance(json.loads(request.arguments), dict)
    except (ValueError, RecursionError):
        is_object = False
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", request.name[:64])
    return replace(request, name=name, arguments=request.arguments if is_object else "{}")
