"""A large history, stored as release 0.2.0 stored it, and its upgrade."""

import json
import time
from importlib import import_module
from typing import Any

from django.core.management import call_command
from django.db import connection, transaction

AGENTS = 10
RUNS_PER_CONVERSATION = 10
# The apps that hold the history stop at that release's last migration.
RELEASED = {
    "conversations": "0015",
    "streaming": "0007",
    "delivery": "0004",
    "runtime": "0008",
    "usage": "0003",
}
TOOLS = [{"name": f"tool_{n}", "description": "Looks something up. " * 8, "parameters": {}} for n in range(4)]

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
INSERT INTO runtime_turn (run_id, streaming, instructions, tools, source_errors, started_at, bodies_erased)
SELECT run_id, true, 'Be brief.', CASE WHEN old THEN '[]' ELSE %(tools)s::jsonb END, '{}', sent, old
FROM exchange, LATERAL (SELECT sent < now() - interval '30 days' AS old) retention;
SELECT setval('conversations_message_id_seq', max(id)) FROM conversations_message;
"""


def seed(messages: int, days: int) -> None:
    from django.contrib.auth.models import User

    from apps.agents.models import Agent, LanguageModel

    for target in (["auth"], ["agents"], ["connectors"], *RELEASED.items()):
        call_command("migrate", *target, verbosity=0)
    model = LanguageModel.objects.create(name="unused", base_url="http://127.0.0.1:9", model="unused")
    agents = [Agent.objects.create(slug=f"agent-{n}", name=f"Agent {n}", model=model) for n in range(AGENTS)]
    User.objects.create(username="superuser", is_staff=True, is_superuser=True)
    User.objects.create(username="busiest agent's", is_staff=True).agents.add(agents[0])
    User.objects.create(username="quietest agent's", is_staff=True).agents.add(agents[-1])
    parameters: dict[str, Any] = {
        "runs": messages // 2,
        "length": RUNS_PER_CONVERSATION,
        "days": days,
        "tools": json.dumps(TOOLS),
        "agents": AGENTS,
        "agent_ids": [agent.pk for agent in agents],
        "connectors": [agent.connectors.create(name="App").pk for agent in agents],
    }
    with connection.cursor() as cursor:
        with transaction.atomic():
            cursor.execute(SEED, parameters)
        cursor.execute("VACUUM ANALYZE")
        # The rows were loaded with triggers off.
        import_module("apps.usage.migrations.0003_fill").fill(None, connection.schema_editor())
        import_module("apps.streaming.migrations.0003_backfill").project_existing(
            None, connection.schema_editor()
        )
        cursor.execute("VACUUM ANALYZE")
        cursor.execute("CHECKPOINT")


def upgrade() -> None:
    began = time.perf_counter()
    call_command("migrate", verbosity=0)
    print(f"Migrating from 0.2.0 took {time.perf_counter() - began:.0f} s", flush=True)
    call_command("backfill_streams", "--check", verbosity=0)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
