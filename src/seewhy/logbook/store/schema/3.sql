-- The rest of version 2.

-- A span in which the camera had moved was read, but its marks were not where they had been drawn.
ALTER TABLE watched ADD COLUMN is_moved INTEGER NOT NULL DEFAULT 0;

-- When a camera's picture was stored. It expires as a portrait does. That of version 1 has no known age.
ALTER TABLE cameras ADD COLUMN picture_stored REAL NOT NULL DEFAULT 0;
UPDATE cameras SET picture_stored = CAST(strftime('%s', 'now') AS REAL);

-- A list of visits is ordered and counted from this index alone.
DROP INDEX visits_by_class;
CREATE INDEX visits_by_class ON visits (camera, class, is_wrong, start, end);

-- The visits that are not over, which the next run must end if a kill has left them so.
CREATE INDEX open_visits ON visits (camera) WHERE ending = 2;

-- A long path is stored in parts, so that a new step rewrites only the last one. That one is in `paths`, and
-- these come before it, in order of id.
CREATE TABLE earlier_steps (
    id INTEGER PRIMARY KEY,
    visit INTEGER NOT NULL REFERENCES paths ON DELETE CASCADE,
    steps BLOB NOT NULL
);
CREATE INDEX earlier_steps_by_visit ON earlier_steps (visit);

-- The queries that the owner has counted by. Their words are kept, as the taught words are.
CREATE TABLE counted_queries (query TEXT PRIMARY KEY) WITHOUT ROWID;

-- Whether a word fitted a visit when its portrait was deleted. Where there is no row, that is not known.
ALTER TABLE kept_words RENAME TO old_kept_words;
CREATE TABLE kept_words (
    word TEXT NOT NULL COLLATE NOCASE,
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    fits INTEGER NOT NULL,
    PRIMARY KEY (word, visit)
) WITHOUT ROWID;
-- Version 1 kept only the words that fitted, and the empty word for every visit. Portraits expire in order, so
-- a taught word had been tried on each visit that expired after the first one that kept it.
INSERT OR IGNORE INTO kept_words SELECT word, visit, 1 FROM old_kept_words WHERE word != '';
INSERT OR IGNORE INTO kept_words
SELECT word, visit, 0
FROM (SELECT word, min(visit) AS first FROM old_kept_words WHERE word IN (SELECT word FROM verdicts) GROUP BY word)
JOIN (SELECT DISTINCT visit FROM old_kept_words) ON visit > first;
DROP TABLE old_kept_words;
CREATE INDEX kept_words_by_visit ON kept_words (visit);
