-- What readers call. These functions are STABLE, so the verdict and the text come from one database snapshot.

-- Always one row. `verdict` is 'ok' or the code of the refusal. A conversation that does not exist is 'ok' and
-- empty, so that an app can subscribe before it sends.
CREATE FUNCTION feed_access(connector uuid, secret_version integer, conversation_key text, actor text)
RETURNS TABLE (verdict text, conversation_id uuid, projected boolean, head bigint, floor bigint)
LANGUAGE sql STABLE AS $$
    SELECT CASE
            WHEN installation.id IS NULL THEN 'invalid_signature'
            WHEN NOT agent.enabled THEN 'agent_disabled'
            WHEN conversation.id IS NULL THEN 'ok'
            WHEN conversation.audience = 'private' AND conversation.actor_id = actor
                AND (SELECT disclosable FROM conversation_disclosure(conversation.id)) THEN 'ok'
            ELSE 'feed_unavailable'
        END,
        conversation.id, feed.conversation_id IS NOT NULL, coalesce(feed.head, 0), coalesce(feed.floor, 0)
    FROM (SELECT) reader
    LEFT JOIN connectors_connector installation ON installation.id = connector
        AND installation.secret_version = feed_access.secret_version AND installation.removed_at IS NULL
    LEFT JOIN agents_agent agent ON agent.id = installation.agent_id
    LEFT JOIN conversations_conversation conversation
        ON conversation.connector_id = connector AND conversation.key = conversation_key
    LEFT JOIN streaming_feed feed ON feed.conversation_id = conversation.id
    -- Keeps the planner from merging this into the caller's query, which would work out the verdict at each mention.
    OFFSET 0
$$;

-- A line for each position, with tabs between its fields, and `slot` counts them from 1. The web process sends every
-- idle reader's four times a second, and this is the form that costs it least.
CREATE FUNCTION feed_positions(positions text)
RETURNS TABLE (connector uuid, secret_version integer, key text, actor text, cursor bigint, slot bigint)
LANGUAGE sql IMMUTABLE AS $$
    SELECT fields[1]::uuid, fields[2]::integer, fields[3], fields[4], fields[5]::bigint, slot FROM (
        SELECT string_to_array(line, E'\t') AS fields, slot
        FROM string_to_table(positions, E'\n') WITH ORDINALITY AS lines (line, slot)
        OFFSET 0
    ) split
    OFFSET 0
$$;

-- The next page for each position: a row per event, or one row without an event if the position is refused or has
-- expired. A position that is up to date has no row.
CREATE FUNCTION feed_pages(positions text)
RETURNS TABLE (slot bigint, verdict text, head bigint, sequence bigint, event_id text, data text)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    page_events CONSTANT integer := 128;
    page_bytes CONSTANT integer := 256 * 1024;
    -- The most that the frame around an event takes, apart from the conversation's key.
    frame_bytes CONSTANT integer := 180;
BEGIN
    RETURN QUERY
    SELECT reader.slot, judged.verdict, access.head, event.sequence, event.event_id::text, event.data
    FROM feed_positions(positions) reader
    CROSS JOIN LATERAL feed_access(reader.connector, reader.secret_version, reader.key, reader.actor) access
    CROSS JOIN LATERAL (
        SELECT CASE
            WHEN access.verdict = 'ok' AND reader.cursor NOT BETWEEN access.floor AND access.head THEN 'cursor_expired'
            ELSE access.verdict
        END AS verdict
    ) judged
    LEFT JOIN LATERAL (
        SELECT next.*, sum(octet_length(next.data) + 2 * octet_length(reader.key) + frame_bytes)
            OVER (ORDER BY next.sequence) AS bytes_so_far
        FROM streaming_event next
        WHERE judged.verdict = 'ok' AND next.conversation_id = access.conversation_id
            AND next.sequence > reader.cursor AND next.sequence <= reader.cursor + page_events
    ) event ON event.bytes_so_far <= page_bytes OR event.sequence = reader.cursor + 1
    WHERE judged.verdict <> 'ok' OR event.sequence IS NOT NULL
    ORDER BY reader.slot, event.sequence;
