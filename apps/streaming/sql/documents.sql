-- The wire shapes of messages, runs and inputs. Snapshots and events both carry these documents unchanged.

CREATE FUNCTION message_document(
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

-- Only a chat platform's message has files that could not be used, so only operators read those parts.
CREATE FUNCTION with_parts(document jsonb, parts jsonb) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN jsonb_set(document, '{parts}', (document -> 'parts') || coalesce((
        SELECT jsonb_agg(jsonb_build_object('id', (part ->> 'type') || '-' || number) || CASE
            WHEN part ->> 'type' = 'source' THEN part - 'type' || '{"kind": "source"}'
            WHEN part ->> 'type' = 'data' THEN
                jsonb_build_object('kind', 'data', 'type', part -> 'card_type', 'data', part -> 'data')
            WHEN part ? 'problem' THEN
                jsonb_build_object('kind', 'unusable_file', 'name', part -> 'name', 'problem', part -> 'problem')
            ELSE jsonb_build_object(
                'kind', 'file', 'name', part -> 'name', 'attachmentId', part -> 'attachment_id',
                'mediaType', part -> 'media_type', 'size', part -> 'size'
            )
        END ORDER BY number)
        FROM jsonb_array_elements(parts) WITH ORDINALITY AS listed (part, number)
        WHERE part ->> 'type' IN ('source', 'data')
            OR (part ->> 'type' = 'file' AND part ?| ARRAY['attachment_id', 'problem'])
    ), '[]'));
END
$$;

-- What the projection should hold, according to the canonical tables. Functions and not views, which would stop
-- later migrations from altering those tables. The planner inlines them and pushes conditions down.

-- A rating's comment is for operators, and stays out.
CREATE FUNCTION canonical_messages()
RETURNS TABLE (id bigint, conversation_id uuid, message_id text, created_at timestamptz, document jsonb)
LANGUAGE sql STABLE AS $$
    SELECT id, conversation_id, kind || ':' || key, created_at,
        CASE parts WHEN '[]' THEN plain ELSE with_parts(plain, parts) END
            || CASE rating WHEN '' THEN '{}' ELSE jsonb_build_object('rating', rating) END
    FROM conversations_message, LATERAL (
        SELECT message_document(
            kind || ':' || key, actor_id, role, actor_name, CASE WHEN cut_short THEN 'failed' ELSE 'complete' END,
            text, format, coalesce(dated_at, created_at), run_id, attempt_id
        ) AS plain
    ) message
    WHERE NOT removed AND role <> 'app'
$$;

CREATE FUNCTION canonical_runs()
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
    WHERE NOT run.replaced
$$;

CREATE FUNCTION canonical_inputs()
RETURNS TABLE (conversation_id uuid, input_id uuid, run_id uuid, created_at timestamptz, document jsonb)
LANGUAGE sql STABLE AS $$
    SELECT conversation_id, id, run_id, created_at,
        request || jsonb_build_object('id', id, 'runId', run_id, 'kind', kind, 'status', status)
            || CASE WHEN kind = 'client_tool' AND status = 'answered' THEN response ELSE '{}' END
    FROM conversations_input input
    WHERE answerer = 'reader' AND NOT (SELECT replaced FROM conversations_run WHERE id = input.run_id)
$$;
