"""Finding the photos and videos that annotations name, in a data set as it unpacks."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from pathlib import Path, PurePath, PurePosixPath
from unicodedata import normalize

from seewhy.media.finding import find_files, is_image, is_video

_PICTURE_FOLDER = re.compile(r"image|img|photo|picture|frame|video|jpe?g|png|^pos$", re.IGNORECASE)
_SPLIT_FOLDER = re.compile(r"(train|val|test|set\d|obj_)", re.IGNORECASE)
_LABEL_FOLDER = re.compile(r"annot|label|^(anns?|gt|det|coco|voc|yolo|xmls?|txts?|posgt)$", re.IGNORECASE)
_MASK_FOLDER = re.compile(r"mask|segment|panoptic|depth|thumb", re.IGNORECASE)


def stem(name: str | PurePath) -> str:
    """A picture's name without folder or suffix, as every file system would agree on it."""
    path = PurePosixPath(name)
    return normalize("NFC", path.stem if is_picture(path) else path.name).casefold()


def is_picture(path: PurePath) -> bool:
    return is_image(Path(path)) or is_video(Path(path))


def shared_tail(a: Sequence[str], b: Sequence[str]) -> int:
    """How many parts two paths have in common at their ends."""
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(a[::-1], b[::-1], strict=False))))


class Pictures:
    """The pictures of the data set at `root`, a folder or an annotation file. Folders are read on need."""

    def __init__(self, root: Path) -> None:
        self.root = Path(os.path.abspath(root))  # noqa: PTH100 (resolve would follow links out of the set)
        self.folder = self.root if self.root.is_dir() else self.root.parent

    def find(self, source: Path, name: str, *, video: bool = False) -> Path | None:
        """The picture that the annotation file `source` calls `name`: by its path, or else by its stem."""
        wanted = PurePosixPath(name)
        if is_picture(wanted):
            video = is_video(Path(wanted))
            for folder in (source.parent / "images", source.parent):
                if os.path.isfile(folder / name):  # noqa: PTH113 (Path's own raises on too long a name)
                    return Path(os.path.normpath(folder / name))
        candidates = [path for path in self._by_stem.get(stem(wanted), ()) if is_video(path) == video]
        if len(candidates) < 2:
            return candidates[0] if candidates else None
        *_, (second, _), (first, best) = sorted((_fit(path, source, wanted), path) for path in candidates)
        return best if first > second else None

    @cached_property
    def files(self) -> list[Path]:
        """Every picture that may belong to the data set, masks aside."""
        found = dict.fromkeys(path for path in self._nearby() if is_picture(path))
        photos = [path for path in found if not _MASK_FOLDER.search(path.parent.name)]
        return photos or list(found)

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for path in self.files:
            index[stem(path)].append(path)
        return index

    def _nearby(self) -> Iterator[Path]:
        """Only folders with telling names are entered unasked: a file may lie in a home folder."""
        if self.root == self.folder:
            yield from find_files(self.folder)
        else:
            yield from _pictures_at(self.folder, (_PICTURE_FOLDER, _SPLIT_FOLDER))
        chain = [self.folder, *self.folder.parents][:4]
        for depth, folder in enumerate(chain[:-1]):
            if _LABEL_FOLDER.search(folder.name):
                yield from _pictures_at(chain[depth + 1], (_PICTURE_FOLDER, _SPLIT_FOLDER))
                return
        if len(chain) > 1 and not any(map(is_picture, _children(self.folder))):
            yield from _pictures_at(chain[1], (_PICTURE_FOLDER,), loose=False)


def _pictures_at(folder: Path, patterns: Iterable[re.Pattern[str]], loose: bool = True) -> Iterator[Path]:
    for child in _children(folder):
        if any(pattern.search(child.name) for pattern in patterns) and child.is_dir():
            yield from find_files(child) if os.access(child, os.R_OK | os.X_OK) else ()
        elif loose:
            yield child


def _children(folder: Path) -> list[Path]:
    try:
        return sorted(child for child in folder.iterdir() if not child.name.startswith("."))
    except OSError:
        return []


def _fit(path: Path, source: Path, wanted: PurePosixPath) -> tuple[int, ...]:
    """How well a picture of the right stem fits: by the folders in its name, then by those of `source`."""
    folders, own = path.parent.parts, source.parent.parts
    return (
        shared_tail(folders, wanted.parent.parts),
        shared_tail(folders[::-1], own[::-1]),
        shared_tail(folders, own),
        len(set(folders) & {*own, *re.split(r"[_.-]", source.stem)}),
        path.name == wanted.name,
        path.suffix.lower() in (".jpg", ".jpeg"),
        -len(folders),
    )
