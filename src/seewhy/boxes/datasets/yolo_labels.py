"""Writing a folder of YOLO labels: a text file for each picture, and `classes.txt`."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from seewhy.runtime.atomic import atomic_write, unwritable
from seewhy.runtime.errors import SeewhyError

#: The file that marks a folder as written by seewhy. Any other folder may hold labels made by hand.
_MARKER_FILE = "written-by-seewhy.md"
_CLASSES_FILE = "classes.txt"


class YoloLabels:
    """Writes YOLO labels into `folder`, which must hold no labels but those of an earlier run.

    `source` says where the boxes come from, for a note in the folder. `classes` get the first numbers, and
    other classes are numbered as they turn up.
    """

    def __init__(self, folder: Path, source: str, classes: Sequence[str] = ()) -> None:
        self._folder = folder
        self._classes = list(classes)
        self._written = {_CLASSES_FILE}  # in folded case, as some file systems compare names
        if folder.is_file() or (any(folder.glob("**/*.txt")) and not (folder / _MARKER_FILE).exists()):
            raise SeewhyError(f"{folder}: YOLO labels need a folder without other labels; name a new one")
        self._write(_MARKER_FILE, f"These labels are {source}.\n")
        self._write_classes()

    def add(
        self, name: str, frame: int | None, size: tuple[int, int], xyxy: np.ndarray, classes: Iterable[str]
    ) -> None:
        """Write the labels of the photo `name`, or of frame `frame` of the video `name`.

        `xyxy` is (n, 4), in pixels of a picture of the width and height `size`. `classes` has n names.
        """
        file = _label_file(name, frame)
        if file.casefold() in self._written:
            raise SeewhyError(f"{name}: its labels would replace another picture's, in {file}; rename one")
        self._written.add(file.casefold())
        classes = list(classes)
        new_classes = [label for label in dict.fromkeys(classes) if label not in self._classes]
        if new_classes:
            self._classes += new_classes
            self._write_classes()
        normalised = (xyxy / np.tile(size, 2)).clip(0, 1)
        centres = (normalised[:, :2] + normalised[:, 2:]) / 2
        sizes = normalised[:, 2:] - normalised[:, :2]
        lines = (
            f"{self._classes.index(label)} {x:.6f} {y:.6f} {width:.6f} {height:.6f}\n"
            for label, (x, y), (width, height) in zip(classes, centres.tolist(), sizes.tolist(), strict=True)
        )
        self._write(file, "".join(lines))

    def _write_classes(self) -> None:
        self._write(_CLASSES_FILE, "".join(f"{label}\n" for label in self._classes))

    def _write(self, name: str, text: str) -> None:
        path = self._folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unwritable(path, error) from error
        with atomic_write(path) as temporary:
            temporary.write_text(text, encoding="utf-8", errors="replace")


def _label_file(name: str, frame: int | None) -> str:
    """Name a picture's label file. A root and ".." are dropped, so that it stays inside the folder."""
    parts = [part for part in PurePosixPath(name).parts if part.strip("./")]
    base = PurePosixPath(*parts).with_suffix("")
    return f"{base}.txt" if frame is None else f"{base}_{frame:06}.txt"
