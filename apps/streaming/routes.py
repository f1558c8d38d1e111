"""The signed snapshot and subscription."""

import asyncio
import json

from django.conf import settings

from apps.connectors.signed.authentication import Installation, agent_disabled, invalid_signature
from apps.connectors.signed.operations import (
    EVENT_STREAM,
    ConversationRequest,
    Fields,
    Operation,
    operation_field,
)
from apps.conversations.disclosure import feed_unavailable
from apps.streaming.documents import Frame, Snapshot
from apps.streaming.hub import Subscription, hub
from apps.streaming.pages import EXPIRED, OK, Subscriber
from formation.database import fetch
from formation.errors import Refusal, invalid_request
from formation.fields import OPTIONAL, IdField, WholeNumberField
from formation.limits import ID_CHARACTERS, MAX_SEQUENCE
from formation.metrics import SUBSCRIPTIONS_CLOSED
from formation.plain_http import HttpCall

HEARTBEAT = b": heartbeat\n\n"
RESNAPSHOT = b"event: resnapshot\ndata: {}\n\n"


def cursor_expired() -> Refusal:
    return Refusal(
        410, EXPIRED, "after_sequence is outside the journal. Take a new snapshot and resume from it."
    )


_REFUSALS = {
    "invalid_signature": invalid_signature,
    "agent_disabled": agent_disabled,
    "feed_unavailable": feed_unavailable,
    EXPIRED: cursor_expired,
}


class SnapshotRequest(ConversationRequest):
    operation = operation_field("snapshot_conversation")
    limit = WholeNumberField(min_value=1, max_value=2**31 - 1, help_text="The newest N messages.", **OPTIONAL)
    before = IdField(
        max_length=len("progress:") + ID_CHARACTERS,
        help_text="Only messages that come before the one with this id.",
        **OPTIONAL,
    )


@Operation("/generic/conversations/snapshot", SnapshotRequest, Snapshot, in_browser="snapshot")
async def snapshot_conversation(http: HttpCall, installation: Installation, fields: Fields) -> None:
    """Take a snapshot. A conversation that does not exist, or is not this actor's to read, is empty."""
    key, limit, before = fields["conversation_key"], fields.get("limit"), fields.get("before")
    while True:
        [(verdict, unprojected, sequence, messages, runs, inputs, has_more, paused)] = await fetch(
            "SELECT * FROM feed_snapshot(%s, %s, %s, %s, %s, %s)",
            [installation.id, installation.secret_version, key, fields["actor_id"], limit, before],
        )
        if unprojected is None:
            break
        # A backfill has not reached it yet.
        await fetch("SELECT feed_lock(%s)", [unprojected])
    # Someone else's conversation looks the same as none at all.
    if verdict not in (OK, "feed_unavailable"):
        raise _REFUSALS[verdict]()
    if messages is None:
        raise invalid_request("before: No message of this conversation has that id.")
    paging = "" if limit is None and before is None else f',"hasMore":{json.dumps(has_more)}'
    await http.respond(
        200,
        f'{{"conversationId":{json.dumps(key)},"sequence":{sequence},"paused":{json.dumps(paused)},'
        f'"messages":{messages},"runs":{runs},"inputs":{inputs}{paging}}}',
    )


class StreamRequest(ConversationRequest):
    operation = operation_field("stream_conversation")
    after_sequence = WholeNumberField(min_value=0, max_value=MAX_SEQUENCE)


@Operation(
    "/generic/conversations/stream",
    StreamRequest,
    Frame,
    media_type=EVENT_STREAM,
    refusals={"feed_unavailable": 403, EXPIRED: 410, "too_many_streams": 429, "at_capacity": 503},
    headers={"Last-Event-ID": "Must equal `after_sequence`."},
    in_browser="stream",
)
async def stream_conversation(http: HttpCall, installation: Installation, fields: Fields) -> None:
    """Subscribe.

    Server-sent events that follow `after_sequence`, for at most two minutes. The end of the stream says nothing
    about the run: subscribe again from the last sequence that you applied. After a 410, take a new snapshot.
    """
    cursor = fields["after_sequence"]
    if http.header(b"last-event-id") not in (None, str(cursor)):
        raise invalid_request("Last-Event-ID must equal after_sequence, which is signed. Or leave it out.")
    subscriber = Subscriber(
        connector_id=installation.id,
        secret_version=installation.secret_version,
        conversation_key=fields["conversation_key"],
        actor_id=fields["actor_id"],
    )
    with hub.subscribe(subscriber, cursor) as subscription:
        page = await subscription.first_page()
        if page and page.verdict != OK:
            raise _REFUSALS[page.verdict]()
        await http.start(200, {"Content-Type": EVENT_STREAM, "X-Accel-Buffering": "no"})
        departure = asyncio.ensure_future(http.receive())
        departure.add_done_callback(lambda _: subscription.close())
        reason = "stalled"
        try:
            # Daphne sends the headers only with the first bytes of the body.
            await http.write(HEARTBEAT + (page.frames if page else b""))
            del page
            reason = await _relay(subscription, http)
        finally:
            departure.cancel()
            SUBSCRIPTIONS_CLOSED.labels(reason).inc()
    # After the slot is free, so that a client that reconnects at once finds room.
    await http.write(RESNAPSHOT if reason == EXPIRED else b"", last=True)


async def _relay(subscription: Subscription, http: HttpCall) -> str:
    """Write pages and heartbeats until the subscription must end, and say why. Raises `ClientStalled`."""
    clock = asyncio.get_running_loop().time
    ends_at = clock() + settings.FORMATION_STREAM_LIFETIME_SECONDS
    while True:
        left = ends_at - clock()
        subscription.set_alarm(min(left, settings.FORMATION_STREAM_HEARTBEAT_SECONDS))
        while not subscription.alarmed:
            page = await subscription.next_page()
            if subscription.closed:
                return "closed"
            if page and page.verdict != OK:
                return page.verdict
            if page:
                await http.write(page.frames)
        if left <= settings.FORMATION_STREAM_HEARTBEAT_SECONDS:
            return "lifetime"
        await http.write(HEARTBEAT)
