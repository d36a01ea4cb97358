-- Makes the word index's tables from those of version 3 of a library, which version 1 of a logbook has too.
-- Both kinds of file run this script, so it is never changed. It leaves the tables `settings`, `details`,
-- `folders` and `exported` to them, and needs foreign keys to be off.
DROP VIEW items;

-- A photo, a video or a visit.
CREATE TABLE items (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL -- what its verdicts are stored under. Items with the same key share them
);
INSERT INTO items SELECT id, content FROM photos WHERE video IS NULL;
CREATE INDEX items_by_key ON items (key);

-- One picture of an item. The first has the item's id. An id is never used twice.
CREATE TABLE new_moments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    time REAL -- seconds into a video; NULL for a still picture
);
INSERT INTO sqlite_sequence SELECT 'new_moments', seq FROM sqlite_sequence WHERE name = 'photos';
INSERT INTO new_moments SELECT id, coalesce(video, id), time FROM photos;
-- The first renaming makes `parts` refer to `moments`, so that its large rows need not be copied.
ALTER TABLE photos RENAME TO moments;
DROP TABLE moments;
ALTER TABLE new_moments RENAME TO moments;
ALTER TABLE parts RENAME COLUMN photo TO moment;
CREATE INDEX moments_by_item ON moments (item);
CREATE INDEX further_moments ON moments (id, item) WHERE id != item;

-- The words that came with an item, such as a photo's keywords.
ALTER TABLE tags RENAME TO old_tags;
CREATE TABLE tags (
    word TEXT NOT NULL,
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    PRIMARY KEY (word, item)
) WITHOUT ROWID;
INSERT INTO tags SELECT word, photo FROM old_tags;
DROP TABLE old_tags;
CREATE INDEX tags_by_item ON tags (item);

-- The user's verdicts: the only rows that cannot be made again. They go by an item's key, so that they
-- outlast its absence.
CREATE TABLE verdicts (
    word TEXT NOT NULL,
    key TEXT NOT NULL,
    millisecond INTEGER NOT NULL, -- the time of the moment that was judged; 0 for an item's first moment
    fits INTEGER NOT NULL CHECK (fits IN (0, 1)),
    made TEXT NOT NULL,
    PRIMARY KEY (word, key, millisecond)
) WITHOUT ROWID;
-- The `content` of a video's further moment was the file's hash, then '@' and the time in seconds.
INSERT INTO verdicts
SELECT word, substr(content, 1, at - 1), CAST(round(1000 * substr(content, at + 1)) AS INTEGER), fits, made
FROM (SELECT *, instr(content || '@', '@') AS at FROM corrections);
DROP TABLE corrections;
CREATE INDEX verdicts_by_key ON verdicts (key);

-- Each moment as `verdicts` names it, and the verdicts on the moments that the index has now.
-- CROSS JOIN makes SQLite start from the verdicts, which are far fewer than the moments.
CREATE VIEW keyed_moments AS
SELECT moments.id AS moment, item, key,
    CASE WHEN moments.id = item THEN 0 ELSE CAST(round(1000 * time) AS INTEGER) END AS millisecond
FROM items JOIN moments ON item = items.id;
CREATE VIEW moment_verdicts AS
SELECT word, moment, item, fits, made FROM verdicts CROSS JOIN keyed_moments USING (key, millisecond);

-- These keep their columns, which the library's scripts 2 and 3 describe, and take the field's names.
ALTER TABLE looks RENAME TO visual_embeddings;
ALTER TABLE meanings RENAME TO text_image_embeddings;
ALTER TABLE stock_words RENAME TO zero_shot_words;
ALTER TABLE lessons RENAME TO classifiers;

-- From how many pictures and tags the holder learned a model itself. Both are 0 for one that it was given.
ALTER TABLE models ADD COLUMN learned_from INTEGER NOT NULL DEFAULT 0;
ALTER TABLE models ADD COLUMN learned_tags INTEGER NOT NULL DEFAULT 0;
UPDATE models SET
    learned_from = coalesce((SELECT value FROM settings WHERE name = 'learned_from'), 0),
    learned_tags = coalesce((SELECT value FROM settings WHERE name = 'learned_tags'), 0)
WHERE id = (SELECT max(id) FROM models);

-- Version 1 of a library kept no visual embeddings. Under a model that it indexed with, the search vectors
-- stand in for them, also for the pictures that come later.
ALTER TABLE models ADD COLUMN teaches_on_search_vectors INTEGER NOT NULL DEFAULT 0;
UPDATE models SET teaches_on_search_vectors = 1
WHERE id = (SELECT value FROM settings WHERE name = 'without_looks');
REPLACE INTO visual_embeddings
SELECT model, block, revision, data FROM vectors
WHERE model IN (SELECT id FROM models WHERE teaches_on_search_vectors);

DELETE FROM settings WHERE name IN ('learned_from', 'learned_tags', 'without_looks');
