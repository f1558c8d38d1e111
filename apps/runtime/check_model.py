"""Trying a model before an agent depends on it, with the requests that a turn would make."""

import asyncio
import re
import time
from contextlib import aclosing
from dataclasses import replace
from typing import Any

from django.utils.text import Truncator

from apps.agents.models import LanguageModel
from apps.connectors.setup import Finding
from apps.inference.client import build_request, send
from apps.inference.types import (
    AssistantMessage,
    Completion,
    Endpoint,
    Prompt,
    ProviderError,
    ToolMessage,
    ToolSpec,
    Usage,
    UserMessage,
)
from apps.runtime.endpoints import endpoint_of
from apps.runtime.replies.validation import InvalidReply, validate_reply
from apps.runtime.tools.builtin import BEGIN_ANSWER, begin_answer
from formation.encryption import MissingKey

# An operator is waiting for the page.
REQUEST_SECONDS = 25


def check_model(model: LanguageModel) -> list[Finding]:
    try:
        endpoint = endpoint_of(model)
    except MissingKey as error:
        return [Finding(ok=False, message=str(error))]
    return asyncio.run(_ModelCheck(model, endpoint).run())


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
                "those with tools may answer only whole, unless you set require_handoff.",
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
        body = self._request(prompt)
        try:
            return await self._send(body, answering=prompt.answering)
        except ProviderError:
            # The provider may have refused an optional field, which a turn's retry would leave out too.
            if (reworded := self._request(prompt)) == body:
                raise
        return await self._send(reworded, answering=prompt.answering)

    def _request(self, prompt: Prompt) -> dict[str, Any]:
        return build_request(self._endpoint, prompt, stream=not self._model.always_buffer)

    async def _send(self, body: dict[str, Any], *, answering: bool) -> AssistantMessage:
        answer = aclosing(send(self._endpoint, body, answering=answering))
        async with asyncio.timeout(REQUEST_SECONDS), answer as events:
            async for event in events:
                if isinstance(event, Usage):
                    self._usage = event
                elif isinstance(event, Completion):
                    response = event.message
        return response

    def _validated(self, response: AssistantMessage) -> str:
        return validate_reply(
            response.text,
            starts_in_reasoning=self._model.starts_in_reasoning,
            reply_schema=None,
            tool_names=[BEGIN_ANSWER.name],
        ).text
