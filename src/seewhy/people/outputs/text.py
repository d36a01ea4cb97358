"""The boxes as text, written as they come: to standard output, to a file, or to the log of a live source."""

import io
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from seewhy.boxes.datasets.results import format_results
from seewhy.boxes.datasets.yolo_labels import YoloLabels
from seewhy.people.frames import SourceFrame
from seewhy.people.outputs.base import Output
from seewhy.runtime.atomic import atomic_write, unwritable
from seewhy.runtime.errors import log, printable

#: Our CSV files begin so. A log's first line is its header if it does too.
_CSV_HEADER_START = b"file,"
_LONGEST_HEADER_BYTES = 1000


class YoloOutput(Output[SourceFrame]):
    """A folder with a file of YOLO labels for each picture."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def open(self, resources: ExitStack) -> None:
        self._labels = YoloLabels(self._folder, "model-labelled")

    def add_frame(self, frame: SourceFrame) -> None:
        found = frame.detections
        self._labels.add(frame.file, frame.frame, frame.size, found.xyxy, found.classes.tolist())


class BoxesOutput(Output[SourceFrame]):
    """The boxes in one of the formats of `format_results`, at `path` or on standard output."""

    def __init__(self, path: Path | None, format_name: str, is_live: bool) -> None:
        self._path = path
        self._is_live = is_live
        self._format_name = format_name
        self._pictures = 0
        self._boxes = 0
        # The formatter pulls its frames from this queue, until it finds None there.
        self._queue: deque[SourceFrame | None] = deque()
        self._texts = format_results(iter(self._queue.popleft, None), format_name)

    def open(self, resources: ExitStack) -> None:
        resources.enter_context(self._counts_logged())
        self._write = resources.enter_context(text_output(self._path, self._is_live))

    def add_frame(self, frame: SourceFrame) -> None:
        """Write a frame's boxes, after the format's header if this is the first."""
        self._pictures += 1
        self._boxes += len(frame.detections)
        self._queue.append(frame)
        while self._queue:
            self._write(next(self._texts))

    def finish(self) -> None:
        self._queue.append(None)
        self._write("".join(self._texts))

    @contextmanager
    def _counts_logged(self) -> Iterator[None]:
        """Say what the file holds, once it is whole and in its place."""
        yield
        if self._path is not None:
            log.info("%s: %d detections in %d pictures", self._path, self._boxes, self._pictures)


@contextmanager
def text_output(path: Path | None, is_live: bool) -> Iterator[Callable[[str], None]]:
    """Yield a function that writes and flushes text: to `path`, or else to standard output.

    A file appears when it is complete. A live source cannot be read again, so its file is added to in place.
    """
    if path is None:
        yield _write_to_standard_output
        return
    with (
        nullcontext(path) if is_live else atomic_write(path) as file,
        closing(_FileWriter(path, file)) as writer,
    ):
        yield writer.write


def _write_to_standard_output(text: str) -> None:
    if sys.stdout.isatty():
        text = "\n".join(map(printable, text.split("\n")))
    sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
    sys.stdout.buffer.flush()


class _FileWriter:
    """Writes to `file`, and calls it `name` in errors. Where the file has text already, it is continued."""

    def __init__(self, name: Path, file: Path) -> None:
        self._name = name
        self._old_header = b""  # the column names, which are not written twice
        self._lost_newline = b""  # a power cut may have left half a line
        if file.is_file() and file.stat().st_size:
            self._read_ends(file)
        self._stream: BinaryIO = file.open("ab")

    def write(self, text: str) -> None:
        """Write some text and flush it."""
        data = self._lost_newline + text.encode(errors="surrogateescape").removeprefix(self._old_header)
        self._old_header = b""
        self._lost_newline = b""
        try:
            self._stream.write(data)
            self._stream.flush()
        except OSError as error:
            raise unwritable(self._name, error) from error

    def close(self) -> None:
        with suppress(OSError):  # every write was flushed, and has reported its own failure
            self._stream.close()

    def _read_ends(self, file: Path) -> None:
        with file.open("rb") as stream:
            first_line = stream.readline(_LONGEST_HEADER_BYTES)
            stream.seek(-1, io.SEEK_END)
            last_byte = stream.read(1)
        if first_line.startswith(_CSV_HEADER_START):
            self._old_header = first_line
        if last_byte != b"\n":
            self._lost_newline = b"\n"
