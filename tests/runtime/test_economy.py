"""A turn stores and reads no more than it needs."""

import json
from datetime import timedelta

from django.db.models.functions import Now

from apps.conversations.models import Run
from apps.runtime import retention
from apps.runtime.models import ToolCall, ToolList, Turn
from apps.runtime.prompt import exchanges
from apps.runtime.prompt.builder import PromptBuilder, PromptPlan
from apps.runtime.prompt.history import HistoryCuts
from apps.runtime.prompt.work import Work
from tests.support.cast import unique, update
from tests.support.ledger import make_run


def test_a_list_of_tools_is_stored_once_and_goes_after_its_last_turn(reader, provider, source):
    provider.respond = lambda body: ["Done."]
    runs = [reader.but(key=key).ask()[0]["id"] for key in "ab"]
    [list_id] = set(Turn.objects.filter(run__in=runs).values_list("tool_list", flat=True))
    stored = ToolList.objects.filter(pk=list_id)
    stored.update(used_on=Now() - timedelta(days=40))
    for run_id in runs:
        assert stored.exists()
        Run.objects.filter(pk=run_id).update(finished_at=Now() - timedelta(days=31))
        while retention.erase_batch():
            pass
    assert not stored.exists()


def test_history_is_read_no_further_than_the_budget_can_show(connector, source, monkeypatch):
    key, budget = unique("chat"), 30_000
    for number in range(60):
        run = make_run(connector, key=key)
        attempt = run.attempts.create(inference=1, number=1, status="succeeded")
        made = {"run": run, "attempt": attempt, "source": source, "executor": "server", "status": "succeeded"}
        ToolCall.objects.bulk_create(
            ToolCall(
                number=n, tool="lookup", result=f"<{number}{'x' * 40_000}{number}>", finished_at=Now(), **made
            )
            for n in range(5)
        )
    run = make_run(connector, key=key)
    update(run, status="completed")
    Turn.objects.create(run=run, streaming=False)
    read, told = [], exchanges._exchange
    monkeypatch.setattr(
        exchanges, "_exchange", lambda run, row, files: read.append(row) or told(run, row, files)
    )

    builder = PromptBuilder(run, Work([], []), accepts=[], budget=budget)
    shown = "".join(
        each.text for each in builder.build(PromptPlan(cuts=builder.within(HistoryCuts()))).messages
    )
    assert budget / 2 < len(shown) <= budget and "  " not in shown
    assert shown.count("<58x") == shown.count("x58>") == 5
    # Of 12 MB: the newest exchange whole, twice, and the ends of a few others.
    assert len(json.dumps(read)) < 2 * 5 * 40_000 + 4 * budget
