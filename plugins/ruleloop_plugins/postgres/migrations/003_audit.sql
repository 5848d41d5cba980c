-- The journal, for people to query.

-- jsonb refuses NUL, so it shows as U+FFFD.
CREATE FUNCTION readable(body text) RETURNS jsonb LANGUAGE sql IMMUTABLE
RETURN replace(replace(body, E'\\\\', E'\\u005c'), E'\\u0000', E'\\ufffd')::jsonb;

-- A long result is stored once, and changes refer to it by its place among the results of their turn.
CREATE FUNCTION audited(value jsonb, of_session text, turn_starts bigint) RETURNS jsonb LANGUAGE sql STABLE RETURN (
    SELECT CASE
        WHEN whole #>> '{$,0}' = 'masked' THEN '"***"'
        WHEN whole #>> '{$,0}' IN ('date', 'datetime') THEN whole #> '{$,1}'
        ELSE nullif(whole, 'null')
    END
    FROM (SELECT CASE WHEN value #>> '{$,0}' = 'result' THEN (
        SELECT entry -> 2 FROM journal, jsonb_array_elements(readable(body) -> 'entries') WITH ORDINALITY e (entry, place)
        WHERE session = of_session AND number >= turn_starts AND entry ->> 0 = 'got'
        ORDER BY number, place OFFSET (value #>> '{$,1}')::bigint LIMIT 1
    ) ELSE value END) resolved (whole));

-- The planner takes any session for 0.5% of the journal, so this keeps its guess out of the queries that people write.
CREATE FUNCTION changes_in(of_session text) RETURNS TABLE (
    number bigint, place bigint, at timestamptz, user_id text, message text, field text, source text,
    old jsonb, new jsonb, applied boolean)
LANGUAGE sql STABLE ROWS 20 SET jit = off SET max_parallel_workers_per_gather = 0 BEGIN ATOMIC
    SELECT
        journal.number, place, to_timestamp((opening ->> 'now')::float8), opening ->> 'user', opening ->> 'id',
        entry ->> 1, entry ->> 2, audited(entry -> 4, session, turn_starts), audited(entry -> 3, session, turn_starts),
        coalesce((entry -> 5)::boolean, true)
    FROM journal,
        LATERAL (
            SELECT number, readable(body) -> 'opening' FROM journal opener
            WHERE opener.session = journal.session AND opener.number = 1 + coalesce((
                SELECT number FROM journal earlier
                WHERE earlier.session = journal.session AND earlier.number < journal.number AND earlier.closes
                ORDER BY number DESC LIMIT 1), 0)
            OFFSET 0  -- Keeps this one look-up for each record. As a join, it would compare every pair.
        ) turn (turn_starts, opening),
        jsonb_array_elements(readable(journal.body) -> 'entries') WITH ORDINALITY entries (entry, place)
    WHERE session = of_session AND entry ->> 0 = 'set';
END;

CREATE VIEW audit AS SELECT session, changes.* FROM sessions, changes_in(session) changes;
