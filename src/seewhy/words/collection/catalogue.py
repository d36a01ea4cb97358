"""Pairing the entries of metadata files with the photos that they name."""

import os
import posixpath
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

from seewhy.media.finding import find_files, find_photos, is_image, is_video, photos_among, videos_among
from seewhy.runtime.errors import BadFile, log, report_skipped
from seewhy.runtime.paths import common_folder, relative_name
from seewhy.words.collection.metadata import find_metadata, is_standard, read_metadata
from seewhy.words.collection.tags import PhotoRecord
from seewhy.words.text.vocabulary import fold

_MOST_NAMED = 20
# A folder that holds no photos because they are next door, as COCO's `annotations` and `Flickr8k_text`.
_TEXT_FOLDER = re.compile(r"annot|caption|label|meta|text", re.IGNORECASE)


@dataclass(frozen=True)
class Catalogue:
    """Photos by their names under `root`, and their entries, which are None if there is no metadata file."""

    root: Path
    paths: Mapping[str, Path]
    entries: Mapping[str, Sequence[PhotoRecord]] | None = None


def catalogue_folder(root: Path, with_videos: bool = False) -> Catalogue:
    """Every photo under a folder, with what any metadata file there says."""
    files = list(find_files(root))
    if with_videos and any(map(is_video, files)):
        photos = photos_among((path for path in files if not is_video(path)), root)
        paths = _by_name(sorted([*photos, *videos_among(files)]), root)
    else:
        paths = _by_name(photos_among(files, root), root)
    owners = {*paths, *(name.rpartition(".")[0] for name in paths)}
    others = _by_name((path for path in files if not is_image(path)), root)
    candidates = (
        path
        for name, path in others.items()
        if name.rpartition(".")[0] not in owners and not _is_media(Path(path.stem))
    )
    entries = [entry for file in find_metadata(candidates) for entry in _read_found(file)]

    paired, faults = _pair(entries, root, paths)
    used = {entry.file for rows in paired.values() for entry in rows}
    for file, unpaired in faults.items():
        if file in used or is_standard(file):
            _report(file, unpaired)
        else:
            log.info("passed over %s, which names none of these photos (%s)", file, unpaired[0].cause)
    return Catalogue(root, paths, paired if paired or any(map(is_standard, faults)) else None)


def catalogue_file(file: Path) -> Catalogue:
    """The photos that one metadata file names."""
    entries = list(read_metadata(file))
    root, paths = _locate(file.parent, {entry.photo for entry in entries})
    paired, faults = _pair(entries, root, paths)
    if faults and not paired:
        raise BadFile(file, f"names none of the photos under {root} ({faults[file][0].cause})")
    _report(file, faults.get(file, []))
    names = sorted(paired, key=lambda name: name.split("/"))
    return Catalogue(root, {name: paths[name] for name in names}, paired)


def _is_media(path: Path) -> bool:
    return is_image(path) or is_video(path)


def _read_found(file: Path) -> list[PhotoRecord]:
    """A fault in `metadata.csv` stops the command. One in a file that only looked right costs that file."""
    try:
        return list(read_metadata(file))
    except BadFile as error:
        if is_standard(file):
            raise
        report_skipped(error)
        return []


def _by_name(paths: Iterable[Path], root: Path) -> dict[str, Path]:
    """A photo on another of Windows' drives goes by its whole path."""
    depth = len(root.parts)
    return {
        "/".join(path.parts[depth:]) if path.drive == root.drive else path.as_posix(): path for path in paths
    }


def _locate(folder: Path, written: set[str]) -> tuple[Path, dict[str, Path]]:
    """A root, and the photos under it that the names may mean: where they point, below, or next door."""
    base = Path(_normal_name(Path.cwd().as_posix(), folder.as_posix()))
    pointed = {Path(_normal_name(base.as_posix(), name)) for name in written}
    paths = list(filter(os.path.isfile, filter(is_image, pointed)))
    root = common_folder([base, *paths]) or base
    if len(paths) < len(pointed):
        paths += find_photos(base)
    if not paths and _TEXT_FOLDER.search(base.name):
        root = base.parent
        paths = find_photos(base.parent)
    return root, _by_name(paths, root)


