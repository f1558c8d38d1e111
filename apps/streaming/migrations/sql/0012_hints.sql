-- The same, and then the readers' hints, in one round trip. NOTIFY holds a database-wide lock until its commit, so it
-- gets a transaction of its own, which writes nothing.
CREATE PROCEDURE drafts_append_and_hint(batch json, hints text[], OUT verdicts json) LANGUAGE plpgsql AS $$
BEGIN
    SELECT json_agg(json_build_array(attempt, verdict, committed)) INTO verdicts FROM drafts_append(batch);
    COMMIT;
    PERFORM pg_notify('formation_feed', hint) FROM unnest(hints) hint;
END
$$;
