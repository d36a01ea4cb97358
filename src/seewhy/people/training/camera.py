"""Teaching a model one fixed camera, with no labels and without PyTorch. The network stays as it is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from seewhy.media.images import ImageSource
from seewhy.people.camera.learning import SMALLEST_PART, SceneryLearner, comparable
from seewhy.people.camera.samples import Footage, Look, Sample, sample_footage, sample_picture
from seewhy.people.camera.sheet import by_place, draw_sheet
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network
from seewhy.people.training.calibration import Result, Trained
from seewhy.people.training.examples import split
from seewhy.runtime.errors import SeewhyError, log

#: A picture, and a box (x1, y1, x2, y2) in it or a point (x, y) of that box, which is no person.
Mistake = tuple[ImageSource, Sequence[float]]

_SHORTEST_SECONDS = 60
_FEWEST_SAMPLES = 3


@dataclass(frozen=True)
class Silenced:
    """A place that was silenced: its best box and score, where that was seen, and its number of looks."""

    box: list[float]
    score: float
    picture: str
    looks: int


@dataclass(frozen=True)
class Taught(Trained):
    """A model that was shown a camera. `heights` are those of the people in its ordinary footage."""

    silenced: list[Silenced]
    sheet: Image.Image
    heights: tuple[float, float] | None


def teach_camera(
    model: PeopleModel,
    background: Footage | None,
    footage: Footage | None,
    wrong: Sequence[Mistake],
    min_height: float,
    seconds: float,
) -> Taught:
    """Add to what `model` remembers. A live source is watched for `seconds`."""
    look = sampling(model, min_height)
    scenery = SceneryLearner(model.camera, model.threshold)
    samples: list[Sample] = []
    before = after = heights = None
    for picture, place in wrong:  # first, since a slip in one should not cost the time of the rest
        samples = [sample_picture(look, picture)]
        scenery.from_mistake(samples[0], place)
    if background is not None:
        samples = sample_footage(look, background, seconds)
        before, after = _learn_empty(scenery, samples, model)
    if footage is not None:
        samples = sample_footage(look, footage, seconds)
        _check_footage(samples)
        scenery.from_footage(samples)
        heights = scenery.heights(samples)
    taught = replace(model, arrays={**model.arrays, **scenery.memory.arrays})
    return Taught(
        taught, after, before, silenced_by(scenery), draw_sheet(scenery.silenced, samples[0]), heights
    )


def sampling(model: PeopleModel, min_height: float) -> Look:
    network = Network(model.without_memory())

    def look(picture: Image.Image) -> tuple[np.ndarray, np.ndarray]:
        judged = network.judge(picture, min_height)
        return judged.xyxy, judged.shares.sum(1)

    return look


def silenced_by(scenery: SceneryLearner) -> list[Silenced]:
    return [
        Silenced(best.xyxy.round(1).tolist(), round(best.score, 3), best.sample.name, 1 + len(others))
        for best, *others in by_place(scenery.silenced)
    ]


def is_long_enough(samples: Sequence[Sample]) -> bool:
    """Whether footage can tell scenery from someone who stands still."""
    return len(samples) >= _FEWEST_SAMPLES and samples[-1].time - samples[0].time >= _SHORTEST_SECONDS


def _learn_empty(scenery: SceneryLearner, samples: list[Sample], model: PeopleModel) -> tuple[Result, Result]:
    """Learn from all samples. The results are those of a trial that has some of them held out."""
    learn = SceneryLearner.from_empty
    if intruders := scenery.intruders(samples):
        more = f" and {len(intruders) - 3} more" if len(intruders) > 3 else ""
        where = ", ".join(each.name for each in intruders[:3]) + more
        log.warning("someone moves in the empty footage (%s), so only what never moves is silenced", where)
        learn = SceneryLearner.from_footage
    learn(scenery, samples)

    kept, held_out = split(samples)
    trial = SceneryLearner(model.camera, model.threshold)
    held_out = held_out or kept

    def result() -> Result:
        return Result(
            len(held_out), 0, model.threshold, 0, len(trial.alarms(held_out, model.threshold)), None
        )

    before = result()
    learn(trial, kept)
    return before, result()


def _check_footage(samples: list[Sample]) -> None:
    if not is_long_enough(samples):
        raise SeewhyError(
            f"{samples[0].name}: is too little to tell what moves from someone who stands still; give"
            f" {_SHORTEST_SECONDS} seconds or {_FEWEST_SAMPLES} photos at least, or name a box as --wrong"
        )
    if np.median([len(comparable(each, samples)) for each in samples]) < SMALLEST_PART * len(samples):
        log.warning("the pictures do not show one scene; only a fixed camera can be learned")
