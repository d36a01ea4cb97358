"""Text that is written as it comes: to standard output, to a file, or to the log of a live source."""

import io
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from seewhy.boxes.datasets.results import format_results
from seewhy.boxes.datasets.yolo_labels import YoloLabels
from seewhy.people.frames import FrameRecord, Output
from seewhy.runtime.atomic import atomic_write, unwritable
from seewhy.runtime.errors import log, printable


def yolo_output(folder: Path) -> Output:
    labels = YoloLabels(folder, "model-labelled")
    while each := (yield):
        if not each.is_gap:
            labels.add(
                each.file, each.frame, each.size, each.detections.xyxy, each.detections.classes.tolist()
            )


def boxes_output(path: Path | None, format_name: str, is_live: bool) -> Output:
    if path is not None and is_live and format_name == "coco":  # a JSON list cannot be added to
        names = (path.with_stem(f"{path.stem}-{number}") if number > 1 else path for number in count(1))
        path = next(name for name in names if not name.is_file())
    unwritten = deque[FrameRecord | None]()
    pictures = 0
    boxes = 0
    texts = format_results(iter(unwritten.popleft, None), format_name)
    with text_output(path, is_live) as write:
        while record := (yield):
            if not record.is_gap:
                unwritten.append(record)
                pictures = pictures + 1
                boxes = boxes + len(record.detections)
            while unwritten:
                write(next(texts))
        unwritten.append(None)
        write("".join(texts))
    if path is not None:
        log.info("%s: %d detections in %d pictures", path, boxes, pictures)


@contextmanager
def text_output(path: Path | None, is_live: bool) -> Iterator[Callable[[str], None]]:
    """A function that writes and flushes text: to `path`, or to standard output.

    A file appears when it is complete. A live source cannot be read again, so its file is added to in place.
    """
    with ExitStack() as stack:
        header = opening = b""
        if path is None:
            stream = sys.stdout.buffer
        else:
            if is_live and path.is_file() and path.stat().st_size:
                header, opening = _ends_of(path)
            stream = path.open("ab") if is_live else stack.enter_context(atomic_write(path)).open("wb")
            stack.callback(_close_quietly, stream)

        def write(text: str) -> None:
            nonlocal header, opening
            if path is None and sys.stdout.isatty():
                text = "\n".join(map(printable, text.split("\n")))
            data = opening + text.encode(errors="surrogateescape").removeprefix(header)
            header = opening = b""
            try:
                stream.write(data)
                stream.flush()
            except OSError as error:
                if path is None:
                    raise
                raise unwritable(path, error) from error

        yield write


def _ends_of(path: Path) -> tuple[bytes, bytes]:
    """A log's column names, which are not written twice, and the newline that a power cut may have lost."""
    with path.open("rb") as stream:
        first = stream.readline(1000)
        stream.seek(-1, io.SEEK_END)
        return first if first.startswith(b"file,") else b"", b"" if stream.read(1) == b"\n" else b"\n"


def _close_quietly(stream: BinaryIO) -> None:
    with suppress(OSError):  # every write was flushed, and has reported its own failure
        stream.close()
