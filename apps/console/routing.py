from typing import Any

from channels.security.websocket import WebsocketDenier
from django.conf import settings
from django.urls import path, re_path

from apps.console.live import ConversationSocket
from apps.console.playground_socket import PlaygroundSocket
from formation.plain_http import App, AsgiScope, Receive, Send


def same_origin(app: App) -> Any:
    """The rule of Django's CSRF check. Channels' own validators would let in any port of an allowed host."""

    async def checked(scope: AsgiScope, receive: Receive, send: Send) -> None:
        headers = {name: value.decode("latin-1") for name, value in scope["headers"]}
        origin, host = headers.get(b"origin"), headers.get(b"host")
        trusted = origin in (f"http://{host}", f"https://{host}", *settings.CSRF_TRUSTED_ORIGINS)
        await (app if trusted else WebsocketDenier())(scope, receive, send)

    return checked


websocket_urlpatterns = [
    path("admin/live/<uuid:conversation_id>/<int:limit>/", same_origin(ConversationSocket.as_asgi())),
    path("admin/live/playground/<uuid:connector_id>/<slug:chat>/", same_origin(PlaygroundSocket.as_asgi())),
    re_path("", WebsocketDenier.as_asgi()),
]
