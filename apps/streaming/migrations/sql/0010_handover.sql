CREATE OR REPLACE FUNCTION canonical_messages()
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

CREATE OR REPLACE FUNCTION feed_put_conversation(target uuid, paused boolean) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM feed_lock(target);
    PERFORM journal_append(ARRAY[target], ARRAY[
        jsonb_build_object('type', 'conversation.upsert', 'conversation', jsonb_build_object('paused', paused))
    ]);
END
$$;

DROP FUNCTION feed_snapshot;
CREATE FUNCTION feed_snapshot(
    connector uuid, secret_version integer, conversation_key text, actor text, newest integer, before text
) RETURNS TABLE (
    verdict text, unprojected uuid, head bigint, messages text, runs text, inputs text, has_more boolean, paused boolean
)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
DECLARE
    access record;
BEGIN
    SELECT * INTO access FROM feed_access(connector, secret_version, conversation_key, actor);
    verdict := access.verdict;
    head := 0;
    messages := '[]';
    runs := '[]';
    inputs := '[]';
    has_more := false;
    paused := false;
    IF verdict = 'ok' AND access.projected THEN
        head := access.head;
        SELECT paused_at IS NOT NULL INTO paused FROM conversations_conversation WHERE id = access.conversation_id;
        SELECT * INTO messages, runs, inputs, has_more FROM feed_state(access.conversation_id, newest, before);
    ELSIF verdict = 'ok' THEN
        unprojected := access.conversation_id;
    END IF;
    RETURN NEXT;
END
$$;
