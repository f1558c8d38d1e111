"""More messages are waiting than the workers can answer at once."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models.functions import Now
from django.urls import reverse

from apps.conversations.models import Run
from tests.support.cast import unique, update
from tests.support.ledger import make_run
from tests.support.provider import Gate
from tests.support.waiting import eventually


def test_a_bystander_goes_ahead_of_another_actors_backlog(stack, reader, provider):
    gate = Gate()
    provider.respond = lambda body: [gate, "Done"]
    stack.worker.stop()
    with stack.another_worker(FORMATION_WORKER_CONCURRENCY="2"):
        backlog = [reader.but(key=f"flood-{number}").send() for number in range(15)]
        bystander = reader.but(actor="bystander").send()
        for run_id in (*backlog, bystander):
            eventually(lambda: stack.has_scheduled_a_step(run_id))  # noqa: B023
        gate.open()
        runs = Run.objects.filter(pk__in=[*backlog, bystander])
        eventually(lambda: runs.filter(status="completed").count() == 16)
    assert [str(run.pk) for run in runs.order_by("finished_at")].index(bystander) <= 6
    assert "bystander" not in stack.history_of(bystander).to_json()


def test_an_actors_unfinished_runs_are_bounded_across_conversations(reader, provider, connector):
    update(connector, max_unfinished_per_actor=2)
    gate = Gate()
    provider.respond = lambda body: [gate, "Done"]
    other = reader.but(key="other")
    first, _ = reader.send(), other.send()
    refused = reader.but(key="third").post("events", text="More?", message_id="q1")
    assert (refused.status_code, refused.json()["error"]["code"]) == (429, "too_many_queued")
    assert not connector.conversations.filter(key="third").exists()
    assert reader.send() == first
    reader.but(key="theirs", actor="someone-else").send()
    # It ends one run as it adds one.
    update(connector, commands_enabled=True)
    other.send(message_id="q2", if_busy="interrupt")
    gate.open()
    eventually(
        lambda: reader.but(key="third").post("events", text="More?", message_id="q1").status_code == 202
    )


def test_sends_at_once_cannot_pass_the_bound_together(reader, provider, connector):
    update(connector, max_unfinished_per_actor=3)
    provider.respond = lambda body: [Gate()]
    with ThreadPoolExecutor(8) as senders:
        sent = senders.map(
            lambda n: reader.but(key=f"chat-{n}").post("events", text="Hi", message_id="q1"), range(8)
        )
    assert sorted(response.status_code for response in sent) == [202] * 3 + [429] * 5


def test_the_overview_says_how_long_the_oldest_run_has_waited(stack, connector, client):
    stack.worker.stop()
    client.force_login(
        User.objects.create_superuser(unique("operator")), "django.contrib.auth.backends.ModelBackend"
    )
    earlier = make_run(connector, key="chat", finished_at=Now() - timedelta(seconds=100))
    for key in ("chat", "chat", "other"):
        make_run(connector, key=key, status="queued")
    # Its wait behind the conversation's earlier run is no worker's fault.
    earlier.conversation.runs.update(created_at=Now() - timedelta(hours=1))
    page = client.get(reverse("admin:workers")).text
    assert "2 runs are waiting for a worker" in page
    assert 100 <= int(re.search(r"waited (\d+) seconds", page)[1]) < 200
