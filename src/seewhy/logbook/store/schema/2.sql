-- From version 1 to version 2. The word index's own script has run before this one.
PRAGMA user_version = 2;

-- How each camera is watched.
ALTER TABLE cameras ADD COLUMN classes TEXT NOT NULL DEFAULT '[]'; -- JSON: what it looks for; none means people
ALTER TABLE cameras ADD COLUMN dwell REAL NOT NULL DEFAULT 0;      -- a stay of fewer seconds is no entry
ALTER TABLE cameras ADD COLUMN looks REAL NOT NULL DEFAULT 5;      -- the most detections in a second

-- JSON: what was looked for in each span. For any other class, the span was not watched.
ALTER TABLE watched ADD COLUMN classes TEXT NOT NULL DEFAULT '["person"]';

ALTER TABLE visits ADD COLUMN class TEXT NOT NULL DEFAULT 'person';

-- A visit is an item of the word index, under its own id. The tables of a photo library go.
DROP TABLE details;
DROP TABLE folders;
DROP TABLE exported;
DELETE FROM settings WHERE name = 'taught';
UPDATE items SET key = id;
UPDATE verdicts SET key = substr(key, length('visit ') + 1);
INSERT OR IGNORE INTO items (id, key) SELECT id, id FROM visits WHERE CAST(id AS TEXT) IN (SELECT key FROM verdicts);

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

-- `settings` also holds 'timezone', which is that of every camera that has none of its own.
ALTER TABLE cameras ADD COLUMN timezone TEXT;

-- The folders, files and live cameras that the logbook has been given, with what the owner said of each.
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    address BLOB NOT NULL UNIQUE, -- an absolute path, or a hash that stands for a live camera
    name TEXT,                    -- the NAME= that it was last given,
    camera INTEGER REFERENCES cameras ON DELETE SET NULL, -- and that camera, whatever it is called now
    pattern TEXT,                 -- how its files' names are read, where the rule does not do
    timezone TEXT,                -- of the times in those names
    clock REAL                    -- if its files lie end to end, from when
);

-- The ledger has a row for every file of a source. `held` and `read` are JSON lists of [from, to], in seconds
-- since the file's first frame.
ALTER TABLE recordings RENAME TO recordings_1;
CREATE TABLE recordings (
    id INTEGER PRIMARY KEY,
    source INTEGER REFERENCES sources,
    path BLOB NOT NULL,
    size INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    fingerprint TEXT NOT NULL,         -- of its size and its two ends
    series TEXT NOT NULL DEFAULT '',   -- its path, less the time and the numbers
    camera INTEGER REFERENCES cameras,
    start REAL,
    end REAL,
    seconds REAL NOT NULL,             -- of footage, as far as the file tells
    held TEXT NOT NULL,                -- where it has frames, less those that failed to decode
    read TEXT NOT NULL,                -- what was watched in this file, and in no other
    step REAL NOT NULL DEFAULT 0,      -- the usual seconds between frames; 0 until it is measured
    pixels INTEGER NOT NULL DEFAULT 0, -- in a frame
    opening TEXT NOT NULL DEFAULT '',  -- a hash of its first frame, which stays the same while it grows
    view BLOB NOT NULL DEFAULT x'',    -- which way brightness falls between 32 by 18 places of that frame
    why TEXT,                          -- the rest of it was not watched
    is_done INTEGER NOT NULL,          -- nothing more is to be read of it
    is_replaced INTEGER NOT NULL DEFAULT 0 -- other footage has taken its place
);

-- Version 1 believed the length that a file claimed. A file was surely read only if all that time was watched,
-- and no other file claimed it too. The next `index` measures the others, and reads what is left of them.
INSERT INTO recordings (path, size, modified, fingerprint, camera, start, end, seconds, held, read, is_done)
SELECT path, size, modified, fingerprint, camera, start, end, end - start, whole, iif(is_sure, whole, '[]'), is_sure
FROM (
    SELECT *, rowid AS number, json_array(json_array(0, end - start)) AS whole,
        is_done
        AND start + 2 >= coalesce(max(end) OVER (by_time ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), start)
        AND end - 2 <= coalesce(lead(start) OVER by_time, end)
        AND end - 2 <= coalesce((
            SELECT watched.end FROM watched
            WHERE watched.camera = recordings_1.camera AND watched.start <= recordings_1.start + 2
            ORDER BY watched.start DESC LIMIT 1
        ), start - 2) AS is_sure
    FROM recordings_1
    WINDOW by_time AS (PARTITION BY camera ORDER BY start, rowid)
)
ORDER BY number;
DROP TABLE recordings_1;
CREATE INDEX recordings_by_path ON recordings (path);
CREATE INDEX recordings_by_time ON recordings (camera, start);
CREATE INDEX recordings_by_length ON recordings (camera, end - start);
CREATE INDEX recordings_by_fingerprint ON recordings (fingerprint);
CREATE INDEX recordings_by_series ON recordings (series, start);
CREATE INDEX recordings_by_source ON recordings (source, camera);
CREATE INDEX recordings_to_read ON recordings (source) WHERE NOT is_done;

-- A span in which the camera had moved was read, but its marks were not where they had been drawn.
ALTER TABLE watched ADD COLUMN is_moved INTEGER NOT NULL DEFAULT 0;

-- When a camera's picture was stored. It expires as a portrait does. That of version 1 has no known age.
ALTER TABLE cameras ADD COLUMN picture_stored REAL NOT NULL DEFAULT 0;
UPDATE cameras SET picture_stored = CAST(strftime('%s', 'now') AS REAL);

-- A list of visits is ordered and counted from this index alone.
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

-- Where the class of a visit that no detector explained came from: 0 if it has none yet, or is a detector's; 1 if
-- the owner named it; 2 if it looks like one that they named.
ALTER TABLE visits ADD COLUMN naming INTEGER NOT NULL DEFAULT 0;
CREATE INDEX named_visits ON visits (camera, naming, class) WHERE naming;
-- The named visit that it was last found to look like. This outlasts its portrait, and a name that is taken back.
ALTER TABLE visits ADD COLUMN example INTEGER;
CREATE INDEX followers ON visits (example) WHERE example NOT NULL;

ALTER TABLE cameras ADD COLUMN verdict TEXT; -- JSON: how the latest taught model did, beside the one before it

-- A camera's setup is its detector and its view. A check of its counts holds for the time that had the same one.
ALTER TABLE cameras ADD COLUMN detector TEXT NOT NULL DEFAULT ''; -- a hash of the model and its settings
ALTER TABLE cameras ADD COLUMN moves INTEGER NOT NULL DEFAULT 0;  -- how often a new view has been accepted
ALTER TABLE watched ADD COLUMN setup TEXT NOT NULL DEFAULT '';

-- The stretches of time that were drawn for checking a line's count. A line is known here by its corners.
CREATE TABLE checks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    camera INTEGER NOT NULL REFERENCES cameras ON DELETE CASCADE,
    corners TEXT NOT NULL,
    class TEXT NOT NULL,
    setup TEXT NOT NULL,
    start REAL NOT NULL,
    end REAL NOT NULL,
    is_still INTEGER NOT NULL, -- nothing was seen near the line
    still_share REAL NOT NULL, -- of all the stretches from which it was drawn
    findings TEXT,             -- JSON, once the owner has looked: what was counted, what was false, what was missed
    slice BLOB,                -- for a camera without recordings: the line's pixels and a clip, which expire
    clip BLOB,
    stored REAL
);
CREATE INDEX checks_by_line ON checks (camera, corners, class);
