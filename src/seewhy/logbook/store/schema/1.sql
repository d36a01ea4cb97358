-- Version 1 of a seewhy logbook. Every later release opens it, so change it only by adding a version.
-- It also has all the tables of version 3 of a library. Their photos are the portraits, with the visits' ids.
-- Times are seconds since 1970 in UTC. Places are shares of the picture's width and height.
PRAGMA application_id = 1398360130; -- "SYHB"
PRAGMA user_version = 1;

-- `settings` holds 'keep', in days, and 'words' once the portraits are to be described.

CREATE TABLE cameras (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE, -- no address is kept, since it may hold a password
    width INTEGER,
    height INTEGER,
    picture BLOB, -- a JPEG in which nobody was found
    model BLOB,   -- the file of a detector that was taught this camera, if the owner has adopted one
    taught BLOB,  -- that of the latest one, and the picture of its boxes before and after
    sheet BLOB,
    sheet_stored REAL
);

-- The files as they were last seen. One that `is_done` has been read to its end.
CREATE TABLE recordings (
    camera INTEGER NOT NULL REFERENCES cameras,
    path BLOB NOT NULL,
    size INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    fingerprint TEXT NOT NULL, -- of its size and its two ends
    start REAL NOT NULL,
    end REAL NOT NULL,
    is_done INTEGER NOT NULL,
    UNIQUE (path, camera)
);
CREATE INDEX recordings_by_time ON recordings (camera, start);
CREATE INDEX recordings_by_fingerprint ON recordings (fingerprint);

-- The times that were looked at. They do not overlap, and nothing in them is looked at again.
CREATE TABLE watched (
    camera INTEGER NOT NULL REFERENCES cameras,
    start REAL NOT NULL,
    end REAL NOT NULL,
    PRIMARY KEY (camera, start)
) WITHOUT ROWID;

CREATE TABLE visits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    camera INTEGER NOT NULL REFERENCES cameras,
    start REAL NOT NULL,
    end REAL NOT NULL,
    width INTEGER NOT NULL, -- of the picture
    height INTEGER NOT NULL,
    was_there INTEGER NOT NULL,  -- when the footage began
    ending INTEGER NOT NULL,     -- 0: they went; 1: the footage ended first; 2: they are still there
    score REAL NOT NULL,
    is_wrong INTEGER NOT NULL DEFAULT 0 -- the owner said that it is no person
);
CREATE INDEX visits_by_time ON visits (camera, start);
CREATE INDEX visits_by_end ON visits (camera, end);

-- For each step, a uint32 of milliseconds since the visit's start and four uint16 of its box, little-endian.
CREATE TABLE paths (
    visit INTEGER PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
    steps BLOB NOT NULL
);

CREATE TABLE portraits (
    visit INTEGER PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
    stored REAL NOT NULL,
    time REAL NOT NULL,
    quality REAL NOT NULL,
    box BLOB NOT NULL,  -- four float32. The picture shows twice its width and one and a half times its height
    is_described INTEGER NOT NULL DEFAULT 0,
    jpeg BLOB NOT NULL
);
CREATE INDEX portraits_by_age ON portraits (stored);
CREATE INDEX portraits_to_describe ON portraits (visit) WHERE NOT is_described;

-- The words that a visit had when its portrait was deleted.
CREATE TABLE kept_words (
    word TEXT NOT NULL,
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    PRIMARY KEY (word, visit)
) WITHOUT ROWID;
CREATE INDEX kept_words_by_visit ON kept_words (visit);

CREATE TABLE marks (
    id INTEGER PRIMARY KEY,
    camera INTEGER NOT NULL REFERENCES cameras,
    name TEXT NOT NULL,
    corners TEXT NOT NULL, -- JSON. Two make a line, and more a zone
    UNIQUE (camera, name)
);

-- What the paths did at the marks. It is made again whenever either changes.
CREATE TABLE events (
    mark INTEGER NOT NULL REFERENCES marks ON DELETE CASCADE,
    time REAL NOT NULL,
    visit INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE,
    kind INTEGER NOT NULL,  -- 0: in; 1: out; 2: a whole stay; 3: one that the footage cut short; 4: one that lasts
    seconds REAL NOT NULL,
    PRIMARY KEY (mark, time, visit, kind)
) WITHOUT ROWID;
CREATE INDEX events_by_visit ON events (visit);
CREATE INDEX wrong_visits ON visits (camera) WHERE is_wrong;
