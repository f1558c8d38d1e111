CREATE OR REPLACE FUNCTION history_page(
    target uuid, since integer, before integer, moment timestamptz, room bigint, cut_before integer, result_ends integer
) RETURNS TABLE (exchange json) LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    said record;
BEGIN
    FOR said IN
        SELECT id, position, role, actor_id, actor_name, text, parts, removed, coalesce(dated_at, created_at) AS created_at
        FROM conversations_message
        WHERE conversation_id = target AND position >= since AND position < before AND kind = 'message'
        ORDER BY position DESC
    LOOP
        SELECT json_build_object(
            'position', said.position, 'actor_id', said.actor_id, 'actor_name', said.actor_name, 'text', said.text,
            'parts', said.parts, 'removed', said.removed, 'created_at', said.created_at,
            'role', said.role, 'was_asked', run.id IS NOT NULL AND NOT run.replaced,
            'reply', reply.text, 'cut_short', reply.cut_short, 'error_reason', run.error_reason,
            'erased', (SELECT bodies_erased FROM runtime_turn WHERE run_id = run.id),
            'calls', (
                SELECT json_agg(json_build_object(
                    'source_id', source_id, 'tool', tool, 'arguments', arguments,
                    -- A receipt that came during this turn must not change its prompt.
                    'status', CASE WHEN finished_at <= moment THEN status ELSE 'unknown' END,
                    'length', CASE WHEN finished_at <= moment THEN length ELSE 0 END,
                    'result', CASE
                        WHEN finished_at > moment THEN ''
                        WHEN said.position >= cut_before OR length <= 2 * result_ends THEN result
                        ELSE left(result, result_ends) || right(result, result_ends)
                    END
                ) ORDER BY number)
                FROM runtime_toolcall, char_length(result) length WHERE run_id = run.id AND executor <> 'formation'
            )
        ) INTO exchange
        FROM (SELECT) one
        LEFT JOIN conversations_run run ON run.question_id = said.id
        LEFT JOIN conversations_message reply ON reply.run_id = run.id AND reply.kind = 'reply';
        RETURN NEXT;
        room := room - char_length(exchange::text);
        EXIT WHEN room < 0;
    END LOOP;
END
$$;
