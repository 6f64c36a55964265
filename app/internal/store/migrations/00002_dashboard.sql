-- The catalog is the dashboard's copy of the indexes, laid out for look-ups. Terms are BYTEA so that they sort by byte.

-- +goose Up
CREATE TABLE catalogs (
    installation BIGINT PRIMARY KEY REFERENCES installations ON DELETE CASCADE,
    revision     TEXT NOT NULL
);

CREATE TABLE catalog_repos (
    repo    BIGINT PRIMARY KEY REFERENCES repos ON DELETE CASCADE,
    digest  TEXT NOT NULL,
    content BYTEA NOT NULL
);

CREATE TABLE catalog_owners (
    repo     BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    owner    TEXT NOT NULL,
    sort_key BYTEA NOT NULL,
    digest   TEXT NOT NULL,
    content  BYTEA NOT NULL,
    PRIMARY KEY (repo, owner)
);
CREATE INDEX catalog_owners_in_order ON catalog_owners (repo, sort_key, owner);

-- A search seeks once in each repository that its reader may see (the gate), so the others cost it nothing.
CREATE TABLE catalog_claims (
    term    BYTEA NOT NULL,
    gate    BIGINT NOT NULL,
    repo    BIGINT NOT NULL REFERENCES repos ON DELETE CASCADE,
    owner   TEXT NOT NULL,
    ordinal BIGINT NOT NULL,
    subject TEXT NOT NULL,
    cluster TEXT NOT NULL,
    named   BOOLEAN NOT NULL,
    since   BIGINT NOT NULL,
    dated   BOOLEAN NOT NULL,
    content BYTEA NOT NULL,
    PRIMARY KEY (gate, term, repo, owner, ordinal)
);
CREATE INDEX catalog_claims_by_owner ON catalog_claims (repo, owner);

CREATE TABLE catalog_findings (
    id           TEXT PRIMARY KEY,
    installation BIGINT NOT NULL REFERENCES installations ON DELETE CASCADE,
    first_seen   BIGINT NOT NULL,
    digest       TEXT NOT NULL,
    brief        BYTEA NOT NULL,
    content      BYTEA NOT NULL
);
CREATE INDEX catalog_findings_by_installation ON catalog_findings (installation);

CREATE TABLE sessions (
    id         TEXT PRIMARY KEY,
    sealed     BYTEA NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_age ON sessions (expires_at);

ALTER TABLE claims ADD COLUMN term BYTEA;
CREATE INDEX claims_by_term ON claims (term, repo, ref, key);
CREATE INDEX open_pulls ON pulls (repo) WHERE open;
ALTER TABLE runs ADD COLUMN repo_ids BYTEA;
ALTER TABLE runs ADD COLUMN errors BIGINT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN news BIGINT NOT NULL DEFAULT 0;

-- +goose Down
ALTER TABLE runs DROP COLUMN news;
ALTER TABLE runs DROP COLUMN errors;
ALTER TABLE runs DROP COLUMN repo_ids;
DROP INDEX open_pulls;
DROP INDEX claims_by_term;
ALTER TABLE claims DROP COLUMN term;
DROP TABLE sessions;
DROP TABLE catalog_findings;
DROP TABLE catalog_claims;
DROP TABLE catalog_owners;
DROP TABLE catalog_repos;
DROP TABLE catalogs;
