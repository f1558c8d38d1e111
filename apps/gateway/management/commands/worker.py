import asyncio
import logging
import signal
from contextlib import nullcontext
from typing import Any

import uvloop
from django.core.management.base import BaseCommand, CommandParser

from apps.delivery.dispatcher import dispatcher
from apps.gateway.listeners import run_listeners
from apps.runtime.worker.turns import run_turns
from apps.usage.actions import keep_folding
from formation.database import close_pool
from formation.metrics import serving_metrics
from formation.process import prepare_to_serve

logger = logging.getLogger(__name__)


class Command(BaseCommand):
    help = "Run a worker: turns, deliveries and chat listeners. Any number may run."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--metrics-host", default="127.0.0.1")
        parser.add_argument("--metrics-port", type=int, help="Serve Prometheus metrics on this port.")

    def handle(self, *args: Any, metrics_host: str, metrics_port: int | None, **options: Any) -> None:
        prepare_to_serve()
        with serving_metrics(metrics_host, metrics_port) if metrics_port else nullcontext():
            uvloop.run(_work())


async def _work() -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    # If one part dies the process does too, so that its supervisor replaces it.
    async with asyncio.TaskGroup() as parts:
        listeners = parts.create_task(run_listeners())
        folding = parts.create_task(keep_folding())
        parts.create_task(run_turns(stopping)).add_done_callback(lambda _: dispatcher.stop())
        parts.create_task(dispatcher.run())
        await stopping.wait()
        logger.info("Stopping once the answers in flight have finished")
        listeners.cancel()
        folding.cancel()
    await close_pool()
