-- The wire shapes of messages, runs and inputs. Snapshots and events both carry these documents unchanged.

CREATE FUNCTION message_document(
    message_id text, actor_id text, actor_kind text, actor_name text, status text, body text, format text,
    created_at timestamptz, run_id uuid, attempt_id uuid
) RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_strip_nulls(jsonb_build_object(
        'id', message_id,
        'actor', jsonb_build_object('id', actor_id, 'kind', actor_kind, 'name', actor_name),
        'status', status,
        'parts', jsonb_build_array(jsonb_build_object(
            'id', 'text', 'kind', 'text', 'text', body, 'format', format, 'streaming', status = 'streaming'
        )),
        'createdAt', to_char(created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'),
        'runId', run_id,
        'attemptId', attempt_id
    ))
$$;

-- Only a chat platform's message has files that could not be used, so only operators read those parts.
CREATE FUNCTION with_parts(document jsonb, parts jsonb) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN jsonb_set(document, '{parts}', (document -> 'parts') || coalesce((
        SELECT jsonb_agg(jsonb_build_object('id', 'file-' || number, 'name', part -> 'name') || CASE
            WHEN part ? 'problem' THEN jsonb_build_object('kind', 'unusable_file', 'problem', part -> 'problem')
            ELSE jsonb_build_object(
                'kind', 'file', 'attachmentId', part -> 'attachment_id',
                'mediaType', part -> 'media_type', 'size', part -> 'size'
            )
        END ORDER BY number)
        FROM jsonb_array_elements(parts) WITH ORDINALITY AS listed (part, number)
        WHERE part ->> 'type' = 'file' AND part ?| ARRAY['attachment_id', 'problem']
    ), '[]'));
END
$$;

-- What the projection should hold, according to the canonical tables. Functions and not views, which would stop
-- later migrations from altering those tables. The planner inlines them and pushes conditions down.

-- A rating's comment is for operators, and stays out.
CREATE FUNCTION canonical_messages()
RETURNS TABLE (id bigint, conversation_id uuid, message_id text, created_at timestamptz, document jsonb)
LANGUAGE sql STABLE AS $$
    SELECT id, conversation_id, kind || ':' || key, created_at,
        CASE parts WHEN '[]' THEN plain ELSE with_parts(plain, parts) END
            || CASE rating WHEN '' THEN '{}' ELSE jsonb_build_object('rating', rating) END
    FROM conversations_message, LATERAL (
        SELECT message_document(
            kind || ':' || key, actor_id, role, actor_name, CASE WHEN cut_short THEN 'failed' ELSE 'complete' END,
            text, format, created_at, run_id, attempt_id
        ) AS plain
    ) message
    WHERE NOT removed
$$;

CREATE FUNCTION canonical_runs()
RETURNS TABLE (conversation_id uuid, run_id uuid, number integer, message_id text, finished boolean, document jsonb)
LANGUAGE sql STABLE AS $$
    SELECT run.conversation_id, run.id, run.number, 'message:' || question.key,
        run.status IN ('completed', 'failed', 'cancelled'),
        jsonb_strip_nulls(jsonb_build_object(
            'id', run.id,
            'status', run.status,
            'messageId', 'message:' || question.key,
            'error', CASE run.status WHEN 'failed' THEN jsonb_build_object(
                'code', coalesce(nullif(run.error, ''), 'internal'), 'reason', nullif(run.error_reason, '')
            ) END
        ))
    FROM conversations_run run JOIN conversations_message question ON question.id = run.question_id
    WHERE NOT run.replaced
$$;

CREATE FUNCTION canonical_inputs()
RETURNS TABLE (conversation_id uuid, input_id uuid, run_id uuid, created_at timestamptz, document jsonb)
LANGUAGE sql STABLE AS $$
    SELECT conversation_id, id, run_id, created_at,
        request || jsonb_build_object('id', id, 'runId', run_id, 'kind', kind, 'status', status)
    FROM conversations_input input
    WHERE answerer = 'reader' AND NOT (SELECT replaced FROM conversations_run WHERE id = input.run_id)
$$;

-- Streamed text. Except for `drafts_append`, the caller holds the conversation's lock.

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

-- What the triggers call: each change to a canonical row reaches the projection and the journal in its transaction.

CREATE FUNCTION watermark_digest(connector uuid, conversation_key text) RETURNS bytea LANGUAGE sql STABLE AS $$
    SELECT sha256(uuid_send(connector) || convert_to(conversation_key, 'UTF8'))
$$;

-- Lock the conversation, and project its whole history if nobody has. False if it does not exist.
CREATE FUNCTION feed_lock(target uuid) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM FROM conversations_conversation WHERE id = target FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    IF EXISTS (SELECT FROM streaming_feed WHERE conversation_id = target) THEN
        RETURN true;
    END IF;
    IF EXISTS (SELECT FROM conversations_message WHERE conversation_id = target) THEN
        PERFORM feeds_rebuild(ARRAY[target]);
    ELSE
        PERFORM feeds_create(ARRAY[target]);
    END IF;
    RETURN true;
END
$$;

CREATE FUNCTION feeds_create(targets uuid[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO streaming_feed (conversation_id, head, floor)
    SELECT conversation.id, coalesce(watermark.sequence, 0), coalesce(watermark.sequence, 0)
    FROM conversations_conversation conversation
    LEFT JOIN streaming_watermark watermark
        ON watermark.digest = watermark_digest(conversation.connector_id, conversation.key)
    WHERE conversation.id = ANY (targets)
    ON CONFLICT DO NOTHING;
END
$$;

-- Replace a message by its id, keeping its position, and tell readers unless nothing changed.
CREATE FUNCTION feed_show(target uuid, shown jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO streaming_feedmessage AS message (conversation_id, message_id, position, document)
    SELECT target, shown ->> 'id', head + 1, shown FROM streaming_feed WHERE conversation_id = target
    ON CONFLICT (conversation_id, message_id) DO UPDATE SET document = shown WHERE message.document <> shown;
    IF FOUND THEN
        PERFORM journal_append(ARRAY[target], ARRAY[jsonb_build_object('type', 'message.upsert', 'message', shown)]);
    END IF;
END
$$;

CREATE FUNCTION feed_put_message(target uuid, message bigint) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    shown jsonb;
BEGIN
    IF NOT feed_lock(target) THEN
        RETURN;
    END IF;
    SELECT document INTO shown FROM canonical_messages() WHERE id = message;
    IF NOT FOUND THEN
        PERFORM feed_remove_message(target, kind || ':' || key) FROM conversations_message WHERE id = message;
        RETURN;
    END IF;
    IF EXISTS (SELECT FROM streaming_draft WHERE conversation_id = target AND message_id = shown ->> 'id') THEN
        PERFORM draft_discard(target);
    END IF;
    PERFORM feed_show(target, shown);
END
$$;

CREATE FUNCTION feed_put_run(target uuid, run uuid) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    shown record;
BEGIN
    IF NOT feed_lock(target) THEN
        RETURN;
    END IF;
    SELECT * INTO shown FROM canonical_runs() WHERE run_id = run;
    IF NOT FOUND THEN
        PERFORM feed_remove_run(target, run);
        RETURN;
    END IF;
    -- Before the run's own event, so that a reader who stops at a finished run holds no streaming draft.
    IF shown.finished AND EXISTS (SELECT FROM streaming_draft WHERE conversation_id = target AND run_id = run) THEN
        PERFORM draft_fail(target);
    END IF;
    INSERT INTO streaming_feedrun AS stored (conversation_id, run_id, number, message_id, finished, document)
    VALUES (target, run, shown.number, shown.message_id, shown.finished, shown.document)
    ON CONFLICT (conversation_id, run_id) DO UPDATE SET finished = shown.finished, document = shown.document
    WHERE stored.document <> shown.document;
    IF FOUND THEN
        PERFORM journal_append(ARRAY[target], ARRAY[jsonb_build_object('type', 'run.upsert', 'run', shown.document)]);
    END IF;
END
$$;

CREATE FUNCTION feed_put_input(target uuid, input uuid) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    shown jsonb;
BEGIN
    IF NOT feed_lock(target) THEN
        RETURN;
    END IF;
    INSERT INTO streaming_feedinput AS stored (conversation_id, input_id, run_id, created_at, document)
    SELECT * FROM canonical_inputs() WHERE input_id = input
    ON CONFLICT (conversation_id, input_id) DO UPDATE SET document = excluded.document
    WHERE stored.document <> excluded.document
    RETURNING document INTO shown;
    IF FOUND THEN
        PERFORM journal_append(ARRAY[target], ARRAY[jsonb_build_object('type', 'input.upsert', 'input', shown)]);
    END IF;
END
$$;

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
) RETURNS TABLE (verdict text, unprojected uuid, head bigint, messages text, runs text, inputs text, has_more boolean)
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
    IF verdict = 'ok' AND access.projected THEN
        head := access.head;
        SELECT * INTO messages, runs, inputs, has_more FROM feed_state(access.conversation_id, newest, before);
    ELSIF verdict = 'ok' THEN
        unprojected := access.conversation_id;
    END IF;
    RETURN NEXT;
END
$$;

-- Projecting whole conversations from the canonical tables. A draft has no canonical row: it is kept, and is no
-- disagreement.
--
-- This runs when statistics are at their worst: on tables that were empty a moment ago, or just restored. A hash or
-- merge join chosen then would read a whole table for each batch, so those are switched off where one could.

CREATE FUNCTION expected_runs(targets uuid[])
RETURNS TABLE (conversation_id uuid, run_id uuid, number integer, message_id text, finished boolean, document jsonb)
LANGUAGE sql STABLE SET enable_hashjoin = off SET enable_mergejoin = off AS $$
    SELECT * FROM canonical_runs() run WHERE run.conversation_id = ANY (targets)
$$;

CREATE FUNCTION feeds_rebuild(targets uuid[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    PERFORM FROM conversations_conversation WHERE id = ANY (targets) ORDER BY id FOR NO KEY UPDATE;
    PERFORM feeds_create(targets);

    DELETE FROM streaming_feedrun WHERE conversation_id = ANY (targets);
    INSERT INTO streaming_feedrun (conversation_id, run_id, number, message_id, finished, document)
    SELECT * FROM expected_runs(targets);

    DELETE FROM streaming_feedinput WHERE conversation_id = ANY (targets);
    INSERT INTO streaming_feedinput (conversation_id, input_id, run_id, created_at, document)
    SELECT * FROM canonical_inputs() WHERE conversation_id = ANY (targets);

    PERFORM draft_fail(draft.conversation_id) FROM streaming_draft draft
    WHERE draft.conversation_id = ANY (targets) AND (
        SELECT status IN ('running', 'waiting_input') AND NOT replaced
            AND NOT EXISTS (SELECT FROM conversations_message WHERE run_id = draft.run_id AND kind = 'reply')
        FROM conversations_run WHERE id = draft.run_id
    ) IS NOT TRUE;
    DELETE FROM streaming_feedmessage message WHERE conversation_id = ANY (targets) AND message_id IS DISTINCT FROM (
        SELECT message_id FROM streaming_draft WHERE conversation_id = message.conversation_id
    );
    -- What is left are drafts. They are taken out and put back, each in its place among the canonical messages.
    WITH drafts AS (DELETE FROM streaming_feedmessage WHERE conversation_id = ANY (targets) RETURNING *)
    INSERT INTO streaming_feedmessage (conversation_id, message_id, position, document)
    SELECT conversation_id, message_id,
        1 - row_number() OVER (PARTITION BY conversation_id ORDER BY created_at DESC, id DESC), document
    FROM (
        SELECT * FROM canonical_messages() WHERE conversation_id = ANY (targets)
        UNION ALL
        SELECT NULL, conversation_id, message_id, (document ->> 'createdAt')::timestamptz, document FROM drafts
    ) everything;

    PERFORM journal_reset(targets);
END
$$;

-- Those whose projection is missing or differs. It reads one database snapshot, so it needs no lock.
CREATE FUNCTION feeds_disagreeing(targets uuid[]) RETURNS SETOF uuid LANGUAGE plpgsql STABLE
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
            FROM (SELECT * FROM canonical_messages() WHERE conversation_id = ANY (projected)) expected
            FULL JOIN (
                SELECT * FROM streaming_feedmessage
                WHERE conversation_id = ANY (projected) AND document ->> 'status' IS DISTINCT FROM 'streaming'
            ) stored USING (conversation_id, message_id)
            -- Keeps the documents out of the sort.
            OFFSET 0
        ) paired
    ) compared WHERE differs OR out_of_order
    UNION
    SELECT conversation_id FROM expected_runs(projected) expected
    FULL JOIN (SELECT * FROM streaming_feedrun WHERE conversation_id = ANY (projected)) stored
        USING (conversation_id, run_id)
    WHERE (expected.number, expected.message_id, expected.finished, expected.document)
        IS DISTINCT FROM (stored.number, stored.message_id, stored.finished, stored.document)
    UNION
    SELECT conversation_id FROM (SELECT * FROM canonical_inputs() WHERE conversation_id = ANY (projected)) expected
    FULL JOIN (SELECT * FROM streaming_feedinput WHERE conversation_id = ANY (projected)) stored
        USING (conversation_id, input_id)
    WHERE (expected.run_id, expected.created_at, expected.document)
        IS DISTINCT FROM (stored.run_id, stored.created_at, stored.document);
END
$$;

-- The conversations that follow `after` (null: the first), as many as make about `budget` messages of work. One
-- that is over the budget by itself comes alone. `targets` is empty at the end.
CREATE FUNCTION feeds_batch(after uuid, budget integer, OUT targets uuid[], OUT messages bigint)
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
CREATE FUNCTION feeds_lock_some(targets uuid[], OUT held uuid[], OUT busy uuid[]) LANGUAGE plpgsql AS $$
BEGIN
    held := ARRAY(SELECT id FROM conversations_conversation WHERE id = ANY (targets) FOR NO KEY UPDATE SKIP LOCKED);
    IF held = '{}' THEN
        held := ARRAY(SELECT id FROM conversations_conversation WHERE id = targets[1] FOR NO KEY UPDATE);
    END IF;
    busy := ARRAY(SELECT id FROM conversations_conversation WHERE id = ANY (targets) EXCEPT SELECT unnest(held));
END
$$;

-- Rebuild those that disagree. The others are not locked, and their readers keep their cursors.
CREATE FUNCTION feeds_repair(targets uuid[], OUT changed integer, OUT busy uuid[]) LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    wrong uuid[] := ARRAY(SELECT feeds_disagreeing(targets));
BEGIN
    SELECT * INTO wrong, busy FROM feeds_lock_some(wrong);
    -- A live write may have projected one in the meantime.
    wrong := ARRAY(SELECT feeds_disagreeing(wrong));
    changed := cardinality(wrong);
    IF changed > 0 THEN
        PERFORM feeds_rebuild(wrong);
    END IF;
END
$$;

-- After a restore, readers hold cursors that the database has yet to reach, and would reach with other events.
CREATE FUNCTION feeds_advance(targets uuid[], leap bigint, OUT changed integer, OUT busy uuid[]) LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    held uuid[];
BEGIN
    SELECT * INTO held, busy FROM feeds_lock_some(targets);
    changed := cardinality(held);
    UPDATE streaming_feed SET head = head + leap, floor = head + leap WHERE conversation_id = ANY (held);
    DELETE FROM streaming_event WHERE conversation_id = ANY (held);
END
$$;

-- Taking things out of a feed. No event can express that, so its readers take a new snapshot.

CREATE FUNCTION feed_remove_message(target uuid, message text) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM FROM conversations_conversation WHERE id = target FOR NO KEY UPDATE;
    DELETE FROM streaming_feedmessage WHERE conversation_id = target AND message_id = message;
    IF FOUND THEN
        PERFORM journal_reset(ARRAY[target]);
    END IF;
END
$$;

CREATE FUNCTION feed_remove_input(target uuid, input uuid) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM FROM conversations_conversation WHERE id = target FOR NO KEY UPDATE;
    DELETE FROM streaming_feedinput WHERE conversation_id = target AND input_id = input;
    IF FOUND THEN
        PERFORM journal_reset(ARRAY[target]);
    END IF;
END
$$;

CREATE FUNCTION feed_remove_run(target uuid, run uuid) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    question text;
BEGIN
    PERFORM FROM conversations_conversation WHERE id = target FOR NO KEY UPDATE;
    DELETE FROM streaming_feedrun WHERE conversation_id = target AND run_id = run RETURNING message_id INTO question;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    -- Its draft has no canonical row whose deletion would remove it.
    IF EXISTS (SELECT FROM streaming_draft WHERE conversation_id = target AND run_id = run) THEN
        PERFORM draft_discard(target);
        PERFORM feed_remove_message(target, regexp_replace(question, '^message:', 'reply:'));
    END IF;
    DELETE FROM streaming_feedinput WHERE conversation_id = target AND run_id = run;
    PERFORM journal_reset(ARRAY[target]);
END
$$;

-- Take runs out of a feed, with their questions, replies, drafts and inputs, before their canonical rows go.
CREATE FUNCTION feed_drop_runs(target uuid, runs uuid[]) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    PERFORM feed_lock(target);
    PERFORM draft_discard(target) FROM streaming_draft WHERE conversation_id = target AND run_id = ANY (runs);
    DELETE FROM streaming_feedinput WHERE conversation_id = target AND run_id = ANY (runs);
    DELETE FROM streaming_feedmessage WHERE conversation_id = target AND (document ->> 'runId')::uuid = ANY (runs);
    WITH dropped AS (
        DELETE FROM streaming_feedrun WHERE conversation_id = target AND run_id = ANY (runs) RETURNING message_id
    )
    DELETE FROM streaming_feedmessage
    WHERE conversation_id = target AND message_id = ANY (ARRAY(SELECT message_id FROM dropped));
    PERFORM journal_reset(ARRAY[target]);
END
$$;

CREATE FUNCTION feed_drop(target uuid, connector uuid, conversation_key text) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM draft_discard(target);
    DELETE FROM streaming_event WHERE conversation_id = target;
    DELETE FROM streaming_feedmessage WHERE conversation_id = target;
    DELETE FROM streaming_feedrun WHERE conversation_id = target;
    DELETE FROM streaming_feedinput WHERE conversation_id = target;
    WITH dropped AS (DELETE FROM streaming_feed WHERE conversation_id = target RETURNING head)
    INSERT INTO streaming_watermark (digest, sequence)
    SELECT watermark_digest(connector, conversation_key), head + 1 FROM dropped
    ON CONFLICT (digest) DO UPDATE SET sequence = excluded.sequence;
END
$$;
