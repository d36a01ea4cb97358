"""The page of `people explain`."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from seewhy.boxes.detections import Detections
from seewhy.people.explanation import BoxExplanation, Component, Explanation, spread, with_saliency
from seewhy.people.network.architecture import CELL
from seewhy.people.outputs.drawing import draw_people
from seewhy.web.pages import picture_uri, write_page

_OVERVIEW_SIDE = 1200
_ZOOM = 3


def write_explanation(path: Path, explanation: Explanation, name: str, model: str) -> None:
    """`name` is the picture's, and `model` the model's."""
    overview = explanation.picture.copy()
    boxes = explanation.boxes
    overview.thumbnail((_OVERVIEW_SIDE, _OVERVIEW_SIDE))
    scaled = np.array([box.xyxy for box in boxes]) * (overview.width / explanation.picture.width)
    draw_people(overview, Detections(scaled, np.array([box.score for box in boxes])))
    gallery = {part: [_portrait(each) for each in own] for part, own in explanation.gallery.items()}
    write_page(
        path,
        "explanation.html",
        name=name,
        model=model,
        threshold=explanation.threshold,
        people=sum(box.score >= explanation.person_from for box in boxes),
        overview=picture_uri(overview),
        boxes=[_card(explanation, box) for box in boxes],
        gallery=gallery,
        widest=max((abs(share) for box in boxes for share in box.shares.values()), default=0) or 1,
    )


def _through_mask(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Brightest where the mask is most open."""
    openness = spread((mask - mask.min()) / max(np.ptp(mask), 1e-6), pixels.shape[1::-1]).clip(0, 1)
    return (pixels * (0.15 + 0.85 * openness[..., None])).astype(np.uint8)


def _portrait(component: Component) -> dict[str, Any]:
    average = ImageOps.autocontrast(Image.fromarray(component.average), preserve_tone=True)
    mask = _through_mask(np.full_like(component.average, 255), component.mask)
    return {"average": picture_uri(average), "mask": picture_uri(mask), "people": component.people}


def _card(explanation: Explanation, box: BoxExplanation) -> dict[str, Any]:
    window = explanation.cut(box, _ZOOM)
    side = CELL * _ZOOM
    strongest = max((np.abs(view.saliency).max() for view in box.parts.values()), default=0)
    parts = {
        part: {
            "view": view,
            "saliency": picture_uri(with_saliency(window, view.saliency, strongest)),
            "mask": picture_uri(
                _through_mask(window[view.rows.start * side : view.rows.stop * side], view.mask)
            ),
        }
        for part, view in box.parts.items()
    }
    x1, y1, x2, y2 = 100 * box.xyxy / (explanation.picture.size * 2)
    return {
        "why": box,
        "sentence": box.in_words(explanation.person_from),
        "place": f"left:{x1:.2f}%;top:{y1:.2f}%;width:{x2 - x1:.2f}%;height:{y2 - y1:.2f}%",
        "window": picture_uri(window),
        "saliency": picture_uri(with_saliency(window, box.saliency, np.abs(box.saliency).max())),
        "parts": parts,
    }
