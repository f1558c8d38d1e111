"""Staying connected to a server with sessions, since some end one whose client answers no pings.

A listener outlasts its step, so that the session holds while the run waits for a person.
"""

import asyncio
from uuid import UUID

from django.conf import settings
from mcp import Client

from apps.tools.handshakes import Handshake
from apps.tools.models import ToolSource
from apps.tools.session import Session, SourceError

# Each listener holds a socket.
LISTENING_SECONDS = 3600
MOST_LISTENERS = 500

# The run of each, oldest first.
_listeners: dict[asyncio.Task[None], UUID] = {}


async def connect(run_id: UUID, source: ToolSource, stored: Handshake | None, *, began: float) -> Handshake:
    """Takes up the `stored` session, or else makes a handshake."""
    session = Session(source, handshake=stored, keeps=True)
    agreed: asyncio.Future[Handshake] = asyncio.get_running_loop().create_future()

    async def agree_and_stay(client: Client) -> None:
        handshake = stored or session.agreed_by(client)
        agreed.set_result(handshake)
        if handshake.session_id:
            await session.stay(LISTENING_SECONDS)

    def ended(listener: asyncio.Task[None]) -> None:
        error = SourceError("The connection was closed.") if listener.cancelled() else listener.exception()
        if error and not agreed.done():
            agreed.set_exception(error)

    seconds = settings.FORMATION_TOOL_TIMEOUT_SECONDS
    listener = asyncio.create_task(session.run(agree_and_stay, seconds=seconds, began=began))
    listener.add_done_callback(ended)
    _register(listener, run_id)
    try:
        return await agreed
    except asyncio.CancelledError:
        listener.cancel()
        raise


def stop_listening(run_id: UUID) -> None:
    """A listener on another worker stops when the server refuses it."""
    for listener, run in _listeners.items():
        if run == run_id:
            listener.cancel()


def _register(listener: asyncio.Task[None], run_id: UUID) -> None:
    _listeners[listener] = run_id
    listener.add_done_callback(_listeners.pop)
    for oldest in list(_listeners)[:-MOST_LISTENERS]:
        oldest.cancel()
