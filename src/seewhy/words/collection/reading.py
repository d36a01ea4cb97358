"""Reading a collection: its photos, each with the words from the first source that has any."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path

from seewhy.media.finding import is_image, is_video
from seewhy.runtime.errors import BadFile, SeewhyError, log
from seewhy.runtime.paths import common_folder, relative_name
from seewhy.runtime.progress import progress
from seewhy.runtime.text import clean
from seewhy.words.collection import SOURCES
from seewhy.words.collection.annotations import Annotations
from seewhy.words.collection.catalogue import Catalogue, catalogue_file, catalogue_folder
from seewhy.words.collection.nearby import NearbyWords
from seewhy.words.collection.tags import Keywords, split_tags
from seewhy.words.text.folders import is_generic
from seewhy.words.text.vocabulary import Vocabulary, fold

#: The sources of words, for a message that none was found.
LOOKED_FOR = (
    "metadata.csv, .tsv or .jsonl, Flickr, Kaggle, COCO or Karpathy captions, a .txt, .xmp or .json "
    "beside each photo, embedded keywords, and sub-folder names"
)
_WAY_OUT = "name a folder of photos or a metadata file"
# Shared by all the photos without verdicts, to save memory.
_NO_VERDICTS = Keywords()
_NO_ANNOTATIONS = Annotations()


@dataclass(frozen=True, slots=True)
class Photo:
    """One photo of a collection, with its words."""

    #: Its path from the collection's root, with forward slashes.
    name: str
    path: Path
    words: tuple[str, ...] = ()
    #: Its class, which is for evaluation only.
    label: str | None = None
    #: The file that gave the words, or "embedded", or "folder". None if there are no words.
    source: str | None = None
    #: The kind of that source, one of `SOURCES`. None if there are no words.
    kind: str | None = None
    #: Those of `words` that only name a folder.
    folders: tuple[str, ...] = ()
    #: The date that a metadata file or a sidecar gives, which overrules the photo's own.
    taken: str | None = None
    #: The rating and the position that a sidecar gives, which overrule the photo's own.
    annotations: Annotations = _NO_ANNOTATIONS
    #: The owner's verdicts that `words export` noted in its sidecars or in a table.
    verdicts: Keywords = _NO_VERDICTS

    @property
    def tags(self) -> tuple[str, ...]:
        """The photo's words, without those that only name a folder."""
        return tuple(word for word in self.words if word not in self.folders)


@dataclass(frozen=True)
class Collection:
    """The photos under `root`, and the `metadata` files that describe them."""

    root: Path
    photos: tuple[Photo, ...]
    metadata: frozenset[Path] = frozenset()

    def files(self) -> Iterator[Path]:
        """Yield the photos and the files that gave their words, which no output may overwrite."""
        yield from (photo.path for photo in self.photos)
        yield from self.metadata
        sources = {photo.source for photo in self.photos if photo.source} - {"embedded", "folder"}
        yield from (self.root / source for source in sources)

    def summary(self) -> str:
        """Say in one line how many photos have words, and how many different words there are."""
        tagged = sum(1 for photo in self.photos if photo.words)
        if not tagged:
            return f"no photo has any words; looked for {LOOKED_FOR}"
        words = {word for photo in self.photos for word in photo.words}
        return f"{tagged} of {len(self.photos)} photos have words, {len(words)} different ones"

    def note_sources(self) -> None:
        """If several kinds of source gave words, log what came from each, since some may be unwanted."""
        by_kind = defaultdict(list)
        for photo in self.photos:
            by_kind[photo.kind].append(photo)
        kinds = [kind for kind in SOURCES if kind in by_kind]
        if len(kinds) < 2:
            return
        parts = []
        earlier_words: set[str] = set()
        for kind in kinds:
            photos = by_kind[kind]
            vocabulary = Vocabulary.fit(photo.words for photo in photos)
            new_words = ([word for word in photo.words if word not in earlier_words] for photo in photos)
            examples = Vocabulary.fit(new_words, max_size=3).words
            files = {photo.source for photo in photos}
            title = f"{kind} ({files.pop()})" if kind == "metadata" and len(files) == 1 else kind
            part = f"{title}: {len(photos)} photos, {len(vocabulary)} words"
            if earlier_words and examples:
                part += f", such as {', '.join(examples)}"
            parts.append(part)
            earlier_words.update(vocabulary.words)
        log.info("words came from %s. Choose with --words-from and --leave-out", "; ".join(parts))


