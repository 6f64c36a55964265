-- Schema 2 could hold values of Secrets. What is derived from Git is dropped here and made again; purge.go does the rest.

-- +goose Up
ALTER TABLE pulls ADD COLUMN merging BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE pulls ADD COLUMN queued_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN target TEXT NOT NULL DEFAULT '';

-- A commit with no indexed_at tells checks that the index is lost, and that they must wait for it.
DELETE FROM indexes;
UPDATE repos SET indexed_at = 0, digest = '', problem = '' WHERE digest <> '';

DELETE FROM catalog_findings;
DELETE FROM catalog_claims;
DELETE FROM catalog_owners;
DELETE FROM catalog_repos;
DELETE FROM catalogs;

-- With no watches, nothing would wake a pull request, so each is due.
DELETE FROM watches;
UPDATE pulls SET recheck_at = 1 WHERE open;

-- The one row says how far the purge has come, and goes when it is done.
CREATE TABLE purge (last_run TEXT NOT NULL);
INSERT INTO purge (last_run) VALUES ('');

-- +goose Down
DROP TABLE purge;
ALTER TABLE tasks DROP COLUMN target;
ALTER TABLE pulls DROP COLUMN queued_at;
ALTER TABLE pulls DROP COLUMN merging;
