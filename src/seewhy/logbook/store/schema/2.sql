-- From version 1 to version 2. The word index's own script has run before this one.
PRAGMA user_version = 2;

-- How each camera is watched.
ALTER TABLE cameras ADD COLUMN classes TEXT NOT NULL DEFAULT '[]'; -- JSON: what it looks for; none means people
ALTER TABLE cameras ADD COLUMN dwell REAL NOT NULL DEFAULT 0;      -- a stay of fewer seconds is no entry
ALTER TABLE cameras ADD COLUMN looks REAL NOT NULL DEFAULT 5;      -- the most detections in a second

-- JSON: what was looked for in each span. For any other class, the span was not watched.
ALTER TABLE watched ADD COLUMN classes TEXT NOT NULL DEFAULT '["person"]';

ALTER TABLE visits ADD COLUMN class TEXT NOT NULL DEFAULT 'person';
CREATE INDEX visits_by_class ON visits (camera, class);

-- A visit is an item of the word index, under its own id. The tables of a photo library go.
DROP TABLE details;
DROP TABLE folders;
DROP TABLE exported;
DELETE FROM settings WHERE name = 'taught';
UPDATE items SET key = id;
UPDATE verdicts SET key = substr(key, length('visit ') + 1);
INSERT OR IGNORE INTO items (id, key, is_retired) SELECT DISTINCT visit, visit, 1 FROM kept_words;
INSERT OR IGNORE INTO items (id, key) SELECT id, id FROM visits WHERE CAST(id AS TEXT) IN (SELECT key FROM verdicts);
INSERT INTO kept_matches SELECT word, visit FROM kept_words WHERE word != '';
DROP TABLE kept_words;

-- What Home Assistant's counters show. Each starts at the mark's total, and only announced events change it.
CREATE TABLE meters (
    camera INTEGER NOT NULL REFERENCES cameras ON DELETE CASCADE,
    mark TEXT NOT NULL,
    kind TEXT NOT NULL, -- in, out or entered
    count INTEGER NOT NULL,
    PRIMARY KEY (camera, mark, kind)
);

-- The directions of the edges in the view on which the marks were drawn. It is no picture, and does not expire.
ALTER TABLE cameras ADD COLUMN home_view BLOB;
