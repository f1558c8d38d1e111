"""What scripts/fuzz-api runs. The fuzzer makes URLs up, so there is no worker, and no name is resolved."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import django

SCHEMATHESIS = [sys.executable, "-m", "uv", "tool", "run", "--python", sys.executable, "schemathesis@4.32.5"]
CLOSED_PORT = "http://127.0.0.1:9/"
SERVER_ENV = {
    "FORMATION_ALLOW_PRIVATE_URLS": "true",
    "FORMATION_PUBLIC_URL": "",
    "FORMATION_SLACK_API_URL": CLOSED_PORT,
    "FORMATION_TELEGRAM_API_URL": CLOSED_PORT,
    "FORMATION_TEAMS_LOGIN_URL": CLOSED_PORT,
    "FORMATION_TEAMS_KEYS_URL": CLOSED_PORT,
    "FORMATION_STREAM_LIFETIME_SECONDS": "0.05",
}
OPTIONS = [
    *("--seed", "1", "--max-examples", "30", "--generation-database", "none", "--no-shrink"),
    *("--suppress-health-check", "all", "--request-timeout", "30", "--checks", "all"),
    # The hooks sign each request, so a header that the fuzzer meant to leave out would be sent all the same.
    *("--generation-with-security-parameters", "false"),
    # The schema cannot say that a model must exist, or which credentials a kind of connection needs.
    *("--exclude-checks", "positive_data_acceptance"),
]


def seed():
    """Real rows for the fuzzer to aim at."""
    from apps.agents.models import Agent, LanguageModel
    from tests.support.api import Operator
    from tests.support.cast import make_connector
    from tests.support.ledger import fill_ledger, make_run

    model, edited_model = (
        LanguageModel.objects.create(name=name, base_url=CLOSED_PORT, model="unused") for name in ("m1", "m2")
    )
    agent, edited_agent, app = (
        Agent.objects.create(slug=slug, name=slug, model=model) for slug in ("a1", "a2", "a3")
    )
    run = make_run(make_connector(agent), status="waiting_input")
    signer = make_connector(app, commands_enabled=True)
    own_run = make_run(signer)
    return {
        "token": Operator(is_superuser=True).token,
        "install": signer.id,
        "secret": signer.secret,
        "reader": {
            "conversation_key": own_run.conversation.key,
            "actor_id": "reader-7",
            "run_id": own_run.id,
        },
        "model": model.name,
        "agent": agent.slug,
        "edited": {"name": edited_model.name, "slug": edited_agent.slug},
        "ids": {
            "connectors": run.conversation.connector_id,
            "tool-sources": agent.tool_sources.create(name="shop", url=CLOSED_PORT).id,
            "conversations": run.conversation_id,
            "runs": run.id,
        },
        "approval": fill_ledger(run).id,
    }


def main():
    os.environ.update(SERVER_ENV, DJANGO_SETTINGS_MODULE="tests.settings")
    django.setup()
    from tests.support.stack import Stack

    with tempfile.TemporaryDirectory() as folder, Stack(Path(folder), **SERVER_ENV) as stack:
        env = {
            **os.environ,
            "SCHEMATHESIS_HOOKS": str(Path(__file__).with_name("hooks.py")),
            "FUZZ_ROWS": json.dumps(seed(), default=str),
        }
        command = [*SCHEMATHESIS, "run", f"{stack.web.start().url}/api/schema", *OPTIONS, *sys.argv[1:]]
        aimed = subprocess.run(
            [*command, "--phases=coverage,fuzzing"], env={**env, "FUZZ_AIM": "1"}, cwd=folder
        )
        blind = subprocess.run([*command, "--phases=fuzzing,stateful"], env=env, cwd=folder)
        errors = [line for line in stack.web.output().splitlines() if '"level": "ERROR"' in line]
    print(f"The server logged {len(errors)} errors.", *errors[:5], sep="\n")
    sys.exit(aimed.returncode or blind.returncode or bool(errors))


if __name__ == "__main__":
    main()
