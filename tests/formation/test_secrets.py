"""Credentials at rest, in logs and on the way out."""

import json
import logging
import subprocess
import sys

import pytest
from cryptography.fernet import Fernet
from django.core.exceptions import ValidationError
from django.db import connection

from apps.connectors.actions import can_load
from apps.connectors.models import Connector
from formation.logs import Formatter, log_ids
from formation.outbound import PrivateAddress, outbound_client, validate_outbound_url
from tests.support.feed import http


def test_credentials_are_encrypted_and_any_listed_key_reads_them(connector, provider, settings):
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT c::text || m::text FROM connectors_connector c, agents_languagemodel m LIMIT 500"
        )
        stored = str(cursor.fetchall())
    assert connector.secret not in stored
    assert provider.api_key not in stored

    old_keys, new_key = settings.FORMATION_ENCRYPTION_KEYS, Fernet.generate_key().decode()
    settings.FORMATION_ENCRYPTION_KEYS = [new_key]
    keyless = Connector.objects.get(pk=connector.pk)
    assert not can_load(keyless)
    keyless.save()
    settings.FORMATION_ENCRYPTION_KEYS = [new_key, *old_keys]
    assert Connector.objects.get(pk=connector.pk).secret == connector.secret


@pytest.mark.parametrize("name", ["SECRET_KEY", "FORMATION_ENCRYPTION_KEYS", "MESH_GENERIC_MAX_STREAMS"])
def test_an_empty_secret_or_number_stops_start_up_and_is_named(database, name):
    started = database.manage("serve", **{name: ""})
    assert started.returncode == 1
    assert started.stderr.startswith(name)
    assert "Traceback" not in started.stderr


def test_secrets_are_taken_as_openssl_and_django_make_them(database):
    secrets = {"FORMATION_ENCRYPTION_KEYS": "+/" * 21 + "A=", "SECRET_KEY": "$" + "abcdefghij" * 5}
    checked = database.manage("check", **secrets)
    assert checked.returncode == 0, checked.stderr


def test_a_log_line_has_ids_and_stacks_but_no_exception_message():
    private = "private " + "text"
    try:
        try:
            raise KeyError(private)
        except KeyError as cause:
            raise ExceptionGroup(private, [ValueError(private)]) from cause
    except ExceptionGroup:
        record = logging.LogRecord("apps.x", logging.ERROR, "", 0, "It failed", (), sys.exc_info())
    with log_ids(run_id="run-1"):
        line = json.loads(Formatter(as_json=True).format(record))
    assert (line["message"], line["run_id"]) == ("It failed", "run-1")
    assert "KeyError" in line["exception"] and "ValueError" in line["exception"]
    assert private not in str(line)


async def test_private_urls_are_refused_on_save_and_on_use(settings, webhook):
    settings.FORMATION_ALLOW_PRIVATE_URLS = False
    for url in (
        webhook.url,
        "http://localhost/",
        "http://[::1]/",
        "http://[::ffff:127.0.0.1]/",
        "http://2130706433/",
    ):
        with pytest.raises(ValidationError, match="FORMATION_ALLOW_PRIVATE_URLS"):
            validate_outbound_url(url)
    async with outbound_client() as client:
        with pytest.raises(PrivateAddress):
            await client.post(webhook.url, json={})
    assert not webhook.tries


def test_probes_are_open_and_metrics_need_the_token(stack):
    assert [http.get(f"{stack.web.url}/{probe}").status_code for probe in ("healthz", "readyz")] == [200, 200]
    for process in (stack.web, stack.worker):
        assert http.get(process.metrics_url, headers={"Authorization": "Bearer wrong"}).status_code == 401
        assert process.metric("process_resident_memory_bytes") > 0


def test_the_web_process_loads_no_model_or_tool_library(database):
    """Each takes seconds to import, which every start and every command would pay."""
    script = "import sys, formation.asgi, formation.urls; print({'openai', 'mcp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], env=database.env, text=True) == "set()\n"
