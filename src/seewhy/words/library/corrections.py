"""Handing a library's verdicts to `words learn`, as the words of its photos."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from seewhy.runtime.cache import content_hash
from seewhy.runtime.errors import log
from seewhy.words.collection.reading import Collection, Photo
from seewhy.words.index import items
from seewhy.words.library import files
from seewhy.words.library.database import Database
from seewhy.words.text.lexicon import Lexicon


class _JudgedPhoto(NamedTuple):
    """A photo of a library that has verdicts."""

    photo: Photo
    size: int  # of its file, in bytes
    verdicts: dict[str, bool]


def apply_corrections(library: Path, collection: Collection) -> tuple[Collection, list[tuple[str, ...]]]:
    """Return the collection with its words corrected, and the words that were rejected for each photo.

    Photos are recognised by content. The library's other photos with verdicts join at the end.
    """
    judged = _read_judged(library)
    sizes = {each.size for each in judged.values()}
    pairs = []
    recognised = set()
    for photo in collection.photos:
        may_be_judged = photo.path.is_file() and photo.path.stat().st_size in sizes  # no other is hashed
        content = content_hash(photo.path) if may_be_judged else None
        recognised.add(content)
        pairs.append((photo, judged[content].verdicts if content in judged else {}))
    for content in sorted(judged.keys() - recognised):
        pairs.append((judged[content].photo, judged[content].verdicts))

    count = sum(len(each.verdicts) for each in judged.values())
    log.info("%s: %d corrections on %d photos", library, count, len(judged))
    photos = tuple(_corrected(photo, verdicts) for photo, verdicts in pairs)
    rejected = [tuple(word for word, fits in verdicts.items() if not fits) for _, verdicts in pairs]
    return replace(collection, photos=photos), rejected


def _corrected(photo: Photo, verdicts: dict[str, bool]) -> Photo:
    """Return a photo with the confirmed words, and without the rejected ones in any letter case."""
    judged = Lexicon(verdicts)
    kept = [word for word in photo.words if not judged.spelled(word)]
    confirmed = [word for word, fits in verdicts.items() if fits]
    return replace(photo, words=(*kept, *confirmed))


def _read_judged(library: Path) -> dict[str, _JudgedPhoto]:
    """Return a library's photos that have verdicts, by the hashes of their files. Videos are left out."""
    judged = {}
    with closing(Database(library)) as database:
        folder = database.folder()
        with database.transaction() as sql:
            for record in files.judged_photo_records(sql):
                tags = tuple(sorted(items.tags_of(sql, record.id)))
                photo = Photo(record.name, folder / record.name, tags, source="library")
                verdicts = {each.word: bool(each.fits) for each in items.verdicts_on_item(sql, record.id)}
                judged[record.content] = _JudgedPhoto(photo, record.size, verdicts)
    return judged
