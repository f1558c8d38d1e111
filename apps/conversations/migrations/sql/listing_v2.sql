-- Gives a first message that has no text the name of its first file as a title.
CREATE OR REPLACE FUNCTION conversations_list_v1(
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
                question.files -> 0 ->> 'name'
            ), title_characters))
            FROM conversations_message question WHERE question.id = (
                SELECT question_id FROM conversations_run WHERE conversation_id = listed.id ORDER BY number LIMIT 1
            )
        ), '')::text, listed.created_at, listed.updated_at
    FROM conversations_conversation listed
    WHERE listed.connector_id = connector AND listed.actor_id = actor AND listed.audience = 'private'
        AND (listed.updated_at, listed.id) < (coalesce(before_at, 'infinity'), coalesce(before_id, connector))
        -- As a range, which the index judges without reading the row.
        AND listed.key COLLATE "C" BETWEEN prefix AND last_key
        AND conversation_disclosable_v1(listed.id)
    ORDER BY listed.updated_at DESC, listed.id DESC LIMIT most;
END
$$;
