-- Times are seconds since the epoch. Indexes hold hashes of what may be too long for an index row.

CREATE TABLE journal (
    session text COLLATE "C", number bigint, at float8 NOT NULL, closes boolean NOT NULL,
    answers text COLLATE "C", body text COLLATE "C" NOT NULL,
    PRIMARY KEY (session, number));
CREATE INDEX ON journal (session, hashtext(answers)) WHERE answers IS NOT NULL;

CREATE TABLE sessions (
    session text COLLATE "C" PRIMARY KEY, ruleset text NOT NULL, "user" text COLLATE "C", route text,
    status text NOT NULL, reason text, updated float8 NOT NULL, due float8, needed_until float8 NOT NULL);
CREATE INDEX ON sessions (ruleset, due) WHERE due IS NOT NULL;
CREATE INDEX ON sessions ("user") WHERE "user" IS NOT NULL;

CREATE TABLE belongings (owner text COLLATE "C" NOT NULL, key text COLLATE "C" NOT NULL, value text NOT NULL);
CREATE UNIQUE INDEX belongings_by_key ON belongings (owner, left(key, 100), hashtextextended(key, 0));

CREATE TABLE kept (key text COLLATE "C" PRIMARY KEY, value bytea NOT NULL, expires float8, owner text COLLATE "C")
PARTITION BY RANGE (key);
-- Rulesets' files are large and are no user's, so they lie apart from what an erasure has to rewrite.
CREATE TABLE kept_bundles PARTITION OF kept FOR VALUES FROM ('bundle:') TO ('bundle;');
CREATE TABLE kept_models PARTITION OF kept FOR VALUES FROM ('model:') TO ('model;');
CREATE TABLE kept_versions PARTITION OF kept FOR VALUES FROM ('version:') TO ('version;');
CREATE TABLE kept_others PARTITION OF kept DEFAULT;
CREATE INDEX ON kept (expires) WHERE expires IS NOT NULL;

CREATE TABLE counts (key text COLLATE "C" NOT NULL, at float8 NOT NULL, expires float8 NOT NULL, owner text COLLATE "C");
CREATE INDEX ON counts (key, at);
CREATE INDEX ON counts (expires);

-- A job's payload lies apart from the job, because Procrastinate logs a job's arguments.
CREATE TABLE payloads (
    job bigint PRIMARY KEY REFERENCES procrastinate_jobs ON DELETE CASCADE,
    owner text COLLATE "C" NOT NULL, payload bytea NOT NULL);

-- A job that wakes a session. It lapses when the session's `due` changes.
CREATE TABLE wakes (
    job bigint PRIMARY KEY REFERENCES procrastinate_jobs ON DELETE CASCADE,
    session text COLLATE "C" NOT NULL, due float8 NOT NULL);
CREATE INDEX ON wakes (session);

-- ANALYZE would copy samples of these into the catalog, out of an erasure's reach.
ALTER TABLE journal ALTER session SET STATISTICS 0, ALTER answers SET STATISTICS 0, ALTER body SET STATISTICS 0;
ALTER TABLE sessions ALTER session SET STATISTICS 0, ALTER "user" SET STATISTICS 0;
ALTER TABLE belongings ALTER owner SET STATISTICS 0, ALTER key SET STATISTICS 0, ALTER value SET STATISTICS 0;
ALTER INDEX belongings_by_key ALTER COLUMN 2 SET STATISTICS 0;
ALTER TABLE kept ALTER key SET STATISTICS 0, ALTER value SET STATISTICS 0, ALTER owner SET STATISTICS 0;
ALTER TABLE counts ALTER key SET STATISTICS 0, ALTER owner SET STATISTICS 0;
ALTER TABLE payloads ALTER owner SET STATISTICS 0, ALTER payload SET STATISTICS 0;
ALTER TABLE wakes ALTER session SET STATISTICS 0;

CREATE FUNCTION seconds_now() RETURNS float8 LANGUAGE sql STABLE RETURN date_part('epoch', now());

-- A change with no value deletes all keys that start so. Owners go in one order, so that no two callers deadlock.
CREATE FUNCTION change_belongings(changes jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    change record;
BEGIN
    FOR change IN
        SELECT row ->> 0 AS owner, row ->> 1 AS key, row ->> 2 AS value
        FROM jsonb_array_elements(changes) WITH ORDINALITY AS given (row, position) ORDER BY 1, position
    LOOP
        IF change.value IS NULL THEN
            DELETE FROM belongings WHERE owner = change.owner AND starts_with(key, change.key);
        ELSE
            INSERT INTO belongings VALUES (change.owner, change.key, change.value)
            ON CONFLICT (owner, left(key, 100), hashtextextended(key, 0)) DO UPDATE SET value = excluded.value;
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION keep_value(text, bytea, keep float8, text) RETURNS void LANGUAGE sql BEGIN ATOMIC
    INSERT INTO kept VALUES ($1, $2, seconds_now() + keep, $4)
    ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires = excluded.expires, owner = excluded.owner;
    DELETE FROM kept WHERE key = ANY (ARRAY(SELECT key FROM kept WHERE expires < seconds_now() FOR UPDATE SKIP LOCKED));
END;

-- Takes the locks of one kind for these names, until the transaction ends, in an order that cannot deadlock.
CREATE FUNCTION lock_names(kind text, names jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('ruleloop ' || kind), hash)
    FROM (SELECT DISTINCT hashtext(name) FROM jsonb_array_elements_text(names) name ORDER BY 1) ordered (hash);
END $$;

CREATE FUNCTION count_occurrences(asks jsonb) RETURNS SETOF bigint LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    ask record;
BEGIN
    PERFORM lock_names('count', jsonb_path_query_array(asks, '$[*].key'));
    DELETE FROM counts
    WHERE ctid = ANY (ARRAY(SELECT ctid FROM counts WHERE expires < seconds_now() FOR UPDATE SKIP LOCKED));
    FOR ask IN SELECT * FROM jsonb_to_recordset(asks) AS (key text, at float8, since float8, keep float8, owner text)
    LOOP
        RETURN QUERY SELECT count(*) + 1 FROM counts WHERE key = ask.key AND at > ask.since AND at <= ask.at;
        INSERT INTO counts VALUES (ask.key, ask.at, seconds_now() + ask.keep, ask.owner);
    END LOOP;
END $$;
