-- Take runs out of a feed, with their questions, replies, drafts and inputs, before their canonical rows are deleted.
CREATE FUNCTION feed_drop_runs_v1(target uuid, runs uuid[]) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    PERFORM feed_lock_v1(target);
    PERFORM draft_discard_v1(target) FROM streaming_draft WHERE conversation_id = target AND run_id = ANY (runs);
    DELETE FROM streaming_feedinput WHERE conversation_id = target AND run_id = ANY (runs);
    DELETE FROM streaming_feedmessage WHERE conversation_id = target AND (document ->> 'runId')::uuid = ANY (runs);
    WITH dropped AS (
        DELETE FROM streaming_feedrun WHERE conversation_id = target AND run_id = ANY (runs) RETURNING message_id
    )
    DELETE FROM streaming_feedmessage
    WHERE conversation_id = target AND message_id = ANY (ARRAY(SELECT message_id FROM dropped));
    PERFORM journal_reset_v1(ARRAY[target]);
END
$$;
