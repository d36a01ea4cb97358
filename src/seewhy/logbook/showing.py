"""What the page shows of a logbook's visits: their paths, portraits and clips, and why each was taken for a
person.
"""

import io
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from seewhy.boxes.geometry import feet, iou
from seewhy.logbook.database import LogbookFile, camera_id
from seewhy.logbook.logbook import Logbook, NoSuchVisit
from seewhy.logbook.visits import as_jpeg, scene_picture
from seewhy.logbook.words import described_part
from seewhy.logbook.writing import path_of
from seewhy.media.images import open_image
from seewhy.media.recording import recording
from seewhy.media.scenes import frame_at
from seewhy.media.video import read_frames, video_header
from seewhy.people.detectors.base import LEAST_MIN_HEIGHT
from seewhy.people.explanation import explain, with_saliency
from seewhy.people.frames import FrameRecord
from seewhy.people.network.running import Network
from seewhy.runtime.database import decode_path
from seewhy.runtime.errors import SeewhyError

_POINTS = 24
_PATHS = 150
_HEATED_VISITS = 2000
_HEAT_CELLS = 48
_LEAD_SECONDS = 1
_CLIP_SECONDS = 30
_CLIP_WIDTH = 640
_CLIP_RATE = 12
_IN_PORTRAIT = np.array([1 / 4, 1 / 6, 3 / 4, 5 / 6])  # where a portrait's box is


def paths_and_heat(file: LogbookFile, visits: np.ndarray) -> dict[str, Any]:
    """The latest paths of the feet, and a grid of the seconds that people stood at each place."""
    heat = np.zeros((_HEAT_CELLS, _HEAT_CELLS))
    paths = []
    with file.transaction() as sql:
        for visit in visits[:: len(visits) // _HEATED_VISITS + 1].tolist():
            path = path_of(sql, visit)
            places = feet(path[:, 1:])
            columns, rows = (places * _HEAT_CELLS).astype(int).clip(0, _HEAT_CELLS - 1).T
            np.add.at(heat, (rows, columns), np.diff(path[:, 0], append=path[-1:, 0]).clip(max=1))
            paths.append(places[np.linspace(0, len(places) - 1, _POINTS).astype(int)].round(3).tolist())
    return {"paths": paths[-_PATHS:], "heat": heat.round(2).tolist()}


def portrait(file: LogbookFile, visit: int) -> bytes:
    with file.transaction() as sql:
        for (jpeg,) in sql.execute("SELECT jpeg FROM portraits WHERE visit = ?", (visit,)):
            return jpeg
    raise NoSuchVisit(visit)


def lit_portrait(logbook: Logbook, visit: int, word: str) -> bytes:
    """The part of a portrait that was described, bright where the word is."""
    from seewhy.words.library.teaching import taught_model
    from seewhy.words.tagging.heatmap import draw_place

    picture = described_part(portrait(logbook.file, visit))
    model = taught_model(logbook.words.searcher, word)
    return as_jpeg(draw_place(picture, model.where(picture, word)))


def why(network: Network, jpeg: bytes) -> tuple[str, bytes] | None:
    """A sentence and a picture, if the network finds the person in their portrait again."""
    picture = Image.open(io.BytesIO(jpeg))
    explanation = explain(network, picture, 0, max(LEAST_MIN_HEIGHT, picture.height / 3))
    overlaps = [
        iou(box.xyxy[None], (_IN_PORTRAIT * (picture.size * 2))[None]).item() for box in explanation.boxes
    ]
    if max(overlaps, default=0) < 0.3:
        return None
    box = explanation.boxes[int(np.argmax(overlaps))]
    lit = with_saliency(explanation.cut(box, 3), box.saliency, np.abs(box.saliency).max())
    return box.in_words(network.threshold), as_jpeg(Image.fromarray(lit))


def scene(file: LogbookFile, camera: str) -> bytes | None:
    """The stored picture of a camera, or else a frame of its latest recording."""
    with file.transaction() as sql:
        number = camera_id(sql, camera)
        (picture,) = sql.execute("SELECT picture FROM cameras WHERE id = ?", (number,)).fetchone()
        latest = sql.execute(
            "SELECT path FROM recordings WHERE camera = ? ORDER BY start DESC LIMIT 5", (number,)
        ).fetchall()
    for path in (Path(decode_path(path)) for (path,) in latest if not picture):
        if path.is_file():
            return as_jpeg(open_image(frame_at(path, 0).image, 2 * _CLIP_WIDTH))
    return picture


def live_picture(record: FrameRecord) -> bytes:
    picture = scene_picture(record)
    for box in record.detections.xyxy / (record.size * 2):
        _outline(picture, box)
    return as_jpeg(picture)


def _outline(picture: Image.Image, shares: ArrayLike) -> None:
    ImageDraw.Draw(picture).rectangle(
        np.multiply(shares, picture.size * 2).tolist(), outline="yellow", width=2
    )


def recordings_of(file: LogbookFile, visit: int) -> list[tuple[Path, float]]:
    """The files that still hold a visit, each with its start."""
    with file.transaction() as sql:
        rows = sql.execute(
            "SELECT path, recordings.start FROM visits JOIN recordings USING (camera) WHERE id = ? AND"
            " recordings.start BETWEEN visits.start - 86400 AND visits.end"
            " AND recordings.end > visits.start ORDER BY 2",
            (visit,),
        )
        return [(Path(decode_path(path)), start) for path, start in rows if Path(decode_path(path)).is_file()]


def clip(file: LogbookFile, visit: int) -> bytes:
    """The visit's first half minute as an MP4 that any browser plays, across recordings, with its box drawn
    in.
    """
    with file.transaction() as sql:
        path = path_of(sql, visit)
    if not len(path) or not (recordings := recordings_of(file, visit)):
        raise SeewhyError("no recording holds this visit")
    first = due = path[0, 0] - _LEAD_SECONDS
    last = min(path[-1, 0] + _LEAD_SECONDS, first + _CLIP_SECONDS)
    with TemporaryDirectory() as folder:
        with recording(Path(folder, "clip.mp4"), _CLIP_RATE) as add:
            for source, start in recordings:
                for frame in read_frames(
                    source, start=int(max(0, first - start - 1) * video_header(source).rate)
                ):
                    if (now := start + frame.time) > last:
                        break
                    if now >= due:
                        picture = open_image(frame.image, _CLIP_WIDTH).copy()
                        due = now + 0.9 / _CLIP_RATE
                        if path[0, 0] <= now <= path[-1, 0]:
                            _outline(picture, [np.interp(now, path[:, 0], side) for side in path[:, 1:].T])
                        add(np.asarray(picture), now - first)
        return Path(folder, "clip.mp4").read_bytes()
