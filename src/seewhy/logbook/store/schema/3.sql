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
CREATE TABLE kept_words (
    word TEXT NOT NULL COLLATE NOCASE,
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    fits INTEGER NOT NULL,
    PRIMARY KEY (word, visit)
) WITHOUT ROWID;
CREATE INDEX kept_words_by_visit ON kept_words (visit);
-- Version 1 kept only the words that fitted. Portraits expire in order, so a taught word had been tried on
-- every visit that expired after the first one that kept it.
INSERT OR IGNORE INTO kept_words SELECT word, item, 1 FROM kept_matches;
INSERT OR IGNORE INTO kept_words
SELECT word, id, 0
FROM (SELECT word, min(item) AS first FROM kept_matches WHERE word IN (SELECT word FROM verdicts) GROUP BY word)
JOIN items ON is_retired AND id > first;
DELETE FROM kept_matches;
DELETE FROM items WHERE is_retired AND key NOT IN (SELECT key FROM verdicts);
