-- Every migration runs on both SQLite and PostgreSQL. Times are Unix milliseconds.

-- +goose Up
CREATE TABLE installations (
    id             BIGINT PRIMARY KEY,
    account        TEXT NOT NULL,
    suspended      BOOLEAN NOT NULL,
    synced_at      BIGINT NOT NULL,
    config         BYTEA,
    config_problem TEXT NOT NULL
);

CREATE TABLE repos (
    id             BIGINT PRIMARY KEY,
    installation   BIGINT NOT NULL REFERENCES installations ON DELETE CASCADE,
    owner          TEXT NOT NULL,
    name           TEXT NOT NULL,
    default_branch TEXT NOT NULL,
    private        BOOLEAN NOT NULL,
    archived       BOOLEAN NOT NULL,
    fork           BOOLEAN NOT NULL,
    registered     BOOLEAN NOT NULL,
    added_at       BIGINT NOT NULL,
    indexed_at     BIGINT NOT NULL DEFAULT 0,
    commit_sha     TEXT NOT NULL DEFAULT '',
    snapshot       TEXT NOT NULL DEFAULT '',
    digest         TEXT NOT NULL DEFAULT '',
    problem        TEXT NOT NULL DEFAULT ''
);
CREATE INDEX repos_by_installation ON repos (installation);

CREATE TABLE indexes (
    repo    BIGINT PRIMARY KEY REFERENCES repos ON DELETE CASCADE,
    digest  TEXT NOT NULL,
    content BYTEA NOT NULL
);

CREATE TABLE pulls (
    repo        BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    ref         TEXT NOT NULL,
    number      BIGINT NOT NULL,
    github_id   BIGINT NOT NULL,
    title       TEXT NOT NULL,
    author      TEXT NOT NULL,
    head        TEXT NOT NULL,
    head_ref    TEXT NOT NULL,
    base        TEXT NOT NULL,
    open        BOOLEAN NOT NULL,
    seen_at     BIGINT NOT NULL,
    base_commit TEXT NOT NULL DEFAULT '',
    run         TEXT NOT NULL DEFAULT '',
    rerun       BOOLEAN NOT NULL DEFAULT FALSE,
    recheck_at  BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (repo, ref)
);
CREATE INDEX pulls_by_run ON pulls (run);

CREATE TABLE claims (
    repo    BIGINT NOT NULL,
    ref     TEXT NOT NULL,
    key     TEXT NOT NULL,
    subject TEXT NOT NULL,
    since   BIGINT NOT NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (repo, ref, key),
    FOREIGN KEY (repo, ref) REFERENCES pulls ON DELETE CASCADE
);
CREATE INDEX claims_by_key ON claims (key);

CREATE TABLE watches (
    repo BIGINT NOT NULL,
    ref  TEXT NOT NULL,
    key  TEXT NOT NULL,
    PRIMARY KEY (repo, ref, key),
    FOREIGN KEY (repo, ref) REFERENCES pulls ON DELETE CASCADE
);
CREATE INDEX watches_by_key ON watches (key);

CREATE TABLE runs (
    id          TEXT PRIMARY KEY,
    repo        BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    ref         TEXT NOT NULL,
    number      BIGINT NOT NULL,
    head        TEXT NOT NULL,
    base        TEXT NOT NULL,
    started_at  BIGINT NOT NULL,
    finished_at BIGINT NOT NULL DEFAULT 0,
    github_id   BIGINT NOT NULL DEFAULT 0,
    base_commit TEXT NOT NULL DEFAULT '',
    digest      TEXT NOT NULL DEFAULT '',
    conclusion  TEXT NOT NULL DEFAULT '',
    title       TEXT NOT NULL DEFAULT '',
    problem     TEXT NOT NULL DEFAULT '',
    result      BYTEA
);
CREATE INDEX runs_by_pull ON runs (repo, ref, finished_at);
CREATE INDEX runs_by_age ON runs (started_at);

CREATE TABLE deliveries (
    id          TEXT PRIMARY KEY,
    received_at BIGINT NOT NULL
);

CREATE TABLE tasks (
    key          TEXT PRIMARY KEY,
    kind         TEXT NOT NULL,
    installation BIGINT NOT NULL,
    repo         BIGINT NOT NULL,
    ref          TEXT NOT NULL,
    args         TEXT NOT NULL,
    delivery     TEXT NOT NULL,
    background   BOOLEAN NOT NULL,
    since        BIGINT NOT NULL,
    touched_at   BIGINT NOT NULL,
    requests     BIGINT NOT NULL DEFAULT 1,
    seen         BIGINT NOT NULL DEFAULT 0,
    job          BIGINT NOT NULL DEFAULT 0,
    holder       TEXT NOT NULL DEFAULT '',
    superseded   BOOLEAN NOT NULL DEFAULT FALSE
);
CREATE INDEX tasks_by_repo ON tasks (repo, kind);

-- +goose Down
DROP TABLE tasks;
DROP TABLE deliveries;
DROP TABLE runs;
DROP TABLE watches;
DROP TABLE claims;
DROP TABLE pulls;
DROP TABLE indexes;
DROP TABLE repos;
DROP TABLE installations;
