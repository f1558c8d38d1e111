"""Trying a model before an agent depends on it, with the requests that a turn would make."""

import asyncio
import re
import time
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from django.utils.text import Truncator

from apps.agents.learning import BARE_REASONING, SIGNS, count_response_without, remember, signs_missing
from apps.agents.models import LanguageModel
from apps.connectors.setup import Finding
from apps.inference.client import send
from apps.inference.request import build_request
from apps.inference.types import (
    AnswerText,
    AssistantMessage,
    Completion,
    Endpoint,
    Learned,
    Prompt,
    ProviderError,
    Reasoned,
    ToolMessage,
    ToolSpec,
    Usage,
    UserMessage,
)
from apps.runtime.endpoints import endpoint_of, starts_inside
from apps.runtime.replies.scanner import has_bare_reasoning
from apps.runtime.replies.validation import InvalidReply, validate_reply
from apps.runtime.tools.builtin import BEGIN_ANSWER, begin_answer
from formation.encryption import MissingKey

# An operator is waiting for the page.
REQUEST_SECONDS = 25
_TRIES = 3


def check_model(model: LanguageModel) -> list[Finding]:
    try:
        endpoint = endpoint_of(model)
    except MissingKey as error:
        return [Finding(ok=False, message=str(error))]
    check = _ModelCheck(model, endpoint)
    findings = asyncio.run(check.run())
    remember(model, check.learned)
    if missing := signs_missing(model, check.learned):
        for _ in range(check.responses):
            count_response_without(model, missing)
    noticed = (told for sign, told in SIGNS.items() if sign in check.learned)
    return [*findings, *(Finding(ok=True, message=f"Reasoning: {told}") for told in noticed)]


def _brief(detail: str) -> str:
    if re.search(r"<(!doctype html|html)\b", detail, re.IGNORECASE):
        return (
            "It sent a web page, so base_url is not the address of an API, or a proxy answered in its place."
        )
    return Truncator(detail).chars(300)


class _ModelCheck:
    def __init__(self, model: LanguageModel, endpoint: Endpoint) -> None:
        self._model = model
        self._endpoint = endpoint
        self._usage: Usage | None = None
        self._starts_inside = starts_inside(model)
        self.learned: dict[str, Any] = {}
        self.responses = 0

    async def run(self) -> list[Finding]:
        findings = []
        for name, check in (("Request", self._plain_request), ("Handoff", self._handoff)):
            try:
                findings.append(Finding(ok=True, message=f"{name}: {await check()}"))
            except ProviderError as error:
                return [
                    *findings,
                    Finding(ok=False, message=f"{name}: {error} {_brief(error.detail)}".strip()),
                ]
            except TimeoutError:
                waited = (
                    f"{name}: no complete answer within {REQUEST_SECONDS} s, which is as long as this test waits. "
                    f"A run waits up to {self._model.total_timeout_seconds} s (total_timeout_seconds)."
                )
                return [*findings, Finding(ok=False, message=waited)]
            except InvalidReply as invalid:
                return [*findings, Finding(ok=False, message=f"{name}: the model would be told: {invalid}")]
        return findings

    async def _plain_request(self) -> str:
        started = time.monotonic()
        greeting = Prompt(
            instructions="", messages=(UserMessage(text="Greet me in five words."),), answering=True
        )
        reply = self._validated(await self._ask(greeting))
        usage = "with usage" if self._usage else "with no usage"
        return (
            f"answered in {time.monotonic() - started:.1f} s, {usage}: {Truncator(reply.strip()).chars(200)}"
        )

    async def _handoff(self) -> str:
        tool = ToolSpec(
            name=BEGIN_ANSWER.name, description=BEGIN_ANSWER.description, parameters=BEGIN_ANSWER.parameters
        )
        prompt = Prompt(
            instructions="",
            messages=(UserMessage(text="Call begin_answer, then greet me."),),
            tools=(tool,),
            must_call_tool=self._model.require_handoff,
        )
        work = await self._ask(prompt)
        if [request.name for request in work.tool_requests] != [tool.name]:
            raise ProviderError(
                "the model did not call begin_answer. Agents with no tools will stream; "
                "those with tools may answer only whole, unless their connection has “Stream remarks too” on "
                "or you set require_handoff.",
                retryable=False,
            )
        receipt = ToolMessage(
            request_id=work.tool_requests[0].id, name=tool.name, text=begin_answer(alone=True)
        )
        self._validated(
            await self._ask(replace(prompt, messages=(*prompt.messages, work, receipt), answering=True))
        )
        return f"called begin_answer, then answered (answer_mode: {self._model.get_answer_mode_display()})."

    async def _ask(self, prompt: Prompt) -> AssistantMessage:
        for _ in range(_TRIES - 1):
            sent = self._request(prompt)
            try:
                return await self._send(*sent, answering=prompt.answering)
            except ProviderError:
                # A turn's retry would be made with what this failure has shown, too.
                if self._request(prompt) == sent:
                    raise
        return await self._send(*self._request(prompt), answering=prompt.answering)

    def _request(self, prompt: Prompt) -> tuple[Endpoint, dict[str, Any]]:
        endpoint = replace(self._endpoint, learned=self._endpoint.learned | self.learned)
        return endpoint, build_request(endpoint, prompt, stream=not self._model.always_buffer)

    async def _send(self, endpoint: Endpoint, body: dict[str, Any], *, answering: bool) -> AssistantMessage:
        self._starts_inside, text = starts_inside(self._model), ""
        answer = aclosing(send(endpoint, body, answering=answering))
        try:
            async with asyncio.timeout(REQUEST_SECONDS), answer as events:
                async for event in events:
                    match event:
                        case AnswerText(piece):
                            text += piece
                        case Reasoned():
                            self._starts_inside = starts_inside(self._model, reasoned=True)
                        case Usage():
                            self._usage = event
                        case Learned(facts):
                            self.learned |= facts
                        case Completion(response):
                            text = response.text
        finally:
            # A model that reasons may well be too slow to finish here.
            if has_bare_reasoning(text, starts_in_reasoning=self._starts_inside):
                self.learned[BARE_REASONING] = True
        self.responses += 1
        return response

    def _validated(self, response: AssistantMessage) -> str:
        return validate_reply(
            response.text,
            starts_in_reasoning=self._starts_inside,
            reply_schema=None,
            tool_names=[BEGIN_ANSWER.name],
        ).text
