"""Serves AG-UI's `HttpAgent` from the public feed."""

import hashlib
import json
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager
from functools import partial
from typing import Any

from . import feed
from .ag_ui_files import attachments_of
from .ag_ui_input import RunInput
from .ag_ui_tools import call_events, interrupt
from .ag_ui_transcript import Transcript
from .conversation import ClientTool, Conversation, IfBusy
from .errors import FormationError, unauthenticated
from .lifecycle import ExpectedError, Outcome, Success
from .serving import Authorized, Response, event_stream, refuse
from .state import Input, Run, State, is_finished

HEARTBEAT_SECONDS = 15


async def run_agent(
    conversation: Conversation,
    request: RunInput,
    *,
    context: Mapping[str, Any] | None = None,
    client_tools: Sequence[ClientTool] | None = None,
    if_busy: IfBusy | None = None,
    authorized: Authorized | None = None,
    max_file_bytes: int | None = None,
    chat_url: str = "",
) -> Response:
    """Sends or stops, then streams the conversation until its newest run has finished or waits for the page.

    With no `max_file_bytes`, a message cannot bring a new file. `chat_url` is where the app serves stored ones.
    """
    refusals: dict[str, str] = {}
    try:
        if request.stop:
            await conversation.stop()
        else:
            attachments = {
                message_id: await attachments_of(conversation, files, max_file_bytes)
                for message_id, files in request.files.items()
            }
            # Before any message, which would deny them.
            await _pass_results(conversation, request)
            refusals = await _pass_decisions(conversation, request)
            await _ask(conversation, request, attachments, context, client_tools, if_busy)
        return await event_stream(
            conversation.scope.stream(lambda: _events(conversation, request, chat_url, refusals)),
            # HttpAgent would take a bare end of the body for a finished run.
            interrupted=_frames(_error("interrupted", "The answer was interrupted. Run again to resume it.")),
            heartbeat=HEARTBEAT_SECONDS,
            authorized=authorized,
            revoked=_frames(_error("unauthenticated", unauthenticated().message)),
        )
    except FormationError as error:
        return refuse(error)


@contextmanager
def _ignoring(*codes: str) -> Iterator[None]:
    try:
        yield
    except FormationError as error:
        if error.code not in codes:
            raise


async def _pass_results(conversation: Conversation, request: RunInput) -> None:
    for input_id, result in request.results.items():
        # The page may also hold results of tools that are not Formation's.
        with _ignoring("already_decided", "not_found", "capability_disabled"):
            try:
                await conversation.respond(input_id, **result)
            except FormationError as error:
                if error.status not in (400, 413):
                    raise
                # It would come back with every later request, and the run would wait.
                with _ignoring("invalid_request"):
                    await conversation.respond(
                        input_id, error=f"The page's answer was refused. {error.message}"
                    )


async def _pass_decisions(conversation: Conversation, request: RunInput) -> dict[str, str]:
    """Returns why each wrong sign-in code was refused."""
    refusals = {}
    for input_id, decision in request.decisions.items():
        # Where confirmations were turned off, a denial must not keep the page from going on.
        is_denial = decision.get("approved") is False
        with _ignoring("already_decided", "not_found", *(["capability_disabled"] if is_denial else [])):
            try:
                await conversation.respond(input_id, **decision)
            except FormationError as error:
                if error.status != 400 or "value" not in decision:
                    raise
                refusals[input_id] = error.message
    return refusals


async def _ask(
    conversation: Conversation,
    request: RunInput,
    attachments: dict[str, list[str]],
    context: Mapping[str, Any] | None,
    client_tools: Sequence[ClientTool] | None,
    if_busy: IfBusy | None,
) -> None:
    if not request.questions:
        return
    *earlier, (message_id, text) = request.questions
    send = partial(conversation.send, context=context, client_tools=client_tools)
    # One that came back with the history is a duplicate, and starts nothing.
    for earlier_id, earlier_text in earlier:
        await send(
            earlier_text, message_id=earlier_id, if_busy=if_busy, attachments=attachments.get(earlier_id, ())
        )
    send = partial(send, attachments=attachments.get(message_id, ()))
    # A replacement needs an id of its own, and the same one if this request is repeated.
    new_id = hashlib.sha256(json.dumps([request.run_id, message_id]).encode()).hexdigest()[:32]
    if (replaces := request.replaces) is not None:
        await send(text, message_id=new_id if message_id == replaces else message_id, replaces=replaces)
        return
    try:
        await send(text, message_id=message_id, if_busy=if_busy)
    except FormationError as error:
        # Other text under a known id is an edit in place.
        if error.code == "message_conflict":
            with _ignoring("not_found"):
                await send(text, message_id=new_id, replaces=message_id)
                return
        raise


