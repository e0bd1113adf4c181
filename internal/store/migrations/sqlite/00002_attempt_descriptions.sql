-- The same changes as for MySQL, whose migration describes them.
-- +goose Up

ALTER TABLE runs ADD COLUMN clear_number INT NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN marked_state TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN marked_text TEXT NULL;

ALTER TABLE outbox ADD COLUMN awaited_by BIGINT NOT NULL DEFAULT 0;

ALTER TABLE attempts ADD COLUMN called_back BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE attempts ADD COLUMN mailed BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE attempts ADD COLUMN runtime TEXT NULL;
ALTER TABLE attempts ADD COLUMN links BLOB NULL;
ALTER TABLE attempts ADD COLUMN rendered_fields BLOB NULL;
