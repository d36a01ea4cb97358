"""Pictures of what a model has learned of a camera: what was silenced, and its boxes before and after."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from seewhy.boxes.geometry import iou
from seewhy.media.frames import StillFrame
from seewhy.people.camera.learning import Alarm
from seewhy.people.camera.samples import Sample
from seewhy.people.camera.similarity import surroundings
from seewhy.people.detectors.base import Detector

_WIDTH = 960
_GAP = 12
_LINE = 20
_TILE = (146, 200)
_MARK = (255, 70, 40)
_FOUND = (60, 230, 90)


def by_place(silenced: Sequence[Alarm]) -> list[list[Alarm]]:
    """The looks of one thing belong together. The groups are numbered from 1 on the sheet."""
    groups: list[list[Alarm]] = []
    for alarm in silenced:
        same = [group for group in groups if iou(group[0].box[None], alarm.box[None])[0, 0] >= 0.5]
        if same:
            same[0].append(alarm)
        else:
            groups.append([alarm])
    return groups


def draw_sheet(silenced: Sequence[Alarm], scene: Sample) -> Image.Image:
    """The scene with each place numbered, and under it every look of every place."""
    groups = by_place(silenced)
    font = ImageFont.load_default(15)
    tiles = [(number, alarm) for number, group in enumerate(groups, 1) for alarm in group]
    overview = ImageOps.contain((silenced[0].sample if silenced else scene).picture, (_WIDTH - 2 * _GAP, 540))
    columns = (_WIDTH - _GAP) // (_TILE[0] + _GAP)
    row = _TILE[1] + _LINE + _GAP
    top = overview.height + _LINE + 3 * _GAP
    sheet = Image.new("RGB", (_WIDTH, top + row * -(-len(tiles) // columns)), "white")
    pen = ImageDraw.Draw(sheet)
    title = (
        "Silenced, for as long as it looks like this. None of it should be a person."
        if tiles
        else "Nothing was silenced."
    )
    pen.text((_GAP, _GAP), title, "black", font)

    marks = ImageDraw.Draw(overview)
    for number, (first, *_) in enumerate(groups, 1):
        box = (first.box * (overview.size * 2)).tolist()
        marks.rectangle(box, outline=_MARK, width=2)
        marks.text((box[0] + 4, box[1] + 2), str(number), "white", font, stroke_width=2, stroke_fill=_MARK)
    sheet.paste(overview, (_GAP, _LINE + 2 * _GAP))
    for index, (number, alarm) in enumerate(tiles):
        x = _GAP + index % columns * (_TILE[0] + _GAP)
        y = top + index // columns * row
        sheet.paste(_tile(alarm), (x, y + _LINE))
        pen.text((x, y), f"{number}: scored {alarm.score:.2f}", "black", font)
    return sheet


def draw_comparison(
    samples: Sequence[Sample], detectors: Sequence[Detector], min_height: float
) -> Image.Image:
    """A row for each sample, with the boxes of the old model on the left and of the new one on the right."""
    font = ImageFont.load_default(15)
    rows = []
    width = (_WIDTH - 3 * _GAP) // 2
    for sample in samples:
        small = ImageOps.contain(sample.picture, (width, width))
        row = Image.new("RGB", (_WIDTH, small.height + _LINE + _GAP), "white")
        for column, (title, detector) in enumerate(zip(("before", "after"), detectors, strict=True)):
            found = detector.find(StillFrame(sample.picture), detector.threshold, min_height)
            cell = small.copy()
            for box in (found.xyxy * (small.width / sample.grey.width)).tolist():
                ImageDraw.Draw(cell).rectangle(box, outline=_FOUND, width=2)
            row.paste(cell, (left := _GAP + column * (width + _GAP), _LINE + _GAP))
            ImageDraw.Draw(row).text((left, _GAP), f"{title}: {len(found)} found", "black", font)
        rows.append(row)
    return stacked(*rows)


def stacked(*pictures: Image.Image) -> Image.Image:
    return Image.fromarray(np.vstack([np.asarray(each) for each in pictures]))


def _tile(alarm: Alarm) -> Image.Image:
    picture = alarm.sample.picture
    around = surroundings(alarm.box).clip(0, 1)
    tile = ImageOps.contain(picture.crop(tuple((around * (picture.size * 2)).round().tolist())), _TILE)
    box = (alarm.box - np.tile(around[:2], 2)) / np.tile(around[2:] - around[:2], 2) * (tile.size * 2)
    ImageDraw.Draw(tile).rectangle(box.tolist(), outline=_MARK, width=2)
    return tile
