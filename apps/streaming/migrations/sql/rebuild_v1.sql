-- Projecting whole conversations from the canonical tables. Drafts, which alone carry an attemptId, have no
-- canonical row: they are kept, and are no disagreement.
--
-- This runs when statistics are at their worst: on tables that were empty a moment ago, or just restored. A hash or
-- merge join chosen then would read a whole table for each batch, so those are switched off where one could.

CREATE FUNCTION expected_runs_v1(targets uuid[])
RETURNS TABLE (conversation_id uuid, run_id uuid, number integer, message_id text, finished boolean, document jsonb)
LANGUAGE sql STABLE SET enable_hashjoin = off SET enable_mergejoin = off AS $$
    SELECT * FROM canonical_runs_v1() run WHERE run.conversation_id = ANY (targets)
$$;

CREATE FUNCTION feeds_rebuild_v1(targets uuid[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    PERFORM FROM conversations_conversation WHERE id = ANY (targets) ORDER BY id FOR NO KEY UPDATE;
    PERFORM feeds_create_v1(targets);

    DELETE FROM streaming_feedrun WHERE conversation_id = ANY (targets);
    INSERT INTO streaming_feedrun (conversation_id, run_id, number, message_id, finished, document)
    SELECT * FROM expected_runs_v1(targets);

    PERFORM draft_fail_v1(draft.conversation_id) FROM streaming_draft draft
    WHERE draft.conversation_id = ANY (targets)
        AND (SELECT status IN ('running', 'waiting_input') FROM conversations_run WHERE id = draft.run_id) IS NOT TRUE;
    DELETE FROM streaming_feedmessage message WHERE conversation_id = ANY (targets) AND (
        NOT document ? 'attemptId'
        OR (SELECT id FROM conversations_run WHERE id = (message.document ->> 'runId')::uuid) IS NULL
        OR (
            SELECT id FROM conversations_message reply
            WHERE reply.conversation_id = message.conversation_id AND reply.kind = 'reply'
                AND reply.key = substr(message.message_id, length('reply:') + 1)
        ) IS NOT NULL
    );
    -- What is left are drafts. They are taken out and put back, each in its place among the canonical messages.
    WITH drafts AS (DELETE FROM streaming_feedmessage WHERE conversation_id = ANY (targets) RETURNING *)
    INSERT INTO streaming_feedmessage (conversation_id, message_id, position, document)
    SELECT conversation_id, message_id,
        1 - row_number() OVER (PARTITION BY conversation_id ORDER BY created_at DESC, id DESC), document
    FROM (
        SELECT * FROM canonical_messages_v1() WHERE conversation_id = ANY (targets)
        UNION ALL
        SELECT NULL, conversation_id, message_id, (document ->> 'createdAt')::timestamptz, document FROM drafts
    ) everything;

    PERFORM journal_reset_v1(targets);
END
$$;

-- Those whose projection is missing or differs. It reads one database snapshot, so it needs no lock.
CREATE FUNCTION feeds_disagreeing_v1(targets uuid[]) RETURNS SETOF uuid LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    projected uuid[] := ARRAY(SELECT conversation_id FROM streaming_feed WHERE conversation_id = ANY (targets));
BEGIN
    RETURN QUERY
    (SELECT id FROM conversations_conversation WHERE id = ANY (targets) EXCEPT SELECT unnest(projected))
    UNION
    SELECT conversation_id FROM (
        SELECT conversation_id, differs,
            -- A reply keeps the place of its draft, which may be before messages that are older than the reply.
            NOT is_reply AND position < lag(position) OVER (
                PARTITION BY conversation_id, is_reply ORDER BY created_at, id
            ) AS out_of_order
        FROM (
            SELECT conversation_id, expected.id, expected.created_at, stored.position,
                message_id LIKE 'reply:%' AS is_reply, expected.document IS DISTINCT FROM stored.document AS differs
            FROM (SELECT * FROM canonical_messages_v1() WHERE conversation_id = ANY (projected)) expected
            FULL JOIN (
                SELECT * FROM streaming_feedmessage
                WHERE conversation_id = ANY (projected) AND NOT document ? 'attemptId'
            ) stored USING (conversation_id, message_id)
            -- Keeps the documents out of the sort.
            OFFSET 0
        ) paired
    ) compared WHERE differs OR out_of_order
    UNION
    SELECT conversation_id FROM expected_runs_v1(projected) expected
    FULL JOIN (SELECT * FROM streaming_feedrun WHERE conversation_id = ANY (projected)) stored
        USING (conversation_id, run_id)
    WHERE (expected.number, expected.message_id, expected.finished, expected.document)
        IS DISTINCT FROM (stored.number, stored.message_id, stored.finished, stored.document);
END
$$;

-- The conversations that follow `after` (null: the first), as many as make about `budget` messages of work. One
-- that is over the budget by itself comes alone. `targets` is empty at the end.
CREATE FUNCTION feeds_batch_v1(after uuid, budget integer, OUT targets uuid[], OUT messages bigint)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- Deleting this many journal events takes about as long as projecting a message.
    events_per_message CONSTANT integer := 16;
    candidate uuid;
    length bigint;
    events bigint;
    work bigint := 0;
BEGIN
    targets := '{}';
    messages := 0;
    FOR candidate IN
        SELECT id FROM conversations_conversation
        WHERE id >= coalesce(after, '00000000-0000-0000-0000-000000000000') AND id IS DISTINCT FROM after
        ORDER BY id LIMIT budget
    LOOP
        SELECT count(*), coalesce((SELECT head - floor FROM streaming_feed WHERE conversation_id = candidate), 0)
        INTO length, events FROM conversations_message WHERE conversation_id = candidate;
        work := work + 1 + length + events / events_per_message;
        EXIT WHEN work > budget AND targets <> '{}';
        targets := targets || candidate;
        messages := messages + length;
    END LOOP;
END
$$;

-- Lock those that are free, or if none is, wait for the first. To wait for one lock while holding others would pass
-- that wait on to their writers. The caller commits, and comes back with `busy` until none is left.
CREATE FUNCTION feeds_lock_some_v1(targets uuid[], OUT held uuid[], OUT busy uuid[]) LANGUAGE plpgsql AS $$
BEGIN
    held := ARRAY(SELECT id FROM conversations_conversation WHERE id = ANY (targets) FOR NO KEY UPDATE SKIP LOCKED);
    IF held = '{}' THEN
        held := ARRAY(SELECT id FROM conversations_conversation WHERE id = targets[1] FOR NO KEY UPDATE);
    END IF;
    busy := ARRAY(SELECT id FROM conversations_conversation WHERE id = ANY (targets) EXCEPT SELECT unnest(held));
END
$$;

-- Rebuild those that disagree. The others are not locked, and their readers keep their cursors.
CREATE FUNCTION feeds_repair_v1(targets uuid[], OUT changed integer, OUT busy uuid[]) LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    wrong uuid[] := ARRAY(SELECT feeds_disagreeing_v1(targets));
BEGIN
    SELECT * INTO wrong, busy FROM feeds_lock_some_v1(wrong);
    -- A live write may have projected one in the meantime.
    wrong := ARRAY(SELECT feeds_disagreeing_v1(wrong));
    changed := cardinality(wrong);
    IF changed > 0 THEN
        PERFORM feeds_rebuild_v1(wrong);
    END IF;
END
$$;

-- After a restore, readers hold cursors that the database has yet to reach, and would reach with other events.
CREATE FUNCTION feeds_advance_v1(targets uuid[], leap bigint, OUT changed integer, OUT busy uuid[]) LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    held uuid[];
BEGIN
    SELECT * INTO held, busy FROM feeds_lock_some_v1(targets);
    changed := cardinality(held);
    UPDATE streaming_feed SET head = head + leap, floor = head + leap WHERE conversation_id = ANY (held);
    DELETE FROM streaming_event WHERE conversation_id = ANY (held);
END
$$;
