"""Django views that serve a conversation to the logged-in user, under WSGI or ASGI."""

import asyncio
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.conf import settings
from django.contrib import auth
from django.core.exceptions import ImproperlyConfigured
from django.core.handlers.asgi import ASGIRequest
from django.db import close_old_connections, connections
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponseNotAllowed,
    StreamingHttpResponse,
)
from django.middleware.csrf import get_token
from django.utils.encoding import escape_uri_path
from django.views import View

from .ag_ui import RunInput, run_agent
from .blocking import BlockingConversation, BlockingScope, submit, wait
from .conversation import ClientTool, IfBusy
from .element import ELEMENT_PARAMETER, serve_element
from .errors import FormationError, body_too_large, invalid, unauthenticated
from .files import FILE_PARAMETER, MAX_FILE_BYTES, base64_length, too_large
from .proxy import SESSION_PARAMETER, proxy, session
from .serving import Response, read_object, refuse, serve_file

# Django drops a response unseen if the browser leaves while the view runs.
UNREAD_SECONDS = 5
# WSGI learns that the browser has left only when a write fails. Until then each reload would hold a stream.
WSGI_HEARTBEAT_SECONDS = 0.5


class ProxyView(View):
    """Serves the JavaScript `BrowserClient`. Route it with a `key`, or override `get_conversation`."""

    formation: BlockingScope | None = None
    allow: Collection[str] = ()
    """What the page may do besides send, read and stop: any of `proxy.OPTIONAL`."""
    client_tools: Sequence[ClientTool] = ()
    """The tools that the page runs. It may answer their calls, whatever `allow` says."""
    max_file_bytes: int = MAX_FILE_BYTES
    colons_in_keys: bool = False
    """Lets a key with a colon start a chat although users' ids are text. Safe if no id holds a colon."""
    _history_bytes = 0

    def get_key_prefix(self) -> str:
        """Goes in front of the page's keys, so that nobody can claim another user's key first."""
        return f"{self.request.user.pk}:"

    def get_conversation(self, key: str) -> BlockingConversation:
        user = self.request.user
        if not user.is_authenticated:
            raise unauthenticated()
        if not isinstance(self.formation, BlockingScope):
            raise ImproperlyConfigured("Pass as_view() a BlockingFormation as `formation`.")
        conversation = self.formation.conversation(
            f"{self.get_key_prefix()}{key}", actor_id=str(user.pk), actor_name=user.get_username()
        )
        # The key "b:main" of the user "a" is also the key "main" of the user "a:b". Escaping either part
        # would lose stored chats, so such a key opens only a chat that this user already has.
        is_ambiguous = ":" in str(key) and not (self.colons_in_keys or isinstance(user.pk, int | UUID))
        if is_ambiguous and not conversation.snapshot(limit=1)["sequence"]:
            raise invalid("A new chat's key cannot hold a colon, unless the app sets colons_in_keys.")
        return conversation

    def get_context(self) -> Mapping[str, Any] | None:
        """What the model and the tools are told along with a message, such as the user's plan."""
        return None

    def get_client_tools(self) -> Sequence[ClientTool]:
        return self.client_tools

    def is_still_authorized(self) -> bool:
        """Asked every few seconds, on another thread, while a stream is open. It reads the session afresh."""
        session = getattr(self.request, "session", None)
        if session is None or auth.SESSION_KEY not in session:
            return True  # Some other kind of login, which only the app can check.
        later = HttpRequest()
        later.session = type(session)(session.session_key)
        return auth.get_user(later).is_authenticated

    def answer(self, body: bytes, **kwargs: Any) -> Response:
        conversation = self.get_conversation(**kwargs).asynchronous
        content_type = self.request.content_type
        operation = read_object(body, content_type).get("operation")
        return wait(
            proxy(
                conversation,
                body,
                content_type=content_type,
                allow=self.allow,
                key_prefix=self.get_key_prefix() if "list" in self.allow else None,
                context=self.get_context() if operation == "send" else None,
                client_tools=self.get_client_tools() if operation in ("send", "respond") else None,
                authorized=self._authorized,
                max_file_bytes=self.max_file_bytes,
            )
        )

    def get(self, request: HttpRequest, *key: str, **kwargs: Any) -> HttpResponseBase:
        """Serves a file, to an <img> or a link, and what `<formation-chat>` needs."""
        if ELEMENT_PARAMETER in request.GET:
            return _whole(serve_element(request.headers.get("If-None-Match")))
        wants_file = "attachments" in self.allow and FILE_PARAMETER in request.GET
        if not wants_file and SESSION_PARAMETER not in request.GET:
            return HttpResponseNotAllowed(["POST", "OPTIONS"])
        try:
            conversation = self.get_conversation(*key, **kwargs).asynchronous
        except FormationError as error:
            return _whole(refuse(error))
        if wants_file:
            return _whole(wait(serve_file(conversation, request.GET[FILE_PARAMETER])))
        csrf = {settings.CSRF_HEADER_NAME.removeprefix("HTTP_").replace("_", "-"): get_token(request)}
        about = session(conversation, allow=self.allow, max_file_bytes=self.max_file_bytes, headers=csrf)
        return _whole(about)

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        try:
            response = self.answer(self._read_body(), **kwargs)
        except FormationError as error:
            response = refuse(error)
        if not response.rest:
            return _whole(response)
        # A stream lasts minutes, and Django would hold its database connections until the end.
        for connection in connections.all(initialized_only=True):
            if not connection.in_atomic_block:
                connection.close()
        # Django reads an iterator of the wrong kind to its end before it sends a byte.
        body = _AsgiBody(response) if isinstance(request, ASGIRequest) else _WsgiBody(response)
        return StreamingHttpResponse(body, status=response.status, headers=response.headers)

    def _read_body(self) -> bytes:
        """Has room on top of the site's limit, which the app then need not raise for every view."""
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        declared = self.request.headers.get("Content-Length", "")
        # `request.body` stays readable afterwards, as `get_context` may need.
        if limit is None or (declared.isdecimal() and float(declared) <= limit):
            return self.request.body
        takes_files = "attachments" in self.allow
        limit += self._history_bytes + (base64_length(self.max_file_bytes) if takes_files else 0)
        if len(body := self.request.read(limit + 1)) > limit:
            raise too_large(self.max_file_bytes) if takes_files else body_too_large(limit)
        return body

    async def _authorized(self) -> bool:
        def check() -> bool:
            try:
                return self.is_still_authorized()
            finally:
                close_old_connections()

        # Not `to_thread`, whose copy of the request's context could share its database connection.
        return await asyncio.get_running_loop().run_in_executor(None, check)


