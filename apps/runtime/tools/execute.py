"""Running the calls that the ledger has reserved together, side by side."""

import asyncio
import logging

from apps.runtime.models import ToolCall
from apps.runtime.tools.ledger import OUTCOME_UNKNOWN, Reservation, record_receipt, record_unauthorized
from apps.runtime.tools.public_parts import record_public_receipt
from apps.tools.session import SignInNeeded, SourceError
from apps.tools.turn_sessions import TurnSessions
from formation.database import persistently
from formation.metrics import TOOL_CALLS

logger = logging.getLogger(__name__)


async def run_calls(reservations: list[Reservation], sessions: TurnSessions) -> None:
    calls = (_run(reservation, sessions) for reservation in reservations)
    # One receipt that cannot be stored must not interrupt the other calls.
    for failure in await asyncio.gather(*calls, return_exceptions=True):
        if failure:
            raise failure


async def _run(reservation: Reservation, sessions: TurnSessions) -> None:
    call, public = reservation.call, None
    try:
        result = await sessions.call(
            reservation.source,
            call.tool,
            call.arguments or {},
            meta=reservation.meta,
            read_only=call.read_only,
        )
        status, text = ToolCall.Status.FAILED if result.is_error else ToolCall.Status.SUCCEEDED, result.text
        if reservation.source.public_parts and (result.links or result.card is not None):
            public = result
    except SignInNeeded as refusal:
        await persistently(record_unauthorized, reservation, refusal.scopes)
        return
    except SourceError as error:
        logger.warning("Tool call %s failed: %s", call.id, error)
        status, text = ToolCall.Status.FAILED, f"{error}\n{error.detail}".strip()
        if error.may_have_run and not call.read_only:
            status, text = ToolCall.Status.UNKNOWN, f"{text}\n{OUTCOME_UNKNOWN}"
    TOOL_CALLS.labels(status).inc()
    if public:
        await persistently(record_public_receipt, reservation, text, public.links, public.card)
    else:
        await persistently(record_receipt, call.id, status, text)
