"""Keeping what was found in a journal, from which an interrupted run goes on."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from seewhy.boxes.detections import Detections
from seewhy.people.footage.sources import Source
from seewhy.people.frames import FrameRecords
from seewhy.runtime.journal import Journal


def journalled(
    sources: Sequence[Source], look: Callable[[Sequence[Source]], FrameRecords], journal: Journal
) -> FrameRecords:
    """The sightings that the journal holds, and then those of a `look` at the rest, which are added to it.

    A record has no boxes where they are the very same as the last, as in a still scene.
    """
    last = None
    found = Detections.empty()
    for number, frame, time, size, is_detection_frame, boxes in journal.replay():
        found = found if boxes is None else Detections(**boxes)
        yield (
            last := replace(
                sources[number].record(frame, time, tuple(size), found), is_detection_frame=is_detection_frame
            )
        )
    if last is not None:
        rest = [] if last.frame is None else [replace(sources[last.source], start=last.frame + 1)]
        sources = [*rest, *sources[last.source + 1 :]]
    for each in look(sources) if sources else ():
        boxes = None
        if each.detections is not found:
            found = each.detections
            arrays = {"xyxy": found.xyxy, "confidence": found.confidence, "class_name": found.class_name}
            boxes = {name: array.tolist() for name, array in arrays.items() if array is not None}
        journal.append([each.source, each.frame, each.time, each.size, each.is_detection_frame, boxes])
        yield each
