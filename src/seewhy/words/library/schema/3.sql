-- From version 2 to version 3. The next `index` fills what is new.
PRAGMA user_version = 3;

-- A video has a row for each of a few moments. The first is the file's. The others name it as their `video`,
-- have a made-up path, and add '@' and their time to its `content`.
ALTER TABLE photos ADD COLUMN video INTEGER REFERENCES photos ON DELETE CASCADE;
ALTER TABLE photos ADD COLUMN time REAL; -- seconds into the video; NULL for a photo
CREATE INDEX photos_by_video ON photos (video) WHERE video IS NOT NULL;
CREATE VIEW items AS
SELECT own.id, coalesce(file.path, own.path) AS path, own.size, own.modified, own.content, own.video, own.time
FROM photos AS own LEFT JOIN photos AS file ON file.id = own.video;

-- With an open vocabulary, each photo's most telling patches: see `open/parts.py`.
CREATE TABLE parts (
    model INTEGER NOT NULL REFERENCES models ON DELETE CASCADE,
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    data BLOB NOT NULL,
    UNIQUE (photo, model)
);

-- A small picture, which tells an edit of a photo from another photo that took its name.
ALTER TABLE details ADD COLUMN thumbprint BLOB;
-- As `taken`, from a sidecar or a metadata file. It counts before `taken`.
ALTER TABLE details ADD COLUMN dated TEXT;
-- The kind of source that the photo's own words came from.
ALTER TABLE details ADD COLUMN words_from TEXT;

-- The names of the folders that a photo lies in. They find it, and nothing is learned from them.
CREATE TABLE folders (
    word TEXT NOT NULL,
    photo INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    PRIMARY KEY (word, photo)
) WITHOUT ROWID;
CREATE INDEX folders_by_photo ON folders (photo);

-- The verdicts that `export` has written to sidecars, so that one that is taken back leaves them again.
CREATE TABLE exported (
    word TEXT NOT NULL,
    content TEXT NOT NULL,
    was_own INTEGER NOT NULL, -- whether the photo had the word before
    PRIMARY KEY (content, word)
) WITHOUT ROWID;

-- What the learner made of a word, by which photos that come later get their probabilities: an .npz file.
-- A lesson without one is taught again.
ALTER TABLE lessons ADD COLUMN fit BLOB;

-- 'without_looks' names a model under which version 1 indexed photos. `looks` has zeros for those, so
-- words are taught on `vectors` until another model takes over.
-- Looking at one photo reads its whole block. So a block is halved, for as long as it has photos and zeros.
WITH RECURSIVE stretches (model, present, data, size) AS (
    SELECT model, present, coalesce(looks.data, zeroblob(4096 * 16)), 4096
    FROM vectors LEFT JOIN looks USING (model, block)
    WHERE looks.data IS NULL OR instr(looks.data, zeroblob(16))
    UNION ALL
    SELECT model, substr(present, half * size / 2 + 1, size / 2),
        substr(data, half * length(data) / 2 + 1, length(data) / 2), size / 2
    FROM stretches, (SELECT 0 AS half UNION SELECT 1)
    WHERE size > 1 AND instr(present, x'01') AND instr(data, zeroblob(16))
    ORDER BY 4
)
INSERT INTO settings
SELECT 'without_looks', model FROM stretches WHERE present = x'01' AND substr(data, 1, 16) = zeroblob(16)
LIMIT 1;

-- With 'taught', `index` keeps the lessons up to date.
INSERT INTO settings SELECT 'taught', 1 FROM lessons LIMIT 1;
