"""Time the admin's lists and overview over a large history, on a Postgres of its own. Linux only.

python -m benchmarks.admin_lists --messages 1000000
"""

import argparse
import os
import statistics
import tempfile
import time
from importlib import import_module
from pathlib import Path
from typing import Any

import django
from django.core.management import call_command
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext

from apps.devstack.services import Postgres
from formation.cli import new_secrets

AGENTS = 10
RUNS_PER_CONVERSATION = 10
REPEATS = 3

# Half of all conversations are the first agent's, a quarter the second's, and so on. One run in 50 fails.
SEED = """
SET LOCAL session_replication_role = replica;
CREATE TEMPORARY TABLE exchange ON COMMIT DROP AS
SELECT n, md5('run' || n)::uuid AS run_id, md5(chat::text)::uuid AS conversation_id, chat,
    n %% %(length)s + 1 AS number, least(%(agents)s, 1 + log(2, chat & -chat))::integer AS owner,
    now() - %(days)s * interval '1 day' * (1 - n::float / %(runs)s) AS sent, n %% 50 = 7 AS failed
FROM generate_series(0, %(runs)s - 1) n, LATERAL (SELECT n / %(length)s + 1 AS chat) numbered;

INSERT INTO conversations_conversation
    (id, connector_id, key, audience, actor_id, scope, revoked, created_at, updated_at)
SELECT conversation_id, (%(connectors)s::uuid[])[owner], 'chat-' || chat, 'private', 'reader-' || chat / 3,
    'direct', false, sent, sent
FROM exchange WHERE number = 1;
INSERT INTO conversations_message
    (id, conversation_id, kind, key, run_id, actor_id, actor_name, text, format, created_at)
SELECT 2 * n + reply + 1, conversation_id, (ARRAY['message', 'reply'])[reply + 1], 'q' || number,
    CASE reply WHEN 1 THEN run_id END, 'reader-' || chat / 3, 'Reader',
    repeat(run_id::text, 2 + 10 * reply), 'plain',
    sent + reply * interval '1 second'
FROM exchange, generate_series(0, 1) reply;
INSERT INTO conversations_run
    (id, conversation_id, agent_id, question_id, number, status, error, created_at, first_word_at, finished_at)
SELECT run_id, conversation_id, (%(agent_ids)s::uuid[])[owner], 2 * n + 1, number,
    CASE WHEN failed THEN 'failed' ELSE 'completed' END, CASE WHEN failed THEN 'provider_error' ELSE '' END,
    sent, sent + (200 + n %% 997) * interval '1 ms', sent + interval '3 seconds'
FROM exchange;
INSERT INTO runtime_attempt (
    id, run_id, inference, number, purpose, model, status, request, error, error_detail, rejection,
    input_tokens, output_tokens, started_at, finished_at
)
SELECT run_id, run_id, 1, 1, 'answer', 'model', 'succeeded', to_jsonb(repeat(run_id::text, 10)), '', '', '',
    500 + n %% 311, 100 + n %% 97, sent, sent + interval '3 seconds'
FROM exchange;
INSERT INTO delivery_delivery
    (id, conversation_id, run_id, kind, status, tries, error, created_at, give_up_at, finished_at)
SELECT run_id, conversation_id, run_id, 'reply', 'delivered', 1, '', sent + interval '3 seconds', sent,
    sent + interval '4 seconds'
FROM exchange;
SELECT setval('conversations_message_id_seq', max(id)) FROM conversations_message;
"""

PAGES = {
    "Overview": "",
    "Its charts, 7 days": "charts/",
    "Its charts, 30 days": "charts/?days=30",
    "Agents": "agents/agent/",
    "Conversations": "conversations/conversation/",
    "Conversations, by key": "conversations/conversation/?q=chat-512",
    "Runs": "conversations/run/",
    "Runs, page 15": "conversations/run/?p=15",
    "Runs, failed": "conversations/run/?status=failed",
    "Runs, with a status that none has": "conversations/run/?status=cancelled",
    "Runs, by actor": "conversations/run/?q=reader-170",
    "Deliveries": "delivery/delivery/",
    "Deliveries, failed (none)": "delivery/delivery/?status=failed",
    "Playground": "playground/",
}


def seed(messages: int, days: int) -> None:
    from django.contrib.auth.models import User

    from apps.agents.models import Agent, LanguageModel

    call_command("migrate", verbosity=0)
    model = LanguageModel.objects.create(name="unused", base_url="http://127.0.0.1:9", model="unused")
    agents = [Agent.objects.create(slug=f"agent-{n}", name=f"Agent {n}", model=model) for n in range(AGENTS)]
    User.objects.create(username="superuser", is_staff=True, is_superuser=True)
    User.objects.create(username="busiest agent's", is_staff=True).agents.add(agents[0])
    User.objects.create(username="quietest agent's", is_staff=True).agents.add(agents[-1])
    parameters: dict[str, Any] = {
        "runs": messages // 2,
        "length": RUNS_PER_CONVERSATION,
        "days": days,
        "agents": AGENTS,
        "agent_ids": [agent.pk for agent in agents],
        "connectors": [agent.connectors.create(name="App").pk for agent in agents],
    }
    with connection.cursor() as cursor:
        with transaction.atomic():
            cursor.execute(SEED, parameters)
        cursor.execute("VACUUM ANALYZE")
        # The rows were loaded with triggers off.
        began = time.perf_counter()
        import_module("apps.usage.migrations.0003_fill").fill(None, connection.schema_editor())
        print(f"Filling the roll-ups, as the migration does, took {time.perf_counter() - began:.0f} s")
        cursor.execute("VACUUM ANALYZE usage_dailyusage, usage_dailyruns")


def measure() -> None:
    from django.contrib.auth.models import User

    clients = {user: Client(headers={"Host": "localhost"}) for user in User.objects.order_by("pk")}
    for user, client in clients.items():
        client.force_login(user)
    with connection.cursor() as cursor:
        # One backend then does all of Postgres's work, so its CPU time is the whole.
        cursor.execute("SET max_parallel_workers_per_gather = 0")
    print(f"Median of {REPEATS}, in ms: elapsed / CPU time of Python and Postgres (queries)")
    print(" " * 36, *(f"{user.username:>20}" for user in clients))
    for name, path in PAGES.items():
        print(
            f"{name:36}",
            *(f"{_time(client, f'/admin/{path}'):>20}" for client in clients.values()),
            flush=True,
        )


def _clocks() -> tuple[float, float]:
    backend = Path(f"/proc/{connection.connection.info.backend_pid}/schedstat")
    return time.perf_counter(), time.process_time() + int(backend.read_text().split()[0]) / 1e9


def _time(client: Client, url: str) -> str:
    timings = []
    for _ in range(REPEATS):
        before = _clocks()
        with CaptureQueriesContext(connection) as queries:
            status = client.get(url).status_code
        timings.append([1000 * (end - start) for start, end in zip(before, _clocks(), strict=True)])
    elapsed, cpu = map(statistics.median, zip(*timings, strict=True))
    return f"{elapsed:.0f} / {cpu:.0f} ({len(queries)})" if status == 200 else f"HTTP {status}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--days", type=int, default=90, help="The span of the history.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Postgres(Path(folder)) as postgres:
        os.environ.update(
            new_secrets(), DATABASE_URL=postgres.url, DJANGO_SETTINGS_MODULE="formation.settings"
        )
        django.setup()
        seed(options.messages, options.days)
        measure()
        connection.close_pool()


if __name__ == "__main__":
    main()
