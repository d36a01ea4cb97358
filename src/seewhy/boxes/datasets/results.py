"""Files of detections: writing the formats of `detect`, and reading those and other detectors' own."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from seewhy.boxes.datasets.fields import MAX_NORMALISED
from seewhy.boxes.datasets.formats import (
    caltech,
    coco,
    coco_results,
    jsonl,
    kitti,
    mot,
    spreadsheet,
    yolo,
    yolo_settings,
)
from seewhy.boxes.datasets.number_rows import first_number_row
from seewhy.boxes.datasets.results_builder import Context, ResultsBuilder
from seewhy.boxes.detections import Detections, FrameResult
from seewhy.media.finding import find_files
from seewhy.media.names import NameIndex
from seewhy.runtime.errors import BadFile, SeewhyError
from seewhy.runtime.text import read_bytes, read_head, read_lines

_READERS = {
    "jsonl": jsonl.read_results,
    "csv": spreadsheet.read_results,
    "json": spreadsheet.read_json_results,
    "coco": coco_results.read_results,
    "mot": mot.read_results,
    "caltech": caltech.read_results,
    "kitti": kitti.read_results,
    "yolo": yolo.read_results,
}
_WRITERS = {
    "jsonl": jsonl.write_results,
    "csv": spreadsheet.write_results,
    "coco": coco_results.write_results,
    "mot": mot.write_results,
    "caltech": caltech.write_results,
}
_FORMAT_BY_SUFFIX = {
    "": "jsonl",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".json": "coco",
    ".txt": "mot",
    ".mot": "mot",
    ".caltech": "caltech",
}
_READABLE = "JSON Lines, CSV, COCO, MOT, Caltech, YOLO, KITTI"

#: The output formats that are one file.
FILE_FORMATS = tuple(_WRITERS)
#: All output formats. YOLO's is a folder, which `yolo_labels.py` writes.
OUTPUT_FORMATS = (*FILE_FORMATS, "yolo")


def format_for(output: Path | None) -> str:
    """Return the output format that a file's suffix asks for. Standard output, or None, gets JSON Lines."""
    suffix = output.suffix.lower() if output else ""
    if suffix not in _FORMAT_BY_SUFFIX:
        raise SeewhyError(f"{output}: its suffix names no format; use .jsonl, .csv, .json, .txt or --format")
    return _FORMAT_BY_SUFFIX[suffix]


def format_results(results: Iterable[FrameResult], format_name: str) -> Iterator[str]:
    """Yield the text of an output file lazily: a piece for each result, and any opening and closing."""
    return _WRITERS[format_name](results)


class SavedDetections:
    """The detections of the wanted classes that were read from a file or a folder, by picture.

    A result's `file` is "" where the format holds no names; in a folder, it is then each file's own path.
    """

    def __init__(
        self,
        path: Path,
        results: Sequence[FrameResult],
        lists_empty: bool = False,
        is_normalised: bool = False,
        labels: Collection[str] = (),
    ) -> None:
        self.path = path
        self.results = results
        #: All the classes that the file names, also those that were not kept.
        self.labels = labels
        #: Whether the file lists the pictures in which nothing was found.
        self.lists_empty = lists_empty
        #: Whether its corners are fractions of their picture, as YOLO's are.
        self.is_normalised = is_normalised
        self._was_used = False

    def in_pixels(self, result: FrameResult, size: tuple[int, int] | None) -> Detections:
        """Return the detections of one of the results, in pixels of a picture of this width and height."""
        if not self.is_normalised or not len(result.detections):
            return result.detections
        if not size:
            cause = f"gives boxes as shares of their pictures, and the size of {result.file!r} is not known"
            raise BadFile(self.path, f"{cause}; put the pictures beside their labels")
        return replace(result.detections, xyxy=result.detections.xyxy * np.tile(size, 2))

    def of(self, name: str, frame: int | None, position: int | None, size: tuple[int, int]) -> Detections:
        """Return the detections of one picture in pixels, or empty ones if the file does not mention it.

        The picture is frame `frame`, from 0, of the video `name`. If `frame` is None, it is the photo
        `name`, which has the place `position`, from 1, among all the photos. `size` is its width and height.
        """
        if frame is not None:
            result = self._by_picture.get((self._video_name(name), frame))
        else:
            result = self._by_picture.get((self._match(name, self._photo_index), None))
            # MOT's and Caltech's files have frame numbers and no names, and number photos by position.
            has_only_numbers = self._videos == [""]
            if result is None and position and has_only_numbers:
                result = self._by_picture.get(("", position - 1))
        if result is None:
            return Detections.empty()
        self._was_used = True
        return self.in_pixels(result, size)

    def frames(self, name: str) -> list[int]:
        """List in order the frames of the video `name` that the file mentions."""
        video = self._video_name(name)
        return sorted(frame for written, frame in self._by_picture if written == video and frame is not None)

    def check_used(self) -> None:
        """Raise `BadFile` if no call of `of` has found a picture, since the file is then about other ones."""
        if self._was_used or not self.results:
            return
        first = self.results[0]
        if first.file:
            example = repr(first.file)
        elif first.frame is None:
            example = "no name"
        else:
            example = f"frame {first.frame}"
        raise BadFile(self.path, f"is about none of these pictures; its first has {example}")

    def _video_name(self, name: str) -> str | None:
        """Return what the file calls the video `name`. If it holds only one video, that fits any name."""
        if len(self._videos) == 1:
            return self._videos[0]
        return self._match(name, self._video_index)

    def _match(self, name: str, index: NameIndex[str]) -> str | None:
        matches = index.find(name)
        if len(matches) > 1:
            cause = f"has both {matches[0]} and {matches[1]}, and {name} could be either"
            raise BadFile(self.path, f"{cause}; give a file with the detections of one")
        return matches[0] if matches else None

    @cached_property
    def _by_picture(self) -> dict[tuple[str | None, int | None], FrameResult]:
        """The results by their written name and frame."""
        results: dict[tuple[str | None, int | None], FrameResult] = {}
        for result in self.results:
            results.setdefault((_written_name(result), result.frame), result)
        return results

    @cached_property
    def _videos(self) -> list[str]:
        return sorted({_written_name(result) for result in self.results if result.frame is not None})

    @cached_property
    def _video_index(self) -> NameIndex[str]:
        return NameIndex((name, name) for name in self._videos)

    @cached_property
    def _photo_index(self) -> NameIndex[str]:
        names = sorted({_written_name(result) for result in self.results if result.frame is None})
        return NameIndex((name, name) for name in names)


