import pytest
from cryptography.fernet import Fernet
from django.db import transaction

from apps.connectors.actions import rotate_secret
from apps.connectors.api import views
from apps.connectors.models import Connector
from tests.support.api import Operator, code_of, history
from tests.support.ledger import make_run
from tests.support.scratch import race

CREDENTIALS = {
    "slack": {"bot_token": "xoxb-1", "signing_secret": "signs"},
    "telegram": {"bot_token": "1:abc"},
    "teams": {"app_id": "app-1", "app_password": "hunter2", "tenant_id": "tenant-1"},
}


@pytest.fixture
def operator(agent):
    return Operator(agent)


@pytest.fixture
def path(agent):
    return f"/api/agents/{agent.slug}/connectors"


@pytest.fixture
def announced(monkeypatch, operator):
    """The kinds that platforms would have been told of. Nothing commits, so no worker takes a connection up."""
    kinds = []
    monkeypatch.setattr(views, "connection_saved", lambda connector, **_: kinds.append(connector.kind))
    with transaction.atomic():
        yield kinds
        transaction.set_rollback(True)


def add(operator, path, kind, **fields):
    created = operator.ok("POST", path, {"kind": kind, "name": "Chat", **CREDENTIALS.get(kind, {}), **fields})
    return created, f"{path}/{created['connector']['id']}"


def stored(created):
    return Connector.objects.get(pk=created["connector"]["id"])


def test_a_new_connection_is_buffered_and_shows_its_secret_once(operator, path):
    created, item = add(operator, path, "generic", webhook_url=" http://127.0.0.1:9/hook\n")
    connector = created["connector"]
    assert created["secret"] == stored(created).secret
    assert connector["webhook_url"] == "http://127.0.0.1:9/hook"
    switches = ("streaming_enabled", "progress_enabled", "streaming_scope", "commands_enabled")
    assert [connector[name] for name in switches] == [False, True, "all", False]
    assert operator.ok("GET", item) == operator.ok("PATCH", item, connector) == {"connector": connector}
    assert operator.ok("GET", path)["results"] == [connector]
    assert operator.send("GET", item)["Cache-Control"] == "private, no-store"


@pytest.mark.parametrize("kind", ["generic", "telegram"])
def test_streaming_code_is_off_until_it_is_patched_on(operator, path, kind):
    created, item = add(operator, path, kind)
    assert created["connector"]["stream_code"] is created["connector"]["stream_remarks"] is False
    assert operator.ok("PATCH", item, {"stream_remarks": True})["connector"]["stream_remarks"] is True
    assert operator.ok("PATCH", item, {"stream_code": True})["connector"]["stream_code"] is True
    operator.ok("PUT", f"{item}/streaming", {"enabled": True})
    assert stored(created).stream_code


def test_switches_survive_edits_and_rotation_and_each_change_is_logged(operator, path):
    created, item = add(operator, path, "generic")
    assert operator.ok("PUT", f"{item}/streaming", {"enabled": True})["status"] == "active"
    operator.ok("PATCH", item, {"commands_enabled": True, "name": "Chat"})
    made = operator.ok("POST", f"{item}/rotate")
    assert made["secret"] == stored(created).secret != created["secret"]
    chosen = operator.ok("POST", f"{item}/rotate", {"secret": "s" * 32 + "\n"})
    assert chosen["secret"] == stored(created).secret == "s" * 32
    assert chosen["connector"]["streaming_enabled"] and chosen["connector"]["commands_enabled"]
    for secret in ("s" * 31, "s" * 257, "s" * 32 + "\x00"):
        assert "secret: " in operator.invalid("POST", f"{item}/rotate", {"secret": secret})
    assert history(stored(created)) == [
        (operator.user, f"{message} (API)")
        for message in (
            "Added.",
            "Turned stream answers on.",
            "Turned let readers stop answers on.",
            *["Rotated the secret."] * 2,
        )
    ]


@pytest.mark.parametrize(("kind", "allowed"), [("slack", ["*"]), ("telegram", []), ("teams", ["*"])])
def test_a_platforms_credentials_are_required_and_write_only(operator, path, announced, kind, allowed):
    missing = operator.invalid("POST", path, {"kind": kind, "name": "Chat"})
    assert all(f"{name}: " in missing for name in CREDENTIALS[kind])
    created, item = add(operator, path, kind)
    assert not created["connector"].keys() & CREDENTIALS[kind].keys()
    assert created["connector"]["allowed_actors"] == allowed
    assert created["secret"] == (stored(created).secret if kind == "telegram" else None)

    operator.ok("PATCH", item, {"allowed_actors": [" 42\n"]})
    assert announced == [kind]
    name = next(iter(CREDENTIALS[kind]))
    operator.ok("PATCH", item, {name: " 2:new\r\n"})
    assert announced == [kind] * 2
    assert stored(created).credentials == {**CREDENTIALS[kind], name: "2:new"}
    assert stored(created).allowed_actors == ["42"]
    assert history(stored(created))[-1] == (operator.user, "Replaced credentials. (API)")

    assert operator.send("POST", f"{item}/rotate").status_code == (200 if kind == "telegram" else 400)
    assert len(announced) == (3 if kind == "telegram" else 2)


