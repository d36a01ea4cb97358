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
INSERT INTO settings
SELECT 'without_looks', model FROM vectors JOIN photos ON block = id / 4096 LEFT JOIN looks USING (model, block)
WHERE substr(present, id % 4096 + 1, 1) = x'01' AND coalesce(
    substr(looks.data, id % 4096 * (length(looks.data) / 4096) + 1, 16) = zeroblob(16), 1
)
LIMIT 1;

-- With 'taught', `index` keeps the lessons up to date.
INSERT INTO settings SELECT 'taught', 1 FROM lessons LIMIT 1;
