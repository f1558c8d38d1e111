import pytest

from apps.tools.models import ToolSource
from tests.support.api import Operator, code_of, history

SHOP = {"name": "shop", "url": "http://127.0.0.1:9/mcp"}


@pytest.fixture
def operator(agent):
    return Operator(agent)


@pytest.fixture
def path(agent):
    return f"/api/agents/{agent.slug}/tool-sources"


def test_headers_are_write_only_and_changes_of_policy_are_logged(operator, path, connector):
    created = operator.ok("POST", path, {**SHOP, "headers": {"Authorization": "Bearer first\n"}})
    item = f"{path}/{created['id']}"
    assert "headers" not in created and (created["enabled"], created["disclosure"]) == (True, "private")

    reader = {"connector_id": str(connector.id).upper(), "actor_id": "reader-7"}
    operator.ok("PATCH", item, {"disclosure": "listed", "actors": [reader], "approval_required": ["refund "]})
    source = ToolSource.objects.get(pk=created["id"])
    assert (source.headers, source.approval_required) == ({"Authorization": "Bearer first"}, ["refund"])
    usable = ToolSource.objects.usable_in(audience="private", connector_id=connector.id, actor_id="reader-7")
    assert usable.contains(source)
    assert history(source)[-1] == (
        operator.user,
        "Set disclosure to listed. Changed actors. Changed approval required. (API)",
    )


def test_a_malformed_policy_or_header_is_refused(operator, path, connector, settings):
    created = operator.ok("POST", path, SHOP)
    item = f"{path}/{created['id']}"
    for change, named in [
        ({"actors": [{"actor_id": "reader-7"}]}, "actors.0.connector_id: "),
        ({"actors": [{"connector_id": str(connector.id), "actor_id": 7}]}, "actors.0.actor_id: "),
        ({"actors": ["reader-7"]}, "actors.0: "),
        ({"approval_required": "refund"}, "approval_required: "),
        ({"headers": {"Authorization": "Bearer hidden\r\nX-Other: 1"}}, "headers: "),
    ]:
        message = operator.invalid("PATCH", item, change)
        assert message.startswith(named) and "hidden" not in message
    settings.FORMATION_ALLOW_PRIVATE_URLS = False
    assert "FORMATION_ALLOW_PRIVATE_URLS" in operator.invalid("POST", path, SHOP)
    assert operator.ok("GET", path)["results"] == [created]


def test_removing_a_source_keeps_its_rule_and_forgets_its_headers(operator, path):
    created = operator.ok("POST", path, {**SHOP, "disclosure": "nobody", "headers": {"X-Key": "k"}})
    operator.ok("DELETE", f"{path}/{created['id']}")
    assert code_of(operator.send("GET", f"{path}/{created['id']}")) == (404, "not_found")
    source = ToolSource.objects.get(pk=created["id"])
    assert (source.disclosure, source.headers) == ("nobody", {})
