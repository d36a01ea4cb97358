"""Contact sheets of what a model learned of a camera: what it silenced, and its boxes before and after."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from seewhy.boxes.detections import Detections
from seewhy.people.camera.samples import Sample, SampleBox
from seewhy.people.camera.scenery import group_by_place
from seewhy.people.camera.similarity import surroundings

# The layout, in pixels.
_SHEET_WIDTH = 960
_SCENE_HEIGHT = 540
_COMPARED_HEIGHT = 360
_TILE_WIDTH = 146
_TILE_HEIGHT = 200
_GAP = 12
_LINE_HEIGHT = 20
_FONT_SIZE = 15

_SILENCED_COLOUR = (255, 70, 40)
_FOUND_COLOUR = (60, 230, 90)


def draw_silenced(silenced: Sequence[SampleBox], fallback: Sample) -> Image.Image:
    """Draw the scene with each silenced place numbered, and under it a tile for each template.

    If nothing was silenced, the scene is the picture of `fallback`.
    """
    if silenced:
        title = "Silenced, for as long as it looks like this. None of it should be something to count."
        picture = silenced[0].sample.picture
    else:
        title = "Nothing was silenced."
        picture = fallback.picture
    places = group_by_place(silenced)
    scene = _numbered_scene(picture, [place[0] for place in places])

    columns = (_SHEET_WIDTH - _GAP) // (_TILE_WIDTH + _GAP)
    rows = math.ceil(len(silenced) / columns)
    row_height = _TILE_HEIGHT + _LINE_HEIGHT + _GAP
    tiles_top = scene.height + _LINE_HEIGHT + 3 * _GAP
    sheet = Image.new("RGB", (_SHEET_WIDTH, tiles_top + rows * row_height), "white")
    pen = ImageDraw.Draw(sheet)
    font = ImageFont.load_default(_FONT_SIZE)
    pen.text((_GAP, _GAP), title, "black", font)
    sheet.paste(scene, (_GAP, _LINE_HEIGHT + 2 * _GAP))

    tiles = [(number, box) for number, place in enumerate(places, 1) for box in place]
    for index, (number, box) in enumerate(tiles):
        row, column = divmod(index, columns)
        x = _GAP + column * (_TILE_WIDTH + _GAP)
        y = tiles_top + row * row_height
        sheet.paste(_tile(box), (x, y + _LINE_HEIGHT))
        pen.text((x, y), f"{number}: scored {box.score:.2f}", "black", font)
    return sheet


def draw_comparison(picture: Image.Image, sides: Mapping[str, Detections], with_names: bool) -> Image.Image:
    """Draw a picture twice in one row, with the boxes of each of two `sides` under that side's title."""
    font = ImageFont.load_default(_FONT_SIZE)
    width = (_SHEET_WIDTH - 3 * _GAP) // 2
    small = ImageOps.contain(picture, (width, _COMPARED_HEIGHT))
    scale = small.width / picture.width
    row = Image.new("RGB", (_SHEET_WIDTH, small.height + _LINE_HEIGHT + _GAP), "white")
    for left, (title, found) in zip((_GAP, width + 2 * _GAP), sides.items(), strict=True):
        drawn = small.copy()
        pen = ImageDraw.Draw(drawn)
        for box, name in zip((found.xyxy * scale).tolist(), found.classes, strict=True):
            pen.rectangle(box, outline=_FOUND_COLOUR, width=2)
            if with_names:
                pen.text((box[0] + 4, box[1] + 2), name, "white", font, stroke_width=2, stroke_fill="black")
        row.paste(drawn, (left, _LINE_HEIGHT + _GAP))
        ImageDraw.Draw(row).text((left, _GAP), f"{title}: {len(found)} found", "black", font)
    return row


def stacked(*pictures: Image.Image) -> Image.Image:
    """Join pictures of one width from top to bottom."""
    return Image.fromarray(np.vstack([np.asarray(picture) for picture in pictures]))


def _numbered_scene(picture: Image.Image, boxes: Sequence[SampleBox]) -> Image.Image:
    """Fit a picture to the sheet, and draw the boxes on it with numbers from 1."""
    scene = ImageOps.contain(picture, (_SHEET_WIDTH - 2 * _GAP, _SCENE_HEIGHT))
    pen = ImageDraw.Draw(scene)
    font = ImageFont.load_default(_FONT_SIZE)
    for number, box in enumerate(boxes, 1):
        left, top, right, bottom = (box.relative_xyxy * np.tile(scene.size, 2)).tolist()
        pen.rectangle((left, top, right, bottom), outline=_SILENCED_COLOUR, width=2)
        corner = (left + 4, top + 2)
        pen.text(corner, str(number), "white", font, stroke_width=2, stroke_fill=_SILENCED_COLOUR)
    return scene


def _tile(box: SampleBox) -> Image.Image:
    """Cut out a box with its surroundings, and outline it."""
    picture = box.sample.picture
    region = surroundings(box.relative_xyxy).clip(0, 1)
    crop = picture.crop(tuple((region * np.tile(picture.size, 2)).round().tolist()))
    tile = ImageOps.contain(crop, (_TILE_WIDTH, _TILE_HEIGHT))
    in_region = (box.relative_xyxy - np.tile(region[:2], 2)) / np.tile(region[2:] - region[:2], 2)
    in_tile = in_region * np.tile(tile.size, 2)
    ImageDraw.Draw(tile).rectangle(in_tile.tolist(), outline=_SILENCED_COLOUR, width=2)
    return tile
