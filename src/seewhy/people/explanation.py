"""Why each box scored as it did: each source's share of the logit, and where each part looked."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from seewhy.media.finding import is_video
from seewhy.media.images import encode_image, open_image
from seewhy.media.video import read_frames
from seewhy.people.camera.memory import SOURCE
from seewhy.people.detectors.base import MIN_HEIGHT
from seewhy.people.network.architecture import CELL, Part, Window
from seewhy.people.network.running import Judged, Network
from seewhy.people.network.windows import cut_windows, window_boxes
from seewhy.runtime.atomic import atomic_write
from seewhy.runtime.errors import SeewhyError

#: What `Explanation.save` can write, by suffix.
_PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
_TELLING = 0.15  # the least share of the logit that is given as a reason
_FOR = (255, 170, 0)
_AGAINST = (40, 110, 255)
_SHEET_WIDTH = 1080
_SHEET_COLUMNS = 2
_SHEET_BOXES = 24
_SHEET_ZOOM = 2


@dataclass(frozen=True, eq=False)
class Component:
    """One component of a part's switchable layer: a pose, a view or a kind of clutter."""

    average: np.ndarray  # the mean window that it was chosen for, cut to the part's rows
    mask: np.ndarray  # its mean mask over the part's cells
    people: float | None  # the share of those windows that were people, if the model knows


@dataclass(frozen=True, eq=False)
class PartView:
    """What one switchable layer made of a window."""

    rows: slice  # of the window's grid
    component: int  # the one that the switch gave most weight, from 0
    weight: float
    mask: np.ndarray  # that component's mask over the part's cells, averaged over their features
    saliency: np.ndarray  # over the whole grid: what the part's share loses when a cell is hidden


