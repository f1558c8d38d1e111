CREATE OR REPLACE FUNCTION with_parts(document jsonb, parts jsonb) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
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

CREATE OR REPLACE FUNCTION canonical_inputs()
RETURNS TABLE (conversation_id uuid, input_id uuid, run_id uuid, created_at timestamptz, document jsonb)
LANGUAGE sql STABLE AS $$
    SELECT conversation_id, id, run_id, created_at,
        request || jsonb_build_object('id', id, 'runId', run_id, 'kind', kind, 'status', status)
            || CASE WHEN kind = 'client_tool' AND status = 'answered' THEN response ELSE '{}' END
    FROM conversations_input input
    WHERE answerer = 'reader' AND NOT (SELECT replaced FROM conversations_run WHERE id = input.run_id)
$$;
