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
