-- What the triggers call, so that files go with their messages however those are deleted.

-- The attachments among the parts of a message that was deleted or edited away,
-- unless another message of its conversation names them too.
CREATE FUNCTION attachments_release(target uuid, released jsonb) RETURNS void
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

-- Those of a deleted conversation, with the uploads that no message has named. They have no foreign key to it,
-- because they may come before it.
CREATE FUNCTION attachments_drop(connector uuid, key text) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    DELETE FROM conversations_attachment WHERE connector_id = connector AND conversation_key = key;
END
$$;
