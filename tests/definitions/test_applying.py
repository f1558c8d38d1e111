import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from apps.agents.models import Agent
from apps.connectors.models import Connector
from apps.definitions.documents import fields_of
from apps.definitions.models import revised_fields
from apps.tools.models import ToolSource
from tests.support.api import Operator, code_of, history
from tests.support.cast import make_connector, make_source, unique, update

SECRET = "s" * 32
FILE = """\
slug: {slug}
name: Helper
instructions: |
  Keep ${{TOKEN}} as it is.
model: {model}
tool_sources:
  - name: shop
    url: {url}
    headers:
      Authorization: Bearer ${{TOKEN}}
      X-Team: ${{TEAM}}
    approval_required: [refund]
    disclosure: listed
    actors:
      - {{connection: App, actor_id: "7"}}
connections:
  - name: App
    kind: generic
    secret: ${{APP_SECRET}}
  - name: Slack
    kind: slack
    bot_token: ${{TOKEN}}
    signing_secret: ${{TEAM}}
"""


def manage(*arguments):
    call_command(*arguments, stdout=(output := StringIO()))
    return output.getvalue()


@pytest.fixture
def apply(tmp_path, monkeypatch):
    def apply(text, *options, **variables):
        (file := tmp_path / "agent.yaml").write_text(text)
        with monkeypatch.context() as patch:
            for name in ("TOKEN", "TEAM", "APP_SECRET"):
                patch.setenv(name, variables.get(name, ""))
            return manage("apply_agent", file, *options)

    yield apply
    # Workers of later tests would look after them.
    Connector.objects.filter(name="Slack", agent__name="Helper").delete()


@pytest.fixture
def slug():
    return unique("applied")


@pytest.fixture
def text(agent, tools, slug):
    return FILE.format(slug=slug, model=agent.model.name, url=tools.url)


SET = {"TOKEN": "xoxb-hush\n", "TEAM": "hush-team", "APP_SECRET": SECRET}


def test_a_file_makes_an_agent_once_and_its_export_makes_the_same_one(apply, text, slug):
    assert "dry run" in apply(text, "--dry-run", **SET)
    assert not Agent.objects.filter(slug=slug).exists()
    printed = apply(text, **SET)
    made = Agent.objects.get(slug=slug)
    app, source = made.connectors.get(name="App"), made.tool_sources.get()
    assert (made.instructions, app.secret) == ("Keep ${TOKEN} as it is.\n", SECRET)
    assert source.headers == {"Authorization": "Bearer xoxb-hush", "X-Team": "hush-team"}
    assert source.actors == [{"connector_id": str(app.pk), "actor_id": "7"}] and str(app.pk) in printed

    exported = manage("export_agent", slug)
    for again in (apply(text, **SET), apply(text), apply(text, TEAM="hush-team"), apply(exported)):
        assert again.endswith("No changes.\n")
    assert vars(made.tool_sources.get())["headers"] == vars(source)["headers"]
    assert made.connectors.get(name="App").secret_version == app.secret_version

    rotated = apply(text, TEAM="hush-new")
    assert made.tool_sources.get().headers == {"Authorization": "Bearer xoxb-hush", "X-Team": "hush-new"}
    [revision] = made.revisions.all()
    assert revision.author == "apply_agent" and "tool_sources.shop.headers" in rotated
    for shown in (printed, exported, rotated, json.dumps(revision.settings)):
        assert "hush" not in shown and SECRET not in shown and "gAAAA" not in shown


def test_a_refused_file_changes_nothing_and_names_its_line(apply, text, slug, agent):
    with pytest.raises(CommandError, match=r"line 22: connections.1.bot_token: .* Set the variable TOKEN"):
        apply(text)
    assert not Agent.objects.filter(slug=slug).exists()
    apply(text, **SET)
    before = manage("export_agent", slug)
    for old, new, says in [
        ("[refund]", "[refnud]", "line 12: .*“refnud” matches no tool. The server lists: lookup, refund"),
        ("disclosure:", "disclosur:", "line 13: tool_sources.0.disclosur: There is no such field"),
        (agent.model.name, "missing", "line 5: model: No model has this name"),
        ("kind: generic", "stream_code: no", "line 18: .*Write true or false"),
        ("name: Slack", "name: App", "line 20: .*An earlier connection has this name"),
        ("connection: App", "connection: Gone", "line 15: .*exactly one"),
        ("127.0.0.1", "${HOST}", "line 8: .*Only a secret may be a variable"),
        # One header is given again, but the other would be carried along.
        ("127.0.0.1", "localhost", "line 8: .*another origin"),
    ]:
        with pytest.raises(CommandError, match=rf"agent.yaml, {says}"):
            apply(text.replace("Helper", "Changed").replace(old, new), TEAM="again")
    with pytest.raises(CommandError, match="does not operate"):
        apply(text, "--user", Operator().user.username)
    assert manage("export_agent", slug) == before


