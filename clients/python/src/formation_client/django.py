"""Django views that serve a conversation to the logged-in user, under WSGI or ASGI."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.handlers.asgi import ASGIRequest
from django.db import connections
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.views import View

from .ag_ui import RunInput, run_agent
from .blocking import BlockingConversation, BlockingScope, submit, wait
from .errors import FormationError
from .proxy import proxy
from .serving import Response, refuse

# Django drops a response unseen if the browser leaves while the view runs.
UNREAD_SECONDS = 5


class ProxyView(View):
    """Serves the JavaScript `BrowserClient`. Route it with a `key`, or override `get_conversation`."""

    formation: BlockingScope | None = None

    def get_conversation(self, key: str) -> BlockingConversation:
        """The key gets the user's id in front, so that nobody can claim another user's key first."""
        user = self.request.user
        if not user.is_authenticated:
            raise FormationError("unauthenticated", "Log in first.", 401)
        if not isinstance(self.formation, BlockingScope):
            raise ImproperlyConfigured("Pass as_view() a BlockingFormation as `formation`.")
        return self.formation.conversation(
            f"{user.pk}:{key}", actor_id=str(user.pk), actor_name=user.get_username()
        )

    def answer(self, body: bytes, **kwargs: Any) -> Response:
        return wait(proxy(self.get_conversation(**kwargs).asynchronous, body))

    def post(self, request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
        try:
            response = self.answer(request.body, **kwargs)
        except FormationError as error:
            response = refuse(error)
        if not response.rest:
            return HttpResponse(response.content, status=response.status, headers=response.headers)
        # A stream lasts minutes, and Django would hold its database connections until the end.
        for connection in connections.all(initialized_only=True):
            if not connection.in_atomic_block:
                connection.close()
        # Django reads an iterator of the wrong kind to its end before it sends a byte.
        body = _AsgiBody(response) if isinstance(request, ASGIRequest) else _WsgiBody(response)
        return StreamingHttpResponse(body, status=response.status, headers=response.headers)


class AgUiView(ProxyView):
    """Serves AG-UI's `HttpAgent`. Its `threadId` is the key."""

    def answer(self, body: bytes, **kwargs: Any) -> Response:
        request = RunInput.parse(body)
        return wait(run_agent(self.get_conversation(request.thread_id, **kwargs).asynchronous, request))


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
        while (chunk := wait(self._next())) is not None:
            yield chunk


class _AsgiBody(_Body):
    async def __aiter__(self) -> AsyncIterator[bytes]:
        self._unread.cancel()
        while (chunk := await asyncio.wrap_future(submit(self._next()))) is not None:
            yield chunk
