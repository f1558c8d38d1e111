-- Streamed text. Except for `drafts_append` and `draft_open_fenced`, the caller holds the conversation's lock.

CREATE FUNCTION draft_text(attempt uuid) RETURNS text LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
BEGIN
    RETURN (SELECT coalesce(string_agg(text, '' ORDER BY start), '') FROM streaming_draftchunk WHERE attempt_id = attempt);
END
$$;

CREATE FUNCTION draft_discard(target uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    WITH discarded AS (DELETE FROM streaming_draft WHERE conversation_id = target RETURNING attempt_id)
    DELETE FROM streaming_draftchunk WHERE attempt_id = (SELECT attempt_id FROM discarded);
END
$$;

-- Show an empty reply for this attempt, in the place of any earlier attempt's.
CREATE FUNCTION draft_open(target uuid, run uuid, attempt uuid) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    shown jsonb;
BEGIN
    PERFORM feed_lock(target);
    PERFORM draft_discard(target);
    SELECT message_document(
        'reply:' || question.key, agent.id::text, 'agent', agent.name, 'streaming', '', 'markdown',
        statement_timestamp(), run, attempt
    ) INTO STRICT shown
    FROM conversations_run owner
    JOIN conversations_message question ON question.id = owner.question_id
    JOIN agents_agent agent ON agent.id = owner.agent_id
    WHERE owner.id = run;
    INSERT INTO streaming_draft (conversation_id, run_id, attempt_id, message_id, length)
    VALUES (target, run, attempt, shown ->> 'id', 0);
    PERFORM feed_show(target, shown);
END
$$;

-- For a caller that does not hold the lock. False if the run has ended, or has a newer owner.
CREATE FUNCTION draft_open_fenced(target uuid, run uuid, owner_generation integer, attempt uuid) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM FROM conversations_conversation WHERE id = target FOR NO KEY UPDATE;
    IF (SELECT generation = owner_generation AND status = 'running' FROM conversations_run WHERE id = run) THEN
        PERFORM draft_open(target, run, attempt);
        RETURN true;
    END IF;
    RETURN false;
END
$$;

-- The run ended without a reply. Its draft is stored as one that was cut short, which readers then get in its place.
CREATE FUNCTION draft_fail(target uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO conversations_message (
        conversation_id, position, role, kind, key, run_id, attempt_id, belongs_to,
        actor_id, actor_name, text, format, cut_short, created_at
    )
    SELECT target, run.number, 'agent', 'reply', question.key, run.id, draft.attempt_id, question.belongs_to,
        shown.document #>> '{actor,id}', shown.document #>> '{actor,name}', draft_text(draft.attempt_id),
        shown.document #>> '{parts,0,format}', true, (shown.document ->> 'createdAt')::timestamptz
    FROM streaming_draft draft JOIN streaming_feedmessage shown USING (conversation_id, message_id)
    JOIN conversations_run run ON run.id = draft.run_id
    JOIN conversations_message question ON question.id = run.question_id
    WHERE draft.conversation_id = target AND NOT run.replaced
    ON CONFLICT DO NOTHING;
    PERFORM draft_discard(target);
END
$$;

-- Commit the pending text of many drafts at once. `batch` is a JSON array of objects with the fields of `entry`
-- below. Each gets a verdict:
--   stored    the draft is now `committed` characters long. An append at another offset changed nothing.
--   busy      another transaction holds the conversation. Waiting for it would stall the others, so send it again.
--   fenced    the run has ended, or has a newer owner or attempt.
--   withheld  the conversation may not be disclosed now.
CREATE FUNCTION drafts_append(batch json) RETURNS TABLE (attempt uuid, verdict text, committed integer)
LANGUAGE plpgsql SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    held uuid[];
    attempts uuid[];
    verdicts text[];
    lengths integer[];
    targets uuid[];
    payloads jsonb[];
BEGIN
    held := ARRAY(
        SELECT id FROM conversations_conversation
        WHERE id = ANY (ARRAY(SELECT conversation_id FROM json_to_recordset(batch) AS entry (conversation_id uuid)))
        FOR NO KEY UPDATE SKIP LOCKED
    );
    -- A statement of its own, so that it sees what the previous holders of those locks committed.
    WITH judged AS MATERIALIZED (
        SELECT entry.*, owned.message_id, owned.length, CASE
            WHEN owned.message_id IS NULL THEN 'fenced'
            WHEN entry.conversation_id <> ALL (held) THEN 'busy'
            WHEN NOT (SELECT disclosable FROM conversation_disclosure(entry.conversation_id)) THEN 'withheld'
            ELSE 'stored'
        END AS outcome
        FROM json_to_recordset(batch)
            AS entry (conversation_id uuid, attempt_id uuid, generation integer, start integer, text text)
        LEFT JOIN LATERAL (
            SELECT draft.message_id, draft.length FROM streaming_draft draft
            WHERE draft.conversation_id = entry.conversation_id AND draft.attempt_id = entry.attempt_id AND (
                -- As a condition, the status would have the planner walk the index of all active runs for each draft.
                SELECT run.generation = entry.generation AND run.status = 'running'
                FROM conversations_run run WHERE run.id = draft.run_id
            )
            LIMIT 1
        ) owned ON true
    ), marked AS (
        SELECT *, outcome = 'stored' AND start = length AND text <> '' AS fresh FROM judged
    ), grown AS (
        UPDATE streaming_draft draft SET length = draft.length + char_length(marked.text)
        FROM marked WHERE marked.fresh AND draft.conversation_id = marked.conversation_id
    ), kept AS (
        INSERT INTO streaming_draftchunk (attempt_id, start, text) SELECT attempt_id, start, text FROM marked WHERE fresh
    )
    SELECT array_agg(attempt_id), array_agg(outcome),
        array_agg(length + CASE WHEN fresh THEN char_length(text) ELSE 0 END),
        array_agg(conversation_id) FILTER (WHERE fresh),
        array_agg(jsonb_build_object('type', 'text.delta', 'messageId', message_id, 'partId', 'text', 'delta', text))
            FILTER (WHERE fresh)
    INTO attempts, verdicts, lengths, targets, payloads FROM marked;

    IF targets IS NOT NULL THEN
        PERFORM journal_append(targets, payloads);
        IF EXISTS (SELECT FROM json_to_recordset(batch) AS entry (start integer) WHERE start = 0) THEN
            UPDATE conversations_run run SET first_word_at = statement_timestamp()
            FROM streaming_draft draft
            WHERE draft.conversation_id = ANY (targets) AND run.id = draft.run_id AND run.first_word_at IS NULL;
        END IF;
    END IF;
    RETURN QUERY SELECT * FROM unnest(attempts, verdicts, lengths);
END
$$;

-- The same, and then the readers' hints, in one round trip. NOTIFY holds a database-wide lock until its commit, so it
-- gets a transaction of its own, which writes nothing.
CREATE PROCEDURE drafts_append_and_hint(batch json, hints text[], OUT verdicts json) LANGUAGE plpgsql AS $$
BEGIN
    SELECT json_agg(json_build_array(attempt, verdict, committed)) INTO verdicts FROM drafts_append(batch);
    COMMIT;
    PERFORM pg_notify('formation_feed', hint) FROM unnest(hints) hint;
END
$$;