def _pair(
    entries: Sequence[PhotoRecord], root: Path, photos: Iterable[str]
) -> tuple[dict[str, list[PhotoRecord]], dict[Path, list[BadFile]]]:
    """Each photo's entries; and for each file, its names that fit no photo or several."""
    files = {entry.file for entry in entries}
    folders = {file: relative_name(file.parent, root) for file in files}
    index = _NameIndex(photos, (_normal_name(folders[entry.file], entry.photo) for entry in entries))
    paired: dict[str, list[PhotoRecord]] = defaultdict(list)
    faults: dict[Path, dict[str, BadFile]] = defaultdict(dict)
    for entry in entries:
        found = index.find(folders[entry.file], entry.photo)
        if len(found) == 1:
            paired[found[0]].append(entry)
        elif not is_video(Path(entry.photo)):
            fault = BadFile(entry.file, _cause(entry.photo, found), entry.line)
            faults[entry.file].setdefault(entry.photo, fault)
    return paired, {file: list(by_name.values()) for file, by_name in faults.items()}


def _cause(written: str, found: list[str]) -> str:
    if found:
        return f"{written} could be {found[0]} or {found[1]}; write its folder too"
    return f"there is no photo {written}" if written else "names no photo"


def _report(file: Path, faults: list[BadFile]) -> None:
    for fault in faults[:_MOST_NAMED]:
        report_skipped(fault)
    if len(faults) > _MOST_NAMED:
        report_skipped(BadFile(file, f"{len(faults) - _MOST_NAMED} more of its photos were not found"))


def _normal_name(folder: str, written: str) -> str:
    """A name as written in a file in `folder`, made relative to the root as photos' names are."""
    name = written.strip().replace("\\", "/")
    return posixpath.normpath(name if os.path.splitdrive(name)[0] else posixpath.join(folder, name))


class _NameIndex:
    """The photos of a collection, by their relative names.

    `named` are all the names that its metadata uses. A photo that one of them fits exactly is never
    taken for another, whose own photo is simply missing.
    """

    def __init__(self, photos: Iterable[str], named: Iterable[str]) -> None:
        self._photos = set(photos)
        self._taken = self._photos.intersection(named)

    def find(self, folder: str, written: str) -> list[str]:
        """The photos that fit best: one, none, or several if the name is ambiguous."""
        if (name := _normal_name(folder, written)) in self._photos:
            return [name]
        parts = fold(_normal_name("", written)).split("/")
        ranked = defaultdict(list)
        for photo in self._namesakes(parts):
            own = fold(photo).split("/")
            shared = min(len(own), len(parts))
            is_same = fold(photo) == fold(name)
            if is_same or (own[-shared:-1] == parts[-shared:-1] and photo not in self._taken):
                is_spelled = unicodedata.normalize("NFC", name) == unicodedata.normalize("NFC", photo)
                is_below = photo.startswith(f"{folder}/")
                ranked[is_spelled, is_same, is_below, shared, own[-1] == parts[-1]].append(photo)
        return sorted(ranked[max(ranked)]) if ranked else []

    def _namesakes(self, parts: list[str]) -> set[str]:
        """The photos with the same stem, in a folder of the same name if both have one."""
        parents = (parts[-2], "") if len(parts) > 1 else (None,)
        stems = posixpath.splitext(parts[-1])[0], parts[-1]
        return {photo for key in product(parents, stems) for photo in self._by_tail.get(key, ())}

    @cached_property
    def _by_tail(self) -> dict[tuple[str | None, str], list[str]]:
        photos: dict[tuple[str | None, str], list[str]] = defaultdict(list)
        for photo in self._photos:
            *_, parent, file = fold(f"/{photo}").split("/")
            for key in product((parent, None), [posixpath.splitext(file)[0]]):
                photos[key].append(photo)
        return photos