async def _events(
    conversation: Conversation, request: RunInput, chat_url: str, refusals: dict[str, str]
) -> AsyncGenerator[Outcome[bytes]]:
    ids = {"threadId": request.thread_id, "runId": request.run_id}
    yield Success(_frames({"type": "RUN_STARTED", **ids}))
    transcript = Transcript(request.on_screen, chat_url)
    awaited: set[str] = set()
    async with aclosing(feed.states(conversation.link, None)) as outcomes:
        async for outcome in outcomes:
            match outcome:
                case ExpectedError(FormationError(code=code, message=message)):
                    yield Success(_frames(_error(code, message)))
                    return
                case Success(state):
                    present = {run["id"] for run in state["runs"]}
                    # After an edit elsewhere, the run that took their place is awaited.
                    if not awaited or (present and not awaited <= present):
                        awaited = _awaited(state)
                    events = list(transcript.update(state))
                    if ending := _ending(state, awaited, ids, refusals):
                        yield Success(_frames(*events, *transcript.end(), *ending))
                        return
                    if events:
                        yield Success(_frames(*events))


def _awaited(state: State) -> set[str]:
    """The runs that say how the response ends. A finished one does not once the conversation has gone on without it."""
    runs, latest = state["runs"], state["messages"][-1:]
    questions = {run["messageId"] for run in runs}
    gone_on = any("runId" not in message and message["id"] not in questions for message in latest)
    # A run that the app started, and that said nothing, left no trace for the reader.
    traces = {message.get("runId", message["id"]) for message in state["messages"]}
    return {
        run["id"]
        for run in runs
        if not is_finished(run) or (not gone_on and traces & {run["id"], run["messageId"]})
    }


def _ending(
    state: State, awaited: set[str], ids: dict[str, str], refusals: dict[str, str]
) -> list[dict[str, Any]]:
    """The response's last events, or none while it goes on."""
    runs: list[Run] = [run for run in state["runs"] if run["id"] in awaited]
    waiting = {run["id"] for run in runs if run["status"] == "waiting_input"}
    if pending := [
        each for each in state["inputs"] if each["status"] == "pending" and each["runId"] in waiting
    ]:
        return _asking(pending, ids, refusals)
    if not all(map(is_finished, runs)):
        return []
    match runs:
        case [] if awaited:
            return [_error("run_not_found", "This reader can no longer see the run.")]
        case [*_, {"status": "failed", "error": {"code": str(code), **more}}]:
            return [_error(code, f"The run failed: {code}.") | ({"metadata": more} if more else {})]
        case [*_, {"status": "cancelled"}]:
            return [_finished(ids, type="cancelled")]
    return [_finished(ids, type="success")]


def _asking(pending: list[Input], ids: dict[str, str], refusals: dict[str, str]) -> list[dict[str, Any]]:
    calls = [each for each in pending if each["kind"] == "client_tool"]
    events = [event for call in calls for event in call_events(call)]
    if interrupts := [
        interrupt(each, refusals.get(each["id"])) for each in pending if each["kind"] != "client_tool"
    ]:
        return [*events, _finished(ids, type="interrupt", interrupts=interrupts)]
    return [*events, _finished(ids, type="success", pendingToolCallIds=[call["id"] for call in calls])]


def _finished(ids: dict[str, str], **outcome: Any) -> dict[str, Any]:
    return {"type": "RUN_FINISHED", **ids, "outcome": outcome}


def _error(code: str, message: str) -> dict[str, Any]:
    return {"type": "RUN_ERROR", "code": code, "message": message}


def _frames(*events: dict[str, Any]) -> bytes:
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events).encode()
