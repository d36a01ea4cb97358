from dataclasses import replace
from math import inf

import numpy as np
import pytest
from labels import coco, random_scene

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.detections import Detections
from seewhy.boxes.evaluation.scoring import (
    DROPPED,
    FALSE_ALARM,
    HIT,
    evaluate,
    match,
)
from seewhy.boxes.evaluation.subsets import SUBSETS, counted_people
from seewhy.boxes.geometry import xyxy_to_xywh


def standing(x, height=100, y=10):
    return [x, y, x + 0.41 * height, y + height]


def outcomes(annotated, *boxes, subset="reasonable"):
    """The first box has the highest score."""
    return match(annotated, Detections(boxes, -np.arange(len(boxes))), subset).outcome.tolist()


def plain_miss_rate(truth, found, subset):
    """The protocol word for word, a box at a time."""
    low, high = SUBSETS[subset].height
    least, most = SUBSETS[subset].visibility

    def reshaped(box):
        centre = (box[0] + box[2]) / 2
        half = 0.205 * (box[3] - box[1])
        return [centre - half, box[1], centre + half, box[3]]

    def area(a, b):
        return max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)

    points = []
    total = 0
    for annotated, detections in zip(truth, found, strict=True):
        free = []
        ignore = annotated.ignore.tolist()
        for box, visible in zip(annotated.xyxy.tolist(), annotated.visibility, strict=True):
            if low <= round(box[3] - box[1], 2) <= high and least <= visible <= most:
                free.append(reshaped(box))
            else:
                ignore.append(box)
        total += len(free)
        for score, box in sorted(
            zip(detections.confidence, map(reshaped, detections.xyxy.tolist()), strict=True)
        )[::-1]:
            overlaps = [area(box, p) / (area(box, box) + area(p, p) - area(box, p)) for p in free]
            if not low / 1.25 <= round(box[3] - box[1], 2) < high * 1.25:
                continue
            if max(overlaps, default=0) >= 0.5:
                del free[np.argmax(overlaps)]
                points.append((score, True))
            elif not any(area(box, region) >= area(box, box) / 2 for region in ignore):
                points.append((score, False))
    hits = np.array([hit for _, hit in sorted(points, reverse=True)])
    rates = [
        1 - hits[np.cumsum(~hits) / len(truth) <= 10 ** (step / 4 - 2)].sum() / total for step in range(9)
    ]
    return np.prod(rates) ** (1 / 9)


@pytest.mark.parametrize("subset", SUBSETS)
def test_the_scorer_agrees_with_its_plain_twin(subset):
    truth, found = random_scene(1, images=150)
    assert evaluate(truth, found, subset).miss_rate == pytest.approx(
        plain_miss_rate(truth, found, subset), abs=1e-6
    )


