"""Drawing explanations: saliency as a heat map over a window, and a sheet with a card for each box."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from seewhy.people.explanation.attribution import BoxExplanation
from seewhy.people.network.architecture import Window
from seewhy.people.network.windows import cut_windows

#: The colour of what speaks for a box: orange.
_FOR = (255, 170, 0)
#: The colour of what speaks against: blue.
_AGAINST = (40, 110, 255)

#: The sheet's width in pixels, which is also the longer side of the picture at its top.
_SHEET_WIDTH = 1080
#: Below the picture, the cards stand in this many columns.
_COLUMNS = 2
#: Only so many of the best boxes get a card.
_MOST_CARDS = 24
#: The space above each row of cards, in pixels.
_ROW_GAP = 12
#: A card enlarges its window by this factor, and the picture is enlarged by no more.
_ZOOM = 2
#: A card's two windows are at most this many pixels wide together, which leaves room for its bar chart.
_WIDEST_PAIR = 256
#: A card is at least this many pixels tall, which leaves room for its bar chart.
_LEAST_CARD_HEIGHT = 192
#: The length of the bar of the sheet's largest share, in pixels.
_LONGEST_BAR = 45


def spread(grid: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Enlarge a float32 grid (rows, columns) smoothly to a `size` of (width, height) pixels."""
    return np.asarray(Image.fromarray(grid).resize(size, Image.Resampling.BICUBIC))


def with_saliency(window: np.ndarray, saliency: np.ndarray, strongest: float) -> np.ndarray:
    """Return a uint8 RGB window dimmed, and tinted orange where it spoke for the box and blue where against.

    `saliency` is a grid over the window. A value of ±`strongest` gets the full tint.
    """
    height, width, _ = window.shape
    heat = spread(saliency / max(strongest, 1e-6), (width, height)).clip(-1, 1)[..., None]
    grey = window.mean(axis=2, keepdims=True)
    dimmed = 0.35 * window + 0.35 * grey
    tint = np.where(heat > 0, _FOR, _AGAINST)
    opacity = 0.75 * np.abs(heat)
    return (dimmed * (1 - opacity) + tint * opacity).astype(np.uint8)


def draw_sheet(picture: Image.Image, boxes: Sequence[BoxExplanation], window: Window) -> Image.Image:
    """Draw the picture with numbered boxes, and below it a card for each of the first boxes."""
    overview = _draw_overview(picture, boxes)
    all_shares = [share for box in boxes for share in box.shares.values()]
    largest_share = max(map(abs, all_shares), default=0) or 1
    cards = []
    for number, box in enumerate(boxes[:_MOST_CARDS], start=1):
        pixels = cut_windows(picture, box.proposed[None], window, _ZOOM)[0]
        cards.append(_draw_card(number, box, pixels, largest_share))

    row_height = max((card.height + _ROW_GAP for card in cards), default=0)
    rows = math.ceil(len(cards) / _COLUMNS)
    sheet = Image.new("RGB", (_SHEET_WIDTH, overview.height + rows * row_height), "white")
    sheet.paste(overview)
    for index, card in enumerate(cards):
        row, column = divmod(index, _COLUMNS)
        sheet.paste(card, (column * card.width, overview.height + _ROW_GAP + row * row_height))
    return sheet


def _draw_overview(picture: Image.Image, boxes: Sequence[BoxExplanation]) -> Image.Image:
    """Draw the picture at the sheet's size, with the boxes numbered from 1."""
    scale = min(_SHEET_WIDTH / max(picture.size), _ZOOM)
    overview = picture.resize([max(1, round(side * scale)) for side in picture.size])
    pen = ImageDraw.Draw(overview)
    font = ImageFont.load_default(15)
    for number, box in enumerate(boxes, start=1):
        x1, y1, x2, y2 = (box.xyxy * scale).tolist()
        pen.rectangle((x1, y1, x2, y2), outline=_FOR, width=2)
        pen.text((x1 + 4, y1 + 2), str(number), "white", font, stroke_width=2, stroke_fill=0)
    return overview


def _draw_card(number: int, box: BoxExplanation, pixels: np.ndarray, largest_share: float) -> Image.Image:
    """Draw, from left to right, a box's window, the window with its saliency, and a bar for each share."""
    heat_map = with_saliency(pixels, box.saliency, np.abs(box.saliency).max())
    pair = Image.fromarray(np.hstack([pixels, heat_map]))
    pair.thumbnail((_WIDEST_PAIR, pair.height))
    card = Image.new("RGB", (_SHEET_WIDTH // _COLUMNS, max(pair.height, _LEAST_CARD_HEIGHT)), "white")
    card.paste(pair)

    pen = ImageDraw.Draw(card)
    font = ImageFont.load_default(13)
    names_left = pair.width + 10
    values_right = names_left + 165
    bars_zero = names_left + 215
    title = f"Box {number}: {box.class_name}, score {box.score:.3f}"
    pen.text((names_left, 0), title, "black", ImageFont.load_default(16))
    for line, (source, share) in enumerate(box.shares.items()):
        top = 28 + 21 * line
        pen.text((names_left, top), source, "black", font)
        pen.text((values_right, top), f"{share:+.2f}", "black", font, anchor="ra")
        bar_left, bar_right = sorted([bars_zero, bars_zero + _LONGEST_BAR * share / largest_share])
        pen.rectangle((bar_left, top + 2, bar_right, top + 14), _FOR if share > 0 else _AGAINST)
    return card
