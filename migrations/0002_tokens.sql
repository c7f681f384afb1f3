-- No secret is stored, only its BLAKE3 hash.

CREATE TABLE tokens (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name       text NOT NULL UNIQUE,
    hash       bytea NOT NULL UNIQUE,
    role       text NOT NULL
               CHECK (role IN ('read', 'upload', 'publish', 'triage', 'worker', 'admin')),
    -- NULL for a token that holds in every project.
    project_id integer REFERENCES projects,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- What a browser holds in place of a token. It ends when its token does.
CREATE TABLE passes (
    hash       bytea PRIMARY KEY,
    kind       text NOT NULL CHECK (kind IN ('link', 'session')),
    token_id   integer NOT NULL REFERENCES tokens ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
