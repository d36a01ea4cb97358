"""The page of `people train --review`, on which the owner corrects a teacher's labels."""

import threading
from functools import lru_cache

import numpy as np
from flask import Flask, Response, abort
from PIL import Image, ImageDraw, ImageOps

from seewhy.media.images import encode_image, open_image
from seewhy.people.training.drafts import DOUBTFUL, REJECTED, Draft
from seewhy.web.access import Guard, user_token
from seewhy.web.serving import json_body, listen, new_app, serve

# The longer side of a box's picture, in pixels.
_CROP_SIDE = 320
# It shows this share of the box's longer side all round it.
_MARGIN = 0.2
_OUTLINE = (255, 210, 0)


def review_labels(draft: Draft, port: int, open_browser: bool) -> None:
    """Serve the page, and return once its verdicts are saved. The server ends with the process."""
    saved = threading.Event()
    guard = Guard(user_token())
    app = create_app(draft, guard, saved)
    arguments = (app, guard, listen(port), "the labels, and training once they are saved", open_browser)
    threading.Thread(target=serve, args=arguments, daemon=True).start()
    saved.wait()


def create_app(draft: Draft, guard: Guard, saved: threading.Event) -> Flask:
    """Return the application that shows a draft's boxes, takes their verdicts once, and then sets `saved`."""
    app = new_app("labels.html", guard)
    # The page knows a verdict by its index here.
    verdicts = [*draft.classes, DOUBTFUL, REJECTED]

    @lru_cache(maxsize=8)
    def picture(index: int) -> Image.Image:
        path = draft.pictures[index].path
        if path is None:
            abort(404, "that picture is no longer beside its labels")
        return open_image(path)

    @app.get("/api/boxes")
    def boxes() -> dict[str, object]:
        return {"classes": draft.classes, "verdicts": [verdicts.index(box.verdict) for box in draft.boxes]}

    @app.get("/boxes/<int:index>")
    def crop(index: int) -> Response:
        if index >= len(draft.boxes):
            abort(404, "there is no such box")
        box = draft.boxes[index]
        return Response(
            encode_image(_outlined(picture(box.picture), box.xyxy), "JPEG"), mimetype="image/jpeg"
        )

    @app.post("/api/verdicts")
    def save() -> dict[str, object]:
        if saved.is_set():
            abort(409, "Training has begun. To change more, run the command again when it has ended.")
        given = json_body()
        if not isinstance(given, list) or len(given) != len(draft.boxes):
            abort(400, "give a list with a verdict for each box")
        if not all(isinstance(each, int) and 0 <= each < len(verdicts) for each in given):
            abort(400, f"a verdict is a number from 0 to {len(verdicts) - 1}")
        draft.save([verdicts[each] for each in given])
        saved.set()
        return {}

    return app


def _outlined(picture: Image.Image, xyxy: np.ndarray) -> Image.Image:
    """Cut out a square round a box, and outline the box in it."""
    centre = (xyxy[:2] + xyxy[2:]) / 2
    half_side = max(1, float((xyxy[2:] - xyxy[:2]).max()) * (0.5 + _MARGIN))
    corner = centre - half_side
    region = np.concatenate([corner, centre + half_side])
    crop = ImageOps.contain(picture.crop(tuple(region.tolist())), (_CROP_SIDE, _CROP_SIDE))
    in_crop = (xyxy - np.tile(corner, 2)) * (_CROP_SIDE / (2 * half_side))
    ImageDraw.Draw(crop).rectangle(in_crop.tolist(), outline=_OUTLINE, width=3)
    return crop
