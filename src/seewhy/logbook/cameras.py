"""What a logbook knows of each camera's detector: an adopted model, and the things that are no people."""

import io
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from seewhy.logbook.database import LogbookFile
from seewhy.people.camera.memory import CameraMemory, Thing
from seewhy.people.camera.similarity import View, surroundings
from seewhy.people.detectors.base import Detector
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network

_MOST_THINGS = 500


def detector_for(file: LogbookFile, camera: str, usual: Detector) -> Detector:
    """The camera's own model or else the `usual` one, with a memory of the visits that were no people."""
    with file.transaction() as sql:
        (adopted,) = sql.execute("SELECT max(model) FROM cameras WHERE name = ?", (camera,)).fetchone()
        wrong = sql.execute(
            "SELECT box, jpeg, visits.width, visits.height FROM cameras JOIN visits ON camera = cameras.id"
            " JOIN portraits ON visit = visits.id WHERE name = ? AND is_wrong ORDER BY visit DESC LIMIT ?",
            (camera, _MOST_THINGS),
        ).fetchall()
    detector = Network(_model_of(adopted)) if adopted else usual
    if not wrong or not isinstance(detector, Network):
        return detector
    memory = detector.model.camera or CameraMemory()
    things = (_thing(np.frombuffer(box, "<f4"), jpeg, (width, height)) for box, jpeg, width, height in wrong)
    return detector.remembering(replace(memory, things=(*memory.things, *things)))


def _model_of(data: bytes) -> PeopleModel:
    with TemporaryDirectory() as folder:
        Path(folder, "model").write_bytes(data)
        return PeopleModel.load(Path(folder, "model"))


def _thing(box: np.ndarray, jpeg: bytes, size: tuple[int, int]) -> Thing:
    """The portrait is put back in its place in an empty frame."""
    left, top, right, bottom = surroundings(box * (size * 2)).round().astype(int).tolist()
    frame = Image.new("L", size)
    frame.paste(Image.open(io.BytesIO(jpeg)).resize((right - left, bottom - top)), (left, top))
    return Thing(View.of(frame, box), size[0] / size[1])
