import os

import pytest
from django.core import checks

from formation.cli import new_secrets
from tests.support.forking import run_forked

BAD_SETTINGS = [
    ("FORMATION_ENCRYPTION_KEYS", ["hunter2"], "E001"),
    ("FORMATION_ENCRYPTION_KEYS", [], "E001"),
    ("FORMATION_DATABASE_POOL_SIZE", 0, "E002"),
    ("MESH_GENERIC_MAX_STREAMS_PER_INSTALL", -1, "E002"),
    ("FORMATION_RUN_LEDGER_RETENTION_DAYS", 10**9, "E002"),
    ("FORMATION_STREAM_HEARTBEAT_SECONDS", float("nan"), "E002"),
    ("FORMATION_PUBLIC_URL", "agents.example.com", "E003"),
    ("FORMATION_PUBLIC_URL", "https://agents.example.com?hunter2", "E003"),
    ("FORMATION_SLACK_API_URL", "", "E004"),
    ("FORMATION_ALLOWED_PRIVATE_HOSTS", ["tools", "http://me:hunter2@tools"], "E005"),
    ("FORMATION_METRICS_TOKEN", "hunter2", "W001"),
    ("FORMATION_PUBLIC_URL", "http://agents.example.com", "W004"),
    ("FORMATION_ALLOW_PRIVATE_URLS", True, "W005"),
    ("MESH_GENERIC_MAX_STREAMS_PER_INSTALL", 1000, "W006"),
]


@pytest.mark.parametrize(("name", "value", "code"), BAD_SETTINGS)
def test_a_bad_setting_is_named_with_a_remedy_and_no_secret(database, settings, name, value, code):
    settings.FORMATION_ALLOW_PRIVATE_URLS = False
    setattr(settings, name, value)
    ours = [
        check for check in checks.registry.registry.get_checks(True) if check.__module__.startswith("apps.")
    ]
    [found] = [message for check in ours for message in check(app_configs=None, databases=None)]
    assert found.id == f"formation.{code}" and name in found.msg and found.hint
    assert "hunter2" not in str(found)


def test_a_sound_production_set_up_passes_the_deploy_checks(database):
    env = {
        "PATH": os.environ["PATH"],
        "DATABASE_URL": "postgres://formation:password@127.0.0.1:9/formation",
        "FORMATION_PUBLIC_URL": "https://agents.example.com/",
        "TEMPORAL_ADDRESS": database.temporal.address,
        **new_secrets(),
    }
    checked = run_forked("check", "--deploy", "--fail-level", "WARNING", env=env)
    assert (checked.returncode, checked.stderr) == (0, "") and "no issues" in checked.stdout


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("DATABASE_URL", "mysql://root:hunter2@127.0.0.1/x"),
        ("DATABASE_URL", "postgres://root:p@hunter2@127.0.0.1/x"),
        ("FORMATION_LISTEN_DATABASE_URL", "postgres://root:p/hunter2@127.0.0.1/x"),
    ],
)
def test_a_misread_database_url_stops_start_up_and_is_not_quoted(name, url):
    env = {"DATABASE_URL": "postgres://127.0.0.1:9/x", name: url, **new_secrets()}
    checked = run_forked("check", env=env)
    assert checked.stderr.startswith(f"{name} must be") and "hunter2" not in checked.stderr
