-- Adds the files that could not be used. Only a chat platform's message has those, so only operators read these parts.

CREATE OR REPLACE FUNCTION with_file_parts_v1(document jsonb, files jsonb) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN jsonb_set(document, '{parts}', (document -> 'parts') || coalesce((
        SELECT jsonb_agg(jsonb_build_object('id', 'file-' || number, 'name', file -> 'name') || CASE
            WHEN file ? 'problem' THEN jsonb_build_object('kind', 'unusable_file', 'problem', file -> 'problem')
            ELSE jsonb_build_object(
                'kind', 'file', 'attachmentId', file -> 'attachment_id',
                'mediaType', file -> 'media_type', 'size', file -> 'size'
            )
        END ORDER BY number)
        FROM jsonb_array_elements(files) WITH ORDINALITY AS listed (file, number)
        WHERE file ?| ARRAY['attachment_id', 'problem']
    ), '[]'));
END
$$;
