"""One exchange with an MCP server, with a deadline and a size cap, and why it failed."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext
from typing import Any, TypeVar, cast

import httpx2
from mcp import Client
from mcp.client.oauth import Challenge, OAuthError, OAuthUnavailableError
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client

from apps.tools.blobs import without_blobs
from apps.tools.handshakes import Handshake, Replay, use_own_request_ids
from apps.tools.links import Link
from apps.tools.models import ToolSource
from apps.tools.oauth import auth_for
from formation.encryption import MissingKey
from formation.outbound import PRIVATE_ADDRESS, PrivateAddress, outbound_transport

T = TypeVar("T")
E = TypeVar("E", bound=Exception)

# What a server may send in one exchange, apart from blobs.
SESSION_BYTES = 4 * 1024 * 1024
# A proxy sends these when it gives up waiting, which says nothing of what the server did.
_GAVE_UP = (408, 499)
# MCP asks for 404, and many servers answer 400.
_NO_SUCH_SESSION = (400, 404)


class SourceError(Exception):
    """In our words, so it may be shown and logged."""

    may_have_run = False
    detail = ""
    """What the server said, which is for the model alone."""


class TurnedAway(SourceError):
    """The call did not run, and the handshake may be why: the server has lost the session, or has been replaced."""


class SignInNeeded(SourceError):
    """The server does not take the person's credential, and no refresh mended that."""

    scopes: Sequence[str] = ()
    """What it asked for, if that is more than was granted."""


class Session:
    """With a `handshake`, it joins that session. Otherwise it begins one, and ends it unless it `keeps` it."""

    def __init__(
        self,
        source: ToolSource,
        *middleware: Any,
        traceparent: str = "",
        handshake: Handshake | None = None,
        keeps: bool = False,
        link: Link | None = None,
    ) -> None:
        self._source = source
        self._middleware = middleware
        self._handshake = handshake
        self._keeps = keeps
        self._link = link
        self._session_id = ""
        self._endpoint = source.url
        self._cookies = httpx2.Cookies()
        self._stream_refused = asyncio.Event()
        self._traceparent = traceparent
        self._bytes_left = SESSION_BYTES
        self._refusal: httpx2.Response | None = None
        # The SDK may send a call more than once. Each counts until the server turns that one away.
        self._calls_in_doubt = 0
        self.said = ""
        self._deadline = asyncio.timeout(None)

    async def run(
        self, work: Callable[[Client], Awaitable[T]], *, seconds: float, began: float | None = None
    ) -> T:
        outcome: list[T] = []
        try:
            async with self._deadline:
                self._deadline.reschedule((began or asyncio.get_running_loop().time()) + seconds)
                async with self._connected() as client:
                    outcome.append(await work(client))
        except Exception as error:
            # A result stands even if the session then fails to close.
            if not outcome:
                kind = TurnedAway if self._was_turned_away() else SourceError
                failure = self._sign_in_needed(error) or kind(self._explain(error, seconds))
                failure.may_have_run = self._calls_in_doubt > 0
                failure.detail = self.said
                raise failure from None
        return outcome[0]

    def agreed_by(self, client: Client) -> Handshake:
        return Handshake(
            version=client.protocol_version,
            endpoint=self._endpoint,
            session_id=self._session_id,
            cookies={cookie.name: cookie.value or "" for cookie in self._cookies.jar},
        )

    async def stay(self, seconds: float) -> None:
        """While the SDK answers what the server asks of its own accord, until that stream is refused."""
        self._deadline.reschedule(asyncio.get_running_loop().time() + seconds)
        await self._stream_refused.wait()

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Client]:
        handshake = self._handshake
        headers = httpx2.Headers(self._source.headers)
        # A compressed body could be any size once it was expanded.
        headers["Accept-Encoding"] = "identity"
        headers.update(handshake.headers if handshake else {})
        if self._traceparent:
            headers["traceparent"] = self._traceparent
        async with (
            nullcontext(self._link) if self._link else outbound_transport() as network,
            httpx2.AsyncClient(
                transport=Replay(network, handshake, listens=self._keeps),
                headers=headers,
                auth=auth_for(self._source),
                cookies=handshake.cookies if handshake else None,
                timeout=None,
                event_hooks={"request": [self._sending], "response": [self._answered]},
            ) as http,
            Client(
                streamable_http_client(
                    self._source.url,
                    http_client=http,
                    terminate_on_close=not self._keeps,
                    max_sse_event_size=None,
                ),
                mode=handshake.mode if handshake else "auto",
                validate_tool_results=False,
                middleware=self._middleware,
            ) as client,
        ):
            self._cookies = http.cookies
            use_own_request_ids(client)
            yield client

    def was_lost(self) -> bool:
        return bool(self._handshake and self._handshake.session_id and self._was_turned_away())

    def _was_turned_away(self) -> bool:
        refused = self._refusal and self._refusal.status_code in _NO_SUCH_SESSION
        return bool(refused and not self._calls_in_doubt)

    def _sign_in_needed(self, error: Exception) -> SignInNeeded | None:
        if not self._source.is_per_actor or self._calls_in_doubt:
            return None
        of_oauth = _first(OAuthError, error)
        challenge = Challenge.from_response(self._refusal, self._source.url) if self._refusal else None
        # While its authorization server is down, a token that has expired is refused too, and is not lost.
        if (
            self._deadline.expired()
            or isinstance(of_oauth, OAuthUnavailableError)
            or not (of_oauth or challenge)
        ):
            return None
        needed = SignInNeeded(
            "The server refused the person’s token."
            if self._source.credential
            else "The server wants a sign-in."
        )
        needed.scopes = challenge.scopes if challenge and challenge.insufficient_scope else ()
        return needed

    async def _sending(self, request: httpx2.Request) -> None:
        if method := await _method_of(request):
            self._refusal = None
            self._calls_in_doubt += method == "tools/call"

    async def _answered(self, response: httpx2.Response) -> None:
        if method := await _method_of(response.request):
            self._refusal = response if response.is_error else None
            if method == "initialize" and response.is_success:
                self._session_id = response.headers.get(MCP_SESSION_ID, "")
                self._endpoint = str(response.request.url)
            turned_away = response.is_client_error or response.status_code in (307, 308)
            if method == "tools/call" and turned_away and response.status_code not in _GAVE_UP:
                self._calls_in_doubt -= 1
        # The server has no such stream, the session has ended, or another worker is listening.
        if response.request.method == "GET" and response.is_client_error:
            self._stream_refused.set()
        if response.headers.get("Content-Encoding", "identity") != "identity":
            raise SourceError("The server compressed its response, though it was asked not to.")
        response.stream = _Metered(cast(httpx2.AsyncByteStream, response.stream), self._spend)

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            # Ends the whole session, which would otherwise reconnect and read on.
            if not self._deadline.expired():
                self._deadline.reschedule(0)
            raise httpx2.ReadError("Too large")

    def _explain(self, error: Exception, seconds: float) -> str:
        errors = ExceptionGroup("", [error])
        if self._bytes_left < 0:
            return f"The server sent more than {SESSION_BYTES // 1024**2} MiB."
        if self._deadline.expired():
            return f"The server did not answer within {seconds:g} seconds."
        if isinstance(error, MissingKey):
            return str(error)
        if errors.subgroup(PrivateAddress):
            return PRIVATE_ADDRESS
        if of_oauth := _first(OAuthError, error):
            if isinstance(of_oauth.__cause__, MissingKey):
                return str(of_oauth.__cause__)
            return f"The user's sign-in cannot be renewed now ({of_oauth.reason}). Try again later."
        if self._refusal:
            return _explain_refusal(self._refusal)
        if errors.subgroup(httpx2.ConnectError):
            return "The server cannot be reached."
        if self.said:
            return "The call ended in an error."
        return "The connection broke, or the server's answer was not valid MCP."


