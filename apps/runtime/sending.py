"""Accepting a message, and what it does to the runs before it, in one transaction."""

from collections.abc import Sequence
from enum import StrEnum
from functools import partial
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from apps.conversations.hints import send_hint, topic_of
from apps.conversations.intake import Accepted, Incoming, accept_message, accept_new_chat
from apps.conversations.line import check_actors_limit
from apps.conversations.models import UNFINISHED, Audience, Input, Message, Run
from apps.delivery.actions import enqueue, pass_to_people
from apps.delivery.models import Delivery
from apps.runtime.models import AppContext
from apps.runtime.prompt.summaries import discard_summaries
from apps.runtime.rewriting import remove_exchanges
from apps.runtime.temporal.starter import start_turn
from apps.runtime.tools import inputs
from apps.runtime.turn import finish
from apps.usage.budget import check_budget
from formation.errors import Refusal, invalid_request


class IfBusy(StrEnum):
    QUEUE = "queue"
    REJECT = "reject"
    INTERRUPT = "interrupt"


@transaction.atomic
def send_message(
    *,
    agent_id: UUID,
    connector_id: UUID,
    incoming: Incoming,
    context: dict[str, Any] | None = None,
    client_tools: Sequence[dict[str, Any]] = (),
    replaces: str | None = None,
    if_busy: str = IfBusy.QUEUE,
) -> Accepted:
    """The message is stored first, so that a repeat takes no effect."""
    if replaces and incoming.audience != Audience.PRIVATE:
        raise Refusal(403, "feed_unavailable", "replaces needs a private conversation.")
    if client_tools and incoming.audience != Audience.PRIVATE:
        raise invalid_request("client_tools: A shared conversation has no page to answer them.")
    queues = if_busy == IfBusy.QUEUE and not replaces
    accepted = accept_message(agent_id=agent_id, connector_id=connector_id, incoming=incoming, queues=queues)
    if accepted.duplicate:
        return accepted
    topic, from_user = topic_of(connector_id, incoming.conversation_key), incoming.role == Message.Role.USER
    if accepted.run_id is None:
        if replaces:
            raise Refusal(
                409, "conversation_busy", "A message cannot be replaced while the conversation is paused."
            )
        pass_to_people(accepted.message.conversation, accepted.message)
        transaction.on_commit(partial(send_hint, topic))
        return accepted
    sender: dict[str, Any] = {"connector_id": connector_id, "actor_id": incoming.actor_id}
    if accepted.daily_tokens is not None:
        check_budget(accepted.daily_tokens, **sender)
    if context or client_tools:
        AppContext.objects.create(run_id=accepted.run_id, value=context or None, client_tools=client_tools)
    if if_busy == IfBusy.REJECT and not accepted.first_in_line:
        raise Refusal(409, "conversation_busy", "An earlier message is still being answered.")
    if replaces or not accepted.first_in_line:
        run = Run.objects.select_related("conversation").get(pk=accepted.run_id)
        ahead = run.conversation.runs.filter(status__in=UNFINISHED, number__lt=run.number)
        if replaces:
            remove_exchanges(since=replaces, replacement=run)
        if from_user:
            _deny_pending(ahead, incoming.actor_id)
        if if_busy == IfBusy.INTERRUPT:
            finish.stop_all(ahead)
    if accepted.most_unfinished is not None:
        check_actors_limit(accepted.most_unfinished, **sender)
    if accepted.first_in_line:
        transaction.on_commit(partial(start_turn, accepted.run_id, **sender, topic=topic))
    else:
        transaction.on_commit(partial(send_hint, topic))
    return accepted


@transaction.atomic
def start_new_chat(*, connector_id: UUID, incoming: Incoming) -> None:
    """A repeat changes nothing."""
    if message := accept_new_chat(connector_id=connector_id, incoming=incoming):
        discard_summaries(message.conversation)
        _deny_pending(message.conversation.runs.filter(status__in=UNFINISHED), incoming.actor_id)
        enqueue(message.conversation, Delivery.Kind.NEW_CHAT, message=message)


def _deny_pending(runs: QuerySet[Run], actor_id: str) -> None:
    """Someone who sends a new message has moved on from what they were asked."""
    theirs = Input.objects.filter(answerer=Input.Answerer.READER, status=Input.Status.PENDING)
    for waiting in runs.filter(Exists(theirs.filter(run=OuterRef("pk"))), question__actor_id=actor_id):
        inputs.answer(waiting, theirs.filter(run=waiting), inputs.NO)
