"""A provider's quirks, through a whole run."""

import json

from apps.runtime.models import Attempt
from tests.support.cast import update
from tests.support.feed import text_of
from tests.support.provider import Cut, HttpError, Ollama, Raw


def test_a_refused_field_is_learned_once_for_every_worker(reader, provider, agent):
    provider.refused_fields = {"stream_options"}
    provider.respond = lambda body: ["Done"]
    run, _ = reader.ask()
    statuses = Attempt.objects.filter(run=run["id"]).values_list("status", flat=True)
    assert (run["status"], list(statuses)) == ("completed", ["failed", "succeeded"])
    reader.ask(message_id="q2")
    # No worker keeps it for itself: the model's row alone decides.
    update(agent.model, learned={})
    reader.ask(message_id="q3")
    assert ["stream_options" in body for body in provider.requests] == [True, False, False, True, False]


def test_a_firewalls_refusal_of_one_message_spares_the_next(reader, provider):
    page = Raw(b"<!DOCTYPE html><title>Blocked</title>", status=403, headers={"Content-Type": "text/html"})
    provider.respond = lambda body: [page, Cut()] if "DROP TABLE" in json.dumps(body) else ["Hello"]
    run, _ = reader.ask("What does DROP TABLE do?")
    assert run["error"] == {"code": "provider_error", "reason": "content_filtered"}
    assert reader.ask(message_id="q2")[0]["status"] == "completed"


def test_a_schema_that_the_server_refuses_costs_one_attempt(reader, provider, agent):
    update(agent, reply_schema={"type": "object", "properties": {"hour": {"type": "integer"}}})
    provider.script(HttpError(400, "This response_format type is unavailable now"))
    provider.respond = lambda body: ['{"hour": 6}']
    assert [reader.ask(message_id=key)[0]["status"] for key in "ab"] == ["completed"] * 2
    assert ["response_format" in body for body in provider.requests] == [True, False, False]


def test_an_envelope_after_reasoning_is_not_constrained_and_loses_its_fence(reader, provider, agent):
    update(agent, reply_schema={"type": "object", "properties": {"hour": {"type": "integer"}}})
    update(agent.model, starts_in_reasoning=True)
    provider.script('At six.</think>\n```json\n{"hour": 6}\n```')
    assert text_of(reader.ask()[1].state, "reply:q1") == '{"hour": 6}'
    assert "response_format" not in provider.requests[0]


def test_a_conversation_stays_inside_ollamas_window(reader, provider):
    provider.ollama = Ollama(window=1000)
    provider.respond = lambda body: ["Noted"]
    for key in "abcd":
        assert text_of(reader.ask(f"{key}tide " * 350, message_id=key)[1].state, f"reply:{key}") == "Noted"
    run, _ = reader.ask("tide " * 1200, message_id="long")
    assert run["error"] == {"code": "provider_error", "reason": "context_overflow"}
    assert (provider.ollama.cut, len(provider.requests)) == ([], 4)
