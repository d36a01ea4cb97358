"""What the writers of detections share: the values of each box, and the numbers of frames."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from seewhy.boxes.detections import Detections, FrameResult
from seewhy.boxes.geometry import xyxy_to_xywh
from seewhy.runtime.errors import SeewhyError

#: The track id that is written for a box that was not tracked.
UNTRACKED = -1


class ResultRow(NamedTuple):
    """One detection, as plain Python values that are ready to be written."""

    box: list[float]
    score: float
    track_id: int
    class_name: str


def result_rows(detections: Detections, *, xywh: bool) -> list[ResultRow]:
    """Return a row for each detection, with its box in pixels as `xyxy` or, if asked, as `xywh`.

    Every output format is rounded here, so that all of them evaluate to the same score.
    """
    boxes = np.round(detections.xyxy.astype(float), 2)
    if xywh:
        boxes = np.round(xyxy_to_xywh(boxes), 2)
    scores = np.round(detections.confidence.astype(float), 6)
    track_ids = [UNTRACKED] * len(boxes) if detections.tracker_id is None else detections.tracker_id.tolist()
    return list(map(ResultRow, boxes.tolist(), scores.tolist(), track_ids, detections.classes.tolist()))


def with_frame_numbers(results: Iterable[FrameResult], format_name: str) -> Iterator[tuple[int, Detections]]:
    """Yield each result's frame number, from 1, and its detections, for a format that holds no names.

    Photos are numbered by their position. Raises `SeewhyError` if the results are of several sequences.
    """
    sequences = set()
    for count, result in enumerate(results, 1):
        sequences.add(None if result.frame is None else result.file)
        if len(sequences) > 1:
            cause = f"{format_name} output holds one video or one set of photos"
            raise SeewhyError(f"{result.file}: {cause}; run each by itself, or write .jsonl")
        if result.frame is None:
            yield result.position or count, result.detections
        else:
            yield result.frame + 1, result.detections
