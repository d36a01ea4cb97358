"""Adding a fixed camera's scenery to a model's memory. It needs no labels, and trains no weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from seewhy.media.images import ImageSource
from seewhy.people.camera.reading import Footage, sample_footage, sample_picture
from seewhy.people.camera.samples import RawDetector, Sample, same_scene, time_span
from seewhy.people.camera.scenery import LEAST_SCENE_SHARE, SceneryLearner, group_by_place
from seewhy.people.camera.sheet import draw_silenced
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.training.examples import split
from seewhy.people.training.results import HeldOutScore, TrainingResult
from seewhy.runtime.errors import SeewhyError, log

#: A picture, and a box (x1, y1, x2, y2) in it that is a false alarm, or a point (x, y) in that box.
WrongBox = tuple[ImageSource, Sequence[float]]

#: Ordinary footage must span this many seconds, or someone who stands still would pass for scenery.
_SHORTEST_SECONDS = 60
#: It must also give this many samples.
_FEWEST_SAMPLES = 3
#: A warning names at most this many samples.
_NAMED_SAMPLES = 3


@dataclass(frozen=True)
class SilencedPlace:
    """A place in the picture that was silenced. The fields are the keys of `train --json`."""

    box: list[float]  #: the best box there, as xyxy in pixels
    score: float  #: of that box
    picture: str  #: the name of the sample that it was found in
    looks: int  #: the number of templates that are remembered there


@dataclass(frozen=True)
class CameraResult(TrainingResult):
    """A model that has learned a camera, with what it silenced and a sheet that shows the result."""

    silenced: list[SilencedPlace]
    sheet: Image.Image
    heights: tuple[float, float] | None  #: of the shortest and tallest people in the footage, in pixels


def learn_camera(
    model: PeopleModel,
    background: Footage | None,
    footage: Footage | None,
    wrong: Sequence[WrongBox],
    min_height: float,
    live_seconds: float,
) -> CameraResult:
    """Add to a model's memory from empty `background`, ordinary `footage` and boxes that are `wrong`.

    At least one of the three must be given. A live source is watched for `live_seconds`.
    """
    detect = raw_detector(model, min_height)
    learner = SceneryLearner(model.camera, model.threshold)
    samples: list[Sample] = []
    before = None
    after = None
    heights = None
    for picture, place in wrong:  # first, so that a typing error is reported before the slow work
        samples = [sample_picture(detect, picture)]
        learner.learn_wrong_box(samples[0], place)
    if background is not None:
        samples = sample_footage(detect, background, live_seconds)
        before, after = _learn_background(learner, samples, model)
    if footage is not None:
        samples = sample_footage(detect, footage, live_seconds)
        _check_footage(samples)
        learner.learn_footage(samples)
        heights = learner.height_range(samples)
    sheet = draw_silenced(learner.silenced, samples[0])
    learned = model.with_memory(learner.memory)
    return CameraResult(learned, after, before, silenced_places(learner), sheet, heights)


def raw_detector(model: PeopleModel, min_height: float) -> RawDetector:
    """Return a function that gives a model's candidate boxes and logits, without its camera memory."""
    network = Network(model.without_memory())

    def detect(picture: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        scored = network.scored_boxes(picture, min_height)
        return scored.xyxy, scored.shares.sum(1)

    return detect


def silenced_places(learner: SceneryLearner) -> list[SilencedPlace]:
    """List the places that a learner has silenced, in the order of their numbers on the sheet."""
    places = []
    for boxes in group_by_place(learner.silenced):
        best = boxes[0]
        xyxy = best.xyxy.round(1).tolist()
        places.append(SilencedPlace(xyxy, round(best.score, 3), best.sample.name, len(boxes)))
    return places


def is_long_enough(samples: Sequence[Sample]) -> bool:
    """Return whether footage is long enough to tell scenery from someone who stands still."""
    return len(samples) >= _FEWEST_SAMPLES and time_span(samples) >= _SHORTEST_SECONDS


def _learn_background(
    learner: SceneryLearner, samples: list[Sample], model: PeopleModel
) -> tuple[HeldOutScore, HeldOutScore]:
    """Learn from all samples of empty footage, and return the scores before and after.

    The scores are those of a second learner, from which some of the samples are held out.
    """
    occupied = learner.with_passers_by(samples)
    if occupied:
        _warn_of_people(occupied)

    def learn(learner: SceneryLearner, samples: list[Sample]) -> None:
        if occupied:
            learner.learn_footage(samples)
        else:
            learner.learn_empty(samples)

    learn(learner, samples)

    training, held_out = split(samples)
    held_out = held_out or training
    trial = SceneryLearner(model.camera, model.threshold)
    before = _score_on_empty(trial, held_out, model.threshold)
    learn(trial, training)
    return before, _score_on_empty(trial, held_out, model.threshold)


def _score_on_empty(learner: SceneryLearner, samples: list[Sample], threshold: float) -> HeldOutScore:
    false_alarms = len(learner.detections(samples, threshold))
    return HeldOutScore(
        len(samples), people=0, threshold=threshold, misses=0, false_alarms=false_alarms, miss_rate=None
    )


def _warn_of_people(samples: list[Sample]) -> None:
    where = ", ".join(sample.name for sample in samples[:_NAMED_SAMPLES])
    if len(samples) > _NAMED_SAMPLES:
        where += f" and {len(samples) - _NAMED_SAMPLES} more"
    log.warning("something moves in the empty footage (%s), so only what never moves is silenced", where)


def _check_footage(samples: list[Sample]) -> None:
    """Refuse ordinary footage that is too short, and warn if its camera is not fixed."""
    if not is_long_enough(samples):
        raise SeewhyError(
            f"{samples[0].name}: is too little to tell what moves from what only waits; give"
            f" {_SHORTEST_SECONDS} seconds or {_FEWEST_SAMPLES} photos at least, or name a box as --wrong"
        )
    scene_sizes = [len(same_scene(sample, samples)) for sample in samples]
    if np.median(scene_sizes) < LEAST_SCENE_SHARE * len(samples):
        log.warning("the pictures do not show one scene; only a fixed camera can be learned")
