"""What a library keeps of one file: a photo, or a few moments of a video."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from seewhy.media.finding import is_video
from seewhy.media.scenes import recorded_at, scene_frames
from seewhy.runtime.cache import content_hash
from seewhy.words.encoders.encoder import PhotoFile
from seewhy.words.library.changes import Found
from seewhy.words.library.details import Details, read_details
from seewhy.words.library.signatures import signature
from seewhy.words.model import Reading, WordsModel


class Moment(NamedTuple):
    """A photo, or a video at a `time`. The `signature` is left out where the library has it."""

    content: str
    time: float | None
    details: Details
    signature: bytes | None
    reading: Reading


@dataclass(frozen=True)
class Reader:
    """The work on one file, which may travel to a Dask worker."""

    model: WordsModel

    def __call__(self, found: Found) -> list[Moment]:
        path = found.photo.path
        if is_video(path):
            return self._moments(path)
        photo = PhotoFile(path)
        record = found.record
        is_known = record and record.has_signature and record.content == photo.content
        mark = None if is_known else signature(photo.small)
        return [Moment(photo.content, None, read_details(path), mark, self.model.read_photo(photo))]

    def _moments(self, path: Path) -> list[Moment]:
        content = content_hash(path)
        taken = None
        moments = list[Moment]()
        with suppress(ValueError):
            taken = f"{datetime.fromisoformat(recorded_at(path) or '').astimezone():%Y-%m-%d %H:%M:%S}"
        for frame in scene_frames(path):
            picture = frame.image
            time = round(frame.time, 3)
            own = f"{content}@{time}" if moments else content
            details = Details(taken, *picture.size)
            moments.append(Moment(own, time, details, signature(picture), self.model.read_photo(picture)))
        return moments
