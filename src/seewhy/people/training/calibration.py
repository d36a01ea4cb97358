"""Finishing a model on held-out pictures: scores that are probabilities, a threshold, a gallery."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.detections import Detections
from seewhy.boxes.evaluation.scoring import DROPPED, HIT, Evaluation, evaluate, match
from seewhy.boxes.geometry import iou
from seewhy.people.detectors.base import MIN_HEIGHT
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Judged, Network
from seewhy.people.network.windows import cut_windows
from seewhy.people.training.examples import Example
from seewhy.runtime.progress import progress

#: The slopes of the proposer and of the parts, and the offset, that stand where there is little evidence.
_PRIOR, _PRIOR_STRENGTH = np.array([1.0, 0.5, 0.0]), np.array([8.0, 30.0, 1.0])
_THRESHOLDS = np.linspace(0.1, 0.9, 17)
_F1_SLACK = 0.01
#: The false candidates that a picture may have on average. Each costs a thin model a twentieth of its time.
_FALSE_CANDIDATES, _THIN_FALSE_CANDIDATES = 4, 2
_FLOORS = (-2.4, -1.0)  # the lowest and the highest
#: The gallery averages the best few candidates of so many pictures.
GALLERY_PICTURES, _GALLERY_WINDOWS = 600, 5


@dataclass(frozen=True)
class Result:
    """How a model did on the held-out pictures, at its own threshold."""

    pictures: int
    people: int
    threshold: float
    misses: int
    false_alarms: int
    miss_rate: float | None  # the log-average; there is none without people

    @property
    def mistakes(self) -> int:
        return self.misses + self.false_alarms

    @classmethod
    def of(cls, evaluation: Evaluation, threshold: float) -> "Result":
        point = evaluation.at(threshold)
        people = evaluation.people
        miss_rate = evaluation.miss_rate if people else None
        return cls(point.images, people, threshold, point.misses, point.false_alarms, miss_rate)


@dataclass(frozen=True)
class Trained:
    """A new model, and the results of it and of the model that it started from."""

    model: PeopleModel
    after: Result | None
    before: Result | None

    @property
    def is_better(self) -> bool | None:
        """Whether it makes fewer mistakes, misses and false alarms together."""
        if self.before is None or self.after is None:
            return None
        return self.after.mistakes < self.before.mistakes

    @property
    def is_worse(self) -> bool:
        return bool(self.before and self.after and self.after.mistakes > self.before.mistakes)


def score(model: PeopleModel, examples: Sequence[Example], min_height: float) -> Result:
    network = Network(model)
    found = [network.judge(each.picture, min_height).detections(0) for each in progress(examples, "scoring")]
    return Result.of(evaluate([each.truth for each in examples], found), model.threshold)


def calibrate(
    model: PeopleModel, held_out: Sequence[Example], min_height: float
) -> tuple[PeopleModel, Evaluation]:
    """For a freshly exported model: set the floor, weigh the two stages, and choose the threshold."""
    model = replace(model, floor=_floor(model, held_out, min_height))
    network = Network(model)
    judged = [network.judge(each.picture, min_height) for each in progress(held_out, "validating")]
    calibration = fit_calibration([each.truth for each in held_out], judged)
    slopes, offsets = calibration.T
    found = [Judged(each.xyxy, each.shares * slopes + offsets).detections(0) for each in judged]
    evaluation = evaluate([each.truth for each in held_out], found)
    arrays = {**model.arrays, "calibration": calibration}
    return replace(model, arrays=arrays, threshold=quiet_threshold(evaluation)), evaluation


def quiet_threshold(evaluation: Evaluation) -> float:
    """The one of fewest false alarms among those near the best F1, which is flat over a wide range."""
    points = {round(float(each), 2): evaluation.at(each) for each in _THRESHOLDS}
    best = max(point.f1 for point in points.values())
    good = (each for each, point in points.items() if point.f1 >= best - _F1_SLACK)
    return min(good, key=lambda each: (points[each].false_alarms, -points[each].f1, abs(each - 0.5)))


def with_gallery(
    model: PeopleModel,
    examples: Sequence[Example],
    min_height: float = MIN_HEIGHT,
    most: int = GALLERY_PICTURES,
) -> PeopleModel:
    """Add what each component stands for, over the candidates for which the switch chose it.

    `averages` is their mean window, `average_masks` their mean mask by cell, and `people` the share of them
    that are people and not clutter.
    """
    shape = model.architecture
    network = Network(replace(model, floor=_FLOORS[0]))
    if not shape.parts:
        return model
    cut = []
    are_people = []
    for example in progress(examples[:: 1 + len(examples) // most], "averaging the components"):
        picture = example.picture
        people = example.truth.xyxy
        boxes = np.vstack([network.propose(picture, min_height)[0], people[:1]])[:_GALLERY_WINDOWS]
        cut.append(cut_windows(picture, boxes, shape.window))
        are_people.append(iou(boxes, np.vstack([people, example.truth.ignore])).max(1, initial=0) >= 0.5)
    blank = np.zeros((1, shape.window.height, shape.window.width, 3), np.uint8)  # in case there is no other
    windows = np.concatenate([*cut, blank])
    is_person = np.concatenate([*are_people, [False]])
    sums: dict[str, np.ndarray] = {}
    for batch in np.array_split(np.arange(len(windows)), 1 + len(windows) // 64):
        inside = network.look_inside(windows[batch])
        for part, top, bottom in shape.parts:
            weights = inside[f"{part}.switch"] ** 2 + 1e-9  # (n, components)
            new = {"weights": weights.sum(0), "people": is_person[batch] @ weights}
            new["averages"] = np.tensordot(weights.T, windows[batch], 1)
            if shape.mask_steps:
                cells = inside[f"{part}.mask"].reshape(*weights.shape, bottom - top, -1, shape.channels)
                new["average_masks"] = np.einsum("nk,nkrc->krc", weights, cells.mean(4))
            sums |= {f"{part}.{name}": sums.get(f"{part}.{name}", 0) + each for name, each in new.items()}
    gallery = {}
    for name, total in sums.items():
        part, field = name.rsplit(".", 1)
        mean = (total.T / sums[f"{part}.weights"]).T
        if field != "weights":
            gallery[name] = mean.round().astype(np.uint8) if field == "averages" else mean.astype(np.float32)
    return replace(model, arrays={**model.arrays, **gallery})


def fit_calibration(truth: Sequence[Annotated], judged: Sequence[Judged]) -> np.ndarray:
    """A slope and an offset for each source, from candidates whose shares are raw."""
    raw = np.concatenate([each.shares[each.ranked(0)] for each in judged])
    outcomes = np.concatenate([match(a, b.detections(0)).outcome for a, b in zip(truth, judged, strict=True)])
    return _regression(raw[outcomes != DROPPED], outcomes[outcomes != DROPPED] == HIT)


def _floor(model: PeopleModel, held_out: Sequence[Example], min_height: float) -> float:
    """The logit at which the proposer makes as many false candidates as a picture may have."""
    shape = model.architecture
    false = _FALSE_CANDIDATES if shape.inner_widths == shape.widths else _THIN_FALSE_CANDIDATES
    network = Network(replace(model, floor=_FLOORS[0]))
    sample = held_out[:: 1 + len(held_out) // 100]
    found = [Detections(*network.propose(each.picture, min_height)) for each in sample]
    ranking = evaluate([each.truth for each in sample], found).ranking
    beyond = ranking.scores[~ranking.is_hit][false * len(sample) :]
    return round(float(np.clip(beyond.max(initial=-np.inf), *_FLOORS)), 2)


def _regression(raw: np.ndarray, is_hit: np.ndarray) -> np.ndarray:
    """A slope and an offset for each column of `raw` shares, by logistic regression with a prior.

    The parts share one slope. Each is centred halfway between hits and false alarms, so that its sign says
    which way it votes; the proposer's share takes the remaining offset.
    """
    inputs = np.column_stack([raw[:, 0], raw[:, 1:].sum(1), np.ones(len(raw))])

    def cost(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = inputs @ weights
        pull = _PRIOR_STRENGTH * (weights - _PRIOR)
        value = (np.logaddexp(0, logits) - is_hit * logits).sum() + pull @ (weights - _PRIOR) / 2
        return value, inputs.T @ (expit(logits) - is_hit) + pull

    first, second, offset = minimize(cost, _PRIOR, jac=True, bounds=[(0.05, None)] * 2 + [(None, None)]).x
    middles = np.zeros(raw.shape[1] - 1)
    if 0 < is_hit.sum() < len(is_hit):
        middles = (raw[is_hit, 1:].mean(0) + raw[~is_hit, 1:].mean(0)) / 2
    rows = [(first, offset + second * middles.sum()), *((second, -second * each) for each in middles)]
    return np.array(rows, np.float32)
