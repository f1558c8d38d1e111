"""What readers are shown of a result, where its source allows that: a card at once, and links with the reply."""

import json
import re
from contextlib import suppress
from typing import Any

from apps.conversations.actions import add_run_message
from apps.conversations.locking import is_disclosable, locked
from apps.conversations.models import ACTIVE, Conversation, Message, Run
from apps.conversations.parts import Card, Source, as_stored
from apps.delivery.actions import enqueue
from apps.delivery.models import Delivery
from apps.runtime.models import ToolCall
from apps.runtime.tools.ledger import Reservation, record_receipt
from apps.tools.blobs import LEFT_OUT
from apps.tools.models import ToolSource
from formation.json_body import storable_value

CARD_BYTES = 16 * 1024
CARD_TYPE_CHARACTERS = 100
SOURCES_PER_REPLY = 20

# What makes an address the start of a longer one.
_GOES_ON = re.compile(r"[A-Za-z0-9%=&+@]|[-/?.:_~]+[A-Za-z0-9%]")


def record_public_receipt(
    reservation: Reservation, text: str, links: list[dict[str, str]], card: Any
) -> None:
    """Of a call that succeeded. A run that has ended gets the receipt, and shows no card."""
    call = reservation.call
    with suppress(Conversation.DoesNotExist), locked(call.run.conversation_id) as conversation:
        if not record_receipt(call.id, ToolCall.Status.SUCCEEDED, text, links=links) or card is None:
            return
        run = conversation.runs.filter(pk=call.run_id, status__in=ACTIVE).first()
        consents = ToolSource.objects.filter(pk=reservation.source.pk, public_parts=True)
        if not (run and consents.exists() and is_disclosable(conversation.pk)):
            return
        try:
            words, part = _read_card(card)
        except ValueError as rule:
            _note(
                run,
                reservation.source,
                f"The card of {call.tool} ({call.label}) was left out: it must {rule}.",
            )
        else:
            message = add_run_message(
                run,
                kind=Message.Kind.CARD,
                key=str(call.id),
                text=words,
                format=Message.Format.PLAIN,
                parts=as_stored([part]),
            )
            enqueue(conversation, Delivery.Kind.CARD, run=run, message=message)


def _read_card(written: Any) -> tuple[str, Card]:
    match storable_value(written, most_bytes=CARD_BYTES):
        case {"type": str(kind), "text": str(text), "data": dict() | list() as data} if text.strip():
            if not (kind.strip() and kind.isprintable() and len(kind) <= CARD_TYPE_CHARACTERS):
                raise ValueError(f"have a type of 1 to {CARD_TYPE_CHARACTERS} printable characters")
            if f'": "{LEFT_OUT}"' in json.dumps(written):
                raise ValueError(f"be at most {CARD_BYTES // 1024} KiB, with its images")
            return text, Card(card_type=kind, data=data)
    raise ValueError(
        "be an object with a type, a text that is not blank, and an object or a list as its data"
    )


def _note(run: Run, source: ToolSource, problem: str) -> None:
    errors = run.turn.source_errors
    errors[source.name] = f"{errors.get(source.name, '')} {problem}".lstrip()
    run.turn.save(update_fields=["source_errors"])


def sources_for(run: Run, reply: str) -> list[Source]:
    if not run.has_links:
        return []
    titles: dict[str, str] = {}
    for links in run.tool_calls.filter(source__public_parts=True).values_list("links", flat=True):
        for link in links:
            titles.setdefault(link["url"], link["title"])
    sources = (Source(url=url, title=title, cited=_cites(reply, url)) for url, title in titles.items())
    return sorted(sources, key=lambda source: not source.cited)[:SOURCES_PER_REPLY]


def _cites(text: str, url: str) -> bool:
    at = text.find(url)
    while at >= 0 and _GOES_ON.match(text, at + len(url)):
        at = text.find(url, at + 1)
    return at >= 0