END
$$;

-- The poll: which positions are no longer at the head, or, when `judging`, have lost access, which moves no head.
CREATE FUNCTION feeds_stirred(positions text, judging boolean) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    IF judging THEN
        RETURN QUERY
        SELECT reader.slot FROM feed_positions(positions) reader
        CROSS JOIN LATERAL feed_access(reader.connector, reader.secret_version, reader.key, reader.actor) access
        WHERE access.verdict <> 'ok' OR access.head <> reader.cursor;
    ELSE
        RETURN QUERY
        SELECT reader.slot FROM feed_positions(positions) reader
        WHERE reader.cursor <> (
            SELECT feed.head FROM conversations_conversation conversation
            JOIN streaming_feed feed ON feed.conversation_id = conversation.id
            WHERE conversation.connector_id = reader.connector AND conversation.key = reader.key
        );
    END IF;
END
$$;

-- A conversation as JSON arrays, with no check of access: its `newest` messages (all if null) before the message
-- `before`, with their runs and those runs' inputs. No row if there is no such message.
CREATE FUNCTION feed_state(target uuid, newest integer, before text)
RETURNS TABLE (messages text, runs text, inputs text, has_more boolean)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off
-- At the default, a history of a few thousand messages is sorted on disk.
SET work_mem = '32MB' AS $$
DECLARE
    below bigint := 2 ^ 62;
    oldest bigint;
    message_ids text[];
    run_ids uuid[];
    whole CONSTANT boolean := newest IS NULL AND before IS NULL;
BEGIN
    IF before IS NOT NULL THEN
        SELECT position INTO below FROM streaming_feedmessage WHERE conversation_id = target AND message_id = before;
        IF NOT FOUND THEN
            RETURN;
        END IF;
    END IF;

    SELECT concat('[', string_agg(CASE WHEN draft.attempt_id IS NULL THEN page.document ELSE
                jsonb_set(page.document, '{parts,0,text}', to_jsonb(draft_text(draft.attempt_id)))
            END::text, ',' ORDER BY page.position), ']'),
        min(page.position),
        array_agg(page.message_id) FILTER (WHERE NOT whole),
        array_agg((page.document ->> 'runId')::uuid) FILTER (WHERE NOT whole)
    INTO messages, oldest, message_ids, run_ids
    FROM (
        SELECT * FROM streaming_feedmessage WHERE conversation_id = target AND position < below
        ORDER BY position DESC LIMIT newest
    ) page
    LEFT JOIN streaming_draft draft ON draft.conversation_id = target AND draft.message_id = page.message_id;

    IF whole THEN
        SELECT concat('[', string_agg(document::text, ',' ORDER BY number), ']') INTO runs
        FROM streaming_feedrun WHERE conversation_id = target;
    ELSE
        SELECT concat('[', string_agg(document::text, ',' ORDER BY number), ']'), array_agg(run_id) INTO runs, run_ids
        FROM (
            SELECT run_id, number, document FROM streaming_feedrun WHERE conversation_id = target AND NOT finished
            UNION
            SELECT run.* FROM unnest(message_ids) wanted, LATERAL (
                SELECT run_id, number, document FROM streaming_feedrun
                WHERE conversation_id = target AND message_id = wanted LIMIT 1
            ) run
            UNION
            SELECT run.* FROM unnest(run_ids) wanted, LATERAL (
                SELECT run_id, number, document FROM streaming_feedrun
                WHERE conversation_id = target AND run_id = wanted LIMIT 1
            ) run
        ) related;
    END IF;

    SELECT concat('[', string_agg(document::text, ',' ORDER BY created_at, input_id), ']') INTO inputs
    FROM streaming_feedinput WHERE conversation_id = target AND (whole OR run_id = ANY (run_ids));

    has_more := EXISTS (SELECT FROM streaming_feedmessage WHERE conversation_id = target AND position < oldest);
    RETURN NEXT;
END
$$;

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
