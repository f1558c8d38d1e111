-- No process may reserve a call that its reader has yet to confirm, not even a worker of release 0.1.0, which knows
-- nothing of confirmations. It takes this class of error for an outage, so its step is repeated until a newer worker has it.
CREATE FUNCTION call_check_confirmed_v1(reserved uuid, source uuid, tool_name text) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    IF coalesce(
        (SELECT status <> 'approved' FROM conversations_confirmation WHERE call_id = reserved),
        EXISTS (
            SELECT FROM tools_toolsource, jsonb_array_elements_text(confirmation_required) listed
            WHERE id = source
                AND lower(listed COLLATE "C") IN (lower(tool_name COLLATE "C"), lower(name || '_' || tool_name COLLATE "C"))
        )
    ) THEN
        RAISE object_not_in_prerequisite_state USING MESSAGE = 'The reader has not confirmed this call.';
    END IF;
END
$$;
