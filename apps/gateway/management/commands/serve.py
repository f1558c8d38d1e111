import logging
from typing import Any

from channels.routing import get_default_application
from django.core.management.base import BaseCommand, CommandError, CommandParser
from twisted.internet.error import CannotListenError

from apps.gateway.generic import LARGE_BODIES
from apps.streaming.hub import hub
from formation.server import BoundedServer

logger = logging.getLogger(__name__)


class Command(BaseCommand):
    help = "Run a web process: the signed routes, the admin and the operator API. Any number may run."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="The IP address to listen on.")
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *args: Any, host: str, port: int, **options: Any) -> None:
        server = BoundedServer(
            get_default_application(), on_shutdown=hub.shut_down, large_bodies=LARGE_BODIES
        )
        try:
            server.listen(host, port)
        except (CannotListenError, OverflowError) as error:
            reason = getattr(error, "socketError", error)
            raise CommandError(
                f"Cannot listen on {host}:{port}: {reason}. Change --host or --port."
            ) from None
        logger.info("Web is listening on %s:%s", host, port)
        server.run()
