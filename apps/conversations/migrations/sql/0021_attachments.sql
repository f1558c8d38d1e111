CREATE OR REPLACE FUNCTION attachments_release(target uuid, released jsonb) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    DELETE FROM conversations_attachment WHERE id = ANY (ARRAY(
        SELECT (file ->> 'attachment_id')::uuid FROM jsonb_array_elements(released) file
        WHERE file ? 'attachment_id' AND NOT EXISTS (
            SELECT FROM conversations_message WHERE conversation_id = target AND parts <> '[]'
                AND parts @> jsonb_build_array(jsonb_build_object('attachment_id', file -> 'attachment_id'))
        )
    ));
END
$$;
