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
