"""Writing a folder of YOLO labels: a text file for each picture, and `classes.txt`."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from seewhy.runtime.atomic import atomic_write, unwritable
from seewhy.runtime.errors import SeewhyError

#: Marks a folder as ours. Any other may hold labels that someone made by hand.
_NOTE = "written-by-seewhy.md"


class YoloLabels:
    """`source` says where the boxes come from. Classes beyond `classes` are numbered as they turn up."""

    def __init__(self, folder: Path, source: str, classes: Sequence[str] = ()) -> None:
        self._folder = folder
        self._classes = list(classes)
        self._taken = {"classes.txt"}
        if folder.is_file() or (any(folder.glob("**/*.txt")) and not (folder / _NOTE).exists()):
            raise SeewhyError(f"{folder}: YOLO labels need a folder without other labels; name a new one")
        self._write(_NOTE, f"These labels are {source}.\n")
        self._write_classes()

    def add(
        self, name: str, frame: int | None, size: tuple[int, int], xyxy: np.ndarray, classes: Iterable[str]
    ) -> None:
        """The boxes of the photo `name`, or of a video's frame."""
        inside = PurePosixPath(*(part for part in PurePosixPath(name).parts if part.strip("./")))
        file = f"{inside.with_suffix('')}{'' if frame is None else f'_{frame:06}'}.txt"
        if file.casefold() in self._taken:
            raise SeewhyError(f"{name}: its labels would replace another picture's, in {file}; rename one")
        self._taken.add(file.casefold())
        classes = list(classes)
        if new := [each for each in dict.fromkeys(classes) if each not in self._classes]:
            self._classes += new
            self._write_classes()
        shares = (xyxy / (size * 2)).clip(0, 1)
        rows = np.hstack([(shares[:, :2] + shares[:, 2:]) / 2, shares[:, 2:] - shares[:, :2]])
        lines = (
            f"{self._classes.index(each)} {x:.6f} {y:.6f} {width:.6f} {height:.6f}\n"
            for each, (x, y, width, height) in zip(classes, rows.tolist(), strict=True)
        )
        self._write(file, "".join(lines))

    def _write_classes(self) -> None:
        self._write("classes.txt", "".join(f"{each}\n" for each in self._classes))

    def _write(self, name: str, text: str) -> None:
        path = self._folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise unwritable(path, error) from error
        with atomic_write(path) as temporary:
            temporary.write_text(text, encoding="utf-8", errors="replace")
