"""Socket Mode: Slack's events over a WebSocket that we open, for servers with no public URL."""

import json

from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from apps.connectors.chat.errors import TryLater
from apps.connectors.chat.platform import Store, Working
from apps.connectors.models import Connector
from apps.connectors.slack.api import SlackApi
from formation.outbound import tls_context


async def listen(connector: Connector, store: Store, working: Working) -> None:
    """Return when Slack asks for a new connection. An event is acknowledged only once it is stored."""
    url = (await SlackApi(connector, "app_token").call("apps.connections.open"))["url"]
    try:
        async with connect(
            url, ssl=tls_context() if url.startswith("wss:") else None, close_timeout=1
        ) as socket:
            async for frame in socket:
                match json.loads(frame):
                    case {"type": "hello"}:
                        await working()
                    case {"type": "disconnect"}:
                        return
                    case {"envelope_id": envelope_id, "type": kind, "payload": payload}:
                        if kind in ("events_api", "interactive"):
                            await store(payload)
                        await socket.send(json.dumps({"envelope_id": envelope_id}))
    except (WebSocketException, OSError):
        raise TryLater("The Socket Mode connection to Slack broke.") from None
