"""The web process. `serve` runs it on Daphne; any other ASGI server can too."""

import os

from django.core.asgi import get_asgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "formation.settings")
django_application = get_asgi_application()

from channels.auth import AuthMiddlewareStack  # noqa: E402
from channels.routing import ProtocolTypeRouter, URLRouter  # noqa: E402

from apps.console.routing import websocket_urlpatterns  # noqa: E402
from apps.gateway.generic import generic_routes  # noqa: E402
from formation.plain_http import AsgiScope, Receive, Send, with_bounded_body  # noqa: E402
from formation.process import prepare_to_serve  # noqa: E402

_everything_else = with_bounded_body(django_application)  # type: ignore[arg-type]


async def _http(scope: AsgiScope, receive: Receive, send: Send) -> None:
    app = generic_routes if scope["path"].startswith("/generic/") else _everything_else
    await app(scope, receive, send)


application = ProtocolTypeRouter(
    {"http": _http, "websocket": AuthMiddlewareStack(URLRouter(websocket_urlpatterns))}
)
prepare_to_serve()