def read_collection(
    path: str | os.PathLike[str],
    may_be_empty: bool = False,
    sources: Iterable[str] = (),
    leave_out: Iterable[str] = (),
    with_videos: bool = False,
    only: Sequence[Path] | None = None,
) -> Collection:
    """Read the photos in a folder, or those that a metadata file names, or one photo; sorted by name.

    `sources` are the kinds of source to read, if not all. `leave_out` are words, or patterns with `*`.
    `only` lists the files of a folder to read, if not all.
    Raises `BadFile` if there are no photos, unless `may_be_empty`.
    """
    kinds = _as_list(sources)
    for kind in kinds:
        if kind not in SOURCES:
            raise SeewhyError(f"{kind!r} is no source of words; choose from {', '.join(SOURCES)}")
    catalogue = _catalogue(Path(path), with_videos, only)
    if not catalogue.paths and not may_be_empty:
        raise BadFile(path, f"holds no photos; {_WAY_OUT}")
    photos = _read_words(catalogue, kinds or SOURCES)

    is_untagged = list(map(_is_untagged, photos))
    # Beside a metadata file, folders are often named for the `label`, which must not reach learning.
    has_no_other_source = catalogue.records is None and all(is_untagged)
    if "folder" in kinds or (not kinds and has_no_other_source):
        photos = [
            _with_folder_words(photo) if untagged else photo
            for photo, untagged in zip(photos, is_untagged, strict=True)
        ]
    left_out = _matching_words(photos, _as_list(leave_out), warn=only is None) if leave_out else set()
    photos = _without_unwanted(photos, left_out)
    records_of = catalogue.records or {}
    metadata = frozenset(record.file for records in records_of.values() for record in records)
    return Collection(catalogue.root, _with_common_spellings(photos), metadata)


def read_several(paths: Sequence[Path]) -> Collection:
    """Read several folders, files or photos as one collection, rooted at the deepest folder they share."""
    collections = [read_collection(path) for path in paths]
    if len(collections) == 1:
        return collections[0]
    root = common_folder(collection.root.absolute() for collection in collections) or Path()
    photos = {}
    files: set[Path] = set()
    for collection in collections:
        files.update(collection.files())
        for photo in collection.photos:
            name = relative_name(photo.path.absolute(), root)
            photos[name] = replace(photo, name=name, source=None)
    return Collection(root, tuple(photos.values()), frozenset(files))


def _as_list(texts: Iterable[str]) -> list[str]:
    """Make a list of the texts. A lone string is one item, and not a sequence of letters."""
    return [texts] if isinstance(texts, str) else list(texts)


def _catalogue(path: Path, with_videos: bool, only: Sequence[Path] | None) -> Catalogue:
    if path.is_dir():
        return catalogue_folder(path, with_videos, only)
    if not path.exists():
        raise BadFile(path, f"does not exist; {_WAY_OUT}")
    if is_video(path):
        raise BadFile(path, f"is a video; {_WAY_OUT}")
    return Catalogue(path.parent, {path.name: path}) if is_image(path) else catalogue_file(path)


def _read_words(catalogue: Catalogue, kinds: Sequence[str]) -> list[Photo]:
    """Give each photo its words, from metadata files or else from beside and inside it."""
    nearby_words = NearbyWords(kinds)
    records_of = catalogue.records or {}
    source_name = lru_cache(lambda file: relative_name(file, catalogue.root))
    photos = []
    captions = []
    for name, path in progress(catalogue.paths.items(), "reading words"):
        rows = records_of.get(name, [])
        kind = "metadata"
        records = [row for row in rows if row.has_words] if "metadata" in kinds else []
        nearby = nearby_words.read(path, needs_words=not records)
        if not records:
            kind = nearby.kind
            records = [nearby.record]
        verdicts = nearby.verdicts + Keywords(rejected=tuple(word for row in rows for word in row.rejected))
        confirmed = [word for word in verdicts.confirmed if word in verdicts.tags()]
        tags = [tag for record in records for tag in record.tags]
        folders = tuple(word for record in records for word in record.folders)
        photo = Photo(
            name,
            path,
            words=(*folders, *tags, *confirmed),
            label=next((row.label for row in rows if row.label is not None), None),
            source=kind if kind == "embedded" else source_name(records[0].file),
            kind=kind,
            folders=folders,
            taken=next((row.taken for row in rows if row.taken), nearby.taken),
            annotations=nearby.annotations,
            verdicts=verdicts if verdicts.confirmed or verdicts.rejected else _NO_VERDICTS,
        )
        photos.append(photo)
        captions.append([caption for record in records for caption in record.captions])
    if any(captions):
        photos = _with_caption_words(photos, captions)
    return photos


