"""Small generated data sets and detections."""

import json

import numpy as np
from PIL import Image

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.boxes.datasets.results import format_results
from seewhy.boxes.detections import Detections, FrameResult

PERSON = [10, 20, 50, 120]


def write(path, content, encoding="utf-8"):
    """Write text, or anything else as JSON."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((content if isinstance(content, str) else json.dumps(content)).encode(encoding))
    return path


def photo(path, size=(200, 160), orientation=1):
    """Write a grey photo with this EXIF orientation."""
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.new("RGB", size, "grey").save(path, exif=exif)
    return path


def coco(people, size=(200, 160)):
    """A COCO data set from {file name: [xyxy, ...]}."""
    images = [
        {"id": index, "file_name": name, "width": size[0], "height": size[1]}
        for index, name in enumerate(people, 1)
    ]
    annotations = [
        {"image_id": index, "category_id": 1, "bbox": [x1, y1, x2 - x1, y2 - y1]}
        for index, boxes in enumerate(people.values(), 1)
        for x1, y1, x2, y2 in boxes
    ]
    for index, annotation in enumerate(annotations, 1):
        annotation |= {"id": index, "iscrowd": 0, "area": annotation["bbox"][2] * annotation["bbox"][3]}
    return {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "person"}]}


def voc(*objects, filename="a.jpg", size=(200, 160)):
    """A VOC file from (class, xyxy) or (class, xyxy, further XML)."""
    body = "".join(
        f"<object><name>{name}</name>{''.join(more)}<bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin>"
        f"<xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>\n"
        for name, (x1, y1, x2, y2), *more in objects
    )
    head = f"<filename>{filename}</filename><size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation>\n{head}\n{body}</annotation>\n"


def boxes_of(dataset, kind="xyxy"):
    """Return one kind of each picture's boxes as lists, by its title."""
    return {each.title: getattr(each, kind).astype(float).round(2).tolist() for each in dataset}


def result(file, *boxes, frame=None, scores=None, image_id=None):
    """Make one picture's result, with a score of 0.9 for each box by default."""
    return FrameResult(file, frame, None, Detections(boxes, scores or [0.9] * len(boxes)), image_id)


def write_results(path, results, format_name="jsonl"):
    """Write results in an output format of `detect`."""
    return write(path, "".join(format_results(results, format_name)))


def random_scene(seed, images=30):
    """Labels with ignore regions, and a detector that is right about as often as it is wrong."""
    random = np.random.default_rng(seed)

    def boxes(count):
        corner = random.uniform(0, 300, (count, 2))
        height = random.uniform(25, 160, (count, 1))
        return np.hstack([corner, corner + height * [random.uniform(0.3, 0.5), 1]]).round(1)

    truth = []
    found = []
    for index in range(images):
        people = boxes(random.integers(5))
        visibility = random.choice([1, 1, 0.8, 0.4], len(people))
        truth.append(
            Annotated(f"{index:03}.jpg", xyxy=people, ignore=boxes(random.integers(2)), visibility=visibility)
        )
        near = np.repeat(people, random.integers(3, size=len(people)), axis=0)
        xyxy = np.vstack([near + random.uniform(-3.5, 3.5, near.shape), boxes(random.integers(3))])
        found.append(
            Detections(
                xyxy.round(2),
                (random.random(len(xyxy)) / 2 + (np.arange(len(xyxy)) < len(near)) / 3).round(6),
            )
        )
    return truth, found
