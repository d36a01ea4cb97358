"""Finding the photos and videos that annotations name, in a data set that is left as it unpacks."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path, PurePath, PurePosixPath
from urllib.parse import unquote

from seewhy.media.finding import find_files, is_video
from seewhy.media.images import image_header
from seewhy.media.names import NameIndex, best_by, common_prefix_length, is_media_suffix, stem
from seewhy.runtime.errors import BadFile
from seewhy.runtime.paths import common_folder

_PICTURE_FOLDER = re.compile(r"image|img|photo|picture|frame|video|jpe?g|png|^pos$", re.IGNORECASE)
_SPLIT_FOLDER = re.compile(r"train|val|test|set\d\d|obj_", re.IGNORECASE)
_LABEL_FOLDER = re.compile(r"annot|label|^(anns?|gt|det|coco|voc|yolo|xmls?|txts?|posgt)$", re.IGNORECASE)
_MASK_FOLDER = re.compile(r"mask|segment|panoptic|depth|thumb", re.IGNORECASE)
# What Label Studio puts before the name of an uploaded photo.
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)", re.IGNORECASE)
# A name that more pictures than this share is taken for a frame's number, which each sequence repeats.
_MAX_NAMESAKES = 4


class PictureLocator:
    """Finds the pictures of one data set by the names that its annotation files give them.

    `given_path` is the path that the user named. `root` is the data set's annotation file or folder, which
    differs from it where that is a `data.yaml`.
    """

    def __init__(self, given_path: Path, root: Path) -> None:
        self.given_path = given_path
        self.root = root
        self.folder = root if root.is_dir() else root.parent
        #: For each name that was looked up and fits several pictures in `folder` equally, two of those.
        self.ambiguous: dict[str, Sequence[Path]] = {}

    def find(self, source: Path, name: str) -> Path | None:
        """Return the picture that the annotation file `source` calls `name`, or None unless just one fits.

        The name is tried as a path from `source`, and then matched by the rule of `media/names.py`.
        """
        written = PurePosixPath(name)
        if is_picture(written):
            for folder in (source.parent / "images", source.parent):
                path = existing_file(folder / name)
                if path:
                    return path
        index = self._videos if is_video(Path(written)) else self._photos
        namesakes = index.find(written.name)
        if not namesakes:
            written = written.parent / _UPLOAD_PREFIX.sub("", unquote(written.name))
            namesakes = index.find(written.name)
        if not namesakes:
            return None
        if len(namesakes) > _MAX_NAMESAKES and not written.parent.name:
            written = source.parent.name / written  # a sequence's labels lie in a folder of its name
        matches = index.find(
            str(written),
            accept=lambda path: not _in_other_split(path.parent, source.parent),
            prefer=lambda path: _closeness(path, source),
        )
        matches = best_by(matches, _originality)
        # Namesakes outside the folder may all be another data set's, and then the picture is just missing.
        if len(matches) > 1 and matches[0].is_relative_to(self.folder):
            self.ambiguous[name] = matches[:2]
        return matches[0] if len(matches) == 1 else None

    def photo_of(self, source: Path, declared: str = "") -> tuple[str, Path | None]:
        """Return the name and the path of the photo that a one-photo annotation file describes.

        The file's own stem is tried before the name that is `declared` in it, which is often stale.
        """
        declared_name = PurePosixPath(declared.replace("\\", "/").replace("\0", ""))
        agrees = stem(declared_name.name) == stem(source.stem)
        name = declared_name if agrees else PurePosixPath(source.stem)
        photo = self.find(source, as_photo_name(str(name)))
        if not photo and declared_name.name and not agrees:
            photo = self.find(source, as_photo_name(str(declared_name)))
        if photo:
            return photo.name, photo
        return as_photo_name(name.name), None

    @cached_property
    def _photos(self) -> NameIndex[Path]:
        return NameIndex((path.as_posix(), path) for path in self._nearby if not is_video(path))

    @cached_property
    def _videos(self) -> NameIndex[Path]:
        return NameIndex((path.as_posix(), path) for path in self._nearby if is_video(path))

    @cached_property
    def _nearby(self) -> list[Path]:
        """Every picture that may belong to the data set.

        Outside a folder that the user named, only folders named like those of a data set are entered: the
        annotations may lie in a home folder.
        """
        folder = self.folder
        likely = (_PICTURE_FOLDER, _SPLIT_FOLDER)
        pictures = self._pictures_among(
            find_files(folder) if self.root == folder else _files_in(folder, likely)
        )
        if any(path.parent != folder for path in pictures):
            return pictures
        # No sub-folder has pictures, so they may lie beside a folder of labels, as `images` beside `labels`.
        for candidate in (folder, *folder.parents[:2]):
            if _LABEL_FOLDER.search(candidate.name):
                next_door = self._pictures_among(_files_in(candidate.parent, likely))
                return list(dict.fromkeys(pictures + next_door))
        return pictures or self._pictures_among(_files_in(folder.parent, [_PICTURE_FOLDER], own_files=False))

    def _pictures_among(self, files: Iterable[Path]) -> list[Path]:
        """Keep the photos and videos, but not those in a folder of masks or thumbnails."""
        return [
            path
            for path in files
            if is_picture(path) and (path.parent == self.folder or not _MASK_FOLDER.search(path.parent.name))
        ]


def _files_in(folder: Path, patterns: Sequence[re.Pattern[str]], own_files: bool = True) -> Iterator[Path]:
    """Yield the files under the sub-folders that match a pattern and, if `own_files`, the folder's own."""
    for child in children(folder):
        if any(pattern.search(child.name) for pattern in patterns) and child.is_dir():
            if os.access(child, os.R_OK | os.X_OK):
                yield from find_files(child)
        elif own_files:
            yield child