def _with_caption_words(photos: Sequence[Photo], captions: list[list[str]]) -> list[Photo]:
    from seewhy.words.text.captions import caption_words  # its language tools take a second to load

    return [
        replace(photo, words=(*photo.words, *words))
        for photo, words in zip(photos, caption_words(captions), strict=True)
    ]


def _is_untagged(photo: Photo) -> bool:
    """Tell whether a photo has no words of its own. Those that `words export` confirmed do not count."""
    return all(word in photo.verdicts.confirmed for word in photo.words)


def _with_folder_words(photo: Photo) -> Photo:
    """Add the names of a photo's folders to its words, except generic ones such as "DCIM"."""
    names = map(clean, photo.name.split("/")[:-1])
    folders = [name for parent, name in pairwise(["", *names]) if name and not is_generic(name, parent)]
    if not photo.words:
        photo = replace(photo, source="folder", kind="folder")
    known = set(map(fold, photo.words))
    only_folders = tuple(name for name in folders if fold(name) not in known)
    return replace(photo, words=(*folders, *photo.words), folders=only_folders)


def _without_unwanted(photos: Sequence[Photo], left_out: set[str]) -> list[Photo]:
    """Remove the words that are left out of all photos, and those that the owner rejected for one."""
    kept = []
    for photo in photos:
        if left_out or photo.verdicts.rejected:
            rejected = photo.verdicts.still_rejected()
            words = tuple(
                word for word in photo.words if fold(word) not in left_out and fold(word) not in rejected
            )
            photo = replace(
                photo, words=words, folders=tuple(word for word in photo.folders if word in words)
            )
        kept.append(photo)
    return kept


def _matching_words(photos: Sequence[Photo], leave_out: list[str], warn: bool) -> set[str]:
    """Return the folded words that match `leave_out`. With `warn`, name each pattern that matches none."""
    known = {fold(word) for photo in photos for word in photo.words}
    patterns = [fold(pattern) for text in leave_out for pattern in split_tags(text)]
    matching: set[str] = set()
    for pattern in patterns:
        matches = {word for word in known if word == pattern or fnmatchcase(word, pattern)}
        if warn and not matches:
            log.warning("no photo has the word %r, which was to be left out", pattern)
        matching |= matches
    return matching


def _with_common_spellings(photos: Sequence[Photo]) -> tuple[Photo, ...]:
    """Give words and labels the spelling that most photos use, and each photo each word once."""
    spell_word = _common_spelling(photo.words for photo in photos)
    spell_label = _common_spelling([photo.label] for photo in photos if photo.label)
    return tuple(
        Photo(
            photo.name,
            photo.path,
            words=tuple(dict.fromkeys(map(spell_word, photo.words))),
            label=spell_label(photo.label) if photo.label else None,
            source=photo.source if photo.words else None,
            kind=photo.kind if photo.words else None,
            folders=tuple(dict.fromkeys(map(spell_word, photo.folders))),
            taken=photo.taken,
            annotations=photo.annotations,
            verdicts=photo.verdicts,
        )
        for photo in photos
    )


def _common_spelling(word_lists: Iterable[Iterable[str]]) -> Callable[[str], str]:
    """Make a function from any word in the lists to its most frequent spelling."""
    spellings = {fold(word): word for word in Vocabulary.fit(word_lists).words}
    return cache(lambda word: spellings[fold(word)])
