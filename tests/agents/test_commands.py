import io

import pytest
from cryptography.fernet import Fernet
from django.contrib.auth.models import User
from django.core import checks
from django.core.management import CommandError, call_command
from django.test import Client

from apps.connectors.actions import rotate_secret
from tests.support.cast import make_agent, make_connector, unique, update
from tests.support.scratch import race, scratch_database, sql

NEW_KEY = Fernet.generate_key().decode()


@pytest.fixture
def connector(database, provider):
    with scratch_database(database):
        yield make_connector(make_agent(provider), credentials={"spare": "kept"})


def run(*arguments):
    output = io.StringIO()
    call_command(*arguments, stdout=output, stderr=output)
    return output.getvalue()


def test_create_token_prints_only_a_working_token_and_stores_only_its_hash(database):
    user = User.objects.create(username=unique("operator"))
    [token] = run("create_token", f"{user.username}\n", "--name", "CI").splitlines()
    assert Client().get("/api/agents", headers={"Authorization": f"Bearer {token}"}).status_code == 200
    assert token not in str(sql("SELECT * FROM agents_apitoken WHERE user_id = %s", user.pk))

    update(user, is_active=False)
    with pytest.raises(CommandError, match="inactive"):
        run("create_token", user.username)
    with pytest.raises(CommandError, match="createsuperuser"):
        run("create_token", "nobody-of-this-name")
    assert [token.name for token in user.api_tokens.all()] == ["CI"]


def test_after_reencrypt_the_old_key_can_go(connector, provider, settings):
    source = connector.agent.tool_sources.create(
        name="shop", url="http://127.0.0.1:9", headers={"X-Key": "k"}
    )
    model, secret = connector.agent.model, connector.secret
    settings.FORMATION_ENCRYPTION_KEYS = [NEW_KEY, *settings.FORMATION_ENCRYPTION_KEYS]
    assert run("reencrypt") == "Credentials rewritten: 4.\n"

    settings.FORMATION_ENCRYPTION_KEYS = [NEW_KEY]
    for row in (source, model, connector):
        row.refresh_from_db()
    assert (source.headers, model.api_key) == ({"X-Key": "k"}, provider.api_key)
    assert (connector.secret, connector.secret_version, connector.credentials) == (
        secret,
        1,
        {"spare": "kept"},
    )


def test_reencrypt_does_not_undo_a_rotation_beside_it(connector):
    secret, _ = race(lambda: rotate_secret(connector), lambda: run("reencrypt"))
    connector.refresh_from_db()
    assert connector.secret == secret


def test_a_credential_that_no_key_reads_is_named_and_left_alone(connector, settings):
    def warnings():
        found = checks.run_checks(tags=["database"], databases=["default"], include_deployment_checks=True)
        return {warning.id for warning in found}

    assert warnings() == set()
    before = sql("SELECT secret, credentials FROM connectors_connector")
    settings.FORMATION_ENCRYPTION_KEYS = [NEW_KEY]
    assert warnings() == {"formation.W002"}
    update(connector.agent.model, api_key="entered again")

    output = io.StringIO()
    with pytest.raises(CommandError, match="left as they were: 2"):
        call_command("reencrypt", stdout=output, stderr=output)
    assert (
        f"secret of connection {connector.id}" in output.getvalue() and "rewritten: 1." in output.getvalue()
    )
    assert sql("SELECT secret, credentials FROM connectors_connector") == before
