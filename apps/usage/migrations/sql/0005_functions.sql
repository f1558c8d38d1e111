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
        (agent_id, day, connector_id, actor_id, model, runs, model_runs, input_tokens, output_tokens, folded)
    SELECT agent_id, day, connector_id, actor_id, model,
        sum(runs), sum(model_runs), sum(input_tokens), sum(output_tokens), true
    FROM taken GROUP BY agent_id, day, connector_id, actor_id, model;
END
$$;

CREATE FUNCTION usage_first_word_ms(arrived timestamptz, first_word timestamptz) RETURNS bigint
LANGUAGE sql IMMUTABLE AS $$
    SELECT abs(1000 * date_part('epoch', first_word - arrived))::bigint
$$;

CREATE FUNCTION usage_band(milliseconds bigint) RETURNS smallint LANGUAGE sql IMMUTABLE AS $$
    SELECT floor(ln((milliseconds + 1)::float) / ln(1.1::float))::smallint
$$;

-- A run that changes is taken out as it was, with `times` at -1, and put in as it is.
CREATE FUNCTION usage_count_run(run conversations_run, times integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    waited bigint := usage_first_word_ms(run.created_at, run.first_word_at);
BEGIN
    INSERT INTO usage_dailyruns (agent_id, day, band, runs, failures, first_word_ms)
    VALUES (
        run.agent_id, (run.created_at AT TIME ZONE 'UTC')::date, usage_band(waited),
        times, times * (run.status = 'failed')::integer, times * coalesce(waited, 0)
    );
END
$$;
