"""Finding the photos and videos that annotations name, in a data set as it unpacks."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import takewhile
from pathlib import Path, PurePath, PurePosixPath
from unicodedata import normalize
from urllib.parse import unquote

from seewhy.media.finding import find_files, is_image, is_video
from seewhy.media.images import image_header
from seewhy.runtime.errors import BadFile
from seewhy.runtime.paths import common_folder

_PICTURE_FOLDER = re.compile(r"image|img|photo|picture|frame|video|jpe?g|png|^pos$", re.IGNORECASE)
_SPLIT = re.compile(r"train|val|test|set\d\d|obj_", re.IGNORECASE)
_LABEL_FOLDER = re.compile(r"annot|label|^(anns?|gt|det|coco|voc|yolo|xmls?|txts?|posgt)$", re.IGNORECASE)
_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")  # what Label Studio puts before a photo's name
_MASK_FOLDER = re.compile(r"mask|segment|panoptic|depth|thumb", re.IGNORECASE)


def stem(name: str | PurePath) -> str:
    """A picture's name without folder or suffix, as every file system would agree on it."""
    path = PurePosixPath(name)
    return normalize("NFC", path.stem if is_picture(path) else path.name).casefold()


def is_picture(path: PurePath) -> bool:
    return _is_picture_suffix(path.suffix)


@lru_cache(256)
def _is_picture_suffix(suffix: str) -> bool:
    return is_image(path := Path("a" + suffix)) or is_video(path)


def shared_tail(a: Sequence[str], b: Sequence[str]) -> int:
    """How many parts two paths have in common at their ends."""
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(a[::-1], b[::-1], strict=False))))


def as_photo_name(name: str) -> str:
    return name if is_picture(PurePosixPath(name)) else f"{name}.jpg"


def rooted_names(pictures: Sequence[tuple[str, Path | None]]) -> list[str]:
    """The given names if all lead from one folder to their paths; else the paths from a common folder."""
    found = {(name, path.as_posix()) for name, path in pictures if path}
    folders = {path.removesuffix(name) if path.endswith("/" + name) else "" for name, path in found}
    if len(folders) < 2 and "" not in folders:
        return [name for name, _ in pictures]
    common = common_folder(Path(path).parent for _, path in found)
    return [
        (path.relative_to(common) if common else path).as_posix() if path else name for name, path in pictures
    ]


def picture_size(photo: Path | None) -> tuple[int, int] | None:
    """The upright width and height of a photo that is there and can be read."""
    try:
        return (header.width, header.height) if photo and (header := image_header(photo)) else None
    except BadFile:
        return None


