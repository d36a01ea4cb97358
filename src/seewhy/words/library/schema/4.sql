-- From version 3 to version 4: the library's own part. `words/index/schema.sql` runs after it, and makes the
-- tables of the word index.
PRAGMA user_version = 4;

-- `settings` holds 'folder' and 'relative_folder', and 'taught' once `index` is to keep the classifiers up
-- to date.

-- A photo or a video. Its id is that of its item in the word index, and stays when it is moved or edited.
CREATE TABLE files (
    id INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    path BLOB NOT NULL UNIQUE, -- relative, with slashes; bytes, since a file name need not be UTF-8
    size INTEGER NOT NULL,
    modified INTEGER NOT NULL, -- nanoseconds
    content TEXT NOT NULL      -- a hash of the file, which is also its item's key
);
INSERT INTO files SELECT id, path, size, modified, content FROM photos WHERE video IS NULL;
CREATE INDEX files_by_content ON files (content);

-- What a file says of its picture. The next `index` adds any row that is missing.
ALTER TABLE details RENAME TO old_details;
CREATE TABLE details (
    file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE,
    taken TEXT,             -- 'YYYY-MM-DD HH:MM:SS' by the camera's clock; NULL if the file does not say
    width INTEGER NOT NULL, -- of the upright picture
    height INTEGER NOT NULL,
    dated TEXT,             -- as `taken`, from a sidecar or a metadata file. It counts before `taken`
    words_from TEXT,        -- the kind of source that the file's own words came from
    signature BLOB,         -- a small picture, which tells an edit from another photo that took the name
    seconds REAL            -- a video's length. The next `index` reads the scenes of a video without one
);
INSERT INTO details
SELECT photo, taken, width, height, dated, words_from, thumbprint, NULL
FROM old_details WHERE photo IN (SELECT id FROM files);
DROP TABLE old_details;

-- Those of a file's own words that only name a folder. Nothing is learned from them; an exported table has them.
ALTER TABLE folders RENAME TO old_folders;
CREATE TABLE folders (
    name TEXT NOT NULL,
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    PRIMARY KEY (name, file)
) WITHOUT ROWID;
INSERT INTO folders SELECT word, photo FROM old_folders;
DROP TABLE old_folders;
CREATE INDEX folders_by_file ON folders (file);

-- What a query may name apart from words. `files.put_plain_facts` runs after this script and fills the first
-- four columns, and the next `index` reads the others from the files.
CREATE TABLE facts (
    file INTEGER PRIMARY KEY REFERENCES files ON DELETE CASCADE,
    name TEXT NOT NULL,   -- the file's own, in lower case, without accents, and with spaces for _ and -
    folder TEXT NOT NULL, -- its path, which ends in a slash unless it is empty
    date TEXT NOT NULL,   -- `dated`, or else `taken`, or else when the file was changed
    version TEXT,         -- of the file and of its sidecars' values when the rest was read; NULL until then
    camera TEXT,          -- the make, a tab, and the model
    place TEXT,           -- the towns, the state and the country of its GPS position, with tabs between
    rating INTEGER        -- stars; 0 for none, and -1 for a rejected photo
);
CREATE INDEX facts_by_name ON facts (name);
CREATE INDEX facts_by_folder ON facts (folder);
CREATE INDEX facts_by_date ON facts (date);
CREATE INDEX unread_facts ON facts (version) WHERE version IS NULL;
CREATE INDEX facts_by_camera ON facts (camera) WHERE camera NOT NULL;
CREATE INDEX facts_by_place ON facts (place) WHERE place NOT NULL;
CREATE INDEX facts_by_rating ON facts (rating) WHERE rating NOT NULL;

-- What else the towns in `facts` are called, such as 'munchen' for 'Munich'. A key is formed as a `name` is.
CREATE TABLE place_names (
    key TEXT NOT NULL,
    place TEXT NOT NULL,
    PRIMARY KEY (key, place)
) WITHOUT ROWID;

-- The verdicts that exports wrote where indexing may read them back. Like verdicts, they outlast a file.
ALTER TABLE exported RENAME TO old_exported;
CREATE TABLE exported (
    content TEXT NOT NULL,
    word TEXT NOT NULL,
    file INTEGER NOT NULL,    -- which of the files with that content; 0 if that is not known
    target TEXT NOT NULL CHECK (target IN ('sidecar', 'table')),
    was_own INTEGER NOT NULL, -- whether the file had the word before
    PRIMARY KEY (content, word, file, target)
) WITHOUT ROWID;
INSERT INTO exported SELECT content, word, 0, 'sidecar', was_own FROM old_exported;
-- From this version on, a file's tags are those that it had before any export.
DELETE FROM tags
WHERE (word, photo) IN (SELECT word, id FROM old_exported JOIN files USING (content) WHERE NOT was_own);
INSERT OR IGNORE INTO tags (word, photo)
SELECT word, id FROM old_exported JOIN files USING (content) WHERE was_own;
DROP TABLE old_exported;

-- The files that were drawn at random from a word's matches, to measure how often it is right.
CREATE TABLE sampled (
    word TEXT NOT NULL,
    file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
    PRIMARY KEY (word, file)
) WITHOUT ROWID;
CREATE INDEX sampled_by_file ON sampled (file);
