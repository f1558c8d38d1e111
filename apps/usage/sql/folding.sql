-- Replaces the rows of each changed key with their sum. It skips a row that is locked,
-- so it waits for no other worker and no erasure. A key may then keep two rows, which add up all the same.
CREATE FUNCTION usage_fold() RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
BEGIN
    WITH taken AS (
        DELETE FROM usage_dailyruns WHERE id = ANY (ARRAY(
            SELECT id FROM usage_dailyruns
            WHERE (agent_id, day) IN (SELECT agent_id, day FROM usage_dailyruns WHERE NOT folded)
            FOR UPDATE SKIP LOCKED
        )) RETURNING *
    )
    INSERT INTO usage_dailyruns (agent_id, day, band, runs, failures, first_word_ms, folded)
    SELECT agent_id, day, band, sum(runs), sum(failures), sum(first_word_ms), true
    FROM taken GROUP BY agent_id, day, band
    HAVING (sum(runs), sum(failures), sum(first_word_ms)) <> (0, 0, 0);

    WITH taken AS (
        DELETE FROM usage_dailyusage WHERE id = ANY (ARRAY(
            SELECT id FROM usage_dailyusage
            WHERE (connector_id, actor_id, day) IN (
                SELECT connector_id, actor_id, day FROM usage_dailyusage WHERE NOT folded
            )
            FOR UPDATE SKIP LOCKED
        )) RETURNING *
    )
    INSERT INTO usage_dailyusage
        (agent_id, day, connector_id, actor_id, model, revision, runs, model_runs, input_tokens, output_tokens, folded)
    SELECT agent_id, day, connector_id, actor_id, model, revision,
        sum(runs), sum(model_runs), sum(input_tokens), sum(output_tokens), true
    FROM taken GROUP BY agent_id, day, connector_id, actor_id, model, revision;
END
$$;
