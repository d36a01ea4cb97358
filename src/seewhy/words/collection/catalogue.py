"""Listing a collection's photos, and pairing them with the records of the metadata files that name them."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from seewhy.media.finding import find_files, find_photos, is_image, is_video, photos_among
from seewhy.media.names import NameIndex, is_media_suffix, normal_form
from seewhy.runtime.errors import BadFile, log, report_skipped
from seewhy.runtime.paths import common_folder, relative_name
from seewhy.words.collection.metadata import find_metadata, has_standard_name, read_metadata
from seewhy.words.collection.tags import PhotoRecord

# How many of a file's unmatched names are reported one by one. The rest are counted.
_MAX_REPORTED = 20
# A folder that holds no photos because they are next door, as COCO's `annotations` and `Flickr8k_text`.
_TEXT_FOLDER = re.compile(r"annot|caption|label|meta|text", re.IGNORECASE)


@dataclass(frozen=True)
class Catalogue:
    """The photos of a collection, with what its metadata files say of them."""

    root: Path
    #: The photos by their names, which are relative to `root` and have forward slashes.
    paths: Mapping[str, Path]
    #: The records by their photo's name, or None if there is no metadata file.
    records: Mapping[str, Sequence[PhotoRecord]] | None = None


def catalogue_folder(root: Path, with_videos: bool = False, only: Sequence[Path] | None = None) -> Catalogue:
    """List the photos under a folder, or among `only` some of its files, with any metadata files' records."""
    files = list(find_files(root) if only is None else only)
    if with_videos and any(map(is_video, files)):
        from seewhy.words.collection.live_photos import without_live_movies  # it loads FFmpeg and SciPy

        photos = photos_among((path for path in files if not is_video(path)), root)
        videos = without_live_movies([path for path in files if is_video(path)], photos)
        paths = _by_name(sorted([*photos, *videos]), root)
    else:
        paths = _by_name(photos_among(files, root), root)
    records = []
    for file in find_metadata(_without_photos_and_sidecars(files, root, paths)):
        records += _read_or_skip(file)

    paired, unmatched = _pair(records, root, paths)
    used_files = {record.file for photo_records in paired.values() for record in photo_records}
    for file, errors in unmatched.items():
        if file in used_files or has_standard_name(file):
            _report(file, errors)
        else:
            log.info("passed over %s, which names none of these photos (%s)", file, errors[0].cause)
    has_metadata = bool(paired) or any(map(has_standard_name, unmatched))
    return Catalogue(root, paths, paired if has_metadata else None)


def catalogue_file(file: Path) -> Catalogue:
    """List the photos that one metadata file names, with its records."""
    records = list(read_metadata(file))
    root, paths = _photos_near(file.parent, {record.photo for record in records})
    paired, unmatched = _pair(records, root, paths)
    errors = unmatched.get(file, [])
    if errors and not paired:
        raise BadFile(file, f"names none of the photos under {root} ({errors[0].cause})")
    _report(file, errors)
    names = sorted(paired, key=lambda name: name.split("/"))
    return Catalogue(root, {name: paths[name] for name in names}, paired)


def _without_photos_and_sidecars(files: Iterable[Path], root: Path, photos: Mapping[str, Path]) -> list[Path]:
    """Leave out the photos, and the files that belong to one, such as `a.txt` and `a.jpg.json`."""
    photo_stems = {*photos, *(name.rpartition(".")[0] for name in photos)}
    others = _by_name((path for path in files if not is_image(path)), root)
    return [
        path
        for name, path in others.items()
        if name.rpartition(".")[0] not in photo_stems and not is_media_suffix(Path(path.stem).suffix)
    ]


def _read_or_skip(file: Path) -> list[PhotoRecord]:
    """Read a metadata file. A fault stops the command if it is `metadata.csv`, and else skips the file."""
    try:
        return list(read_metadata(file))
    except BadFile as error:
        if has_standard_name(file):
            raise
        report_skipped(error)
        return []


def _by_name(paths: Iterable[Path], root: Path) -> dict[str, Path]:
    """Key paths by their names under `root`. One on another of Windows' drives goes by its whole path."""
    depth = len(root.parts)
    return {
        "/".join(path.parts[depth:]) if path.drive == root.drive else path.as_posix(): path for path in paths
    }


