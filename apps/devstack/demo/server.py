"""One loopback HTTP server for the demo: the scripted model under /v1 and the shop's tools at /mcp."""

import asyncio
import json
import re
import threading
import time
import uuid
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse

from apps.devstack.demo.articles import add_articles
from apps.devstack.demo.script import Json, ScriptedCall, next_move
from apps.devstack.demo.shop import mcp_server
from apps.devstack.errors import DevstackError
from apps.devstack.processes import POLL_SECONDS
from apps.devstack.services import HOST

# About reading speed, which makes an answer last long enough to reload the page in the middle of it.
SECONDS_PER_WORD = 0.06


async def chat_completions(request: Request) -> Response:
    """Reports no usage, as there are no tokens to count."""
    try:
        body = await request.json()
        move = next_move(body)
    except (ValueError, LookupError, TypeError, AttributeError):
        error = {
            "message": "The scripted model takes Chat Completions requests.",
            "type": "invalid_request_error",
        }
        return JSONResponse({"error": error}, 400)
    envelope = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": "scripted"}
    if body.get("stream"):
        return StreamingResponse(_stream(envelope, move), media_type="text/event-stream")
    said = (
        {"content": None, "tool_calls": [_tool_call(move)]}
        if isinstance(move, ScriptedCall)
        else {"content": move}
    )
    choice = {"index": 0, "message": {"role": "assistant", **said}, "finish_reason": _finish_reason(move)}
    return JSONResponse({**envelope, "object": "chat.completion", "choices": [choice]})


async def _stream(envelope: Json, move: ScriptedCall | str) -> AsyncIterator[str]:
    def chunk(delta: Json, finish_reason: str | None = None) -> str:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return f"data: {json.dumps({**envelope, 'object': 'chat.completion.chunk', 'choices': [choice]})}\n\n"

    yield chunk({"role": "assistant"})
    if isinstance(move, ScriptedCall):
        yield chunk({"tool_calls": [{"index": 0, **_tool_call(move)}]})
    else:
        for word in re.findall(r"\S+\s*", move):
            yield chunk({"content": word})
            await asyncio.sleep(SECONDS_PER_WORD)
    yield chunk({}, _finish_reason(move))
    yield "data: [DONE]\n\n"


def _tool_call(call: ScriptedCall) -> Json:
    function = {"name": call.name, "arguments": json.dumps(call.arguments)}
    return {"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}


def _finish_reason(move: ScriptedCall | str) -> str:
    return "tool_calls" if isinstance(move, ScriptedCall) else "stop"


@contextmanager
def serve_demo(port: int) -> Iterator[None]:
    """Serve from a thread, for as long as the block lasts."""
    tools = mcp_server()
    add_articles(tools, f"http://{HOST}:{port}")
    app = tools.streamable_http_app(stateless_http=True, json_response=True)
    app.add_route("/v1/chat/completions", chat_completions, methods=["POST"])
    config = uvicorn.Config(
        app, host=HOST, port=port, log_level="critical", ws="none", timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, name="demo", daemon=True)
    thread.start()
    try:
        while not server.started:
            if not thread.is_alive():
                raise DevstackError(f"The demo's server could not listen on port {port}. Start again.")
            time.sleep(POLL_SECONDS)
        yield
    finally:
        server.should_exit = True
        thread.join()
