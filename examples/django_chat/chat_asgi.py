"""One process serves both: the tools at /mcp, and Django everywhere else."""

from django.contrib.staticfiles.handlers import ASGIStaticFilesHandler
from django.core.asgi import get_asgi_application

site = ASGIStaticFilesHandler(get_asgi_application())

from shop.tools import tools  # noqa: E402 - Models can be imported only once Django is set up.

application = tools.beside(site)
