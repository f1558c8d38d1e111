"""Short ways to ask the fake provider, and to write its bytes out in full."""

import asyncio
import json
from dataclasses import dataclass, field

from apps.inference.client import send
from apps.inference.media import Contents
from apps.inference.request import build_request
from apps.inference.types import (
    AnswerText,
    AssistantMessage,
    Completion,
    Endpoint,
    Learned,
    Media,
    Prompt,
    ProviderError,
    ToolMessage,
    ToolSpec,
    Usage,
    UserMessage,
)
from tests.support.provider import Cut, Raw
from tests.support.waiting import PATIENCE

QUESTION = Prompt(instructions="Be brief.", messages=(UserMessage(text="When is high tide?"),))
TIDES = ToolSpec(name="tides", description="Tide times.", parameters={"type": "object", "properties": {}})
WITH_TOOLS = Prompt(instructions=QUESTION.instructions, messages=QUESTION.messages, tools=(TIDES,))


@dataclass
class Outcome:
    pieces: list = field(default_factory=list)
    events: list = field(default_factory=list)
    learned: dict = field(default_factory=dict)
    usage: Usage | None = None
    turn: AssistantMessage | None = None
    error: ProviderError | None = None

    @property
    def streamed(self):
        return "".join(self.pieces)

    @property
    def tokens(self):
        return self.usage and (self.usage.input_tokens, self.usage.output_tokens)

    @property
    def calls(self):
        return [(request.name, request.arguments) for request in self.turn.tool_requests]


def endpoint_for(provider, api="chat_completions", **settings):
    return Endpoint(
        **{"api": api, "base_url": provider.url, "api_key": provider.api_key, "model": "m"} | settings
    )


def request(api="chat_completions", prompt=QUESTION, *, stream=True, **settings):
    settings = {"base_url": "http://127.0.0.1/v1", "api_key": "sk-secret", "model": "m"} | settings
    return build_request(Endpoint(api=api, **settings), prompt, stream=stream)


def events_from(endpoint, prompt=QUESTION, *, stream=True, contents=None):
    body = build_request(endpoint, prompt, stream=stream)
    return send(endpoint, body, answering=prompt.answering, contents=contents)


async def outcome_of(endpoint, prompt=QUESTION, *, stream=True, contents=None):
    """Make one request, and check what holds of every one."""
    outcome = Outcome()
    try:
        async for event in events_from(endpoint, prompt, stream=stream, contents=contents):
            assert outcome.turn is None
            outcome.events.append(event)
            match event:
                case Learned(facts):
                    outcome.learned |= facts
                case AnswerText(text):
                    assert text
                    outcome.pieces.append(text)
                case Usage():
                    outcome.usage = event
                case Completion(turn):
                    outcome.turn = turn
    except ProviderError as error:
        outcome.error = error
        assert_storable([str(error), error.detail])
    else:
        assert outcome.streamed == (outcome.turn.text if stream else "")
        assert_storable([outcome.turn.text, outcome.turn.replay, list(map(vars, outcome.turn.tool_requests))])
    assert_storable([outcome.pieces, outcome.usage and outcome.usage.raw])
    return outcome


async def ask(provider, api="chat_completions", prompt=QUESTION, *, stream=True, contents=None, **settings):
    return await outcome_of(endpoint_for(provider, api, **settings), prompt, stream=stream, contents=contents)


def showing(size, read):
    """A question about an image, and that image's contents."""
    image = Media(attachment_id="a", name="a.png", media_type="image/png")
    prompt = Prompt(instructions="Be brief.", messages=(UserMessage(text="Thïs?", media=(image,)),))
    return {"prompt": prompt, "contents": Contents({"a": size}, read)}


def assert_storable(value):
    written = json.dumps(value, ensure_ascii=False, allow_nan=False)
    written.encode()
    assert "\\u0000" not in written.replace("\\\\", "")


def after_tools(turn, *, answering=False):
    results = [ToolMessage(request_id=call.id, name=call.name, text="06:12") for call in turn.tool_requests]
    turns = (*QUESTION.messages, turn, *results)
    return Prompt(instructions=QUESTION.instructions, messages=turns, tools=(TIDES,), answering=answering)


def event(data):
    return Raw(f"data: {json.dumps(data)}\n\n".encode())


def exactly(*events):
    """The steps for a stream of these events and nothing else."""
    return [*map(event, events), Cut()]


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def counted(prompt_tokens, completion_tokens):
    return {"usage": {"prompt_tokens": prompt_tokens, "completion_tokens": completion_tokens}}


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.005)
