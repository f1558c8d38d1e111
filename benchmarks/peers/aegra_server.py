"""One instance of Aegra: its application on uvicorn, as `aegra serve` runs it, with the collector tuned."""

import os
import socket

import uvicorn

from benchmarks.peers.collector import tune_collector

# Longer than any pause of a user's, so that none has to connect again.
KEEP_ALIVE_SECONDS = 120


class Server(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        # Only now has it loaded the graphs and all that they import.
        tune_collector()


if __name__ == "__main__":
    config = uvicorn.Config(
        "aegra_api.main:app",
        host=os.environ["HOST"],
        port=int(os.environ["PORT"]),
        access_log=False,
        log_level="warning",
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
    )
    Server(config).run()
