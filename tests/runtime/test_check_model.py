from apps.runtime.check_model import check_model
from tests.support.provider import Call, HttpError


def test_a_working_model_passes_the_request_and_the_handoff(agent, provider):
    provider.script("Hello there")
    provider.script(Call("begin_answer", {}))
    provider.script("Hello again")
    request, handoff = check_model(agent.model)
    assert (request.ok, handoff.ok) == (True, True)
    assert "Hello there" in request.message


def test_a_refused_handoff_names_the_setting(agent, provider):
    provider.script("Hello there")
    provider.script(Call("begin_answer", {}))
    provider.script(HttpError(400, "toolConfig must be defined"))
    _, handoff = check_model(agent.model)
    assert not handoff.ok
    assert "answer_mode" in handoff.message


def test_a_wrong_key_is_reported_without_the_key(agent):
    agent.model.api_key = "sk-wrong"
    [finding] = check_model(agent.model)
    assert not finding.ok
    assert "401" in finding.message
    assert "sk-wrong" not in finding.message


def test_a_server_that_refuses_an_optional_field_passes(agent, provider):
    agent.model.model = "refuses-stream-options"
    provider.refused_fields = {"stream_options"}
    provider.script("Hello there")
    provider.script(Call("begin_answer", {}))
    provider.script("Hello again")
    assert [finding.ok for finding in check_model(agent.model)] == [True, True]
