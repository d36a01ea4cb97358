"""A collection of photos with their words, from whichever source has them."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path

from seewhy.media.finding import is_image, is_video
from seewhy.runtime.errors import BadFile, SeewhyError, log
from seewhy.runtime.paths import common_folder, relative_name
from seewhy.runtime.progress import progress
from seewhy.runtime.text import clean
from seewhy.words.collection import SOURCES
from seewhy.words.collection.catalogue import Catalogue, catalogue_file, catalogue_folder
from seewhy.words.collection.nearby import NearbyWords
from seewhy.words.collection.tags import Keywords, split_tags
from seewhy.words.text.vocabulary import Vocabulary, fold

LOOKED_FOR = (
    "metadata.csv, .tsv or .jsonl, Flickr, Kaggle, COCO or Karpathy captions, a .txt, .xmp or .json "
    "beside each photo, embedded keywords, and sub-folder names"
)
_NO_VERDICTS = Keywords()
_WAY_OUT = "name a folder of photos or a metadata file"
# What data sets, cameras and Google Takeout call their folders, whatever is in the pictures.
_EMPTY_FOLDER = re.compile(
    r"(?i:images?|imgs?|photos?|pictures?|jpe?gs?|raw|dcim|train|val|valid|validation|test|takeout"
    r"|google (photos|foto\S*)|untitled(\(\d+\))?"
    r"|(photos|foto\S*) (from|von|de|del|da|van|uit|från|fra) \d{4})|\d{3}[A-Z_\d]{5}"
)


@dataclass(frozen=True, slots=True)
class Photo:
    """`name` is relative to the root, with slashes. `label` is for evaluation only.

    `source` is the file that gave the words, or "embedded", or "folder"; `kind` is its kind, one of
    `SOURCES`. Both are None if there are no words. `folders` are those of `words` that only name a folder.
    `taken` is the date that a metadata file or a sidecar gives, which overrules the photo's own.
    """

    name: str
    path: Path
    words: tuple[str, ...] = ()
    label: str | None = None
    source: str | None = None
    kind: str | None = None
    folders: tuple[str, ...] = ()
    taken: str | None = None

    @property
    def tags(self) -> tuple[str, ...]:
        """Its words, less those that only name a folder."""
        return tuple(word for word in self.words if word not in self.folders)


@dataclass(frozen=True)
class Collection:
    root: Path
    photos: tuple[Photo, ...]
    metadata: frozenset[Path] = frozenset()

    def files(self) -> Iterator[Path]:
        """The photos and the files that gave their words: what no output may overwrite."""
        yield from (photo.path for photo in self.photos)
        yield from self.metadata
        sources = {photo.source for photo in self.photos if photo.source} - {"embedded", "folder"}
        yield from (self.root / source for source in sources)

    def summary(self) -> str:
        if not (tagged := sum(bool(photo.words) for photo in self.photos)):
            return f"no photo has any words; looked for {LOOKED_FOR}"
        words = {word for photo in self.photos for word in photo.words}
        return f"{tagged} of {len(self.photos)} photos have words, {len(words)} different ones"

    def note_sources(self) -> None:
        """Say what came from where, if several kinds of source gave words: some may be unwanted."""
        by_kind = defaultdict(list)
        for photo in self.photos:
            by_kind[photo.kind].append(photo)
        if len(kinds := [kind for kind in SOURCES if kind in by_kind]) < 2:
            return
        parts = []
        known = set[str]()
        for kind in kinds:
            own = Vocabulary.fit(photo.words for photo in by_kind[kind])
            new = Vocabulary.fit(
                ([word for word in each.words if word not in known] for each in by_kind[kind]), max_size=3
            )
            names = {photo.source for photo in by_kind[kind]}
            title = f"{kind} ({names.pop()})" if kind == "metadata" and len(names) == 1 else kind
            parts.append(f"{title}: {len(by_kind[kind])} photos, {len(own)} words")
            parts[-1] += f", such as {', '.join(new.words)}" * bool(known and new.words)
            known.update(own.words)
        log.info("words came from %s. Choose with --words-from and --leave-out", "; ".join(parts))


def read_collection(
    path: str | os.PathLike[str],
    may_be_empty: bool = False,
    sources: Iterable[str] = (),
    leave_out: Iterable[str] = (),
    with_videos: bool = False,
) -> Collection:
    """The photos in a folder, or those that a metadata file names, or one photo; sorted by name.

    `sources` are the kinds of source to read, if not all. `leave_out` are words, or patterns with `*`.
    """
    sources, leave_out = ([each] if isinstance(each, str) else list(each) for each in (sources, leave_out))
    if unknown := [kind for kind in sources if kind not in SOURCES]:
        raise SeewhyError(f"{unknown[0]!r} is no source of words; choose from {', '.join(SOURCES)}")
    catalogue = _catalogue(Path(path), with_videos)
    if not catalogue.paths and not may_be_empty:
        raise BadFile(path, f"holds no photos; {_WAY_OUT}")
    photos, verdicts = _with_words(catalogue, sources or SOURCES)
    pairs = list(zip(photos, verdicts, strict=True))
    # Beside a metadata file, folders are often named for the `label`, which must not reach learning.
    is_untagged = catalogue.entries is None and all(_has_only_verdicts(*each) for each in pairs)
    if "folder" in sources or (is_untagged and not sources):
        photos = [_with_folders(each[0]) if _has_only_verdicts(*each) else each[0] for each in pairs]
    metadata = frozenset(entry.file for rows in (catalogue.entries or {}).values() for entry in rows)
    return Collection(catalogue.root, _spelled_alike(_without(photos, verdicts, leave_out)), metadata)


def read_several(paths: Sequence[Path]) -> Collection:
    """The photos of several folders, files or photos, named from the deepest folder that holds them all."""
    first, *others = collections = list(map(read_collection, paths))
    if not others:
        return first
    root = common_folder(each.root.absolute() for each in collections) or Path()
    named = {
        relative_name(photo.path.absolute(), root): photo for each in collections for photo in each.photos
    }
    photos = tuple(replace(photo, name=name, source=None) for name, photo in named.items())
    return Collection(root, photos, frozenset(file for each in collections for file in each.files()))


def _catalogue(path: Path, with_videos: bool) -> Catalogue:
    if path.is_dir():
        return catalogue_folder(path, with_videos)
    if not path.exists():
        raise BadFile(path, f"does not exist; {_WAY_OUT}")
    if is_video(path):
        raise BadFile(path, f"is a video; {_WAY_OUT}")
    return Catalogue(path.parent, {path.name: path}) if is_image(path) else catalogue_file(path)


def _with_words(catalogue: Catalogue, kinds: Sequence[str]) -> tuple[list[Photo], list[Keywords]]:
    """The photos, with words from metadata files or else from what each carries; and their verdicts."""
    nearby = NearbyWords(kinds)
    listed = catalogue.entries or {}
    relative = lru_cache(lambda file: relative_name(file, catalogue.root))
    photos = []
    captions = []
    verdicts = []
    for name, path in progress(catalogue.paths.items(), "reading words"):
        rows = listed.get(name, [])
        entries = [row for row in rows if "metadata" in kinds and (row.tags or row.captions or row.folders)]
        carried = nearby.read(path, needs_words=not entries)
        kind, entries = ("metadata", entries) if entries else (carried.kind, [carried.entry])
        judged = carried.verdicts + Keywords(rejected=tuple(word for row in rows for word in row.rejected))
        confirmed = [word for word in judged.confirmed if word in judged.tags()]
        tags = [*(tag for entry in entries for tag in entry.tags), *confirmed]
        folders = tuple(word for entry in entries for word in entry.folders)
        label = next((row.label for row in rows if row.label is not None), None)
        taken = next((row.taken for row in rows if row.taken), carried.taken)
        source = kind if kind == "embedded" else relative(entries[0].file)
        photos.append(Photo(name, path, (*folders, *tags), label, source, kind, folders, taken))
        captions.append([caption for entry in entries for caption in entry.captions])
        verdicts.append(judged if judged.confirmed or judged.rejected else _NO_VERDICTS)
    if not any(captions):
        return photos, verdicts

    from seewhy.words.text.captions import caption_words  # its language tools take a second to load

    found = zip(photos, caption_words(captions), strict=True)
    return [replace(photo, words=(*photo.words, *words)) for photo, words in found], verdicts


def _has_only_verdicts(photo: Photo, verdicts: Keywords) -> bool:
    """Or no words at all. A few exported verdicts must not cost a collection the names of its folders."""
    return all(word in verdicts.confirmed for word in photo.words)


def _with_folders(photo: Photo) -> Photo:
    folders = [
        name for name in map(clean, photo.name.split("/")[:-1]) if name and not _EMPTY_FOLDER.fullmatch(name)
    ]
    photo = photo if photo.words else replace(photo, source="folder", kind="folder")
    own = set(map(fold, photo.words))
    only_folders = tuple(name for name in folders if fold(name) not in own)
    return replace(photo, words=(*folders, *photo.words), folders=only_folders)


def _without(photos: Sequence[Photo], verdicts: Sequence[Keywords], leave_out: Iterable[str]) -> list[Photo]:
    """Less the words that are left out of all photos, and those that the owner rejected for one."""
    unwanted: set[str] = set()
    patterns = [fold(pattern) for text in leave_out for pattern in split_tags(text)]
    known = {fold(word) for photo in photos for word in photo.words} if patterns else set()
    for pattern in patterns:
        if not (found := {word for word in known if word == pattern or fnmatchcase(word, pattern)}):
            log.warning("no photo has the word %r, which was to be left out", pattern)
        unwanted |= found
    kept = []
    for photo, judged in zip(photos, verdicts, strict=True):
        if unwanted or judged.rejected:
            refused = judged.refused()
            words = tuple(w for w in photo.words if fold(w) not in unwanted and fold(w) not in refused)
            photo = replace(photo, words=words, folders=tuple(w for w in photo.folders if w in words))
        kept.append(photo)
    return kept


def _spelled_alike(photos: Sequence[Photo]) -> tuple[Photo, ...]:
    """Each word once to a photo, and words and labels everywhere in the spelling that most photos use."""

    def common(lists: Iterable[Iterable[str]]) -> Callable[[str], str]:
        spellings = {fold(word): word for word in Vocabulary.fit(lists).words}
        return cache(lambda word: spellings[fold(word)])

    word = common(p.words for p in photos)
    label = common([p.label] for p in photos if p.label)
    return tuple(
        Photo(
            p.name,
            p.path,
            tuple(dict.fromkeys(map(word, p.words))),
            p.label and label(p.label),
            p.source if p.words else None,
            p.kind if p.words else None,
            tuple(dict.fromkeys(map(word, p.folders))),
            p.taken,
        )
        for p in photos
    )