@lru_cache(4096)
def _in_other_split(pictures: Path, labels: Path) -> bool:
    """Tell whether two folders are like `val/images` and `train/labels`, whose namesakes are unrelated."""
    shared = common_prefix_length(pictures.parts, labels.parts)
    picture_splits = _splits_among(pictures.parts[shared:])
    label_splits = _splits_among(labels.parts[shared:])
    return bool(picture_splits and label_splits) and picture_splits.isdisjoint(label_splits)


def _splits_among(folders: Iterable[str]) -> set[str]:
    matches = map(_SPLIT_FOLDER.match, folders)
    return {match[0].lower() for match in matches if match}


def _closeness(picture: Path, source: Path) -> tuple[int, int, int]:
    """Rank a picture by how near it lies to the annotation file `source`. Greater is nearer."""
    folders = picture.parent.parts
    source_folders = source.parent.parts
    shared_ancestors = common_prefix_length(folders, source_folders)
    mirrored = common_prefix_length(reversed(folders), reversed(source_folders))  # images/a and labels/a
    mentioned = set(folders) & {*source_folders, *re.split(r"[_.-]", source.stem)}  # instances_val.json
    return shared_ancestors, mirrored, len(mentioned)


def _originality(picture: Path) -> tuple[bool, int]:
    """Rank how likely a picture is the original: a JPEG before a PNG mask, and then the shorter path."""
    return picture.suffix.lower() in (".jpg", ".jpeg"), -len(picture.parts)


def is_picture(path: PurePath) -> bool:
    """Tell whether a path has the suffix of a photo or a video."""
    return is_media_suffix(path.suffix)


def as_photo_name(name: str) -> str:
    """Add ".jpg" to a name that has no suffix of a photo or a video."""
    return name if is_picture(PurePosixPath(name)) else f"{name}.jpg"


def rooted_names(pictures: Sequence[tuple[str, Path | None]]) -> list[str]:
    """Name pictures relative to one common folder, given each one's written name and its path.

    The written names are kept if they are such names already, and for pictures that were not found.
    """
    located = {(name, path.as_posix()) for name, path in pictures if path}
    if all(path.endswith("/" + name) for name, path in located):
        roots = {path.removesuffix(name) for name, path in located}
        if len(roots) <= 1:
            return [name for name, _ in pictures]
    root = common_folder(Path(path).parent for _, path in located)

    def from_root(path: Path) -> str:
        return path.relative_to(root).as_posix() if root else path.as_posix()

    return [from_root(path) if path else name for name, path in pictures]


def picture_size(photo: Path | None) -> tuple[int, int] | None:
    """Return the upright width and height of a photo, or None if it is missing or cannot be read."""
    if not photo:
        return None
    try:
        header = image_header(photo)
    except BadFile:
        return None
    return header.width, header.height


def absolute(path: Path) -> Path:
    """Make a path absolute without resolving links, which would lead away from the pictures beside one."""
    return Path(os.path.normpath(path.absolute()))


def existing_file(path: Path) -> Path | None:
    """Return the absolute path of a file, or None if there is no such file."""
    try:
        return absolute(path) if path.is_file() else None
    except OSError:  # a name from a file may be too long for the system
        return None


def children(folder: Path) -> list[Path]:
    """List a folder in order, without hidden files. One that cannot be read is empty."""
    try:
        return sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=str)
    except OSError:
        return []
