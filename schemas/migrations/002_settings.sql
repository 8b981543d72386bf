-- Format 2. Afterwards each run's checksum is written again, to cover its new columns.

-- JSON: text to text, in order of name, so that equal settings are equal texts.
ALTER TABLE runs ADD COLUMN settings TEXT NOT NULL DEFAULT '{}';

-- JSON objects. A key that is absent has its default, so a new key needs no migration.
ALTER TABLE runs ADD COLUMN details TEXT NOT NULL DEFAULT '{}';
ALTER TABLE sources ADD COLUMN details TEXT NOT NULL DEFAULT '{}';

DROP INDEX runs_identity;
CREATE UNIQUE INDEX runs_identity
    ON runs (model, dataset, ifnull(dataset_version, x''), ifnull(temperature, x''), ifnull(label, x''), settings);

-- A file that has grown is found by its path and options, since its hash is new.
DROP INDEX sources_hash;
CREATE INDEX sources_naming ON sources (naming, sha256);
