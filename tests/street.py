"""Street scenes with drawn pedestrians at known places, lifelike enough for the shipped models."""

import json
from functools import cache

import numpy as np
from labels import coco
from PIL import Image, ImageDraw, ImageFilter

_SKIN = "#c9967a"
_HAIR = "#2a1d16"
_COAT = "#8c2f2f"
_SLEEVE = "#702424"
_JEANS = "#27344f"
_SHOES = "#15130f"


@cache
def _walker():
    """160×400 pixels, transparent round him."""
    figure = Image.new("RGBA", (160, 400))
    pen = ImageDraw.Draw(figure)

    def limb(colour, width, *joints):
        pen.line(joints, colour, width, joint="curve")
        for end in joints[0], joints[-1]:
            pen.circle(end, width / 2, colour)

    limb(_JEANS, 36, (64, 205), (54, 290), (46, 370))
    limb(_JEANS, 36, (97, 205), (106, 290), (112, 370))
    limb(_SHOES, 20, (48, 386), (32, 390))
    limb(_SHOES, 20, (110, 386), (126, 390))
    limb(_SKIN, 22, (80, 45), (80, 70))
    pen.polygon(
        [(38, 76), (66, 62), (94, 62), (122, 76), (116, 150), (121, 210), (41, 210), (45, 150)], _COAT
    )
    pen.line([(80, 66), (81, 210)], _SLEEVE, 4)
    for shoulder, elbow, hand in ((40, 22, 18), (120, 138, 141)):
        limb(_SKIN, 16, (hand, 200), (hand, 218))
        limb(_SLEEVE, 24, (shoulder, 84), (elbow, 145), (hand, 194))
    pen.ellipse((58, 0, 102, 46), _HAIR)
    pen.ellipse((62, 14, 98, 58), _SKIN)
    for eye in (72, 88):
        pen.circle((eye, 31), 3, _HAIR)
    pixels = np.array(figure, float)
    folds = Image.fromarray(np.random.default_rng(0).uniform(0.7, 1.2, (30, 16)).astype("f"))
    pixels[..., :3] *= np.asarray(folds.resize(figure.size))[..., None]
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).filter(ImageFilter.BoxBlur(1))


def street(*people, size=(320, 240), seed=0):
    """A picture with a pedestrian at each (left, top, height), and their boxes."""
    noise = np.random.default_rng(seed).normal(0, 3, (size[1], size[0], 1))
    ground = np.linspace((175, 180, 185), (140, 138, 130), size[1])[:, None]
    picture = Image.fromarray((ground + noise).astype(np.uint8))
    boxes = []
    for left, top, height in people:
        figure = _walker().resize((round(0.4 * height), height))
        picture.paste(figure, (left, top), figure)
        boxes.append([left, top, left + figure.width, top + height])
    return picture, boxes


def write_streets(folder, count=12):
    """A labelled data set of someone who walks to the right."""
    folder.mkdir(parents=True)
    people = {}
    for index in range(count):
        picture, people[f"{index:03}.jpg"] = street((10 + 200 * index // count, 60, 110), seed=index)
        picture.save(folder / f"{index:03}.jpg")
    (folder / "annotations.json").write_text(json.dumps(coco(people, (320, 240))))
    return folder