def test_an_empty_app_token_turns_socket_mode_off(operator, path, announced):
    created, item = add(operator, path, "slack", app_token="xapp-1")
    assert stored(created).credentials["app_token"] == "xapp-1"
    operator.ok("PATCH", item, {"app_token": ""})
    assert stored(created).credentials == CREDENTIALS["slack"]


@pytest.mark.parametrize("kind", ["slack", "teams"])
def test_omitted_streaming_options_keep_their_values(operator, path, announced, kind):
    _, item = add(operator, path, kind)
    operator.ok("PUT", f"{item}/streaming", {"enabled": True, "progress_enabled": False, "scope": "direct"})
    saved = operator.ok("PUT", f"{item}/streaming", {"enabled": False})["connector"]
    assert (saved["streaming_enabled"], saved["progress_enabled"], saved["streaming_scope"]) == (
        False,
        False,
        "direct",
    )
    assert operator.invalid("PUT", f"{item}/streaming", {}) == "enabled: This field is required."
    assert "direct, chats, all" in operator.invalid(
        "PUT", f"{item}/streaming", {"enabled": True, "scope": "dm"}
    )


@pytest.mark.parametrize("kind", ["generic", "telegram"])
def test_what_belongs_to_another_kind_is_refused(operator, path, announced, kind):
    created, item = add(operator, path, kind)
    for option in ({"scope": "all"}, {"progress_enabled": True}):
        assert "does not apply" in operator.invalid("PUT", f"{item}/streaming", {"enabled": True, **option})
    other = {"allowed_actors": ["*"]} if kind == "generic" else {"commands_enabled": True}
    for change in ({"streaming_scope": "direct"}, {"signing_secret": "signs"}, other):
        assert "does not apply" in operator.invalid("PATCH", item, change)
    assert "kind: " in operator.invalid("PATCH", item, {"kind": "slack"})
    assert operator.ok("GET", item)["connector"] == created["connector"]


def test_a_process_without_the_key_still_saves_and_can_replace_credentials(
    operator, path, announced, settings
):
    created, item = add(operator, path, "slack")
    keys = settings.FORMATION_ENCRYPTION_KEYS
    settings.FORMATION_ENCRYPTION_KEYS = [Fernet.generate_key().decode()]
    saved = operator.ok("PUT", f"{item}/streaming", {"enabled": True})
    assert saved["status"] == "saved_restart_required" and saved["connector"]["streaming_enabled"]
    assert "signing_secret: Send this too" in operator.invalid("PATCH", item, {"bot_token": "xoxb-2"})

    lacking, settings.FORMATION_ENCRYPTION_KEYS = settings.FORMATION_ENCRYPTION_KEYS, keys
    assert stored(created).credentials == CREDENTIALS["slack"]
    settings.FORMATION_ENCRYPTION_KEYS = lacking
    operator.ok("PATCH", item, CREDENTIALS["slack"])
    assert stored(created).credentials == CREDENTIALS["slack"]


def test_a_private_webhook_is_refused_unless_allowed(operator, path, settings):
    settings.FORMATION_ALLOW_PRIVATE_URLS = False
    wanted = {"kind": "generic", "name": "App", "webhook_url": "http://127.0.0.1:9/hook"}
    assert "FORMATION_ALLOW_PRIVATE_URLS" in operator.invalid("POST", path, wanted)
    assert operator.ok("GET", path)["results"] == []


def test_removing_a_connection_keeps_its_conversations(operator, path, agent, connector):
    run = make_run(connector)
    operator.ok("DELETE", f"{path}/{connector.id}")
    assert code_of(operator.send("POST", f"{path}/{connector.id}/rotate")) == (404, "not_found")
    assert operator.ok("GET", path)["results"] == []
    [kept] = operator.ok("GET", f"/api/agents/{agent.slug}/conversations")["results"]
    assert kept["id"] == str(run.conversation_id)


def test_an_edit_does_not_undo_a_rotation_beside_it(operator, path, connector):
    secret, _ = race(
        lambda: rotate_secret(connector),
        lambda: operator.ok("PATCH", f"{path}/{connector.id}", {"name": "New"}),
    )
    connector.refresh_from_db()
    assert (connector.name, connector.secret, connector.secret_version) == ("New", secret, 2)
