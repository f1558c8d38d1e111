-- What the triggers call, so that files go with their messages however those are deleted.

-- The attachments among the parts of a message that was deleted or edited away,
-- unless another message of its conversation names them too.
CREATE FUNCTION attachments_release(target uuid, released jsonb) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    DELETE FROM conversations_attachment WHERE id = ANY (ARRAY(
        SELECT (file ->> 'attachment_id')::uuid FROM jsonb_array_elements(released) file
        WHERE NOT EXISTS (
            SELECT FROM conversations_message WHERE conversation_id = target AND parts <> '[]'
                AND parts @> jsonb_build_array(jsonb_build_object('attachment_id', file -> 'attachment_id'))
        )
    ));
END
$$;

-- Those of a deleted conversation, with the uploads that no message has named. They have no foreign key to it,
-- because they may come before it.
CREATE FUNCTION attachments_drop(connector uuid, key text) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    DELETE FROM conversations_attachment WHERE connector_id = connector AND conversation_key = key;
END
$$;

-- Whether a conversation's text may reach its audience now. It returns a row, not a scalar, so that the
-- planner inlines it into the statement that reads the text, and both see one database snapshot.
CREATE FUNCTION conversation_disclosure(target uuid) RETURNS TABLE (disclosable boolean)
LANGUAGE sql STABLE AS $$
    SELECT agent.enabled AND connector.removed_at IS NULL AND NOT conversation.revoked AND NOT EXISTS (
        SELECT FROM conversations_provenance provenance
        JOIN tools_toolsource source ON source.id = provenance.source_id
        WHERE provenance.conversation_id = conversation.id AND NOT source_disclosable(
            source.disclosure, source.actors, conversation.audience, connector.id, conversation.actor_id
        )
    )
    FROM conversations_conversation conversation
    JOIN connectors_connector connector ON connector.id = conversation.connector_id
    JOIN agents_agent agent ON agent.id = connector.agent_id
    WHERE conversation.id = target
$$;

-- The same verdict as a value. PL/pgSQL keeps its plan, which otherwise costs more than running it.
CREATE FUNCTION conversation_disclosable(target uuid) RETURNS boolean
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN coalesce((SELECT disclosable FROM conversation_disclosure(target)), false);
END
$$;

-- A page of one actor's readable conversations, the latest activity first, that come after (`before_at`, `before_id`).
-- The settings leave the planner one way, whatever the statistics say: walk `conversation_list` and stop at the limit.
CREATE FUNCTION conversations_list(
    connector uuid, actor text, prefix text, before_at timestamptz, before_id uuid, most integer
) RETURNS TABLE (id uuid, key text, title text, created_at timestamptz, updated_at timestamptz)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET enable_incremental_sort = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    title_characters CONSTANT integer := 80;
    last_key CONSTANT text := rpad(prefix, 256, chr(1114111));
BEGIN
    RETURN QUERY
    -- Read from the first message and never copied, so that it goes when that message does.
    SELECT listed.id, listed.key::text, coalesce(nullif(listed.title, ''), (
            SELECT rtrim(left(coalesce(
                nullif(ltrim(regexp_replace(left(question.text, 1000), '\s+', ' ', 'g')), ''),
                question.parts -> 0 ->> 'name'
            ), title_characters))
            FROM conversations_message question
            WHERE question.conversation_id = listed.id AND question.role = 'user' AND NOT question.removed
            ORDER BY question.position LIMIT 1
        ), '')::text, listed.created_at, listed.updated_at
    FROM conversations_conversation listed
    WHERE listed.connector_id = connector AND listed.actor_id = actor AND listed.audience = 'private'
        AND (listed.updated_at, listed.id) < (coalesce(before_at, 'infinity'), coalesce(before_id, connector))
        -- As a range, which the index judges without reading the row.
        AND listed.key COLLATE "C" BETWEEN prefix AND last_key
        AND conversation_disclosable(listed.id)
    ORDER BY listed.updated_at DESC, listed.id DESC LIMIT most;
END
$$;
