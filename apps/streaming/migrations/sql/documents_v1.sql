-- The wire shapes of messages and runs. Snapshots and events both carry these documents unchanged.

CREATE FUNCTION message_document_v1(
    message_id text, actor_id text, actor_kind text, actor_name text, status text, body text, format text,
    created_at timestamptz, run_id uuid, attempt_id uuid
) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_strip_nulls(jsonb_build_object(
        'id', message_id,
        'actor', jsonb_build_object('id', actor_id, 'kind', actor_kind, 'name', actor_name),
        'status', status,
        'parts', jsonb_build_array(jsonb_build_object(
            'id', 'text', 'kind', 'text', 'text', body, 'format', format, 'streaming', status = 'streaming'
        )),
        'createdAt', to_char(created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'),
        'runId', run_id,
        'attemptId', attempt_id
    ))
$$;

-- What the projection should hold, according to the canonical tables. Functions and not views, which would stop
-- later migrations from altering those tables. The planner inlines them and pushes conditions down.
CREATE FUNCTION canonical_messages_v1()
RETURNS TABLE (id bigint, conversation_id uuid, message_id text, created_at timestamptz, document jsonb)
LANGUAGE sql STABLE AS $$
    SELECT id, conversation_id, kind || ':' || key, created_at, message_document_v1(
        kind || ':' || key, actor_id, CASE kind WHEN 'message' THEN 'user' ELSE 'agent' END, actor_name,
        'complete', text, format, created_at, run_id, NULL
    )
    FROM conversations_message
$$;

CREATE FUNCTION canonical_runs_v1()
RETURNS TABLE (conversation_id uuid, run_id uuid, number integer, message_id text, finished boolean, document jsonb)
LANGUAGE sql STABLE AS $$
    SELECT run.conversation_id, run.id, run.number, 'message:' || question.key,
        run.status IN ('completed', 'failed', 'cancelled'),
        jsonb_strip_nulls(jsonb_build_object(
            'id', run.id,
            'status', run.status,
            'messageId', 'message:' || question.key,
            'error', CASE run.status WHEN 'failed' THEN
                jsonb_build_object('code', coalesce(nullif(run.error, ''), 'internal'))
            END
        ))
    FROM conversations_run run JOIN conversations_message question ON question.id = run.question_id
$$;

CREATE FUNCTION draft_text_v1(attempt uuid) RETURNS text LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN (SELECT coalesce(string_agg(text, '' ORDER BY start), '') FROM streaming_draftchunk WHERE attempt_id = attempt);
END
$$;
