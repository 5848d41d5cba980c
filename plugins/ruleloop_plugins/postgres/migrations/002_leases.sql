-- A holder is one open store. Each of its claims on a session takes a ticket, and the lowest ticket has the lease.

CREATE SEQUENCE holder_numbers AS integer CYCLE;
CREATE TABLE holders (holder integer PRIMARY KEY, seen timestamptz NOT NULL, patience interval NOT NULL);

CREATE TABLE leases (
    session text COLLATE "C", holder integer, claim bigint, ticket bigint GENERATED ALWAYS AS IDENTITY, signal text,
    PRIMARY KEY (session, holder, claim)
) WITH (vacuum_truncate = off);
ALTER TABLE leases ALTER session SET STATISTICS 0;

-- A holder's connection keeps a lock, so its death shows at once, and it beats, so a stall shows in time.
-- When PostgreSQL starts, all have a moment to come back.
CREATE FUNCTION is_alive(who integer) RETURNS boolean LANGUAGE sql RETURN EXISTS (
    SELECT FROM holders WHERE holder = who AND CASE
        WHEN seen < pg_postmaster_start_time() THEN now() < pg_postmaster_start_time() + least(patience, '5 s')
        ELSE now() < seen + patience AND NOT pg_try_advisory_xact_lock(hashtext('ruleloop holder'), who)
    END);

-- The sessions that are not in a turn.
CREATE VIEW unattended AS SELECT * FROM sessions
WHERE (SELECT bool_or(is_alive(holder)) FROM leases WHERE leases.session = sessions.session) IS NOT TRUE;

-- Also drops the tickets that the holder has given up without being heard.
CREATE FUNCTION beat(me integer, seconds float8, last_claim bigint, open_claims jsonb) RETURNS void
LANGUAGE sql BEGIN ATOMIC
    INSERT INTO holders VALUES (me, now(), make_interval(secs => seconds))
    ON CONFLICT (holder) DO UPDATE SET seen = now();
    DELETE FROM leases WHERE ctid = ANY (ARRAY(
        SELECT ctid FROM leases WHERE holder = me AND claim <= last_claim
        AND claim NOT IN (SELECT value::bigint FROM jsonb_array_elements(open_claims)) FOR UPDATE SKIP LOCKED));
END;

-- Each function below serves many sessions in one transaction, and gives a row for each, in order. All can be repeated.
-- `leases` is often empty when it is analysed, and a plan that scans it would outlive that moment.

-- `first` is null for a claim that has lost its ticket. Only the first in line gets `records`.
CREATE FUNCTION line_up(asks jsonb) RETURNS TABLE (first boolean, last_number bigint, signals json, records json)
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    ask record;
    mine bigint;
BEGIN
    -- A ticket that a crash of the server loses only fails its first commit.
    SET LOCAL synchronous_commit = off;
    -- So that nobody takes a ticket while a lower one is still unseen.
    PERFORM lock_names('line', jsonb_path_query_array(asks, '$[*] ? (@.joins == true).session'));
    FOR ask IN
        SELECT * FROM jsonb_to_recordset(asks) AS (session text, holder int, claim bigint, joins bool, signal text)
    LOOP
        IF ask.joins THEN
            INSERT INTO leases (session, holder, claim, signal) VALUES (ask.session, ask.holder, ask.claim, ask.signal)
            ON CONFLICT DO NOTHING;
        END IF;
        SELECT min(ticket) FILTER (WHERE holder = ask.holder AND claim = ask.claim),
            min(ticket) FILTER (WHERE holder = ask.holder AND claim = ask.claim) = min(ticket),
            json_agg(signal) FILTER (WHERE signal IS NOT NULL)
        INTO mine, first, signals FROM leases WHERE session = ask.session;
        IF NOT first THEN
            DELETE FROM leases WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM leases WHERE session = ask.session AND ticket < mine AND holder <> ask.holder
                AND NOT is_alive(holder) FOR UPDATE SKIP LOCKED));
        END IF;
        SELECT coalesce(max(number), 0), json_agg(json_build_array(number, at, body, closes) ORDER BY number)
            FILTER (WHERE first)
        INTO last_number, records FROM journal WHERE session = ask.session AND number >= coalesce((
            SELECT number FROM journal WHERE session = ask.session AND closes ORDER BY number DESC LIMIT 1), 0);
        RETURN NEXT;
    END LOOP;
END $$;

-- This one names its schema, since it also runs on the connection of a transactional action.
CREATE FUNCTION commit_records(asks jsonb) RETURNS TABLE (written boolean, signals json)
LANGUAGE plpgsql SET enable_seqscan = off SET search_path = ruleloop AS $$
DECLARE
    ask record;
    held boolean;
    changes jsonb[] := '{}';
