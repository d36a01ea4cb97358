"""Calibrating a new model on held-out pictures: its proposer's floor, its probabilities and its threshold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.detections import PERSON, Detections
from seewhy.boxes.evaluation.scoring import DROPPED, HIT, Evaluation, evaluate
from seewhy.people.network.model import PeopleModel
from seewhy.people.network.running import Network, ScoredBoxes
from seewhy.people.training.examples import Example
from seewhy.runtime.errors import log
from seewhy.runtime.progress import progress

#: A model's floor is the least logit of a proposal that reaches the second stage. It is at least this.
LOWEST_FLOOR = -2.4
#: The floor is at most this.
_HIGHEST_FLOOR = -1.0
#: The floor lets through this many false proposals a picture, on average.
_FALSE_PROPOSALS = 4
#: A pruned model gets fewer, since each costs it a twentieth of its time.
_PRUNED_FALSE_PROPOSALS = 2
#: The floor is chosen on at most this many pictures.
_FLOOR_PICTURES = 100

#: The mean of the regression's Gaussian prior: the proposer's slope, the parts' slope, and the offset.
_PRIOR_MEAN = np.array([1.0, 0.5, 0.0])
#: The precision of that prior, for each of the three.
_PRIOR_PRECISION = np.array([8.0, 30.0, 1.0])
#: Both slopes are at least this, so that no stage is turned off or reversed.
_LEAST_SLOPE = 0.05

#: The thresholds that are tried.
_THRESHOLDS = np.linspace(0.1, 0.9, 17)
#: So much F1 may be given up for fewer false alarms.
_F1_SLACK = 0.01
#: Fewer labels than this cannot tell such a difference.
_FEWEST_LABELS = 100
#: The threshold that they give is at least this, however poor the model is.
_LEAST_BY_FEW_LABELS = 0.3
#: On fewer pictures than this, the best threshold is chance, and the model keeps even odds.
_FEWEST_PICTURES = 8


def calibrate(
    model: PeopleModel, held_out: Sequence[Example], min_height: float
) -> tuple[PeopleModel, Evaluation]:
    """Set a freshly exported model's floor, calibration and threshold. Return it with its evaluation."""
    model = replace(model, floor=_choose_floor(model, held_out, min_height))
    network = Network(model)
    truth = [example.truth for example in held_out]
    scored = [
        network.scored_boxes(example.picture, min_height) for example in progress(held_out, "validating")
    ]
    classes = model.architecture.classes
    calibration = fit_calibration(truth, scored, classes)
    evaluation = evaluate(
        truth, [calibrated_detections(each, calibration) for each in scored], classes=classes
    )
    model = replace(model, arrays={**model.arrays, "calibration": calibration})
    if len(held_out) < _FEWEST_PICTURES:
        log.info("too few pictures are held out to choose a threshold on, so it is %g", model.threshold)
        return model, evaluation
    return replace(model, threshold=choose_threshold(evaluation)), evaluation


def choose_threshold(evaluation: Evaluation) -> float:
    """Return the threshold with the fewest false alarms among those near the best F1, which is very flat.

    With few labels, which threshold that is would be chance. So it is half the best F1 then, which is where
    calibrated scores have theirs (Lipton, Elkan and Naryanaswamy, 2014).
    """
    points = {round(float(threshold), 2): evaluation.at(threshold) for threshold in _THRESHOLDS}
    best_f1 = max(point.f1 for point in points.values())
    if 0 < evaluation.people < _FEWEST_LABELS:
        return round(max(best_f1 / 2, _LEAST_BY_FEW_LABELS), 2)
    good = [threshold for threshold, point in points.items() if point.f1 >= best_f1 - _F1_SLACK]

    def preference(threshold: float) -> tuple[int, float, float]:
        point = points[threshold]
        return point.false_alarms, -point.f1, abs(threshold - 0.5)

    return min(good, key=preference)


def fit_calibration(
    truth: Sequence[Annotated], scored: Sequence[ScoredBoxes], classes: Sequence[str] = (PERSON,)
) -> np.ndarray:
    """Fit a slope and an offset (sources, 2) for the proposer and each part, to their uncalibrated logits."""
    shares = np.concatenate([each.shares[each.ranked(0)] for each in scored])
    matchings = evaluate(truth, [each.detections(0) for each in scored], classes=classes).matches
    outcomes = np.concatenate([matching.outcome for matching in matchings])
    is_scored = outcomes != DROPPED
    return _logistic_regression(shares[is_scored], outcomes[is_scored] == HIT)


def calibrated_detections(scored: ScoredBoxes, calibration: np.ndarray) -> Detections:
    """Return all of a picture's boxes, best first, with a calibration applied to their raw logits."""
    slopes, offsets = calibration.T
    return replace(scored, shares=scored.shares * slopes + offsets).detections(0)


def _choose_floor(model: PeopleModel, held_out: Sequence[Example], min_height: float) -> float:
    """Return the logit above which the proposer makes as many false proposals as are allowed."""
    is_pruned = model.architecture.inner_widths != model.architecture.widths
    allowed_each = _PRUNED_FALSE_PROPOSALS if is_pruned else _FALSE_PROPOSALS
    network = Network(replace(model, floor=LOWEST_FLOOR))
    examples = held_out[:: 1 + len(held_out) // _FLOOR_PICTURES]
    classes = model.architecture.classes
    proposals = []
    for example in examples:
        boxes, logits = network.propose(example.picture, min_height)
        class_name = np.array(classes)[logits.argmax(axis=1)]
        proposals.append(Detections(boxes, logits.max(axis=1), class_name=class_name))
    ranking = evaluate([example.truth for example in examples], proposals, classes=classes).ranking
    false_logits = ranking.scores[~ranking.is_hit]  # best first
    best_refused = false_logits[allowed_each * len(examples) :].max(initial=-np.inf)
    return round(float(np.clip(best_refused, LOWEST_FLOOR, _HIGHEST_FLOOR)), 2)


def _logistic_regression(shares: np.ndarray, is_hit: np.ndarray) -> np.ndarray:
    """Fit a slope and an offset (sources, 2) for each column of `shares` (n, sources). The proposer is first.

    The parts have one slope in common. Each part is centred halfway between hits and false alarms, so that
    its sign says which way it votes, and the proposer takes the remaining offset.
    """
    part_shares = shares[:, 1:]
    inputs = np.column_stack([shares[:, 0], part_shares.sum(1), np.ones(len(shares))])

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = inputs @ weights
        prior_gradient = _PRIOR_PRECISION * (weights - _PRIOR_MEAN)
        cross_entropy = (np.logaddexp(0, logits) - is_hit * logits).sum()
        loss = cross_entropy + prior_gradient @ (weights - _PRIOR_MEAN) / 2
        return loss, inputs.T @ (expit(logits) - is_hit) + prior_gradient

    bounds = [(_LEAST_SLOPE, None), (_LEAST_SLOPE, None), (None, None)]
    proposer_slope, part_slope, offset = minimize(loss_and_gradient, _PRIOR_MEAN, jac=True, bounds=bounds).x
    centres = np.zeros(part_shares.shape[1])
    if 0 < is_hit.sum() < len(is_hit):
        centres = (part_shares[is_hit].mean(0) + part_shares[~is_hit].mean(0)) / 2
    proposer_row = (proposer_slope, offset + part_slope * centres.sum())
    part_rows = [(part_slope, -part_slope * centre) for centre in centres]
    return np.array([proposer_row, *part_rows], np.float32)
