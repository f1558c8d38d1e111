-- Adds to a reply the reader's rating. The comment is for operators, and stays out.

CREATE OR REPLACE FUNCTION canonical_messages_v1()
RETURNS TABLE (id bigint, conversation_id uuid, message_id text, created_at timestamptz, document jsonb)
LANGUAGE sql STABLE AS $$
    SELECT id, conversation_id, kind || ':' || key, created_at, message_document_v1(
        kind || ':' || key, actor_id, CASE kind WHEN 'message' THEN 'user' ELSE 'agent' END, actor_name,
        CASE WHEN cut_short THEN 'failed' ELSE 'complete' END, text, format, created_at, run_id, NULL
    ) || CASE rating WHEN '' THEN '{}' ELSE jsonb_build_object('rating', rating) END
    FROM conversations_message
$$;
