"""The detector that `-m` and `--class` ask for. It adds `open` to those that `people` can load."""

import os
from collections.abc import Sequence

from seewhy.boxes.classes import class_key, people_among
from seewhy.boxes.detections import PERSON
from seewhy.people.detectors.base import Detector
from seewhy.people.detectors.joined import JoinedDetectors
from seewhy.people.detectors.loading import OPEN, load_detector
from seewhy.people.wording import split_unknown
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.text import clean


def choose_detector(model: str | os.PathLike[str] | None, classes: Sequence[str] = ()) -> Detector:
    """Load the detector that `model` names, to find `classes` or else its own.

    Without a `model`, people are found by `fast`, and any other class by `open`.
    """
    if split_unknown(classes)[1]:
        raise SeewhyError("--class unknown: is what moves in a video and is not detected; use it with track")
    if model == OPEN:
        return _open_detector(classes or [PERSON])
    people = people_among(classes)
    others = [name for name in classes if name not in people]
    if model is not None or not others:
        return load_detector(model, classes)
    if not people:
        return _open_detector(others)
    return JoinedDetectors(load_detector(None, [PERSON]), _open_detector(others))


def _open_detector(classes: Sequence[str]) -> Detector:
    """Return `open` for the phrases in `classes`. Of those that are spelled alike, the first stays."""
    from seewhy.naming.detector import OpenDetector  # SciPy takes 0.4 s, and `fast` needs none

    phrases: dict[str, str] = {}
    for name in classes:
        if not class_key(name):
            raise SeewhyError(f"the class {name!r} is empty; name a thing, as in --class raccoon")
        phrases.setdefault(class_key(name), clean(name))
    return OpenDetector(list(phrases.values()))
