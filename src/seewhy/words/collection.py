"""A collection of photos with their words, from whichever source has them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from seewhy.media.finding import find_files, find_photos, is_image, is_video
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.progress import progress
from seewhy.words.formats.catalogue import pair
from seewhy.words.formats.entry import Entry
from seewhy.words.formats.folders import folder_tags
from seewhy.words.formats.metadata import find_metadata, read_metadata
from seewhy.words.formats.names import NameIndex, normal_name
from seewhy.words.formats.nearby import NearbyWords
from seewhy.words.vocabulary import Vocabulary, fold

LOOKED_FOR = (
    "metadata.csv, .tsv or .jsonl, Flickr, Kaggle, COCO or Karpathy captions, a .txt or .xmp beside "
    "each photo, embedded keywords, and sub-folder names"
)


@dataclass(frozen=True, slots=True)
class Photo:
    """`name` is relative to the root, with slashes. `label` is for evaluation only.

    `source` is the file that gave the words, or "embedded", or "folder"; None if there are no words.
    """

    name: str
    path: Path
    words: tuple[str, ...] = ()
    label: str | None = None
    source: str | None = None


@dataclass(frozen=True)
class Collection:
    root: Path
    photos: tuple[Photo, ...]

    def require_words(self) -> None:
        if not any(photo.words for photo in self.photos):
            raise SeewhyError(f"{self.root}: no photo has any words; looked for {LOOKED_FOR}")


def read_collection(path: str | os.PathLike[str], may_be_empty: bool = False) -> Collection:
    """The photos in a folder, or those that a metadata file names, or one photo; sorted by name."""
    path = Path(path)
    if not path.exists():
        raise BadFile(path, "does not exist; name a folder of photos or a metadata file")
    if path.is_dir():
        root, paths = path, _by_name(find_photos(path), path)
        listed = pair(_entries_under(root, paths), root, paths)
    elif is_image(path):
        root, paths, listed = path.parent, {path.name: path}, {}
    elif is_video(path):
        raise BadFile(path, "is a video; name a folder of photos or a metadata file")
    else:
        root, paths, listed = _named_photos(path)
    if not paths and not may_be_empty:
        raise BadFile(path, "holds no photos" if path.is_dir() else "names no photo that is there")

    photos = _with_words(root, paths, listed)
    if not listed and not any(photo.words for photo in photos):
        photos = [_with_folder_tags(photo) for photo in photos]
    return Collection(root, _spelled_alike(photos))


def _by_name(paths: Sequence[Path], root: Path) -> dict[str, Path]:
    depth = len(root.parts)
    return {"/".join(path.parts[depth:]): path for path in paths}


def _entries_under(root: Path, photos: Mapping[str, Path]) -> list[Entry]:
    others = _by_name([path for path in find_files(root) if not is_image(path)], root)
    owners = {*photos, *(name.rpartition(".")[0] for name in photos)}
    files = (path for name, path in others.items() if name.rpartition(".")[0] not in owners)
    return [entry for file in find_metadata(files) for entry in read_metadata(file)]


def _named_photos(file: Path) -> tuple[Path, dict[str, Path], dict[str, list[Entry]]]:
    """The root, the photos and their entries, for a metadata file that was named in place of a folder."""
    entries = list(read_metadata(file))
    root, paths = _locate(file.parent, {entry.photo for entry in entries})
    listed = pair(entries, root, paths)
    return root, {name: paths[name] for name in sorted(listed, key=lambda name: name.split("/"))}, listed


def _locate(folder: Path, written: set[str]) -> tuple[Path, dict[str, Path]]:
    """A root and the photos under it that the names may mean: where they point, below, or next door."""
    base = Path(os.path.abspath(folder))  # noqa: PTH100  (`resolve` would follow links)
    pointed = {Path(normal_name(base.as_posix(), name)) for name in written}
    paths = [path for path in pointed if is_image(path) and os.path.isfile(path)]  # noqa: PTH113  (never raises)
    root = Path(os.path.commonpath([base, *paths]))
    if len(paths) < len(pointed):
        paths = [*paths, *find_photos(base)]
        index = NameIndex(_by_name(paths, root), ())
        is_apart = not any(index.find("", name) for name in written)  # as COCO's `annotations/` is
        if is_apart and any(
            word in base.name.lower() for word in ("annot", "caption", "label", "meta", "text")
        ):
            root, paths = base.parent, find_photos(base.parent)
    shown = folder if root == base else root
    return shown, {name: shown / name for name in _by_name(paths, root)}


def _with_words(root: Path, paths: Mapping[str, Path], listed: Mapping[str, list[Entry]]) -> list[Photo]:
    nearby, sources = NearbyWords(), {}
    photos, captions = [], []
    for name, path in progress(paths.items(), "reading words"):
        rows = listed.get(name, [])
        label = next((row.label for row in rows if row.label is not None), None)
        entries = [row for row in rows if row.tags or row.captions] or [nearby.read(path)]
        file = entries[0].file
        if file not in sources:
            sources[file] = "embedded" if file == path else Path(os.path.relpath(file, root)).as_posix()
        photos.append(
            Photo(name, path, tuple(t for entry in entries for t in entry.tags), label, sources[file])
        )
        captions.append([caption for entry in entries for caption in entry.captions])
    if not any(captions):
        return photos

    from seewhy.words.captions import caption_words

    found = zip(photos, caption_words(captions), strict=True)
    return [replace(photo, words=(*photo.words, *words)) for photo, words in found]


def _with_folder_tags(photo: Photo) -> Photo:
    return replace(photo, words=folder_tags(photo.name), source="folder")


def _spelled_alike(photos: Sequence[Photo]) -> tuple[Photo, ...]:
    """Each word once to a photo, and everywhere in the letter case that most photos use."""
    common = {fold(word): word for word in Vocabulary.fit(photo.words for photo in photos).words}
    spelling = {word: common[fold(word)] for word in {word for photo in photos for word in photo.words}}
    return tuple(
        Photo(p.name, p.path, tuple(dict.fromkeys(map(spelling.__getitem__, p.words))), p.label, p.source)
        if p.words
        else Photo(p.name, p.path, label=p.label)
        for p in photos
    )
