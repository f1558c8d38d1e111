"""An outage outlasts a lease, so one worker stores its receipt while the next is already sending the same part."""

from contextlib import suppress
from datetime import timedelta
from itertools import count

import pytest
from django.db.models.functions import Now

from apps.delivery import chat, parts
from apps.delivery.models import Delivery, DeliveryPart
from apps.delivery.outbox import Claim
from apps.delivery.outcomes import Postponed
from apps.native import cleanup
from apps.native.models import Preview
from formation.database import in_thread
from tests.support.chat_server import BadGateway, Hold, Refuse
from tests.support.provider import Gate
from tests.support.waiting import eventually


def take_over_once_the_preview_is_the_answer(bot, provider):
    """Returns the new claim, and the write that the first worker has yet to make."""
    gate, edit = Gate(), Hold(applied=True)
    provider.script("One", gate, " two")
    bot.on("chat.update", edit)
    bot.say()
    previews = Preview.objects.filter(run__in=bot.runs)
    eventually(previews.filter(text="One").exists)
    gate.open()
    eventually(edit.reached.is_set)
    reply = bot.deliveries.filter(kind=Delivery.Kind.REPLY)
    reply.update(tries=2, claimed_until=Now() + timedelta(minutes=1))
    each = reply.get()
    claim = Claim(each.pk, 2, each.run_id, each.conversation_id, bot.connector.pk, "slack", each.kind, None)
    part, preview = DeliveryPart.objects.get(delivery=each), previews.get()
    return claim, lambda: parts.mark_sent(part, preview.message_id, preview)


def write_before(step, write):
    steps = count()

    async def counted(*args, **kwargs):
        if next(steps) == step:
            write()
        return await in_thread(*args, **kwargs)

    return counted, steps


@pytest.mark.parametrize("fault", [BadGateway(applied=False), Refuse("cant_update_message")])
async def test_the_answer_stays_once_whenever_the_receipt_lands(install, provider, monkeypatch, fault):
    bots = [install("slack") for _ in range(6)]
    for step, bot in enumerate(bots):
        claim, store_receipt = take_over_once_the_preview_is_the_answer(bot, provider)
        counted, steps = write_before(step, store_receipt)
        monkeypatch.setattr(chat, "in_thread", counted)
        monkeypatch.setattr(cleanup, "in_thread", counted)
        bot.on("chat.update", fault)
        with suppress(Postponed):
            await chat.send_to_chat(claim)
        assert next(steps) > step
        bot.deliveries.update(claimed_until=None)
    assert [bot.settled() for bot in bots] == [["One two"]] * len(bots)