def _written_name(result: FrameResult) -> str:
    """Return a result's file name, or else its image id, which may be the file's stem."""
    if result.file or result.image_id is None:
        return result.file
    return str(result.image_id)


def read_detections(path: Path, context: Context | None = None) -> SavedDetections:
    """Read a file of detections, whose format is told by its content, or a folder of such files."""
    builder = ResultsBuilder(path, context or Context())
    if path.is_fifo():
        _read_pipe(path, builder)
    elif path.is_dir():
        _read_folder(path, builder)
    else:
        _read_file(path, builder)
    results = builder.results()
    # The limit is doubled, since a corner may lie well beyond its box's centre.
    is_normalised = builder.may_be_normalised and all(
        result.detections.xyxy.max(initial=0) <= 2 * MAX_NORMALISED for result in results
    )
    return SavedDetections(path, results, builder.lists_empty, is_normalised, builder.labels)


def holds_detections(path: Path) -> bool:
    """Tell by its content whether a file holds detections in a known format."""
    format_name = _format_of(path)
    if format_name == "jsonl":  # which any unknown JSON object is taken for
        return '"boxes"' in read_head(path)
    return format_name is not None


def _read_file(path: Path, builder: ResultsBuilder) -> None:
    format_name = _format_of(path)
    if format_name:
        _READERS[format_name](path, builder)
    elif next(read_lines(path), None):  # an empty file is a detector that found nothing
        raise BadFile(path, f"holds no detections in a known format ({_READABLE})")


def _read_folder(folder: Path, builder: ResultsBuilder) -> None:
    """Read a folder that has a file for each video or photo."""
    files = [file for file in find_files(folder) if not yolo_settings.is_settings(file)]
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    files = texts or [file for file in files if file.suffix.lower() in (".json", ".csv")]
    if not files:
        raise BadFile(
            folder, "is a folder with no MOT, Caltech or YOLO results in it; name a detections file"
        )
    first_format = next((name for name in map(_format_of, files) if name), None)
    if first_format == "yolo":
        yolo.read_results_folder(files, folder, builder)
        return
    for file in files:
        builder.default_name = file.relative_to(folder).with_suffix("").as_posix()
        _read_file(file, builder)


def _read_pipe(path: Path, builder: ResultsBuilder) -> None:
    """Read a pipe through a temporary copy, as telling its format would use up its first bytes."""
    with TemporaryDirectory() as folder:
        copy = Path(folder, "detections")
        copy.write_bytes(read_bytes(path))
        try:
            _read_file(copy, builder)
        except BadFile as error:
            raise BadFile(path, error.cause, error.line) from error


def _format_of(path: Path) -> str | None:
    """Tell a file's format from its first characters, as a key of `_READERS`."""
    head = read_head(path).strip()
    has_boxes_key = '"boxes"' in head
    if not has_boxes_key and spreadsheet.recognises_results(head):
        return "json" if head.startswith(("[", "{")) else "csv"
    if head.startswith("["):
        return "jsonl" if has_boxes_key else "coco"
    if head.startswith("{"):
        return "coco" if coco.recognises(path, head) else "jsonl"
    if kitti.recognises(path, head):
        return "kitti"
    row = first_number_row(head)
    if yolo.has_normalised_box(row):
        return "yolo"
    if len(row) == 6 or (len(row) == 5 and caltech.is_one_frame(path)):
        return "caltech"
    return "mot" if len(row) > 6 else None
