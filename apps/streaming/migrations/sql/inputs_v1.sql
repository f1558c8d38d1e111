-- A feed's inputs: the confirmations that its reader was asked for.

CREATE FUNCTION canonical_inputs_v1()
RETURNS TABLE (conversation_id uuid, input_id uuid, run_id uuid, created_at timestamptz, document jsonb)
LANGUAGE sql STABLE AS $$
    SELECT conversation_id, id, run_id, created_at, jsonb_build_object(
        'id', id, 'runId', run_id, 'kind', 'confirmation', 'status', status,
        'tool', tool, 'title', title, 'arguments', arguments
    )
    FROM conversations_confirmation
$$;

CREATE FUNCTION feed_put_input_v1(target uuid, input uuid) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    shown jsonb;
BEGIN
    IF NOT feed_lock_v1(target) THEN
        RETURN;
    END IF;
    INSERT INTO streaming_feedinput AS stored (conversation_id, input_id, run_id, created_at, document)
    SELECT * FROM canonical_inputs_v1() WHERE input_id = input
    ON CONFLICT (conversation_id, input_id) DO UPDATE SET document = excluded.document
    WHERE stored.document <> excluded.document
    RETURNING document INTO shown;
    IF FOUND THEN
        PERFORM journal_append_v1(ARRAY[target], ARRAY[jsonb_build_object('type', 'input.upsert', 'input', shown)]);
    END IF;
END
$$;

CREATE FUNCTION feed_remove_input_v1(target uuid, input uuid) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM FROM conversations_conversation WHERE id = target FOR NO KEY UPDATE;
    DELETE FROM streaming_feedinput WHERE conversation_id = target AND input_id = input;
    IF FOUND THEN
        PERFORM journal_reset_v1(ARRAY[target]);
    END IF;
END
$$;

-- A snapshot with the inputs of the runs that it holds.
CREATE FUNCTION feed_snapshot_v2(
    connector uuid, secret_version integer, conversation_key text, actor text, newest integer, before text
) RETURNS TABLE (
    verdict text, unprojected uuid, head bigint, messages text, runs text, inputs text, has_more boolean
) LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
DECLARE
    target uuid;
    run_ids jsonb;
BEGIN
    SELECT * INTO verdict, unprojected, head, messages, runs, has_more
    FROM feed_snapshot_v1(connector, secret_version, conversation_key, actor, newest, before);
    inputs := '[]';
    IF runs <> '[]' THEN
        SELECT id INTO target FROM conversations_conversation WHERE connector_id = connector AND key = conversation_key;
        IF newest IS NOT NULL OR before IS NOT NULL THEN
            run_ids := (SELECT jsonb_object_agg(run ->> 'id', true) FROM jsonb_array_elements(runs::jsonb) run);
        END IF;
        SELECT concat('[', string_agg(document::text, ',' ORDER BY created_at, input_id), ']') INTO inputs
        FROM streaming_feedinput WHERE conversation_id = target AND (run_ids IS NULL OR run_ids ? run_id::text);
    END IF;
    RETURN NEXT;
END
$$;

-- These three keep their names, so that every caller of either release covers inputs. The migration has renamed what
-- they did before, for messages and runs, to `transcript`.

CREATE FUNCTION feeds_rebuild_v1(targets uuid[]) RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    PERFORM transcripts_rebuild_v1(targets);
    DELETE FROM streaming_feedinput WHERE conversation_id = ANY (targets);
    INSERT INTO streaming_feedinput (conversation_id, input_id, run_id, created_at, document)
    SELECT * FROM canonical_inputs_v1() WHERE conversation_id = ANY (targets);
END
$$;

CREATE FUNCTION feeds_disagreeing_v1(targets uuid[]) RETURNS SETOF uuid LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT transcripts_disagreeing_v1(targets)
    UNION
    SELECT conversation_id FROM (SELECT * FROM canonical_inputs_v1() WHERE conversation_id = ANY (targets)) expected
    FULL JOIN (SELECT * FROM streaming_feedinput WHERE conversation_id = ANY (targets)) stored
        USING (conversation_id, input_id)
    WHERE (expected.run_id, expected.created_at, expected.document)
        IS DISTINCT FROM (stored.run_id, stored.created_at, stored.document);
END
$$;

CREATE FUNCTION feed_drop_v1(target uuid, connector uuid, conversation_key text) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    DELETE FROM streaming_feedinput WHERE conversation_id = target;
    PERFORM transcript_drop_v1(target, connector, conversation_key);
END
$$;
