-- Adds what a write changed: `was` is null for a new attempt. So writing the same usage twice counts it once.
CREATE OR REPLACE FUNCTION usage_count_attempt(was runtime_attempt, written runtime_attempt) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    INSERT INTO usage_dailyusage
        (agent_id, day, connector_id, actor_id, model, revision, runs, model_runs, input_tokens, output_tokens)
    SELECT run.agent_id, (run.created_at AT TIME ZONE 'UTC')::date, conversation.connector_id, question.actor_id,
        written.model, coalesce(turn.revision, 0), (was.id IS NULL AND earlier.models IS NULL)::integer,
        (was.id IS NULL AND array_position(earlier.models, written.model) IS NULL)::integer,
        coalesce(written.input_tokens, 0) - coalesce(was.input_tokens, 0),
        coalesce(written.output_tokens, 0) - coalesce(was.output_tokens, 0)
    FROM conversations_run run
    JOIN conversations_conversation conversation ON conversation.id = run.conversation_id
    JOIN conversations_message question ON question.id = run.question_id
    LEFT JOIN runtime_turn turn ON turn.run_id = run.id
    CROSS JOIN (
        SELECT array_agg(model) AS models FROM runtime_attempt
        WHERE run_id = written.run_id AND (inference, number) < (written.inference, written.number)
    ) earlier
    WHERE run.id = written.run_id;
END
$$;
