-- Adds what a write changed: `was` is null for a new attempt. So writing the same usage twice counts it once.
CREATE OR REPLACE FUNCTION usage_count_attempt_v1(was runtime_attempt, written runtime_attempt) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    INSERT INTO usage_dailyusage
        (agent_id, day, connector_id, actor_id, model, runs, model_runs, input_tokens, output_tokens)
    SELECT run.agent_id, (run.created_at AT TIME ZONE 'UTC')::date, conversation.connector_id, question.actor_id,
        written.model, (was.id IS NULL AND earlier.models IS NULL)::integer,
        (was.id IS NULL AND array_position(earlier.models, written.model) IS NULL)::integer,
        coalesce(written.input_tokens, 0) - coalesce(was.input_tokens, 0),
        coalesce(written.output_tokens, 0) - coalesce(was.output_tokens, 0)
    FROM conversations_run run
    JOIN conversations_conversation conversation ON conversation.id = run.conversation_id
    JOIN conversations_message question ON question.id = run.question_id
    CROSS JOIN (
        SELECT array_agg(model) AS models FROM runtime_attempt
        WHERE run_id = written.run_id AND (inference, number) < (written.inference, written.number)
    ) earlier
    WHERE run.id = written.run_id;
END
$$;

-- Usage that arrives after an edit. Only a private conversation can be edited, so its actor is the one who asked.
CREATE OR REPLACE FUNCTION usage_count_removed_v1(was runtime_removedattempt, written runtime_removedattempt) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    INSERT INTO usage_dailyusage (agent_id, day, connector_id, actor_id, model, input_tokens, output_tokens)
    SELECT written.agent_id, (written.started_at AT TIME ZONE 'UTC')::date, connector_id, actor_id, written.model,
        coalesce(written.input_tokens, 0) - coalesce(was.input_tokens, 0),
        coalesce(written.output_tokens, 0) - coalesce(was.output_tokens, 0)
    FROM conversations_conversation WHERE id = written.conversation_id;
END
$$;

-- Counts one day of one agent afresh, from the runs that still exist. Each statement has one snapshot, in which it sees
-- a live write and the row that its trigger added, or neither. So nothing is counted twice, and no write waits.
CREATE OR REPLACE FUNCTION usage_fill_v1(agent uuid, filled date) RETURNS void LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    since timestamptz := filled::timestamp AT TIME ZONE 'UTC';
    until timestamptz := since + interval '24 hours';
BEGIN
    WITH replaced AS (DELETE FROM usage_dailyruns WHERE agent_id = agent AND day = filled)
    INSERT INTO usage_dailyruns (agent_id, day, band, runs, failures, first_word_ms, folded)
    SELECT agent, filled, usage_band_v1(waited), count(*), count(*) FILTER (WHERE status = 'failed'),
        coalesce(sum(waited), 0), true
    FROM conversations_run, usage_first_word_ms_v1(created_at, first_word_at) waited
    WHERE agent_id = agent AND created_at >= since AND created_at < until
    GROUP BY 3;

    WITH replaced AS (DELETE FROM usage_dailyusage WHERE agent_id = agent AND day = filled),
    spent AS (
        SELECT run.conversation_id, run.id AS run_id, attempt.*,
            (SELECT actor_id FROM conversations_message WHERE id = run.question_id) AS actor_id
        FROM conversations_run run, LATERAL (
            SELECT model, input_tokens, output_tokens, row_number() OVER (ORDER BY inference, number) = 1 AS is_first
            FROM runtime_attempt WHERE run_id = run.id
        ) attempt
        WHERE run.agent_id = agent AND run.created_at >= since AND run.created_at < until
        UNION ALL
        SELECT conversation_id, NULL, model, input_tokens, output_tokens, false,
            (SELECT actor_id FROM conversations_conversation WHERE id = conversation_id)
        FROM runtime_removedattempt WHERE agent_id = agent AND started_at >= since AND started_at < until
    )
    INSERT INTO usage_dailyusage
        (agent_id, day, connector_id, actor_id, model, runs, model_runs, input_tokens, output_tokens, folded)
    SELECT agent, filled, (SELECT connector_id FROM conversations_conversation WHERE id = conversation_id), actor_id,
        model, count(*) FILTER (WHERE is_first), count(DISTINCT run_id),
        coalesce(sum(input_tokens), 0), coalesce(sum(output_tokens), 0), true
    FROM spent GROUP BY 3, 4, 5;
END
$$;
