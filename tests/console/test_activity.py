from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.html import escape

from apps.console.markdown import to_html
from apps.conversations.models import Conversation, Run
from apps.delivery.models import Delivery
from apps.runtime.actions import decide_approval
from apps.runtime.models import Approval
from formation.admin.display import url_of
from tests.console.operators import furnish, history_of, notices
from tests.support.cast import unique, update
from tests.support.provider import Call, HttpError
from tests.support.waiting import eventually


def test_the_overview_counts_by_day_and_by_agent(console, agent, operator):
    now = timezone.now()
    for days_ago, seconds, status in (
        (0, 1, "completed"),
        (0, 2, "completed"),
        (0, 9, "failed"),
        (2, 4, "completed"),
        (7, 5, "failed"),
    ):
        rows = furnish(agent, operator, "words")
        began = now - timedelta(days=days_ago)
        update(rows.run, created_at=began, first_word_at=began + timedelta(seconds=seconds), status=status)
        update(rows.attempt, input_tokens=100, output_tokens=10)

    statistics = console.get("/admin/charts/").context["statistics"]
    by_day = [(day.runs, day.failures, day.first_word, day.tokens) for day in statistics.by_day.values()]
    nothing = (0, 0, None, 0)
    assert by_day == [*[nothing] * 4, (1, 0, 4, 110), nothing, (3, 1, 2, 330)]
    assert statistics.by_agent == {agent: statistics.total}
    assert (statistics.total.runs, statistics.total.first_word, statistics.total.input_tokens) == (4, 3, 400)
    assert console.get("/admin/charts/?days=14").context["statistics"].total.failures == 2
    overview = console.get("/admin/").context
    assert (len(overview["approvals"]), overview["ignored"]) == (
        5,
        [("no_text", "The message has no text", 5)],
    )


def test_the_overview_warns_only_when_no_worker_is_polling(stack, console, settings):
    eventually(lambda: not console.get("/admin/workers/").text.strip())
    settings.FORMATION_TASK_QUEUE = unique("unheard")
    assert "No worker is polling" in console.get("/admin/workers/").text


def test_a_failed_runs_page_says_why_and_its_delivery_can_be_sent_again(
    console, reader, provider, webhook, operator
):
    provider.script(HttpError(401, "That key has expired"))
    run = Run.objects.get(pk=reader.ask()[0]["id"])
    eventually(lambda: run.deliveries.filter(status=Delivery.Status.DELIVERED).exists())
    page = console.get(url_of(run)).text
    assert "provider_error" in page and "That key has expired" in page and "Redeliver" in page
    console.post(url_of(run.deliveries.get(), "again"))
    eventually(lambda: len(webhook.accepted) == 2)
    assert history_of(console, run) == [(operator, f"Redelivered {run.deliveries.get().pk}.")]
    for term in (f" {run.pk} ", reader.key, reader.actor, run.conversation_id):
        assert list(console.get("/admin/conversations/run/", {"q": term}).context["cl"].result_list) == [run]


def test_the_first_decision_stands_and_a_queued_run_can_be_cancelled(
    console, reader, provider, source, tools, operator
):
    update(source, approval_required=["refund"])
    provider.script(Call("refund"))
    provider.script("It was denied.")
    first = reader.send()
    approval = eventually(Approval.objects.filter(run=first).first)
    second = Run.objects.get(pk=reader.send(message_id="q2"))
    assert url_of(approval.run) in console.get(url_of(second)).text
    console.post(url_of(second, "cancel"))
    assert notices(console.post(url_of(approval, "deny"), follow=True)) == ["Denied refund."]
    assert "first decision stands" in notices(console.post(url_of(approval, "approve"), follow=True))[0]

    statuses = reader.connector.agent.runs.order_by("number").values_list("status", flat=True)
    eventually(lambda: list(statuses.all()) == ["completed", "cancelled"])
    assert not tools.called("refund")
    assert history_of(console, approval.run) + history_of(console, second) == [
        (operator, "Denied refund."),
        (operator, "Cancelled."),
    ]


def test_a_call_that_was_approved_before_a_revocation_does_not_blame_its_tool(
    reader, provider, source, tools, operator
):
    update(source, approval_required=["refund"])
    provider.script(Call("refund"))
    approval = eventually(Approval.objects.filter(run=reader.send()).first)
    update(approval.run.conversation, revoked=True)
    decide_approval(approval, approved=True, user=operator)
    eventually(approval.run.tool_calls.filter(result="The conversation is revoked.").exists)
    assert not tools.called("refund")


def test_a_long_list_is_paged_to_its_end(console, connector):
    Conversation.objects.bulk_create(
        Conversation(connector=connector, key=key, audience="shared") for key in range(101)
    )
    pages = [console.get("/admin/conversations/conversation/", {"p": number}) for number in (1, 2, 3)]
    assert [">Next<" in page.text for page in pages] == [True, True, False]
    assert len({row.key for page in pages for row in page.context["cl"].result_list}) == 101


@pytest.mark.parametrize(
    "text",
    [
        "<b onclick=x>",
        "[a](javascript:x)",
        "[a](JaVa&#115;cript:x)",
        "<data:text/html,x>",
        "[a](/admin/logout/)",
        "[a](//host)",
    ],
)
def test_markdown_makes_no_element_of_markup_or_of_a_link_that_is_not_to_the_web(text):
    assert to_html(text).count("<") == 2


def test_a_link_reference_cannot_multiply_the_text():
    text = f"[a]: https://example.com/{'a' * 1000}\n\n" + "[a] " * 1000
    assert len(to_html(text)) < 2 * len(text)


@pytest.mark.parametrize(
    "text",
    [
        "[" * 100_000,
        "*_" * 50_000,
        ">" * 100_000,
        ">" * 15 + "a\n" * 50_000,
        ("|a" * 250 + "\n" + "|-" * 250 + "\n" + "a\n" * 250 + "\n") * 66,
    ],
    ids=["brackets", "emphasis", "nested quotes", "lazy quote", "sparse tables"],
)
def test_markdown_that_would_be_slow_to_parse_is_shown_as_written(text):
    assert to_html(f"{text}<b>") == f'<p class="plain-text">{escape(text)}&lt;b&gt;</p>'


def test_a_long_ordinary_answer_is_still_formatted():
    section = "A sentence with one **bold** word in it, and then some more. " * 5 + "\n\n- One\n- Two\n\n"
    assert to_html(section * 300).count("<li>") == 600
