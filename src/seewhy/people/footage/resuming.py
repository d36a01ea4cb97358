"""Keeping the detector's boxes in a journal, from which an interrupted run goes on."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from seewhy.boxes.detections import Detections
from seewhy.people.footage.sources import Source
from seewhy.people.frames import BoxStatus, DetectedFrame
from seewhy.runtime.journal import Journal

T = TypeVar("T")


def journalled(
    sources: Sequence[Source],
    detect: Callable[[Sequence[Source]], Generator[T, None, None]],
    journal: Journal | None,
) -> Generator[T | DetectedFrame, None, None]:
    """Yield the frames that the `journal` holds, without their pictures, and then `detect` the rest.

    The new frames are added to the journal. Without one, all the sources are detected.
    """
    last: DetectedFrame | None = None
    for record in journal.replay() if journal else ():
        last = _from_record(record, sources, last)
        yield last
    rest = sources if last is None else _after(last, sources)
    if not rest:
        return
    with closing(detect(rest)) as results:
        for result in results:
            if journal and isinstance(result, DetectedFrame):
                journal.append(_to_record(result))
            yield result


def _after(frame: DetectedFrame, sources: Sequence[Source]) -> list[Source]:
    """What is left of the sources after one of their frames."""
    later = list(sources[frame.source + 1 :])
    if frame.frame is None:
        return later
    return [replace(sources[frame.source], start=frame.frame + 1), *later]


def _to_record(frame: DetectedFrame) -> list[Any]:
    """Only fresh boxes are written, so a still scene costs little."""
    boxes = None
    if frame.status is BoxStatus.FRESH:
        found = frame.detections
        boxes = {"xyxy": found.xyxy.tolist(), "confidence": found.confidence.tolist()}
        if found.class_name is not None:
            boxes["class_name"] = found.class_name.tolist()
    moved = [None if each is None else each.tolist() for each in (frame.movers, frame.foreground)]
    return [frame.source, frame.frame, frame.time, frame.size, frame.status.value, boxes, *moved]


def _from_record(
    record: list[Any], sources: Sequence[Source], earlier: DetectedFrame | None
) -> DetectedFrame:
    number, index, time, size, status, boxes, *moved = record
    movers, foreground = (None if each is None else np.reshape(each, (-1, 4)) for each in moved)
    source = sources[number]
    found = earlier.detections if earlier is not None and boxes is None else Detections(**boxes)
    return DetectedFrame(
        source.name,
        index,
        time,
        found,
        source.image_id_of(index),
        source.position,
        size=tuple(size),
        source=number,
        status=BoxStatus(status),
        movers=movers,
        foreground=foreground,
    )
