CREATE FUNCTION revision_settings(stored jsonb, names jsonb) RETURNS jsonb LANGUAGE sql IMMUTABLE AS $$
    SELECT jsonb_object_agg(key, value) FROM jsonb_each(stored) WHERE names ? key
$$;

-- Adds a revision, unless the agent is as its latest one says, and returns the latest number.
-- `columns` names, for each table, what a revision holds. Call it last in a transaction.
CREATE FUNCTION revise_agent(revised uuid, columns jsonb) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    present jsonb;
    names jsonb;
    latest definitions_revision;
BEGIN
    PERFORM FROM agents_agent WHERE id = revised FOR KEY SHARE;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    -- Not the agent's row, whose holder may be waiting for a source that this transaction has changed.
    PERFORM pg_advisory_xact_lock(hashtextextended('revisions of ' || revised, 0));

    SELECT jsonb_build_object(
        'agent', revision_settings(to_jsonb(agent), columns -> 'agents_agent'),
        'tool_sources', ARRAY(
            SELECT revision_settings(to_jsonb(source), columns -> 'tools_toolsource') FROM tools_toolsource source
            WHERE agent_id = revised AND removed_at IS NULL ORDER BY created_at, id
        ),
        'connections', ARRAY(
            SELECT revision_settings(to_jsonb(connector), columns -> 'connectors_connector')
            FROM connectors_connector connector
            WHERE agent_id = revised AND removed_at IS NULL ORDER BY created_at, id
        )
    ), (
        SELECT jsonb_object_agg(id, name) FROM agents_languagemodel
        WHERE id IN (agent.model_id, agent.fallback_model_id)
    ) INTO present, names FROM agents_agent agent WHERE id = revised;

    SELECT * INTO latest FROM definitions_revision WHERE agent_id = revised ORDER BY number DESC LIMIT 1;
    IF latest.settings = present THEN
        RETURN latest.number;
    END IF;
    INSERT INTO definitions_revision (agent_id, number, author, settings, model_names, created_at)
    VALUES (
        revised, coalesce(latest.number, 0) + 1, coalesce(current_setting('formation.author', true), ''),
        present, names, clock_timestamp()
    );
    RETURN coalesce(latest.number, 0) + 1;
END
$$;

-- `was` is null for a new row.
CREATE FUNCTION revise_if_changed(table_name text, was jsonb, written jsonb, columns jsonb) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF revision_settings(was, columns -> table_name) IS DISTINCT FROM revision_settings(written, columns -> table_name)
    THEN
        PERFORM revise_agent(coalesce(written ->> 'agent_id', written ->> 'id')::uuid, columns);
    END IF;
END
$$;
