"""The user's verdicts on words: storing them, showing them, and handing them to the next `learn`."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from seewhy.runtime.database import decode_path
from seewhy.runtime.errors import SeewhyError, log
from seewhy.words.library import blocks, classifiers
from seewhy.words.library.database import Database
from seewhy.words.library.search import Snapshot, Source
from seewhy.words.text.lexicon import Lexicon

if TYPE_CHECKING:
    from seewhy.words.collection.reading import Collection, Photo

MAX_WORD_LENGTH = 200
_NOW = "strftime('%Y-%m-%d %H:%M:%f', 'now')"


@dataclass(frozen=True)
class Tag:
    word: str
    probability: float
    source: Source


class Verdict(NamedTuple):
    """That `word` fits a photo or does not. Where `fits` is None, there is no verdict."""

    id: int
    file: str
    word: str
    fits: bool | None


def tags_of(state: Snapshot, photo: int) -> list[Tag]:
    """A photo's own words, the verdicts on it and its matching predictions, surest first."""
    sources = state.sources(photo)
    predicted = blocks.read_photo(state.sql, state.model, photo) | classifiers.read_photo(
        state.sql, state.model, photo
    )
    tags = {
        word: Tag(word, probability, "predicted")
        for word, probability in predicted.items()
        if probability >= state.min_probability
        and not state.withholds(word)
        and state.lexicon().spelled(word) == word
    }
    for word, source in sources.items():
        tags[word] = Tag(word, float(source != "rejected"), source)
    return sorted(tags.values(), key=lambda tag: (-tag.probability, tag.word))


def correct(state: Snapshot, photos: Sequence[int], text: str, fits: bool | None) -> list[Verdict]:
    """Store a verdict on the words that the user typed, for each photo. Returns what they replace."""
    words = _words_meant(state, photos, text)
    before = store(state, [(photo, word, fits) for word in words for photo in photos])
    if fits is False:  # a tag that nothing else knows was a slip of the pen: it goes, and leaves no trace
        known = set(state.lexicon().words)
        store(state, [(old.id, old.word, None) for old in before if old.fits and old.word not in known])
    return before


def restore(state: Snapshot, verdicts: Sequence[Verdict]) -> None:
    """Put back the verdicts that `correct` replaced, on those of the photos that the library still has."""
    store(state, [(old.id, old.word, old.fits) for old in verdicts if state.has(old.id)])


def store(state: Snapshot, verdicts: Sequence[tuple[int, str, bool | None]]) -> list[Verdict]:
    """Store (photo, word, fits) as they are spelled. Returns what they replace."""
    for word in {word for _, word, _ in verdicts}:
        _check(word)
    before = [read(state, photo, word) for photo, word, _ in verdicts]
    for photo, word, fits in verdicts:
        key = word, state.content(photo)
        if fits is None:
            state.sql.execute("DELETE FROM corrections WHERE word = ? AND content = ?", key)
        else:
            state.sql.execute(f"REPLACE INTO corrections VALUES (?, ?, ?, {_NOW})", (*key, fits))
    return before


def read(state: Snapshot, photo: int, word: str) -> Verdict:
    statement = "SELECT fits FROM corrections WHERE word = ? AND content = ?"
    row = state.sql.execute(statement, (word, state.content(photo))).fetchone()
    return Verdict(photo, state.file(photo), word, None if row is None else bool(row[0]))


def read_all(state: Snapshot) -> list[Verdict]:
    """The verdicts on the library's photos, the latest first."""
    rows = "SELECT id, path, word, fits FROM corrections JOIN items USING (content) ORDER BY made DESC, id"
    return [
        Verdict(id_, decode_path(path), word, bool(fits)) for id_, path, word, fits in state.sql.execute(rows)
    ]


def _words_meant(state: Snapshot, photos: Sequence[int], text: str) -> list[str]:
    """Known words as the library spells them, so that "Tigers" is "tiger"; new ones as they were typed."""
    text = unicodedata.normalize("NFC", text)
    judged = Lexicon(word for (word,) in state.sql.execute("SELECT DISTINCT word FROM corrections"))
    if (word := judged.spelled(text)) and any(read(state, photo, word).fits is not None for photo in photos):
        return [word]
    words = [" ".join(text.split())] if ";" in text else state.lexicon().tags(text)  # only commas separate
    return [judged.spelled(word) or word for word in words] or [""]


def _check(word: str) -> None:
    if not 0 < len(word) <= MAX_WORD_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in word):
        raise SeewhyError(f"a tag is 1 to {MAX_WORD_LENGTH} characters of text")


def apply_corrections(library: Path, collection: "Collection") -> tuple["Collection", list[tuple[str, ...]]]:
    """The collection's photos with their words corrected, then the library's other corrected photos.

    Also, for each of them, the words that were rejected. Photos are recognised by content.
    """
    from seewhy.runtime.cache import content_hash

    judged, verdicts, sizes = _read_corrected(library)
    contents = [
        content_hash(photo.path) if photo.path.is_file() and photo.path.stat().st_size in sizes else ""
        for photo in collection.photos
    ]
    others = sorted(judged.keys() - set(contents))
    pairs = zip([*collection.photos, *map(judged.__getitem__, others)], contents + others, strict=True)
    photos, rejected = zip(
        *(_corrected(photo, verdicts.get(content, {})) for photo, content in pairs), strict=True
    )
    log.info("%s: %d corrections on %d photos", library, sum(map(len, verdicts.values())), len(verdicts))
    return replace(collection, photos=photos), list(rejected)


def _corrected(photo: "Photo", verdicts: dict[str, bool]) -> tuple["Photo", tuple[str, ...]]:
    judged = Lexicon(verdicts)
    words = [word for word in photo.words if not judged.spelled(word)]
    words += [word for word, fits in verdicts.items() if fits]
    return replace(photo, words=tuple(words)), tuple(word for word, fits in verdicts.items() if not fits)


def _read_corrected(library: Path) -> tuple[dict[str, "Photo"], dict[str, dict[str, bool]], set[int]]:
    """By content: the photos that have verdicts, and their verdicts. Then the sizes of their files."""
    from seewhy.words.collection.reading import Photo

    photos = {}
    sizes = set()
    verdicts: dict[str, dict[str, bool]] = defaultdict(dict)
    with closing(Database(library)) as database:
        folder = database.folder()
        with database.transaction() as sql:
            rows = "SELECT id, path, size, content, word, fits FROM corrections JOIN photos USING (content)"
            for photo, path, size, content, word, fits in sql.execute(
                rows + " WHERE time IS NULL ORDER BY id"
            ).fetchall():
                own = tuple(own for (own,) in sql.execute("SELECT word FROM tags WHERE photo = ?", (photo,)))
                name = decode_path(path)
                photos[content] = Photo(name, folder / name, own, None, "library")
                verdicts[content][word] = bool(fits)
                sizes.add(size)
    return photos, verdicts, sizes
