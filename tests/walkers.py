"""Videos of coloured blocks that walk as told, with their boxes saved as a detector would have found them."""

import json

import numpy as np
from clips import write_video

SIZE = (320, 160)
WIDTH = 24
HEIGHT = 60
RED = (210, 40, 40)
BLUE = (40, 60, 220)
GREEN = (40, 170, 60)


def box(x, feet=120):
    return [x - WIDTH / 2, feet - HEIGHT, x + WIDTH / 2, feet]


def picture(people, shift=0):
    """`people` are (colour, box), the nearest last. `shift` moves the wall's pattern to the right."""
    wall = np.random.default_rng(0).integers(70, 180, (SIZE[1] // 8, SIZE[0] // 8)).repeat(8, 0).repeat(8, 1)
    pixels = np.roll(wall, shift, axis=1)[..., None].repeat(3, 2).astype(np.uint8)
    for colour, corners in people:
        left, top, right, bottom = np.clip(corners, 0, None).round().astype(int)
        pixels[top:bottom, left:right] = colour
    return pixels


def write_walkers(folder, frames, unseen=lambda frame, colour: False, shifts=None):
    """Write `walk.mp4`, at 10 frames a second, and `found.jsonl`, which lacks the `unseen`."""
    pictures = [picture(people, shifts[n] if shifts else 0) for n, people in enumerate(frames)]
    with (folder / "found.jsonl").open("w") as stream:
        for frame, people in enumerate(frames):
            boxes = [corners for colour, corners in people if not unseen(frame, colour)]
            line = {"file": "walk.mp4", "frame": frame, "boxes": boxes, "scores": [0.9] * len(boxes)}
            print(json.dumps(line), file=stream)
    return write_video(folder / "walk.mp4", pictures), folder / "found.jsonl"
