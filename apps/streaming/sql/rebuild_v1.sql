-- Projecting whole conversations from the canonical tables. Drafts, which alone carry an attemptId, have no
-- canonical row: they are kept, and are no disagreement.

CREATE FUNCTION feeds_rebuild_v1(targets uuid[]) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM FROM conversations_conversation WHERE id = ANY (targets) ORDER BY id FOR NO KEY UPDATE;
    PERFORM feeds_create_v1(targets);

    DELETE FROM streaming_feedrun WHERE conversation_id = ANY (targets);
    INSERT INTO streaming_feedrun (conversation_id, run_id, number, message_id, finished, document)
    SELECT * FROM canonical_runs_v1() WHERE conversation_id = ANY (targets);

    PERFORM draft_fail_v1(draft.conversation_id) FROM streaming_draft draft
    WHERE draft.conversation_id = ANY (targets) AND NOT EXISTS (
        SELECT FROM conversations_run WHERE id = draft.run_id AND status IN ('running', 'waiting_input')
    );
    DELETE FROM streaming_feedmessage message WHERE conversation_id = ANY (targets) AND (
        NOT document ? 'attemptId'
        OR NOT EXISTS (SELECT FROM conversations_run WHERE id = (message.document ->> 'runId')::uuid)
        OR EXISTS (
            SELECT FROM conversations_message reply
            WHERE reply.conversation_id = message.conversation_id AND reply.kind = 'reply'
                AND reply.key = substr(message.message_id, length('reply:') + 1)
        )
    );
    INSERT INTO streaming_feedmessage (conversation_id, message_id, position, document)
    SELECT conversation_id, message_id,
        1 - row_number() OVER (PARTITION BY conversation_id ORDER BY created_at DESC, id DESC), document
    FROM (
        SELECT * FROM canonical_messages_v1() WHERE conversation_id = ANY (targets)
        UNION ALL
        SELECT NULL, conversation_id, message_id, (document ->> 'createdAt')::timestamptz, document
        FROM streaming_feedmessage WHERE conversation_id = ANY (targets)
    ) everything
    ON CONFLICT (conversation_id, message_id) DO UPDATE SET position = excluded.position;

    PERFORM journal_reset_v1(targets);
END
$$;

-- Those whose projection is missing or differs. It reads one database snapshot, so it needs no lock.
CREATE FUNCTION feeds_disagreeing_v1(targets uuid[]) RETURNS SETOF uuid
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
DECLARE
    projected uuid[] := ARRAY(SELECT conversation_id FROM streaming_feed WHERE conversation_id = ANY (targets));
BEGIN
    RETURN QUERY
    SELECT id FROM conversations_conversation WHERE id = ANY (targets) AND id <> ALL (projected)
    UNION
    SELECT conversation_id FROM (
        SELECT conversation_id, expected.document AS expected, stored.document AS stored,
            -- A reply keeps the place of its draft, which may be before messages that are older than the reply.
            message_id NOT LIKE 'reply:%' AND stored.position < lag(stored.position) OVER (
                PARTITION BY conversation_id, message_id LIKE 'reply:%' ORDER BY expected.created_at, expected.id
            ) AS out_of_order
        FROM (SELECT * FROM canonical_messages_v1() WHERE conversation_id = ANY (projected)) expected
        FULL JOIN (
            SELECT * FROM streaming_feedmessage WHERE conversation_id = ANY (projected) AND NOT document ? 'attemptId'
        ) stored USING (conversation_id, message_id)
    ) compared WHERE expected IS DISTINCT FROM stored OR out_of_order
    UNION
    SELECT conversation_id
    FROM (SELECT * FROM canonical_runs_v1() WHERE conversation_id = ANY (projected)) expected
    FULL JOIN (SELECT * FROM streaming_feedrun WHERE conversation_id = ANY (projected)) stored
        USING (conversation_id, run_id)
    WHERE (expected.number, expected.finished, expected.document)
        IS DISTINCT FROM (stored.number, stored.finished, stored.document);
END
$$;
