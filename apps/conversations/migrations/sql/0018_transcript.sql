-- A conversation's row follows its messages, however they are added. The caller holds its lock.
CREATE FUNCTION transcript_grown(target uuid, last integer) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    UPDATE conversations_conversation SET last_position = greatest(last_position, last), updated_at = statement_timestamp()
    WHERE id = target;
END
$$;
