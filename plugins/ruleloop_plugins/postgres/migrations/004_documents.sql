-- Documents are named by their content and never change. A version of a set of documents lists its members.

-- One that is `screened` lacks what the filters block or mask.
CREATE TABLE documents (
    id bytea PRIMARY KEY, source text COLLATE "C" NOT NULL, date date, doc text NOT NULL, cuts integer NOT NULL,
    screened boolean NOT NULL, added timestamptz NOT NULL DEFAULT now());

-- Passages with the same words have the same name.
CREATE TABLE cuts (
    document bytea REFERENCES documents ON DELETE CASCADE, position integer,
    name bytea NOT NULL, heading text NOT NULL, text text NOT NULL, extracted text NOT NULL,
    PRIMARY KEY (document, position));
CREATE INDEX ON cuts (name);

CREATE TABLE versions (id bytea PRIMARY KEY, ruleset text NOT NULL, documents text NOT NULL, used timestamptz NOT NULL);
CREATE TABLE members (
    document bytea REFERENCES documents ON DELETE CASCADE, version bytea REFERENCES versions ON DELETE CASCADE,
    PRIMARY KEY (version, document));
CREATE INDEX ON members (document);

-- A space is one set under one encoder. Vectors are plain arrays, so pgvector can come and go: it only indexes them.
CREATE TABLE spaces (id bigint PRIMARY KEY, ruleset text NOT NULL, documents text NOT NULL, used timestamptz NOT NULL);
CREATE TABLE embeddings (
    space bigint REFERENCES spaces ON DELETE CASCADE, name bytea, vector real[] NOT NULL, PRIMARY KEY (space, name));
ALTER TABLE embeddings ALTER vector SET STORAGE EXTERNAL;

CREATE VIEW whole_documents AS
SELECT * FROM documents WHERE cuts = (SELECT count(*) FROM cuts WHERE document = id);

-- Returns what is missing, or else marks the version as used.
CREATE FUNCTION hold_version(held bytea, of_ruleset text, of_set text, wanted bytea[]) RETURNS SETOF bytea
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM lock_names('documents', '["all"]');
    RETURN QUERY SELECT one FROM unnest(wanted) one WHERE NOT EXISTS (SELECT FROM whole_documents WHERE id = one OFFSET 0);
    IF FOUND THEN
        RETURN;
    END IF;
    INSERT INTO versions VALUES (held, of_ruleset, of_set, now()) ON CONFLICT (id) DO UPDATE SET used = now();
    INSERT INTO members SELECT unnest(wanted), held ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    -- A new version is when old ones go. A young document may be part of one that is still being cut.
    DELETE FROM versions WHERE used < now() - interval '1 hour' AND id IN (
        SELECT id FROM versions WHERE (ruleset, documents) = (of_ruleset, of_set) ORDER BY used DESC OFFSET 10);
    DELETE FROM documents WHERE added < now() - interval '1 day' AND NOT EXISTS (SELECT FROM members WHERE document = id);
    IF FOUND THEN
        DELETE FROM embeddings WHERE NOT EXISTS (SELECT FROM cuts WHERE cuts.name = embeddings.name);
    END IF;
END $$;

-- Returns the schema of pgvector, if it indexes this space.
CREATE FUNCTION open_space(space bigint, of_ruleset text, of_set text, dimensions integer) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    old bigint;
    home text;
BEGIN
    PERFORM lock_names('spaces', '["all"]');
    INSERT INTO spaces VALUES (space, of_ruleset, of_set, now()) ON CONFLICT (id) DO UPDATE SET used = now();
    FOR old IN SELECT id FROM spaces WHERE (ruleset, documents) = (of_ruleset, of_set) ORDER BY used DESC OFFSET 3 LOOP
        EXECUTE format('DROP INDEX IF EXISTS nearest_%s', old);
        DELETE FROM spaces WHERE id = old;
    END LOOP;
    IF EXISTS (SELECT FROM pg_available_extensions WHERE name = 'vector' AND installed_version IS NULL) THEN
        BEGIN
            CREATE EXTENSION vector SCHEMA public;
        EXCEPTION WHEN OTHERS THEN
            -- Few roles may, and a host refuses in its own way.
        END;
    END IF;
    -- Before 0.8 a scan could not go on past the passages of other versions.
    SELECT nspname INTO home FROM pg_extension JOIN pg_namespace ON pg_namespace.oid = extnamespace
    WHERE extname = 'vector' AND extversion !~ '^0\.[0-7]\.' AND has_schema_privilege(extnamespace, 'USAGE')
    AND dimensions <= 4000;
    IF home IS NOT NULL AND to_regclass('nearest_' || space) IS NULL THEN
        EXECUTE format(
            'CREATE INDEX nearest_%1$s ON embeddings USING hnsw ((vector::%2$I.halfvec(%3$s)) %2$I.halfvec_ip_ops)
            WITH (ef_construction = 128) WHERE space = %1$s', space, home, dimensions);
    END IF;
    RETURN home;
END $$;

-- For people to query: each set as it was last searched or indexed.
CREATE VIEW passages AS
SELECT
    ruleset, latest.documents, source, position, heading, text, date, readable(doc) || readable(extracted) AS doc,
    (SELECT vector FROM embeddings WHERE embeddings.name = cuts.name AND space = (
        SELECT id FROM spaces WHERE (spaces.ruleset, spaces.documents) = (latest.ruleset, latest.documents)
        ORDER BY used DESC LIMIT 1)) AS embedding
FROM (SELECT DISTINCT ON (ruleset, documents) * FROM versions ORDER BY ruleset, documents, used DESC) latest
JOIN members ON version = latest.id JOIN documents ON documents.id = document JOIN cuts USING (document);
