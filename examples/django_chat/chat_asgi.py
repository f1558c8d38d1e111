"""One process serves both: the tools at /mcp, and Django everywhere else."""

from django.contrib.staticfiles.handlers import ASGIStaticFilesHandler
from django.core.asgi import get_asgi_application
from mcp.server.transport_security import TransportSecuritySettings

site = ASGIStaticFilesHandler(get_asgi_application())

from shop.tools import server  # noqa: E402 - Models can be imported only once Django is set up.

application = server.streamable_http_app(
    stateless_http=True,
    json_response=True,
    # That check admits only localhost. The token guards the tools under any host name.
    transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
)
application.mount("/", site)
