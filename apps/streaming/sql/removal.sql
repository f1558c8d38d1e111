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
