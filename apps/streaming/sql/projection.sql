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

-- A snapshot reads this from the conversation's own row, so it has no projection.
CREATE FUNCTION feed_put_conversation(target uuid, paused boolean) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM feed_lock(target);
    PERFORM journal_append(ARRAY[target], ARRAY[
        jsonb_build_object('type', 'conversation.upsert', 'conversation', jsonb_build_object('paused', paused))
    ]);
END
$$;
