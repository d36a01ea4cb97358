"""Files of detections: writing the formats of `detect`, and reading those and other detectors' own."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import numpy as np

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.formats import caltech, coco, jsonl, kitti, mot, spreadsheet, yolo
from seewhy.boxes.datasets.found import Collector, Context
from seewhy.boxes.datasets.pictures import shared_tail, stem
from seewhy.boxes.detections import Detections, FrameResult
from seewhy.media.finding import find_files
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.text import read_bytes, read_head, read_lines

_WRITERS = {"jsonl": jsonl, "csv": spreadsheet, "coco": coco, "mot": mot, "caltech": caltech}
_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".json": "coco", ".txt": "mot"}
_BY_SUFFIX |= {".mot": "mot", ".caltech": "caltech", "": "jsonl"}
_KNOWN = "JSON Lines, CSV, COCO, MOT, Caltech, YOLO, KITTI"

FILE_FORMATS = tuple(_WRITERS)
OUTPUT_FORMATS = (*FILE_FORMATS, "yolo")  # which is a folder: see `yolo_labels.py`


def format_for(output: Path | None) -> str:
    """The output format that a file's suffix asks for."""
    if (name := _BY_SUFFIX.get(output.suffix.lower() if output else "")) is None:
        raise SeewhyError(f"{output}: its suffix names no format; use .jsonl, .csv, .json, .txt or --format")
    return name


def format_results(results: Iterable[FrameResult], format_name: str) -> Iterator[str]:
    """The text of an output file, lazily: a piece for each result, and any opening and closing."""
    return _WRITERS[format_name].write_results(results)


class SavedDetections:
    """The people in a file of detections, by picture.

    A result's `file` is "" where the format holds no names; in a folder, it is each file's own path.
    """

    def __init__(
        self,
        path: Path,
        results: Sequence[FrameResult],
        lists_empty: bool = False,
        in_shares: bool = False,
        labels: Collection[str] = (),
    ) -> None:
        self.path = path
        self.results = results
        self.labels = labels  #: all the classes that it names, also those that were passed over
        self.lists_empty = lists_empty  #: whether it mentions the pictures where nobody was found
        self.in_shares = in_shares  #: whether its corners are shares of their picture, as YOLO's are
        self._was_used = False

    def in_pixels(self, result: FrameResult, size: tuple[int, int] | None) -> Detections:
        """The detections of one of the results, in a picture of this width and height."""
        if not self.in_shares or not len(result.detections):
            return result.detections
        if not size:
            cause = f"gives boxes as shares of their pictures, and the size of {result.file!r} is not known"
            raise BadFile(self.path, f"{cause}; put the pictures beside their labels")
        return replace(result.detections, xyxy=result.detections.xyxy * np.tile(size, 2))

    def of(self, name: str, frame: int | None, position: int | None, size: tuple[int, int]) -> Detections:
        """The people in a video's frame, or in the photo at `position`, from 1; nobody if it is left out."""
        own = self._by_picture.get((stem(name), frame), [])
        if not own and len(self._sequences) == 1 and (frame is not None or self._sequences == {""}):
            # A file about one video serves whatever that is called, and bare numbers count photos too.
            index = (position or 0) - 1 if frame is None else frame
            own = self._by_picture.get((min(self._sequences), index), [])
        if not own:
            return Detections.empty()
        self._was_used = True
        folders = PurePosixPath(name).parent.parts
        best = max(own, key=lambda each: shared_tail(PurePosixPath(each.file).parent.parts, folders))
        return self.in_pixels(best, size)

    def frames(self, name: str) -> list[int]:
        """The frames of a video that it mentions, in order."""
        own = min(self._sequences) if len(self._sequences) == 1 else stem(name)
        return sorted(frame for sequence, frame in self._by_picture if sequence == own and frame is not None)

    def check_used(self) -> None:
        """Refuse a file of which `of` found nothing: it is about other pictures."""
        if self.results and not self._was_used:
            first = self.results[0]
            example = (
                repr(first.file)
                if first.file
                else "no name"
                if first.frame is None
                else f"frame {first.frame}"
            )
            raise BadFile(self.path, f"is about none of these pictures; its first has {example}")

    @cached_property
    def _by_picture(self) -> dict[tuple[str, int | None], list[FrameResult]]:
        index: dict[tuple[str, int | None], list[FrameResult]] = {}
        for result in self.results:
            name = result.file or ("" if result.image_id is None else str(result.image_id))
            index.setdefault((stem(name), result.frame), []).append(result)
        return index

    @cached_property
    def _sequences(self) -> set[str]:
        return {name for name, frame in self._by_picture if frame is not None}


def read_detections(path: Path, context: Context | None = None) -> SavedDetections:
    """A file, recognised by its content, or a folder with a file for each video or photo."""
    found = Collector(path, context or Context())
    if path.is_fifo():
        _read_pipe(path, found)
    elif path.is_dir():
        _read_folder(path, found)
    else:
        _read_file(path, found)
    results = found.results()
    corners = (each.detections.xyxy.max(initial=0) for each in results)
    in_shares = found.may_be_shares and all(corner <= 2 * fields.MOST_SHARE for corner in corners)
    return SavedDetections(path, results, found.lists_empty, in_shares, found.labels)


def holds_detections(path: Path) -> bool:
    name = _format_of(path)
    return '"boxes"' in read_head(path) if name == "jsonl" else bool(name)


def _read_file(path: Path, found: Collector) -> None:
    name = _format_of(path)
    if name in ("csv", "json"):
        spreadsheet.read_results(path, found, is_json=name == "json")
    elif name == "yolo":
        yolo.read_results([path], path.parent, found)
    elif name:
        (kitti if name == "kitti" else _WRITERS[name]).read_results(path, found)
    elif next(read_lines(path), None):
        raise BadFile(path, f"holds no detections in a known format ({_KNOWN})")


def _read_folder(folder: Path, found: Collector) -> None:
    files = [file for file in find_files(folder) if not yolo.is_settings(file)]
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    files = texts or [file for file in files if file.suffix.lower() in (".json", ".csv")]
    if not files:
        raise BadFile(
            folder, "is a folder with no MOT, Caltech or YOLO results in it; name a detections file"
        )
    if next(filter(None, map(_format_of, files)), "") == "yolo":
        yolo.read_results(files, folder, found)
        return
    for file in files:
        found.unnamed = file.relative_to(folder).with_suffix("").as_posix()
        _read_file(file, found)


def _read_pipe(path: Path, found: Collector) -> None:
    """A pipe can be read only once, and telling its format is a reading."""
    with TemporaryDirectory() as folder:
        (copy := Path(folder, "detections")).write_bytes(read_bytes(path))
        try:
            _read_file(copy, found)
        except BadFile as error:
            raise BadFile(path, error.cause, error.line) from error


def _format_of(path: Path) -> str:
    head = read_head(path).strip()
    is_json = head.startswith(("[", "{"))
    if '"boxes"' not in head and spreadsheet.recognises_results(head):
        return "json" if is_json else "csv"
    if is_json:
        is_lines = '"boxes"' in head if head[0] == "[" else not coco.recognises(path, head)
        return "jsonl" if is_lines else "coco"
    if kitti.recognises(path, head):
        return "kitti"
    row = fields.first_numbers(head)
    if len(row) >= 5 and max(row[1:5]) <= fields.MOST_SHARE:
        return "yolo"
    if len(row) == 5 and caltech.is_one_frame(path):
        return "caltech"
    return "" if len(row) < 6 else "caltech" if len(row) == 6 else "mot"
