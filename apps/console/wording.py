"""How rows read wherever they appear, in a list or on a page."""

import re
from datetime import datetime, timedelta
from typing import Any

from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from django.utils.text import Truncator
from django.utils.timesince import timesince

from apps.connectors.models import Connector
from apps.conversations.disclosure import why_undisclosable
from apps.conversations.models import Input, Message, Run, RunStatus
from apps.delivery.models import Delivery
from formation.admin.display import badge, link

# The list that finds an id, by the word before it in a log entry.
_LISTS = {"conversation": "conversations_conversation", "Redelivered": "delivery_delivery"}
_LOGGED_ID = re.compile(rf"({'|'.join(_LISTS)}) ([0-9a-f-]{{36}})")


def opening_words(run: Run, characters: int = 70) -> str:
    if run.replaced:
        return "(Edited away)"
    origin = "(From the app) " if run.question.role == Message.Role.APP else ""
    return origin + Truncator(run.question.text[: 3 * characters]).chars(characters)


def wait(since: datetime) -> str:
    return "under a minute" if timezone.now() - since < timedelta(minutes=1) else timesince(since, depth=1)


def connection_link(connector: Connector) -> str:
    """A removed connection has no page."""
    return connector.name if connector.removed_at else link(connector)


def approval_badge(approval: Input) -> SafeString:
    """The ledger calls every approval that nobody decided expired, even if its time had not run out."""
    ended_early = approval.decided_at and approval.decided_at < approval.expires_at
    if approval.status == Input.Status.EXPIRED and ended_early:
        return badge("cancelled" if approval.run.status == RunStatus.CANCELLED else "withdrawn")
    return badge(approval.status)


def delivery_badge(delivery: Delivery) -> SafeString:
    if delivery.status == Delivery.Status.PENDING and delivery.error:
        return badge("failed", "Failed, will retry")
    return badge(delivery.status)


def why_undeliverable(delivery: Delivery) -> str:
    """A notice with no text of the model's is sent whatever the disclosure, as long as its agent answers there."""
    connector = delivery.conversation.connector
    if not delivery.carries_text and connector.agent.enabled and not connector.removed_at:
        return ""
    return why_undisclosable(delivery.conversation_id)


def token_counts(counted: Any) -> str:
    """A provider may report either count without the other."""
    counts = {"in": counted.input_tokens, "out": counted.output_tokens}
    return ", ".join(f"{count:,} {way}" for way, count in counts.items() if count is not None)


def logged_change(entry: Any) -> SafeString:
    def linked(match: re.Match[str]) -> str:
        url = reverse(f"admin:{_LISTS[match[1]]}_changelist")
        return f'{match[1]} <a href="{url}?q={match[2]}">{match[2]}</a>'

    return mark_safe(_LOGGED_ID.sub(linked, escape(entry.get_change_message())))