def absolute(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not follow a linked file away from the pictures beside the link."""
    return Path(os.path.normpath(path.absolute()))


def existing_file(path: Path) -> Path | None:
    try:
        return absolute(path) if path.is_file() else None
    except OSError:  # a name from a file may be too long for the system
        return None


def children(folder: Path) -> list[Path]:
    """What a folder holds, hidden files aside; nothing if it cannot be read."""
    try:
        return sorted((path for path in folder.iterdir() if not path.name.startswith(".")), key=str)
    except OSError:
        return []


class Pictures:
    """The pictures of a data set. `entry` is the path that the user named, and `root` its file or folder."""

    def __init__(self, entry: Path, root: Path) -> None:
        self.entry = entry
        self.root = root
        self.folder = root if root.is_dir() else root.parent

    def find(self, source: Path, name: str) -> Path | None:
        """The picture that the annotation file `source` calls `name`: by its path, or else by its stem."""
        wanted = PurePosixPath(name)
        if is_picture(wanted):
            for folder in (source.parent / "images", source.parent):
                if path := existing_file(folder / name):
                    return path
        key = stem(wanted), is_video(Path(wanted))
        if key not in self._by_stem:
            key = _UPLOAD_PREFIX.sub("", unquote(key[0])), key[1]
        by_folder = self._by_stem.get(key, {})
        # Frames share their names across hundreds of folders: those of the right name settle it quickly.
        telling = wanted.parent.name or (source.parent.name if len(by_folder) > 4 else "")
        candidates = by_folder.get(telling) or [path for each in by_folder.values() for path in each]
        candidates = [path for path in candidates if not _in_other_split(path.parent, source.parent)]
        if len(candidates) < 2:
            return candidates[0] if candidates else None
        *_, (second, _), (first, best) = sorted((_fit(path, source, wanted), path) for path in candidates)
        return best if first > second else None

    def described_by(self, source: Path, declared: str = "") -> tuple[str, Path | None]:
        """The name and path of the photo of a one-photo file. Its own stem outweighs the name in it."""
        given = PurePosixPath(declared.replace("\\", "/").replace("\0", ""))
        name = given if stem(given) == stem(source.stem) else PurePosixPath(source.stem)
        photo = self.find(source, as_photo_name(str(name)))
        if not photo and given.name and name != given:
            photo = self.find(source, as_photo_name(str(given)))
        return photo.name if photo else as_photo_name(name.name), photo

    @cached_property
    def _by_stem(self) -> dict[tuple[str, bool], dict[str, list[Path]]]:
        """Every picture that may belong to the data set, by stem and kind, and then by its folder's name."""
        index: dict[tuple[str, bool], dict[str, list[Path]]] = {}
        for path in self._nearby():
            index.setdefault((stem(path), is_video(path)), {}).setdefault(path.parent.name, []).append(path)
        return index

    def _nearby(self) -> list[Path]:
        """Beyond the named folder, only folders with telling names are entered: it may be a home folder."""
        folder = self.folder
        telling = (_PICTURE_FOLDER, _SPLIT)
        found = self._photos(find_files(folder) if self.root == folder else _files_at(folder, telling))
        if any(path.parent != folder for path in found):
            return found
        if labels := [each for each in (folder, *folder.parents[:2]) if _LABEL_FOLDER.search(each.name)]:
            return list(dict.fromkeys(found + self._photos(_files_at(labels[0].parent, telling))))
        return found or self._photos(_files_at(folder.parent, (_PICTURE_FOLDER,), loose=False))

    def _photos(self, files: Iterable[Path]) -> list[Path]:
        """The pictures among `files`, without the masks."""
        pictures = [path for path in files if is_picture(path)]
        return [
            path
            for path in pictures
            if path.parent == self.folder or not _MASK_FOLDER.search(path.parent.name)
        ]


def _files_at(folder: Path, patterns: Iterable[re.Pattern[str]], loose: bool = True) -> Iterator[Path]:
    """The files under the sub-folders that match a pattern and, if `loose`, those of the folder itself."""
    for child in children(folder):
        if any(pattern.search(child.name) for pattern in patterns) and child.is_dir():
            yield from find_files(child) if os.access(child, os.R_OK | os.X_OK) else ()
        elif loose:
            yield child


@lru_cache(4096)
def _in_other_split(pictures: Path, labels: Path) -> bool:
    """Whether the folders are like `val/images` and `train/labels`, where namesakes are different photos."""
    fork = shared_tail(pictures.parts[::-1], labels.parts[::-1])
    first, second = (
        {found[0].lower() for part in each.parts[fork:] if (found := _SPLIT.match(part))}
        for each in (pictures, labels)
    )
    return bool(first and second) and not first & second


def _fit(path: Path, source: Path, wanted: PurePosixPath) -> tuple[int, ...]:
    """How well a picture of the right stem fits: by the folders in its name, then by those of `source`."""
    folders = path.parent.parts
    own = source.parent.parts
    return (
        shared_tail(folders, wanted.parent.parts),
        shared_tail(folders[::-1], own[::-1]),
        shared_tail(folders, own),
        len(set(folders) & {*own, *re.split(r"[_.-]", source.stem)}),
        path.name == wanted.name,
        path.suffix.lower() in (".jpg", ".jpeg"),
        -len(folders),
    )
