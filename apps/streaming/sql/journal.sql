-- PL/pgSQL keeps a statement's plan for the life of the connection, and a table that was tiny when the plan was
-- made would be scanned whole until its next ANALYZE. Hence `enable_seqscan = off` on every entry point here and
-- in the files beside this one, and `jit = off`, which a disabled plan's cost would otherwise switch on.

-- The one door into the journal: an event for each of the distinct conversations, whose locks the caller holds.
-- The sequence comes from the feed's row, so it follows commit order and a rollback leaves no hole.
CREATE FUNCTION journal_append(targets uuid[], payloads jsonb[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    retained CONSTANT integer := 4096;
    prune_batch CONSTANT integer := 256;
    overgrown uuid[];
BEGIN
    WITH advanced AS (
        UPDATE streaming_feed feed SET head = feed.head + 1
        FROM unnest(targets, payloads) AS entry (target, payload)
        WHERE feed.conversation_id = entry.target
        RETURNING feed.conversation_id, feed.head, feed.floor, entry.payload
    ), written AS (
        INSERT INTO streaming_event (conversation_id, sequence, event_id, data)
        SELECT conversation_id, head, gen_random_uuid(), payload::text FROM advanced
    )
    SELECT array_agg(conversation_id) INTO overgrown FROM advanced WHERE head - floor >= retained + prune_batch;

    IF overgrown IS NOT NULL THEN
        WITH raised AS (
            UPDATE streaming_feed SET floor = head - retained WHERE conversation_id = ANY (overgrown)
            RETURNING conversation_id, floor
        )
        DELETE FROM streaming_event event USING raised
        WHERE event.conversation_id = raised.conversation_id AND event.sequence <= raised.floor;
    END IF;
END
$$;

-- For a change that no event can express: every cursor expires, and readers take a new snapshot.
CREATE FUNCTION journal_reset(targets uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE streaming_feed SET head = head + 1, floor = head + 1 WHERE conversation_id = ANY (targets);
    DELETE FROM streaming_event WHERE conversation_id = ANY (targets);
END
$$;