def _photos_near(folder: Path, names: set[str]) -> tuple[Path, dict[str, Path]]:
    """Find the photos that the `names` in a metadata file may refer to. Return their root, and them by name.

    They are looked for where the names point, then under the file's `folder`, and then in those beside it.
    """
    base = Path(_resolve(Path.cwd().as_posix(), folder.as_posix()))
    pointed_at = {Path(_resolve(base.as_posix(), name)) for name in names}
    # Unlike `Path.is_file`, this does not raise on a name that is too long for the system.
    paths = [path for path in pointed_at if is_image(path) and os.path.isfile(path)]  # noqa: PTH113
    root = common_folder([base, *paths]) or base
    if len(paths) < len(pointed_at):
        paths += find_photos(base)
    if not paths and _TEXT_FOLDER.search(base.name):
        root = base.parent
        paths = find_photos(root)
    return root, _by_name(paths, root)


def _resolve(folder: str, written: str) -> str:
    """Resolve a name in a metadata file against that file's `folder`, to a normalised POSIX path."""
    name = written.strip().replace("\\", "/")
    drive, _ = os.path.splitdrive(name)
    return posixpath.normpath(name if drive else posixpath.join(folder, name))


def _pair(
    records: Sequence[PhotoRecord], root: Path, photos: Iterable[str]
) -> tuple[dict[str, list[PhotoRecord]], dict[Path, list[BadFile]]]:
    """Return the records by photo and, by metadata file, an error for each name that fits none or several."""
    folders = {file: relative_name(file.parent, root) for file in {record.file for record in records}}
    lookup = _PhotoLookup(photos, (_resolve(folders[record.file], record.photo) for record in records))
    paired: dict[str, list[PhotoRecord]] = defaultdict(list)
    errors: dict[Path, dict[str, BadFile]] = defaultdict(dict)
    for record in records:
        if record.photo in errors.get(record.file, ()):
            continue
        matches = lookup.find(folders[record.file], record.photo)
        if len(matches) == 1:
            paired[matches[0]].append(record)
        elif not is_video(Path(record.photo)):
            cause = _why_unmatched(record.photo, matches)
            errors[record.file][record.photo] = BadFile(record.file, cause, record.line)
    return paired, {file: list(by_name.values()) for file, by_name in errors.items()}


class _PhotoLookup:
    """Finds photos by the names in metadata files, by the rule of `media/names.py`.

    `resolved_names` are the paths that all those names point to. A photo at exactly such a path is claimed,
    and no other name matches it loosely. An unclaimed photo may be matched by several names.
    """

    def __init__(self, photos: Iterable[str], resolved_names: Iterable[str]) -> None:
        self._photos = set(photos)
        self._claimed = self._photos.intersection(resolved_names)

    def find(self, folder: str, written: str) -> Sequence[str]:
        """Return the photos that best fit a name in a file in `folder`: one, none or several."""
        resolved = _resolve(folder, written)
        if resolved in self._photos:
            return [resolved]
        key = normal_form(resolved)
        if key in self._normal_forms:  # the same path, in another spelling
            return self._index.find(resolved, accept=lambda photo: normal_form(photo) == key)
        name = _resolve("", written)
        matches = self._find_unclaimed(folder, name)
        base, suffix = posixpath.splitext(name)
        if not matches and suffix and not is_media_suffix(suffix):  # another file of the shot, such as a.psd
            return self._find_unclaimed(folder, base)
        return matches

    def _find_unclaimed(self, folder: str, name: str) -> Sequence[str]:
        return self._index.find(
            name,
            accept=lambda photo: photo not in self._claimed,
            prefer=lambda photo: photo.startswith(f"{folder}/"),
        )

    @cached_property
    def _normal_forms(self) -> set[str]:
        return {normal_form(photo) for photo in self._photos}

    @cached_property
    def _index(self) -> NameIndex[str]:
        # Folders often stand for classes, so `cats/1.jpg` must never find `dogs/1.jpg`.
        return NameIndex(((photo, photo) for photo in sorted(self._photos)), strict_folders=True)


def _why_unmatched(written: str, matches: Sequence[str]) -> str:
    if matches:
        return f"{written} could be {matches[0]} or {matches[1]}; write its folder too"
    return f"there is no photo {written}" if written else "names no photo"


def _report(file: Path, errors: list[BadFile]) -> None:
    for error in errors[:_MAX_REPORTED]:
        report_skipped(error)
    if len(errors) > _MAX_REPORTED:
        report_skipped(BadFile(file, f"{len(errors) - _MAX_REPORTED} more of its photos were not found"))