def test_put_keeps_secrets_and_connections_and_disables_a_source_that_it_lacks(
    agent, connector, source, monkeypatch
):
    update(source, headers={"Authorization": "hush"})
    operator, path = Operator(agent), f"/api/agents/{agent.slug}/definition"
    document = operator.ok("GET", path)
    monkeypatch.setenv(document["tool_sources"][0]["headers"]["Authorization"][2:-1], "the server's own")
    assert "hush" not in str(document) and operator.ok("PUT", path, document) == {"changes": []}

    for query in ("?dry_run=true", ""):
        changes = operator.ok("PUT", path + query, {"instructions": "New."})["changes"]
        assert [(each["path"], each["after"]) for each in changes] == [
            ("instructions", "New."),
            ("tool_sources.shop.enabled", False),
        ]
    assert history(agent) == [(operator.user, "Applied a definition: changed instructions.")]
    operator.ok("PUT", path, document)
    assert operator.ok("GET", path) == document
    assert (agent.tool_sources.get().headers, agent.connectors.get().secret) == (
        source.headers,
        connector.secret,
    )
    assert "dryrun" in operator.invalid("PUT", f"{path}?dryrun=true", document)
    assert "twice" in operator.invalid("PUT", path, b'{"name": "a", "name": "b"}')
    assert "slug" in operator.invalid("PUT", path, {"slug": "other"})


def test_put_keeps_to_its_callers_rights(agent):
    outsider, support = Operator(), Operator()
    agent.support.add(support.user)
    for who, refusal in ((outsider, (404, "not_found")), (support, (403, "forbidden"))):
        for method, route in [("GET", "definition"), ("PUT", "definition"), ("POST", "revisions/1/restore")]:
            assert code_of(who.send(method, f"/api/agents/{agent.slug}/{route}", {})) == refusal
    path, own = f"/api/agents/{unique('own')}/definition", {"name": "Own", "model": agent.model.name}
    assert "operators" in outsider.invalid("PUT", path, own | {"operators": []})
    assert outsider.ok("PUT", path, own)["changes"][0]["action"] == "added"
    assert outsider.user.agents.get().name == "Own"


def test_a_source_that_acts_as_each_person_is_judged_by_its_last_listing(agent, source, tools):
    operator, path = Operator(agent), f"/api/agents/{agent.slug}/definition"
    document = {"tool_sources": [{"name": "shop", "auth": "per_actor", "approval_required": ["pay"]}]}
    assert "not checked" in operator.ok("PUT", path, document)["notes"][0]
    update(source, last_listing={"tools": {"refund": False}})
    assert "Its last listing has: refund." in operator.invalid("PUT", path, document)
    assert tools.requests == 0


def test_a_new_name_must_be_free_but_old_twins_can_still_be_edited(agent, connector, source, tools):
    operator, routes = Operator(agent), f"/api/agents/{agent.slug}"
    assert "already has" in operator.invalid(
        "POST", f"{routes}/tool-sources", {"name": "shop", "url": tools.url}
    )
    assert "already has" in operator.invalid(
        "POST", f"{routes}/connectors", {"name": "App", "kind": "generic"}
    )
    make_connector(agent), make_source(agent, tools)
    operator.ok("PATCH", f"{routes}/tool-sources/{source.pk}", {"name": "shop", "enabled": False})
    assert "Rename them" in operator.invalid(
        "PUT", f"{routes}/definition", {"connections": [{"name": "App"}]}
    )


@pytest.mark.parametrize("model", [Agent, ToolSource, Connector])
def test_a_revision_holds_only_what_a_document_can_put_back(model):
    readable = {name for name, field in fields_of(model).items() if not field.write_only}
    assert {field.name for field in revised_fields(model)} <= readable