BEGIN
    FOR ask IN
        SELECT * FROM jsonb_to_recordset(asks) AS (
            session text, holder int, claim bigint, number bigint, at float8, body text, closes bool,
            answers text, release bool, summary jsonb, belongings jsonb)
    LOOP
        -- The fence. The ticket stays locked, so whoever takes it away sees this record afterwards.
        PERFORM FROM leases WHERE session = ask.session AND holder = ask.holder AND claim = ask.claim FOR KEY SHARE;
        held := FOUND;
        IF held THEN
            INSERT INTO journal VALUES (ask.session, ask.number, ask.at, ask.closes, ask.answers, ask.body)
            ON CONFLICT DO NOTHING;
        END IF;
        written := held AND FOUND;
        IF NOT written THEN
            -- Perhaps a repeat, of a commit whose answer was lost.
            written := (held OR ask.release) AND EXISTS (
                SELECT FROM journal
                WHERE session = ask.session AND number = ask.number AND at = ask.at AND body = ask.body);
        ELSIF ask.belongings IS NOT NULL THEN
            changes := changes || ARRAY(SELECT jsonb_array_elements(ask.belongings));
        END IF;
        IF held AND written AND ask.summary IS NOT NULL THEN
            INSERT INTO sessions SELECT * FROM jsonb_populate_record(NULL::sessions, ask.summary)
            ON CONFLICT (session) DO UPDATE SET (ruleset, "user", route, status, reason, updated, due, needed_until) = (
                excluded.ruleset, excluded.user, excluded.route, excluded.status, excluded.reason,
                excluded.updated, excluded.due, excluded.needed_until);
        END IF;
        signals := NULL;
        IF written AND ask.release THEN
            DELETE FROM leases WHERE session = ask.session AND holder = ask.holder AND claim = ask.claim;
        ELSE
            SELECT json_agg(signal) INTO signals FROM leases WHERE session = ask.session AND signal IS NOT NULL;
        END IF;
        RETURN NEXT;
    END LOOP;
    IF changes <> '{}' THEN
        PERFORM change_belongings(to_jsonb(changes));
    END IF;
END $$;

CREATE FUNCTION leave_line(asks jsonb) RETURNS SETOF boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    ask record;
BEGIN
    SET LOCAL synchronous_commit = off;
    FOR ask IN SELECT * FROM jsonb_to_recordset(asks) AS (session text, holder int, claim bigint) LOOP
        DELETE FROM leases WHERE session = ask.session AND holder = ask.holder AND claim = ask.claim;
        RETURN NEXT FOUND;
    END LOOP;
END $$;

CREATE FUNCTION read_signals(asks jsonb) RETURNS SETOF json LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY SELECT (SELECT json_agg(signal) FROM leases WHERE session = ask AND signal IS NOT NULL)
    FROM jsonb_array_elements_text(asks) ask;
END $$;

CREATE FUNCTION find_answers(asks jsonb) RETURNS SETOF json LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    RETURN QUERY SELECT (
        SELECT json_build_array(number, at, body, closes) FROM journal
        WHERE session = ask.session AND hashtext(answers) = hashtext(ask.id) AND answers = ask.id LIMIT 1)
    FROM jsonb_to_recordset(asks) AS ask (session text, id text);
END $$;

-- Prunes the next few sessions after one, and names the last. No turn can start in them meanwhile.
CREATE FUNCTION prune(after text, before float8, size integer, owner_prefix text, OUT last text, OUT pruned bigint)
LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    page text[] := ARRAY(SELECT session FROM sessions WHERE session > after ORDER BY session LIMIT size);
    more bigint;
BEGIN
    PERFORM lock_names('line', to_jsonb(page));
    pruned := 0;
    FOREACH last IN ARRAY page LOOP
        DELETE FROM sessions WHERE session = last AND updated < before AND needed_until < seconds_now()
        AND NOT EXISTS (SELECT FROM leases WHERE session = last);
        IF FOUND THEN
            DELETE FROM belongings WHERE owner = owner_prefix || last;
            DELETE FROM journal WHERE session = last;
        ELSE
            -- The last old snapshot stays: it is the state that the next turn started from.
            DELETE FROM journal WHERE session = last AND number < (
                SELECT max(number) FROM journal WHERE session = last AND closes AND at < before);
        END IF;
        GET DIAGNOSTICS more = ROW_COUNT;
        pruned := pruned + more;
    END LOOP;
END $$;
