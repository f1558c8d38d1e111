-- Adds to the documents a reply that was cut short, and a failure's reason. Replaced in place, because the triggers
-- must write one shape whichever release's process fires them.

CREATE OR REPLACE FUNCTION canonical_messages_v1()
RETURNS TABLE (id bigint, conversation_id uuid, message_id text, created_at timestamptz, document jsonb)
LANGUAGE sql STABLE AS $$
    SELECT id, conversation_id, kind || ':' || key, created_at, message_document_v1(
        kind || ':' || key, actor_id, CASE kind WHEN 'message' THEN 'user' ELSE 'agent' END, actor_name,
        CASE WHEN cut_short THEN 'failed' ELSE 'complete' END, text, format, created_at, run_id, NULL
    )
    FROM conversations_message
$$;

CREATE OR REPLACE FUNCTION canonical_runs_v1()
RETURNS TABLE (conversation_id uuid, run_id uuid, number integer, message_id text, finished boolean, document jsonb)
LANGUAGE sql STABLE AS $$
    SELECT run.conversation_id, run.id, run.number, 'message:' || question.key,
        run.status IN ('completed', 'failed', 'cancelled'),
        jsonb_strip_nulls(jsonb_build_object(
            'id', run.id,
            'status', run.status,
            'messageId', 'message:' || question.key,
            'error', CASE run.status WHEN 'failed' THEN jsonb_build_object(
                'code', coalesce(nullif(run.error, ''), 'internal'), 'reason', nullif(run.error_reason, '')
            ) END
        ))
    FROM conversations_run run JOIN conversations_message question ON question.id = run.question_id
$$;
