-- Whether an audience may see what a tool source returned. It decides both what is offered and what is shown.
CREATE FUNCTION source_disclosable(
    disclosure text, actors jsonb, audience text, connector_id uuid, actor_id text
) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT CASE disclosure
        WHEN 'everyone' THEN true
        WHEN 'private' THEN audience = 'private'
        WHEN 'listed' THEN audience = 'private'
            AND actors @> jsonb_build_array(jsonb_build_object('connector_id', connector_id, 'actor_id', actor_id))
        ELSE false
    END
$$;