@dataclass(frozen=True, eq=False)
class BoxExplanation:
    """One box. The `shares` sum to the logit of its `score`; saliency grids cover the box `window`."""

    xyxy: np.ndarray
    score: float
    shares: dict[str, float]
    proposed: np.ndarray  # the box as the proposer suggested it, before the second stage moved it
    window: np.ndarray
    saliency: np.ndarray  # of all parts together
    parts: dict[str, PartView]

    @property
    def logit(self) -> float:
        return sum(self.shares.values())

    def in_words(self, threshold: float) -> str:
        """Why this is or is not taken for a person."""
        order = sorted(self.shares, key=lambda source: -abs(self.shares[source]))
        names = {
            "proposer": "its outline as a whole",
            SOURCE: "its likeness to a thing that the camera remembers",
        }
        sides = (
            [names.get(each, f"the {each}") for each in order if sign * self.shares[each] >= _TELLING][:3]
            for sign in (1, -1)
        )
        reasons = (
            f" {title} {', '.join(side)}."
            for title, side in zip(("For it:", "Against it:"), sides, strict=True)
            if side
        )
        verdict = "is taken for a person" if self.score >= threshold else "is not taken for a person"
        return f"This {verdict}, with a score of {self.score:.0%}.{''.join(reasons)}"

    def to_dict(self) -> dict[str, Any]:
        """Its numbers, ready for JSON. Components count from 1, as on the page."""
        return {
            "box": self.xyxy.tolist(),
            "score": self.score,
            "logit": self.logit,
            "shares": self.shares,
            "components": {part: view.component + 1 for part, view in self.parts.items()},
            "window": self.window.tolist(),
            "saliency": self.saliency.astype(float).round(4).tolist(),
            "proposed": self.proposed.tolist(),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """A picture's `boxes`, best first, and the `gallery` of each part's components. A notebook draws it."""

    picture: Image.Image
    threshold: float
    boxes: list[BoxExplanation]
    gallery: dict[str, list[Component]]
    person_from: float  # the model's own threshold
    _window: Window

    def __repr__(self) -> str:
        return f"<Explanation of {len(self.boxes)} boxes at a threshold of {self.threshold}>"

    def cut(self, box: BoxExplanation, zoom: int = 1) -> np.ndarray:
        """The pixels of a box's window."""
        return cut_windows(self.picture, box.proposed[None], self._window, zoom)[0]

    def to_image(self) -> Image.Image:
        """The picture with numbered boxes, and below it the window, saliency and shares of the best 24."""
        scale = min(_SHEET_WIDTH / max(self.picture.size), 2)
        overview = self.picture.resize([max(1, round(side * scale)) for side in self.picture.size])
        pen = ImageDraw.Draw(overview)
        font = ImageFont.load_default(15)
        for number, box in enumerate(self.boxes, start=1):
            corners = (box.xyxy * scale).tolist()
            pen.rectangle(corners, outline=_FOR, width=2)
            pen.text(
                (corners[0] + 4, corners[1] + 2), str(number), "white", font, stroke_width=2, stroke_fill=0
            )
        cards = [self._card(number, box) for number, box in enumerate(self.boxes[:_SHEET_BOXES], start=1)]
        step = max((card.height + 12 for card in cards), default=0)
        height = overview.height + -(-len(cards) // _SHEET_COLUMNS) * step
        sheet = Image.new("RGB", (_SHEET_WIDTH, height), "white")
        sheet.paste(overview)
        for index, card in enumerate(cards):
            row, column = divmod(index, _SHEET_COLUMNS)
            sheet.paste(card, (column * card.width, overview.height + 12 + row * step))
        return sheet

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_image` as PNG, JPEG or WebP, by the suffix."""
        if (kind := _PICTURE_FORMATS.get(Path(path).suffix.lower())) is None:
            raise SeewhyError(f"{path}: name a picture that ends in one of {', '.join(_PICTURE_FORMATS)}")
        with atomic_write(Path(path)) as temporary:
            self.to_image().save(temporary, kind)

    def _repr_png_(self) -> bytes:
        return encode_image(self.to_image(), "PNG")

    def _card(self, number: int, box: BoxExplanation) -> Image.Image:
        window = self.cut(box, _SHEET_ZOOM)
        pair = np.hstack([window, with_saliency(window, box.saliency, np.abs(box.saliency).max())])
        card = Image.new("RGB", (_SHEET_WIDTH // _SHEET_COLUMNS, max(len(pair), 192)), "white")
        card.paste(Image.fromarray(pair))
        pen = ImageDraw.Draw(card)
        font = ImageFont.load_default(13)
        left = pair.shape[1] + 10
        pen.text((left, 0), f"Box {number}: score {box.score:.3f}", "black", ImageFont.load_default(16))
        widest = max(abs(share) for each in self.boxes for share in each.shares.values()) or 1
        for line, (source, share) in enumerate(box.shares.items()):
            y = 28 + 21 * line
            axis = left + 215
            pen.text((left, y), source, "black", font)
            pen.text((left + 165, y), f"{share:+.2f}", "black", font, anchor="ra")
            ends = sorted([axis, axis + 45 * share / widest])
            pen.rectangle((ends[0], y + 2, ends[1], y + 14), _FOR if share > 0 else _AGAINST)
        return card


def picture_at(path: Path, frame: int | None = None) -> Image.Image:
    """A photo, or the frame of a video with that number, counted from 0."""
    if frame is None:
        if is_video(path) and path.is_file():
            raise SeewhyError(f"{path}: is a video; choose a frame with --frame N, counted from 0")
        return open_image(path)
    if not is_video(path):
        raise SeewhyError(f"{path}: is not a video; leave out --frame")
    for found in read_frames(path, start=frame, stop=frame + 1):
        return open_image(found.shown)
    raise SeewhyError(f"{path}: ends before frame {frame}; frames are counted from 0")


def explain(
    network: Network, picture: Image.Image, threshold: float | None = None, min_height: float = MIN_HEIGHT
) -> Explanation:
    """Explain the boxes that `detect` reports, in its order."""
    threshold = network.model.threshold if threshold is None else threshold
    judged = network.judge(picture, min_height)
    boxes = [_explain_box(network, picture, judged, index) for index in judged.ranked(threshold)]
    return Explanation(
        picture, threshold, boxes, _gallery(network), network.threshold, network.model.architecture.window
    )


def spread(grid: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A grid of values over a window of (width, height) pixels."""
    return np.asarray(Image.fromarray(grid).resize(size, Image.Resampling.BICUBIC))


def with_saliency(window: np.ndarray, saliency: np.ndarray, strongest: float) -> np.ndarray:
    """A dimmed window, orange where it spoke for a person and blue where against."""
    heat = spread(saliency / max(strongest, 1e-6), window.shape[1::-1]).clip(-1, 1)[..., None]
    dimmed = 0.35 * window + 0.35 * window.mean(2, keepdims=True)
    cover = 0.75 * np.abs(heat)
    return (dimmed * (1 - cover) + np.where(heat > 0, _FOR, _AGAINST) * cover).astype(np.uint8)


def _explain_box(network: Network, picture: Image.Image, judged: Judged, index: int) -> BoxExplanation:
    shape = network.model.architecture
    arrays = network.model.arrays
    proposed = (judged.xyxy if judged.proposed is None else judged.proposed)[index, None]
    saliency = np.zeros(shape.window.grid, np.float32)
    views = {}
    if shape.parts:
        window = cut_windows(picture, proposed, shape.window)
        inside = network.look_inside(window)
        saliencies = _saliency(network, window[0]) * arrays["calibration"][1:, 0, None, None]
        saliency = saliencies.sum(0)
        for part, own in zip(shape.parts, saliencies, strict=True):
            switch = inside[f"{part.name}.switch"][0]
            chosen = int(switch.argmax())
            views[part.name] = PartView(
                slice(part.top, part.bottom),
                chosen,
                float(switch[chosen]),
                _masks(network, inside, part)[0, chosen],
                own,
            )
    shares = dict(zip(network.sources, judged.shares[index].tolist(), strict=True))
    place = window_boxes(proposed, shape.window)[0]
    return BoxExplanation(
        judged.xyxy[index], float(judged.scores[index]), shares, proposed[0], place, saliency, views
    )


def _gallery(network: Network) -> dict[str, list[Component]]:
    arrays = network.model.arrays
    gallery = {}
    for part in network.model.architecture.parts:
        averages = arrays[f"{part.name}.averages"]
        people = arrays.get(f"{part.name}.people")
        if (masks := arrays.get(f"{part.name}.average_masks")) is None:  # then each mask on its own average
            masks = np.einsum("kkrc->krc", _masks(network, network.look_inside(averages), part))
        rows = slice(part.top * CELL, part.bottom * CELL)
        gallery[part.name] = [
            Component(average[rows], mask, None if people is None else float(people[index]))
            for index, (average, mask) in enumerate(zip(averages, masks, strict=True))
        ]
    return gallery


def _masks(network: Network, inside: dict[str, np.ndarray], part: Part) -> np.ndarray:
    """Each component's mask by cell (n, components, rows, columns). A model without masks has even ones."""
    shape = network.model.architecture
    size = *inside[f"{part.name}.switch"].shape, part.bottom - part.top, shape.window.grid[1]
    if not shape.mask_steps:
        return np.full(size, 0.5, np.float32)
    return inside[f"{part.name}.mask"].reshape(*size, -1).mean(4)


def _saliency(network: Network, window: np.ndarray) -> np.ndarray:
    """What each part's raw share loses when a cell is hidden (parts, rows, columns), tried 2×2 at a time.

    The mask alone would miss much: a cell's features are computed from most of the window.
    """
    rows, columns = network.model.architecture.window.grid
    corners = list(np.ndindex(rows - 1, columns - 1))
    hidden = np.repeat(window[None], len(corners) + 1, 0)  # the last stays whole
    for each, (row, column) in zip(hidden, corners, strict=False):
        each[row * CELL : (row + 2) * CELL, column * CELL : (column + 2) * CELL] = window.mean((0, 1))
    *shares, whole = network.look_inside(hidden)["shares"]
    losses = np.zeros((len(whole), rows, columns), np.float32)
    tries = np.zeros((rows, columns), np.float32)
    for share, (row, column) in zip(shares, corners, strict=True):
        losses[:, row : row + 2, column : column + 2] += (whole - share)[:, None, None] / 4
        tries[row : row + 2, column : column + 2] += 1
    return losses / tries
