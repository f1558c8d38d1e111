-- Adds a message's stored files, as parts after its text.

CREATE FUNCTION with_file_parts_v1(document jsonb, files jsonb) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN jsonb_set(document, '{parts}', (document -> 'parts') || coalesce((
        SELECT jsonb_agg(jsonb_build_object(
            'id', 'file-' || number, 'kind', 'file', 'attachmentId', file -> 'attachment_id',
            'name', file -> 'name', 'mediaType', file -> 'media_type', 'size', file -> 'size'
        ) ORDER BY number)
        FROM jsonb_array_elements(files) WITH ORDINALITY AS listed (file, number) WHERE file ? 'attachment_id'
    ), '[]'));
END
$$;

CREATE OR REPLACE FUNCTION canonical_messages_v1()
RETURNS TABLE (id bigint, conversation_id uuid, message_id text, created_at timestamptz, document jsonb)
LANGUAGE sql STABLE AS $$
    SELECT id, conversation_id, kind || ':' || key, created_at,
        CASE files WHEN '[]' THEN plain ELSE with_file_parts_v1(plain, files) END
            || CASE rating WHEN '' THEN '{}' ELSE jsonb_build_object('rating', rating) END
    FROM conversations_message, LATERAL (
        SELECT message_document_v1(
            kind || ':' || key, actor_id, CASE kind WHEN 'message' THEN 'user' ELSE 'agent' END, actor_name,
            CASE WHEN cut_short THEN 'failed' ELSE 'complete' END, text, format, created_at, run_id, NULL
        ) AS plain
    ) message
$$;
