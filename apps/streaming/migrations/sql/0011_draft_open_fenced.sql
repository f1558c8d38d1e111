-- For a caller that does not hold the lock. False if the run has ended, or has a newer owner.
CREATE FUNCTION draft_open_fenced(target uuid, run uuid, owner_generation integer, attempt uuid) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    PERFORM FROM conversations_conversation WHERE id = target FOR NO KEY UPDATE;
    IF (SELECT generation = owner_generation AND status = 'running' FROM conversations_run WHERE id = run) THEN
        PERFORM draft_open(target, run, attempt);
        RETURN true;
    END IF;
    RETURN false;
END
$$;