class AgUiView(ProxyView):
    """Serves AG-UI's `HttpAgent`. Its `threadId` is the key."""

    if_busy: IfBusy | None = None
    # `HttpAgent` posts the whole conversation each time.
    _history_bytes = 16 * 2**20

    def get(self, request: HttpRequest, *key: str, **kwargs: Any) -> HttpResponseBase:
        return super().get(request, request.GET.get("threadId", ""), **kwargs)

    def answer(self, body: bytes, **kwargs: Any) -> Response:
        request = RunInput.parse(body, content_type=self.request.content_type)
        conversation = self.get_conversation(request.thread_id, **kwargs).asynchronous
        context = self.get_context() if request.questions else None
        thread = urlencode({"threadId": request.thread_id}, errors="replace")
        return wait(
            run_agent(
                conversation,
                request,
                context=context,
                client_tools=self.get_client_tools() if request.questions else None,
                if_busy=self.if_busy,
                authorized=self._authorized,
                max_file_bytes=self.max_file_bytes if "attachments" in self.allow else None,
                chat_url=f"{escape_uri_path(self.request.path)}?{thread}",
            )
        )


def _whole(response: Response) -> HttpResponse:
    return HttpResponse(response.content, status=response.status, headers=response.headers)


class _Body:
    def __init__(self, response: Response) -> None:
        self._response = response
        self._chunks = response.chunks()
        self._unread = submit(self._close_unread())

    async def _next(self) -> bytes | None:
        # A generator is finalized by the loop of the thread that first asks it for an item.
        return await anext(self._chunks, None)

    async def _close_unread(self) -> None:
        await asyncio.sleep(UNREAD_SECONDS)
        await self._response.aclose()

    def close(self) -> None:
        """Django calls this when the response ends or the browser leaves."""
        self._unread.cancel()
        wait(self._response.aclose())


class _WsgiBody(_Body):
    def __iter__(self) -> Iterator[bytes]:
        self._unread.cancel()
        self._response.heartbeat = WSGI_HEARTBEAT_SECONDS
        while (chunk := wait(self._next())) is not None:
            yield chunk


class _AsgiBody(_Body):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        self._unread.cancel()
        while (chunk := await asyncio.wrap_future(submit(self._next()))) is not None:
            yield chunk
