"""Data stored by a release opens whole in every later one."""

import json
from collections import Counter
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.management import call_command
from django.db.models import Sum
from django.db.models.functions import Now
from django.test import Client

from apps.agents.models import Agent, LanguageModel
from apps.connectors.models import Connector, ConnectorKind
from apps.conversations.models import UNFINISHED, Input, Run
from apps.definitions.documents import state_at
from apps.definitions.models import Revision
from apps.definitions.restoring import restore
from apps.runtime.actions import decide_approval
from apps.runtime.models import Approval, Attempt
from apps.runtime.prompt.recipe import request_as_sent
from apps.tools.models import ToolSource
from apps.usage.models import DailyRuns, DailyUsage
from tests.releases.saved import RELEASES, files_in, own_models, postgres_tool
from tests.support.cast import unique, update
from tests.support.feed import Reader, text_of
from tests.support.scratch import scratch_database
from tests.support.waiting import eventually

# The server at which a sign-in began is gone.
ANSWERS = {"confirmation": {"approved": True}, "client_tool": {"value": "L"}, "sign_in": {"approved": False}}


def as_known_to(old, new):
    """`new` without the fields that were added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {name: as_known_to(old[name], value) for name, value in new.items() if name in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_known_to, old, new))
    return new


def rows_today(saved):
    """How many rows each of a release's tables has become, by today's names."""
    rows = Counter(saved)
    if "runtime.ToolList" not in rows:
        rows["conversations.Input"] += rows["runtime.Approval"] + rows.pop("conversations.Confirmation", 0)
        rows["delivery.DeliveryPart"] = rows.pop("delivery.Part")
        # The stopped draft, and what is kept of the one edit.
        messages = 1 + rows.pop("conversations.RemovedMessage", 0) + rows.pop("runtime.RemovedCall", 0)
        rows.update(dict.fromkeys(("conversations.Message", "streaming.ProjectedMessage"), messages))
    # Its tokens are in the usage that the API reports.
    del rows["runtime.RemovedAttempt"], rows["streaming.ProjectedConfirmation"]
    return dict(rows)


def reader_of(url, feed):
    connector = SimpleNamespace(id=feed.pop("install"), secret=feed.pop("secret"))
    return Reader(url, connector, key=feed["conversationId"], actor=feed.pop("actor"))


def point_at(provider, tools):
    for model in LanguageModel.objects.all():
        update(model, base_url=provider.url, api_key=provider.api_key)
    tools.behave("cancel", lambda **arguments: "cancelled")
    ToolSource.objects.update(url=tools.url)
    Connector.objects.update(webhook_url="")
    Connector.objects.exclude(kind=ConnectorKind.GENERIC).update(removed_at=Now())


def check_that_the_roll_up_was_filled():
    tokens = Sum("input_tokens") + Sum("output_tokens")
    assert DailyUsage.objects.aggregate(all=tokens) == Attempt.objects.aggregate(all=tokens) != {"all": None}
    assert DailyRuns.objects.aggregate(all=Sum("runs")) == {"all": Run.objects.count()}


def check_that_each_agent_has_a_first_revision():
    for agent in Agent.objects.all():
        [first] = agent.revisions.all()
        assert (first.number, state_at(first).agent["instructions"]) == (1, agent.instructions)
        assert restore(first, None, dry_run=True).changes == []
    assert not Run.objects.filter(turn__revision__isnull=False).exists()


def allow_what_waits(readers):
    """Returns the arguments and the app's context of each call that must then run."""
    Input.objects.filter(status="pending").update(expires_at=Now() + timedelta(hours=1))
    assert decide_approval(Approval.objects.get(status="pending"), approved=True, user=None)
    calls = [({"query": "order 9"}, None)]
    for reader in readers:
        for asked in reader.snapshot()["inputs"]:
            if asked["status"] != "pending":
                continue
            reader.respond(asked["id"], **ANSWERS[asked["kind"]]).raise_for_status()
            if asked["kind"] == "confirmation":
                calls.append((asked["arguments"], {"plan": "pro"}))
    return calls


def test_every_change_to_a_model_has_its_migration(database, capsys):
    call_command("makemigrations", "--check", "--dry-run")
    assert capsys.readouterr().out == "No changes detected\n"


@pytest.mark.timeout(400)
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_releases_database_reads_as_it_did_and_its_runs_finish(database, release, provider, tools):
    saved = json.loads((release / "readings.json").read_text())
    with scratch_database(database, migrated=False) as url:
        postgres_tool("pg_restore", "--exit-on-error", f"--dbname={url}", release / "database.dump")
        call_command("migrate", verbosity=0)
        call_command("backfill_streams", "--check", verbosity=0)
        # Loading a row decrypts its credentials.
        rows = {model._meta.label: len(model.objects.all()) for model in own_models()}
        expected = rows_today(saved["rows"])
        assert as_known_to(expected, rows) == expected
        if DailyUsage._meta.label not in saved["rows"]:
            check_that_the_roll_up_was_filled()
        if Revision._meta.label not in saved["rows"]:
            check_that_each_agent_has_a_first_revision()
        for attempt in Attempt.objects.all():
            sent = request_as_sent(attempt)
            if attempt.purpose != "summary":
                assert attempt.run.question.text in json.dumps(sent.body, ensure_ascii=False)
            assert sent.exact
        operator = Client(headers={"Authorization": f"Bearer {saved['token']}"})
        for path, body in saved["api"].items():
            assert as_known_to(body, operator.get(path).json()) == body, path

        queue = unique("queue")
        env = {"DATABASE_URL": url, "TEMPORAL_TASK_QUEUE": queue}
        with database.another_web(**env) as web:
            readers = [reader_of(web.url, feed) for feed in saved["feeds"]]
            for reader, feed in zip(readers, saved["feeds"], strict=True):
                assert as_known_to(feed, reader.snapshot()) == feed
            files = {id: digest for reader in readers for id, digest in files_in(reader).items()}
            assert files == saved.get("files", {})

            provider.respond = lambda body: ["Finished."]
            point_at(provider, tools)
            owed = allow_what_waits(readers)
            unfinished = list(Run.objects.filter(status__in=UNFINISHED).values_list("id", flat=True))
            # In a fresh recording, a throttle has yet to end.
            Attempt.objects.filter(retry_at__gt=Now()).update(retry_at=Now())
            # From the cursor that a reader held before the upgrade.
            with database.another_worker(**env), readers[-1].subscribe(saved["feeds"][-1]) as feed:
                assert text_of(feed.state, "reply:running") == "Half an"
                feed.until_text("reply:queued", "Finished.")
                eventually(lambda: not Run.objects.filter(status__in=UNFINISHED).exists())
            assert {run.status for run in Run.objects.filter(id__in=unfinished)} == {"completed"}
            assert text_of(feed.state, "reply:running") == "Finished."
            made = [(call.arguments, call.meta.get("formation/context")) for call in tools.calls]
            assert sorted(made, key=str) == sorted(owed, key=str)
