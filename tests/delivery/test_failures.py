"""What readers and apps are told when a run fails."""

from apps.conversations.actions import set_revoked
from apps.conversations.models import ErrorReason, Run, RunError
from apps.delivery.actions import redeliver
from apps.delivery.models import Delivery
from apps.delivery.wording import markdown_of
from tests.support.cast import update
from tests.support.chat import POST
from tests.support.chat_server import Hold
from tests.support.provider import Finish, Gate, HttpError
from tests.support.waiting import eventually

CUT = "My answer was cut short. Please ask for a shorter one, or for one part at a time."


def test_each_failure_that_the_reader_can_act_on_has_its_own_advice():
    runs = [Run(error=code) for code in RunError] + [
        Run(error=RunError.PROVIDER_ERROR, error_reason=reason) for reason in ErrorReason
    ]
    notices = [markdown_of(Delivery(kind="run_failed", run=run)) for run in runs]
    assert all("Please" in notice for notice in notices)
    assert len(set(notices)) == len(runs) - 1, "only a provider's error and our own read alike"


def test_an_answer_that_was_cut_takes_its_previews_place_and_says_so(bots, provider):
    gate = Gate()
    provider.respond = lambda body: ["Run this", gate, ":\n\n```sh\nacme", Finish("length")]
    for bot in bots:
        bot.say()
    eventually(lambda: all(bot.visible() == ["Run this▌"] for bot in bots))
    gate.open()
    closed = "Run this:\n\n```sh\nacme\n```"
    assert [bot.settled() for bot in bots] == [[closed, CUT], ["Run this:\n\nacme", CUT], [closed, CUT]]


def test_the_notice_still_goes_when_the_text_is_withheld(telegram, provider):
    update(telegram.connector, streaming_enabled=False)
    provider.script("First")
    provider.script("Secret", Finish("length"))
    telegram.on(POST["telegram"], hold := Hold(applied=True))
    telegram.say()
    telegram.say()
    eventually(lambda: hold.reached.is_set() and telegram.runs.filter(status="failed").exists())
    set_revoked(telegram.runs.first().conversation_id, revoked=True)
    hold.opened.set()
    assert telegram.settled(2) == ["First", CUT]


def test_the_webhook_has_the_partial_text_while_it_may_be_disclosed(reader, provider, webhook):
    provider.script("Half an", Finish("length"))
    run = Run.objects.get(pk=reader.send())
    sent = webhook.wait_for("run_failed")
    assert sent.pop("partial_text") == "Half an"
    assert (sent["text"], sent["error"]) == ("The model's answer was cut short.", {"code": "truncated"})

    delivery = eventually(run.deliveries.filter(status="delivered").first)
    set_revoked(run.conversation_id, revoked=True)
    redeliver(delivery)
    eventually(lambda: len(webhook.accepted) == 2)
    assert webhook.accepted[1] == sent


def test_the_webhook_gives_the_reason(reader, provider, webhook):
    provider.respond = lambda body: [HttpError(400, "The prompt was filtered.", code="content_filter")]
    reader.send()
    assert webhook.wait_for("run_failed")["error"] == {"code": "provider_error", "reason": "content_filtered"}
