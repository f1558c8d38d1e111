"""What a run's page and the runs API say about a real turn's requests."""

import html
import json

from apps.conversations.models import Run
from formation.admin.display import url_of
from tests.support.cast import update
from tests.support.provider import Call


def test_an_answer_without_the_handoff_is_explained(reader, provider, agent, connector, source, root_console):
    provider.script("At once.")
    provider.script(Call("begin_answer"))
    provider.script("Streamed.")
    skipped, streamed = (Run.objects.get(pk=reader.ask("Hi", key)[0]["id"]) for key in ("q1", "q2"))
    page = root_console.get(url_of(skipped)).text
    assert "answered without calling begin_answer" in page and "Require handoff" in page
    assert "begin_answer." not in root_console.get(url_of(streamed)).text

    shown = root_console.get(url_of(streamed, "request_body"), {"attempt": streamed.attempts.last().pk}).text
    body = html.unescape(shown.strip().removeprefix("<pre>").removesuffix("</pre>"))
    assert json.loads(body) == provider.requests[-1]

    page = root_console.get(url_of(connector)).text
    assert all(text in page for text in ("1 of the last 2 answers", "#id_stream_remarks", "Require handoff"))
    for row, remedy in ((connector, "stream_remarks"), (agent.model, "require_handoff")):
        update(row, **{remedy: True})
        assert "arrived whole" not in root_console.get(url_of(connector)).text
        update(row, **{remedy: False})


def test_tools_that_fill_the_window_are_named_as_the_cause(reader, provider, source, tools, console):
    provider.context_window = 1000
    long, _ = reader.ask("x" * 50_000, "long")
    tools.define("wordy", description="word " * 2000, inputSchema={})
    update(source, listed_at=None, listing=None)
    short, _ = reader.ask("Hi", "short")
    assert (long["error"]["reason"], short["error"]["reason"]) == ("context_overflow", "agent_too_large")
    for run, advised in ((long, False), (short, True)):
        assert ("offer fewer tools" in console.get(url_of(Run.objects.get(pk=run["id"]))).text) is advised


def test_a_refused_reply_is_shown_as_failed_with_its_rule(reader, provider, agent, source, console):
    provider.script(Call("begin_answer"))
    provider.script('<tool_call>{"name": "begin_answer"}</tool_call>')
    provider.script("Qwen wraps its notes in <think> and </think> tags.")
    run = Run.objects.get(pk=reader.ask()[0]["id"])
    _, refused, trimmed = console.get(f"/api/agents/{agent.slug}/runs/{run.pk}").json()["attempts"]
    assert (refused["status"], refused["rejection_rule"]) == ("failed", "tool_call_as_text")
    assert (trimmed["status"], trimmed["rejection_rule"], bool(trimmed["removed"])) == (
        "succeeded",
        None,
        True,
    )
    page = html.unescape(console.get(url_of(run)).text)
    assert all(text in page for text in ("<code>tool_call_as_text</code>", "Answer mode", trimmed["removed"]))


def test_an_answer_that_the_default_guard_held_back_links_to_the_switch(reader, provider, connector, console):
    steps = "Then wait until every instance is healthy. " * 10
    provider.script(f"Run `acme deploy` first. {steps}")
    provider.script(f"{steps}Last, run `acme deploy`.")
    held, streamed = (Run.objects.get(pk=reader.ask("How?", key)[0]["id"]) for key in ("q1", "q2"))
    assert f'href="{url_of(connector)}#id_stream_code"' in console.get(url_of(held)).text
    assert "Stream code too" not in console.get(url_of(streamed)).text
    update(connector, stream_code=True)
    assert "has been turned on since" in console.get(url_of(held)).text
