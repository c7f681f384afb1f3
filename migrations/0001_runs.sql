-- Whatever a report says in its own words is kept as gzipped JSON in a bytea column, since text and
-- jsonb cannot hold every string. Hashes are BLAKE3.

CREATE TABLE projects (
    id             integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name           text NOT NULL UNIQUE,
    tracked_branch text NOT NULL DEFAULT 'main',
    created_at     timestamptz NOT NULL DEFAULT now()
);

-- Curves and baselines, each once. They belong to a project so that its lock covers every write.
CREATE TABLE blobs (
    project_id integer NOT NULL REFERENCES projects,
    hash       bytea NOT NULL,
    body       bytea NOT NULL,
    PRIMARY KEY (project_id, hash)
);
ALTER TABLE blobs ALTER body SET STORAGE EXTERNAL;

CREATE TABLE runs (
    id             integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id     integer NOT NULL REFERENCES projects,
    state          text NOT NULL CHECK (state IN ('measuring', 'finished', 'abandoned')),
    branch         text NOT NULL,
    commit         text,
    dirty          boolean NOT NULL,
    -- On the tracked branch, from a clean tree.
    tracked        boolean NOT NULL,
    time           timestamptz NOT NULL,
    measured_at    timestamptz NOT NULL,
    -- Of the measurements, branch, commit and time: the same upload again has the same one.
    fingerprint    bytea NOT NULL,
    -- The sort key of history: time, measured_at, tracked runs first, fingerprint.
    place          bytea NOT NULL,
    -- The report without its cases.
    header         bytea NOT NULL,
    runtimes       text[] NOT NULL,
    verdict        text NOT NULL DEFAULT 'incomplete',
    issued_verdict text,
    case_count     integer NOT NULL DEFAULT 0,
    failing_count  integer NOT NULL DEFAULT 0,
    heard_at       timestamptz NOT NULL DEFAULT now(),
    UNIQUE (project_id, fingerprint)
);
CREATE INDEX runs_in_order ON runs (project_id, place);

CREATE TABLE series (
    id          integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id  integer NOT NULL REFERENCES projects,
    entry       text NOT NULL,
    device_kind text NOT NULL,
    case_name   text NOT NULL,
    dtype       text NOT NULL,
    -- The last run in the fold. Its judgement's `folded` is the baseline of today.
    head_run    integer REFERENCES runs,
    UNIQUE (project_id, entry, device_kind, case_name, dtype)
);

-- One measurement held to one baseline. Runs in which nothing changed share a row.
CREATE TABLE judgements (
    id          integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    series_id   integer NOT NULL REFERENCES series,
    hash        bytea NOT NULL,
    -- The hash of the measurement alone.
    content     bytea NOT NULL,
    -- The case with its findings and without its curves.
    body        bytea NOT NULL,
    fails       boolean NOT NULL,
    -- These four name blobs.
    curve       bytea,
    quick_curve bytea,
    baseline    bytea,
    -- The fold of the series once this case and its accepts are in it.
    folded      bytea,
    UNIQUE (series_id, hash)
);

-- All that an unchanged case adds to the database, so it is kept to four integers.
CREATE TABLE run_cases (
    run_id    integer NOT NULL REFERENCES runs ON DELETE CASCADE,
    series_id integer NOT NULL REFERENCES series,
    position  integer NOT NULL,
    issued    integer NOT NULL REFERENCES judgements,
    -- Set where an accept or a late upload has changed the judgement since.
    revised   integer REFERENCES judgements,
    PRIMARY KEY (run_id, series_id)
);
CREATE INDEX run_cases_of_series ON run_cases (series_id);

CREATE TABLE accepts (
    id         integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id     integer NOT NULL,
    series_id  integer NOT NULL,
    -- The sites whose ceiling it raises, and the findings that they came from.
    acceptance bytea NOT NULL,
    findings   bytea NOT NULL,
    reason     text NOT NULL,
    author     text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    FOREIGN KEY (run_id, series_id) REFERENCES run_cases
);
CREATE INDEX accepts_of_series ON accepts (series_id);

-- Every case of every run, as it stands now.
CREATE VIEW standing_cases AS
SELECT c.run_id, c.series_id, c.position, j.id AS judgement_id,
       j.content, j.body, j.fails, j.curve, j.quick_curve, j.baseline, j.folded
FROM run_cases c
JOIN judgements j ON j.id = coalesce(c.revised, c.issued);

-- A run as the API shows it. Fifteen minutes of silence is several times the slowest case.
CREATE VIEW run_summaries AS
SELECT r.id, r.project_id, r.place, p.name AS project, p.tracked_branch,
       CASE WHEN r.state = 'measuring' AND r.heard_at < now() - interval '15 minutes'
            THEN 'abandoned' ELSE r.state END AS state,
       r.verdict, r.issued_verdict, r.branch, r.commit, r.dirty, r.tracked,
       r.time, r.measured_at, r.runtimes, r.case_count, r.failing_count
FROM runs r
JOIN projects p ON p.id = r.project_id;
