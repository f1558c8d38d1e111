"""Serves a conversation to the logged-in user of a FastAPI app, or of any other Starlette app."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeAlias, TypeVar

from starlette import responses
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from .client import ClientScope
from .conversation import ClientTool
from .element import ELEMENT_PARAMETER, serve_element
from .errors import FormationError, body_too_large, unauthenticated
from .files import FILE_PARAMETER, MAX_FILE_BYTES, base64_length, too_large
from .link import Id, as_id
from .proxy import MAX_BODY_BYTES, OPTIONAL, SESSION_PARAMETER, proxy, session
from .serving import Response, read_object, refuse, serve_file

T = TypeVar("T")
FromRequest: TypeAlias = Callable[[Request], T | Awaitable[T]]


@dataclass(frozen=True, eq=False)
class Proxy:
    """An endpoint for the JavaScript `BrowserClient`: `app.add_route("/feed/{key}", Proxy(...))`."""

    formation: ClientScope
    _: KW_ONLY
    actor_id: FromRequest[Id | None]
    """The logged-in user's id, or None. It is asked again every few seconds while a stream is open."""
    actor_name: FromRequest[str | None] | None = None
    allow: Collection[str] = ()
    """What the page may do besides send, read and stop: any of `proxy.OPTIONAL`."""
    context: Mapping[str, Any] | FromRequest[Mapping[str, Any] | None] | None = None
    client_tools: Sequence[ClientTool] | FromRequest[Sequence[ClientTool]] = ()
    origins: Collection[str] = ()
    """Other origins whose pages may use it, such as `https://app.example.com`."""
    max_file_bytes: int = MAX_FILE_BYTES

    def __post_init__(self) -> None:
        if not isinstance(self.formation, ClientScope):
            raise TypeError("Proxy takes a Formation, not a BlockingFormation.")
        if not callable(self.actor_id):
            raise TypeError("actor_id is a function from the request to the logged-in user's id.")
        if not set(self.allow) <= set(OPTIONAL):
            raise ValueError(f"allow takes a list of these: {', '.join(OPTIONAL)}.")
        if isinstance(self.origins, str):
            raise TypeError("origins takes a list.")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            response = await self._answer(Request(scope, receive))
        except FormationError as error:
            response = refuse(error)
        except ClientDisconnect:
            response = Response(400, {}, b"")  # Nobody reads it, but middleware expects one.
        if response.rest:
            await _stream(response, receive, send)
        else:
            await responses.Response(response.content, response.status, response.headers)(
                scope, receive, send
            )

    async def _answer(self, request: Request) -> Response:
        is_get = request.method in ("GET", "HEAD")
        if is_get and ELEMENT_PARAMETER in request.query_params:
            return serve_element(request.headers.get("if-none-match"))
        wants_file = is_get and "attachments" in self.allow and FILE_PARAMETER in request.query_params
        if request.method != "POST" and not (
            wants_file or (is_get and SESSION_PARAMETER in request.query_params)
        ):
            return Response(405, {"Allow": "POST"}, b"")
        self._check_origin(request)
        if (actor_id := await self._actor_id(request)) is None:
            raise unauthenticated()
        if "key" not in request.path_params:
            raise LookupError('Give the proxy a route with a key, such as "/feed/{key}".')
        # Escaped, or the user "a" could claim a key of the user "a:b".
        prefix = actor_id.replace("%", "%25").replace(":", "%3A") + ":"
        key = f"{prefix}{request.path_params['key']}"
        if is_get:
            conversation = self.formation.conversation(key, actor_id=actor_id)
            if not wants_file:
                return session(conversation, allow=self.allow, max_file_bytes=self.max_file_bytes)
            return await serve_file(conversation, request.query_params[FILE_PARAMETER])

        async def authorized() -> bool:
            try:
                return await self._actor_id(request) == actor_id
            except HTTPException:
                return False

        body, content_type = await self._read_body(request), request.headers.get("content-type")
        operation = read_object(body, content_type).get("operation")
        name = await _value(self.actor_name, request) if operation == "send" else None
        return await proxy(
            self.formation.conversation(key, actor_id=actor_id, actor_name=name),
            body,
            content_type=content_type,
            allow=self.allow,
            key_prefix=prefix,
            context=await _value(self.context, request) if operation == "send" else None,
            client_tools=await _value(self.client_tools, request)
            if operation in ("send", "respond")
            else None,
            authorized=authorized,
            max_file_bytes=self.max_file_bytes,
        )

    def _check_origin(self, request: Request) -> None:
        """Taking only JSON stops another site, but not in an app whose CORS lets every origin in."""
        origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
        if origin is None or origin in self.origins:
            return
        # Browsers say which site asks only over HTTPS and to localhost.
        if not (site == "same-origin" if site else origin.partition("://")[2] == request.headers.get("host")):
            raise FormationError(
                "cross_origin", "The app must add this page's origin to its proxy's origins.", 403
            )

    async def _actor_id(self, request: Request) -> str | None:
        given = await _value(self.actor_id, request)
        if given is None or given is False or given == "":
            return None
        if not isinstance(actor_id := as_id(given), str):
            raise TypeError(f"actor_id must give a str, an int, a UUID or None, not {type(given).__name__}.")
        return actor_id

    async def _read_body(self, request: Request) -> bytes:
        takes_files = "attachments" in self.allow
        limit = MAX_BODY_BYTES + (base64_length(self.max_file_bytes) if takes_files else 0)
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise too_large(self.max_file_bytes) if takes_files else body_too_large(limit)
        return bytes(body)


async def _value(option: Any, request: Request) -> Any:
    """A plain function runs on a thread, as Starlette's own endpoints do."""
    if not callable(option):
        return option
    value = (
        option(request) if inspect.iscoroutinefunction(option) else await run_in_threadpool(option, request)
    )
    return await value if inspect.isawaitable(value) else value


async def _stream(response: Response, receive: Receive, send: Send) -> None:
    """On newer servers, `StreamingResponse` learns that the browser has left only when it next writes."""
    streaming = responses.StreamingResponse(response.chunks(), response.status, response.headers)
    writing = asyncio.ensure_future(streaming.stream_response(send))
    leaving = asyncio.ensure_future(streaming.listen_for_disconnect(receive))
    try:
        done, _ = await asyncio.wait([writing, leaving], return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            # OSError is how such a server says that the browser has left.
            if (error := task.exception()) and not isinstance(error, OSError):
                raise error
    finally:
        writing.cancel()
        leaving.cancel()
        await asyncio.shield(response.aclose())