def _first(kind: type[E], error: BaseException) -> E | None:
    found: BaseException | None = BaseExceptionGroup("", [error]).subgroup(kind)
    while isinstance(found, BaseExceptionGroup):
        found = found.exceptions[0]
    return cast(E | None, found)


async def _method_of(request: httpx2.Request) -> str | None:
    """None unless it carries a JSON-RPC request: what becomes of notifications and replies tells nothing."""
    message = json.loads(await request.aread() or "{}")
    return message.get("method") if "id" in message else None


def _explain_refusal(response: httpx2.Response) -> str:
    status = response.status_code
    if status in (401, 403) and "bearer" in response.headers.get("WWW-Authenticate", "").lower():
        return (
            f"The server answered HTTP {status} with an OAuth challenge. Have the source called as each person, who "
            "signs in, or put a valid token for everyone in its headers, as Authorization: Bearer TOKEN."
        )
    if status == 429:
        return (
            "The server answered HTTP 429: too many requests. Its rate limit was reached, so try again later."
        )
    if status in (400, 404, 405) and response.request.url.path.rstrip("/").endswith("/sse"):
        return (
            f"The server answered HTTP {status}, and its URL is that of the legacy HTTP+SSE transport. "
            "Use its streamable HTTP URL, which often ends in /mcp, or put a bridge in front of it."
        )
    return f"The server answered HTTP {status}. Check the source's URL and headers."


class _Metered(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, spend: Callable[[int], None]) -> None:
        self._stream = stream
        self._spend = spend

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in without_blobs(self._stream):
            self._spend(len(chunk))
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
