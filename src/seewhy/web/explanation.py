"""The page of `people explain`: each box with its saliency maps and the components that scored it."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from seewhy.boxes.detections import PERSON, Detections
from seewhy.people.explanation import BoxExplanation, Component, Explanation, spread, with_saliency
from seewhy.people.network.architecture import CELL
from seewhy.people.outputs.drawing import draw_people
from seewhy.web.pages import picture_uri, write_page

# The longer side of the whole picture on the page, in pixels.
_OVERVIEW_SIDE = 1200
# Pixels on the page for each pixel of the network's window.
_ZOOM = 3


def write_explanation(path: Path, explanation: Explanation, name: str, model: str) -> None:
    """Write an explanation as a self-contained page. `name` names the picture, and `model` the model."""
    boxes = explanation.boxes
    overview = explanation.picture.copy()
    overview.thumbnail((_OVERVIEW_SIDE, _OVERVIEW_SIDE))
    scaled = np.array([box.xyxy for box in boxes]) * (overview.width / explanation.picture.width)
    finds_people = explanation.classes == (PERSON,)
    names = None if finds_people else np.array([box.class_name for box in boxes])
    draw_people(overview, Detections(scaled, np.array([box.score for box in boxes]), class_name=names))
    gallery = {
        part: [_component_card(component) for component in components]
        for part, components in explanation.gallery.items()
    }
    largest_share = max((abs(share) for box in boxes for share in box.shares.values()), default=0)
    write_page(
        path,
        "explanation.html",
        name=name,
        model=model,
        threshold=explanation.threshold,
        finds_people=finds_people,
        classes=explanation.classes,
        by_class={name: _components_of(name, explanation) for name in explanation.classes},
        taken=sum(box.score >= explanation.model_threshold for box in boxes),
        overview=picture_uri(overview),
        boxes=[_box_card(explanation, box) for box in boxes],
        gallery=gallery,
        widest=largest_share or 1,
    )


def _through_mask(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return `pixels` (height, width, 3) darkened where the coarser `mask` (rows, columns) is low."""
    height, width = pixels.shape[:2]
    normalised = (mask - mask.min()) / max(np.ptp(mask), 1e-6)
    weight = spread(normalised, (width, height)).clip(0, 1)
    return (pixels * (0.15 + 0.85 * weight[..., None])).astype(np.uint8)


def _component_card(component: Component) -> dict[str, Any]:
    """Return the template's values for one component of a switchable layer: its average and its mask."""
    average = ImageOps.autocontrast(Image.fromarray(component.average), preserve_tone=True)
    mask = _through_mask(np.full_like(component.average, 255), component.mask)
    return {"average": picture_uri(average), "mask": picture_uri(mask), "classes": component.classes}


def _components_of(name: str, explanation: Explanation) -> dict[str, list[int]]:
    """Return a class's components in each part, by index: those where it is commonest, or its best."""
    chosen = {}
    for part, components in explanation.gallery.items():
        shares = {k: each.classes[name] for k, each in enumerate(components) if each.classes.get(name)}
        best_first = sorted(shares, key=lambda k: -shares[k])
        leading = [k for k in best_first if shares[k] == max(components[k].classes.values())]
        chosen[part] = leading or best_first[:1]
    return chosen


def _box_card(explanation: Explanation, box: BoxExplanation) -> dict[str, Any]:
    """Return the template's values for one box: its window, its saliency, and both for each part."""
    window = explanation.cut(box, _ZOOM)
    cell_side = CELL * _ZOOM
    strongest = max((np.abs(view.saliency).max() for view in box.parts.values()), default=0)
    parts = {}
    for part, view in box.parts.items():
        rows = slice(view.rows.start * cell_side, view.rows.stop * cell_side)
        columns = slice(view.columns.start * cell_side, view.columns.stop * cell_side)
        part_pixels = window[rows, columns]
        parts[part] = {
            "view": view,
            "saliency": picture_uri(with_saliency(window, view.saliency, strongest)),
            "mask": picture_uri(_through_mask(part_pixels, view.mask)),
        }
    width, height = explanation.picture.size
    x1, y1, x2, y2 = 100 * box.xyxy / (width, height, width, height)  # in per cent of the picture
    return {
        "why": box,
        "sentence": box.in_words(explanation.model_threshold),
        "place": f"left:{x1:.2f}%;top:{y1:.2f}%;width:{x2 - x1:.2f}%;height:{y2 - y1:.2f}%",
        "window": picture_uri(window),
        "saliency": picture_uri(with_saliency(window, box.saliency, np.abs(box.saliency).max())),
        "parts": parts,
    }
