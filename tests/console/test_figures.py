"""Each figure opens the list that it counts, or the list says why they differ."""

import html
import re
from datetime import timedelta

import pytest
from django.utils import timezone

from apps.conversations.models import Conversation, Message, Run
from apps.runtime.actions import erase_conversation
from formation.admin import base
from tests.console.operators import furnish
from tests.support.cast import make_agent, make_connector, unique, update

RUNS = "/admin/conversations/run/"


def make_run(connector, actor_id, *, days_ago=0, status="completed", rating="", tokens=100):
    """It is finished, so no worker touches it."""
    key = unique("chat")
    conversation = Conversation.objects.create(
        connector=connector, key=key, audience="private", actor_id=actor_id
    )
    said = {
        "conversation": conversation,
        "key": "q",
        "position": 1,
        "actor_id": actor_id,
        "belongs_to": actor_id,
    }
    question = Message.objects.create(
        role="user", kind="message", text="Where is my order? " * 5, actor_name="Ada", **said
    )
    began = timezone.now() - timedelta(days=days_ago)
    run = Run.objects.create(
        conversation=conversation,
        agent=connector.agent,
        question=question,
        number=1,
        status=status,
        created_at=began,
        finished_at=began,
    )
    Message.objects.create(role="agent", kind="reply", run=run, rating=rating, **said)
    if tokens:
        run.attempts.create(
            inference=1,
            number=1,
            purpose="work",
            status="succeeded",
            model="m",
            request={},
            input_tokens=tokens,
            output_tokens=1,
        )
    return run


def line(page, name):
    found = re.search(rf'id="{name}">(.*?)</p>', page.text)
    return html.unescape(found[1]) if found else ""


def link_in(pattern, page):
    return html.unescape(re.search(pattern + r'.*?href="([^"]+)"', page.text, re.DOTALL)[1])


@pytest.fixture
def runs(connector):
    return [
        make_run(connector, "ada", rating="down"),
        make_run(connector, "ada", days_ago=2, rating="up"),
        make_run(connector, "ada", days_ago=9, rating="down"),
        make_run(connector, "bo", status="failed", rating="down", tokens=10),
        make_run(make_connector(connector.agent, name="Other"), "ada", tokens=1),
    ]


def test_each_figure_opens_what_it_counts(console, operator, agent, provider, runs):
    other = make_agent(provider)
    other.operators.add(operator)
    make_run(make_connector(other), "ada", rating="down")
    overview = console.get("/admin/charts/", {"agent": agent.pk, "days": 7})
    charts = {chart.name: chart for chart in overview.context["charts"]}
    for name, count in {"runs": 4, "failures": 1, "good_ratings": 1, "bad_ratings": 2}.items():
        listed = console.get(link_in(f'data-chart="{name}"', overview))
        assert (charts[name].headline, listed.context["cl"].result_count) == (str(count), count)
        assert not line(listed, "difference")
    assert charts["tokens"].note == "211 in, 4 out"
    assert line(console.get(charts["tokens"].url), "total") == "4 runs, with 211 tokens in and 4 out"
    (earlier, _) = (bar.url for bar in charts["tokens"].bars if bar.url)
    assert list(console.get(earlier).context["cl"].result_list) == [runs[1]]
    of_ada = console.get(link_in("Top actors", overview))
    assert (line(of_ada, "total"), line(of_ada, "difference")) == ("2 runs, with 200 tokens in and 2 out", "")
    assert "<small>Ada · ada</small>" in of_ada.text


def test_a_list_says_why_it_differs_from_its_figure(console, operator, provider, connector, runs):
    erase_conversation(runs[0].conversation_id)
    make_run(connector, "ada", status="cancelled", tokens=0)
    overview = console.get("/admin/charts/")
    everything = link_in('data-chart="runs"', overview)
    listed = console.get(everything)
    assert line(listed, "total") == "4 runs, with 111 tokens in and 3 out"
    assert line(listed, "difference") == (
        "The overview counts 5 runs, with 211 tokens in and 4 out. "
        "Its figures keep counting what has since been erased."
    )
    assert "only the runs that reached a model" in console.get(link_in("Top actors", overview)).text
    supported = make_agent(provider)
    supported.support.add(operator)
    make_run(make_connector(supported), "cy")
    assert "that you only support" in console.get(everything).text


@pytest.mark.parametrize("query", ["agent=x", "connection=x&actor=a", "to=soon", "actor=%00", "status=x"])
def test_a_filter_that_is_no_figures_matches_nothing(console, connector, query):
    make_run(connector, "ada")
    assert "Nothing matches" in console.get(f"{RUNS}?from=2020-01-01&{query}").text


def test_a_list_is_counted_only_so_far(console, connector, monkeypatch):
    Conversation.objects.bulk_create(
        Conversation(connector=connector, key=key, audience="shared") for key in range(57)
    )
    assert line(console.get("/admin/conversations/conversation/"), "total") == "57 conversations"
    monkeypatch.setattr(base, "COUNTED_ROWS", 55)
    assert line(console.get("/admin/conversations/conversation/"), "total") == "More than 55 conversations"


def test_see_all_keeps_the_agent_and_a_revoked_conversation_its_actor(console, operator, agent, provider):
    rows, other = furnish(agent, operator, "ada"), make_agent(provider)
    other.operators.add(operator)
    furnish(other, operator, "bo")
    see_all = link_in("Waiting for approval", console.get("/admin/", {"agent": agent.pk, "days": 14}))
    assert list(console.get(see_all).context["cl"].result_list) == [rows.approval]
    update(rows.conversation, revoked=True)
    assert re.search(r"Revoked</span> <a [^>]*>ada<", console.get("/admin/conversations/conversation/").text)
