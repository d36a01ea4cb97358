"""The page of `people evaluate --report`: curves, tables, and each detector's worst mistakes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import isfinite
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from seewhy.boxes.classes import counted_as
from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.evaluation.comparison import Score
from seewhy.boxes.evaluation.mistakes import Mistake, worst_false_alarms, worst_misses
from seewhy.boxes.evaluation.scoring import REFERENCE_RATES, Evaluation
from seewhy.boxes.evaluation.summary import (
    class_table,
    headline,
    labels,
    score_table,
    subset_table,
    threshold_table,
)
from seewhy.media.images import open_image
from seewhy.media.video import read_frames
from seewhy.runtime.errors import BadFile
from seewhy.web.pages import figure_uri, picture_uri, write_page

# How many of its worst misses, and of its worst false alarms, are shown for a detector.
_GALLERY_SIZE = 12
# The width and height of a mistake's picture, in pixels.
_CROP_SIZE = (168, 224)
_COLOURS = {"person": "#19c37d", "ignore": "#aab2c0", "detection": "#3d9bff", "mistake": "#ff3b30"}
# The ends of the plot's x axis, in false alarms per image.
_LOWEST_RATE = 1e-3
_HIGHEST_RATE = 10
# The ticks of the plot's y axis, as miss rates.
_MISS_TICKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.64, 0.8, 1)
# These ticks are left out if the axis reaches below `_LONG_AXIS`, where their labels would overlap.
_CROWDED_TICKS = (0.3, 0.4, 0.64, 0.8)
_LONG_AXIS = 0.04


@dataclass
class _MistakeCard:
    """One miss or false alarm in a gallery. `picture` is a data URI, once `_illustrate` has made it."""

    annotated: Annotated
    caption: str
    layers: dict[str, np.ndarray]  #: the boxes to draw, by their key in `_COLOURS`
    picture: str | None = None


def write_report(path: Path, truth: Path, scores: Sequence[Score]) -> None:
    """Write the scores of one or more detectors on the annotations `truth` as a self-contained page."""
    galleries = []
    cards = []
    for label, score in zip(labels(scores), scores, strict=True):
        evaluation = score.evaluation
        threshold = score.at_budget.threshold
        misses = worst_misses(evaluation, threshold, _GALLERY_SIZE)
        alarms = worst_false_alarms(evaluation, _GALLERY_SIZE)
        miss_cards = [_card(evaluation, miss, threshold) for miss in misses]
        alarm_cards = [_card(evaluation, alarm, threshold) for alarm in alarms]
        galleries.append((label, miss_cards, alarm_cards))
        cards += miss_cards + alarm_cards
    _illustrate(cards)
    write_page(
        path,
        "evaluation.html",
        truth=truth,
        answer=_conclusion(scores),
        rules=scores[0].rules,
        first=scores[0].evaluation,
        plot=figure_uri(_plot(scores)),
        scores=score_table(scores),
        headline=headline(scores[0]),
        classes=class_table(scores),
        thresholds=threshold_table(scores),
        subsets=subset_table(scores),
        galleries=galleries,
        colours=_COLOURS,
    )


def _best_first(scores: Sequence[Score]) -> list[tuple[str, Score]]:
    """Return each detector's label and score, in order of miss rate."""
    return sorted(zip(labels(scores), scores, strict=True), key=lambda pair: pair[1].miss_rate)


def _conclusion(scores: Sequence[Score]) -> str:
    """Return the sentence at the top of the page: which detector is best, and whether that may be chance."""
    ranked = _best_first(scores)
    name, best = ranked[0]
    counted = counted_as(best.evaluation.classes)
    misses = f"misses {best.miss_rate:.1%} of the {counted}, averaged over the usual rates of false alarms"
    if len(ranked) == 1:
        return f"{name} {misses}."
    other, second = ranked[1]
    # The confidence interval of how much more the second detector misses than the best.
    interval = replace(second, baseline=best).difference_interval
    is_significant = interval is not None and interval[0] > 0
    verdict = "The difference is too large to be chance" if is_significant else "The difference may be chance"
    return f"{name} does best: it {misses}, and {other} misses {second.miss_rate:.1%}. {verdict}."