@pytest.mark.parametrize("seed", range(3))
def test_ap50_agrees_with_pycocotools(seed):
    tools = pytest.importorskip("pycocotools.coco")
    scorer = pytest.importorskip("pycocotools.cocoeval")
    truth, found = random_scene(seed)
    found[0] = Detections(
        np.tile(found[0].xyxy, (60, 1)), np.tile(found[0].confidence, 60)
    )  # past COCO's 100
    labels = tools.COCO()
    labels.dataset = coco({each.name: [*each.xyxy.tolist(), *each.ignore.tolist()] for each in truth}) | {
        "info": {}
    }
    crowds = [flag for each in truth for flag in [0] * len(each.xyxy) + [1] * len(each.ignore)]
    for annotation, flag in zip(labels.dataset["annotations"], crowds, strict=True):
        annotation["iscrowd"] = flag
    labels.createIndex()
    results = [
        {"image_id": index, "category_id": 1, "bbox": box, "score": score}
        for index, each in enumerate(found, 1)
        for box, score in zip(xyxy_to_xywh(each.xyxy).tolist(), each.confidence.tolist(), strict=True)
    ]
    theirs = scorer.COCOeval(labels, labels.loadRes(results), "bbox")
    theirs.evaluate()
    theirs.accumulate()
    theirs.summarize()
    assert evaluate(truth, found).ap50 == pytest.approx(theirs.stats[1], abs=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_the_miss_rate_is_invariant(seed):
    truth, found = random_scene(seed)
    found = [Detections(each.xyxy, each.confidence.round(1)) for each in found]  # with many ties
    random = np.random.default_rng(seed)
    expected = pytest.approx(evaluate(truth, found).miss_rate)
    assert evaluate(truth[::-1], found[::-1]).miss_rate == expected
    assert evaluate(truth, [each[random.permutation(len(each))] for each in found]).miss_rate == expected
    assert evaluate(truth * 2, found * 2).miss_rate == expected
    assert (
        evaluate(truth, [Detections(each.xyxy, 9 * each.confidence - 4) for each in found]).miss_rate
        == expected
    )
    moved = [replace(each, xyxy=each.xyxy + 64, ignore=each.ignore + 64) for each in truth]
    assert (
        evaluate(moved, [Detections(each.xyxy + 64, each.confidence) for each in found]).miss_rate == expected
    )


def test_weights_count_a_picture_as_often_as_repeating_it():
    truth, found = random_scene(0)
    weights = np.arange(len(truth)) % 3
    plain = evaluate(truth, found)
    drawn = np.repeat(np.arange(len(truth)), weights)
    repeated = evaluate([truth[index] for index in drawn], [found[index] for index in drawn])
    assert plain.ranking.log_average_miss_rate(weights) == pytest.approx(repeated.miss_rate)
    assert plain.mean_ap50(weights) == pytest.approx(repeated.ap50)


def test_a_perfect_detector_and_none():
    truth, _ = random_scene(0)
    perfect = evaluate(truth, [Detections(each.xyxy, np.ones(len(each.xyxy))) for each in truth])
    nothing = evaluate(truth, [Detections.empty()] * len(truth))
    assert (perfect.miss_rate, perfect.ap50) == pytest.approx((0, 1), abs=1e-9)
    assert (nothing.miss_rate, nothing.ap50, nothing.best_f1().threshold) == (1, 0, inf)


def test_a_person_is_found_once_and_an_ignore_region_any_number_of_times():
    annotated = Annotated("a", xyxy=[standing(10)], ignore=[[200, 0, 400, 200]])
    boxes = standing(12), standing(10), standing(210), standing(220), standing(500)
    assert outcomes(annotated, *boxes) == [HIT, FALSE_ALARM, DROPPED, DROPPED, FALSE_ALARM]


def test_width_does_not_matter_and_short_detections_are_dropped():
    annotated = Annotated("a", xyxy=[[95, 0, 105, 100]])
    assert outcomes(annotated, [0, 0, 200, 100], standing(300, 40), standing(400, 39)) == [
        HIT,
        FALSE_ALARM,
        DROPPED,
    ]


@pytest.mark.parametrize(
    ("height", "visibility", "subsets"),
    [
        (19, 1, ""),
        (25, 1, "all far"),
        (50, 1, "reasonable all medium unoccluded"),
        (120, 1, "reasonable all large near unoccluded"),
        (120, 0.7, "reasonable all partial"),
        (120, 0.3, "all heavy"),
        (120, 0.1, ""),
    ],
)
def test_who_counts_in_each_subset(height, visibility, subsets):
    annotated = Annotated("a", xyxy=[standing(10, height, y=210.3)], visibility=[visibility])
    assert [name for name in SUBSETS if counted_people(annotated, name)[0]] == subsets.split()


def test_the_border_rule_is_for_caltech_only():
    annotated = Annotated("a", xyxy=[standing(4), standing(5), standing(595)])
    assert counted_people(annotated, "all").tolist() == [True, True, True]
    assert counted_people(replace(annotated, caltech=True), "all").tolist() == [False, True, False]


def test_thresholds_for_a_budget_and_for_the_best_f1():
    truth = [Annotated("a", xyxy=[standing(x) for x in (0, 100, 200)]), Annotated("b")]
    found = Detections(
        [standing(x) for x in (0, 500, 100, 600, 700, 800, 200)], [0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3]
    )
    evaluation = evaluate(truth, [found, Detections.empty()])
    assert [evaluation.within_budget(rate).threshold for rate in (0, 0.5, 1.9, 2)] == [0.9, 0.7, 0.7, 0.3]
    best = evaluation.best_f1()
    assert (best.threshold, best.hits, best.misses, best.false_alarms, best.f1) == (0.7, 2, 1, 1, 2 / 3)