def _plot(scores: Sequence[Score]) -> Figure:
    """Plot each detector's miss rate against its false alarms per image, on logarithmic axes."""
    figure = Figure(figsize=(7, 4.8))
    axes = figure.subplots()
    axes.axvspan(REFERENCE_RATES[0], REFERENCE_RATES[-1], color="#f0f3f8")
    lowest = 0.5
    for label, score in _best_first(scores):
        rates, misses = score.evaluation.ranking.curve()
        # A logarithmic axis has no 0, and the protocol carries a curve's end on to the right.
        rates = np.append(rates, max(rates[-1], _HIGHEST_RATE)).clip(_LOWEST_RATE / 2)
        misses = np.append(misses, misses[-1]).clip(_MISS_TICKS[0])
        axes.plot(rates, misses, drawstyle="steps-post", lw=2, label=f"{score.miss_rate:.1%}  {label}")
        lowest = min(lowest, misses[rates <= _HIGHEST_RATE].min())
    ticks = [tick for tick in _MISS_TICKS if tick >= lowest / 2]
    if lowest <= _LONG_AXIS:
        ticks = [tick for tick in ticks if tick not in _CROWDED_TICKS]
    axes.set(xscale="log", yscale="log", xlabel="false alarms per image (FPPI)", ylabel="miss rate")
    axes.set_yticks(ticks, [f"{100 * tick:g}%" for tick in ticks])
    axes.set_yticks([], minor=True)
    axes.set(xlim=(_LOWEST_RATE, _HIGHEST_RATE), ylim=(lowest * 0.7, 1.05))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(color="#dde2ea")
    for text in axes.legend(loc="lower left", title="log-average miss rate").get_texts():
        text.set_parse_math(False)  # a file's name may hold dollar signs
    return figure


def _card(evaluation: Evaluation, mistake: Mistake, threshold: float) -> _MistakeCard:
    """Return the card of a mistake, with the detections that reach `threshold` and no picture yet."""
    annotated = evaluation.truth[mistake.image]
    found = evaluation.found[mistake.image]
    x1, y1, _, y2 = mistake.xyxy
    caption = f"score {mistake.score:.3g}" if isfinite(mistake.score) else "never found"
    caption += f", {y2 - y1:.0f} px tall, at ({x1:.0f}, {y1:.0f})"
    if mistake.repeats:
        caption += f"; {mistake.repeats} more like it"
    layers = {
        "ignore": annotated.ignore,
        "person": annotated.xyxy,
        "detection": found.xyxy[found.confidence >= np.float32(threshold)],
        "mistake": mistake.xyxy[None],
    }
    return _MistakeCard(annotated, caption, layers)


def _illustrate(cards: Sequence[_MistakeCard]) -> None:
    """Give each card its picture, if that can be read. A video is decoded once for all its cards."""
    by_file: dict[Path, dict[int | None, list[_MistakeCard]]] = {}
    for card in cards:
        if card.annotated.path:
            by_frame = by_file.setdefault(card.annotated.path, {})
            by_frame.setdefault(card.annotated.frame, []).append(card)
    for path, by_frame in by_file.items():
        frames = {frame for frame in by_frame if frame is not None}
        with suppress(BadFile):
            for frame, image in _pictures(path, frames):
                for card in by_frame[frame]:
                    card.picture = picture_uri(_crop(image, card.layers))


def _pictures(path: Path, frames: set[int]) -> Iterator[tuple[int | None, Image.Image]]:
    """Yield the given frames of a video with their numbers or, if there are none, a photo with None."""
    if not frames:
        yield None, open_image(path)
        return
    for frame in read_frames(path, start=min(frames), stop=max(frames) + 1, only=frames):
        yield frame.index, Image.fromarray(frame.pixels)


def _crop(image: Image.Image, layers: dict[str, np.ndarray]) -> Image.Image:
    """Return the mistake with its surroundings, and every layer's boxes drawn on it."""
    box = layers["mistake"][0]
    box_size = box[2:] - box[:2]
    centre = (box[:2] + box[2:]) / 2
    # Pixels of the image for each of the crop, such that the box fills two thirds of it.
    scale = max(1.5 * float((box_size / _CROP_SIZE).max()), 0.1)
    corner = centre - np.multiply(_CROP_SIZE, scale / 2)
    shrink = int(min(max(scale, 1), *image.size))  # a transform alone would alias
    extent = np.concatenate([corner, corner + np.multiply(_CROP_SIZE, scale)]) / shrink
    crop = image.reduce(shrink).transform(
        _CROP_SIZE, Image.Transform.EXTENT, extent.tolist(), Image.Resampling.BICUBIC, fillcolor="#f6f8fb"
    )
    draw = ImageDraw.Draw(crop)
    for kind, boxes in layers.items():
        in_crop = (boxes - np.tile(corner, 2)) / scale
        for xyxy in in_crop.clip(-10, max(_CROP_SIZE) + 10).tolist():
            draw.rectangle(xyxy, outline=_COLOURS[kind], width=2)
    return crop
