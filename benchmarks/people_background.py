"""Does learning a camera silence a recurring false alarm, and what does that cost in real people?

A poster of a person is planted in a fixed camera's footage, behind whoever passes, and the video is encoded
again. A model learns from the earlier part, and is judged on the later one.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scipy import ndimage

from seewhy import PeopleDetector
from seewhy.boxes.datasets.labels import read_dataset
from seewhy.boxes.detections import Detections
from seewhy.boxes.geometry import covered, heights, iou
from seewhy.media.images import open_image
from seewhy.media.recording import recording
from seewhy.media.video import read_frames, video_header

#: The middle frame of the video `visits`.
HALF = 697
#: Its frames that show the last visitor.
LAST_VISITOR = slice(1250, 1330, 4)
#: The boxes of the posters that are planted in it, one at a time.
POSTERS = {
    "on the wall": (170, 30, 250, 230),
    "small, where visitors pass": (280, 110, 316, 200),
    "half behind the visitors": (350, 20, 426, 210),
    "behind the visitors": (420, 10, 500, 210),
}
#: The box of the poster that is planted in PETS.
BY_THE_PATH = (560, 150, 600, 240)

#: The labelled people (n, 4) of each frame.
Truth = dict[int | None, np.ndarray]
#: Adds a poster to a frame.
Planter = Callable[[np.ndarray], np.ndarray]


def frames(video: Path, part: slice = slice(0, None, 1)) -> Iterator[np.ndarray]:
    """Yield the pixels of a slice of a video's frames."""
    return (each.pixels for each in read_frames(video, part.step or 1, part.start or 0, part.stop))


def planter(data: Path, empty: np.ndarray, box: tuple[int, int, int, int]) -> Planter:
    """Return a function that plants a poster wherever nobody hides it, in each frame's light and noise."""
    photo = read_dataset(data / "inria-train")[0]
    x1, y1, x2, y2 = photo.xyxy[-1].tolist()
    left, top, right, bottom = box
    poster = np.asarray(
        open_image(photo.path).crop((x1, y1 - 10, x2, y2 + 10)).resize((right - left, bottom - top))
    )
    place = np.s_[top:bottom, left:right]

    def plant(frame: np.ndarray) -> np.ndarray:
        frame = frame.copy()
        light = np.median(frame[::8, ::8] / (empty[::8, ::8] + 1), (0, 1))
        change = frame[place] - light * (empty[place] + 1)
        is_clear = ~ndimage.median_filter(np.abs(change).max(2) > 35, 5)
        frame[place][is_clear] = (light * poster + change / 2).clip(0, 255)[is_clear]
        return frame

    return plant


def written(
    path: Path, video: Path, part: slice, plant: Planter = lambda frame: frame, speed: float = 1
) -> Path:
    """Write a slice of a video's frames to `path`, and return that."""
    rate = speed * video_header(video).rate / (part.step or 1)
    with recording(path, rate) as add:
        for index, frame in enumerate(frames(video, part)):
            add(plant(frame), index / rate)
    return path


def labels(folder: Path) -> Truth:
    """Read the labels of a video."""
    return {each.frame: each.xyxy for each in read_dataset(folder)}


def on_people(found: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Return which of the `found` boxes are on one of the `people`."""
    return iou(found, people).max(1, initial=0) >= 0.5


def count_detections(
    detector: PeopleDetector, video: Path, box: tuple[int, ...], truth: Truth
) -> tuple[int, int]:
    """Count the boxes that are mostly on the poster and on no labelled person, and then all the others."""
    poster = np.array([box])
    is_false: list[bool] = []
    for result in detector.detect_video(video):
        found = result.detections.xyxy
        at_poster = (iou(found, poster)[:, 0] > 0.5) | (covered(found, poster)[:, 0] > 0.9)
        is_false.extend(at_poster & ~on_people(found, truth.get(result.frame, np.zeros((0, 4)))))
    false_alarms = sum(is_false)
    return false_alarms, len(is_false) - false_alarms


def compare(
    title: str, plain: PeopleDetector, taught: PeopleDetector, later: Path, box: tuple[int, ...], truth: Truth
) -> None:
    """Print a row of the table: the poster's false alarms and the other detections, before and after."""
    alarms, people = count_detections(plain, later, box, truth)
    left, kept = count_detections(taught, later, box, truth)
    removed = f"{1 - left / alarms:.1%}" if alarms else "-"
    print(
        f"| {title} | {alarms} | {left} | {removed} | {kept} of {people} | {kept / people:.1%} |", flush=True
    )


def posters(data: Path, scratch: Path, plain: PeopleDetector) -> None:
    """Print the table of planted posters."""
    print(
        "| poster | its alarms | left | removed | other detections kept | |\n|---|---:|---:|---:|---:|---:|"
    )
    visits = data / "visits/video.mp4"
    earlier = scratch / "earlier.mp4"
    later = scratch / "later.mp4"
    for title, box in POSTERS.items():
        plant = planter(data, np.median(list(frames(visits, slice(0, 40, 4))), 0), box)
        taught = plain.train(footage=written(earlier, visits, slice(0, HALF, 2), plant))
        compare(
            f"visits: {title}", plain, taught, written(later, visits, slice(HALF, None, 3), plant), box, {}
        )
    train = data / "pets-train/video.mp4"
    test = data / "pets-test/video.mp4"
    plant = planter(data, np.median(list(frames(train, slice(0, None, 12))), 0), BY_THE_PATH)
    # At its own speed, it lasts less than the minute that learning needs.
    taught = plain.train(footage=written(earlier, train, slice(0, None), plant, speed=0.5))
    compare(
        "PETS: by the path",
        plain,
        taught,
        written(later, test, slice(0, None), plant),
        BY_THE_PATH,
        labels(test.parent),
    )


def last_visitor(data: Path, scratch: Path, plain: PeopleDetector) -> None:
    """Print how often a man is still found whose light shirt and dark trousers match the wall and floor."""
    visits = data / "visits/video.mp4"
    detectors = {
        "nothing": plain,
        "the first 4 s": plain.train(background=written(scratch / "empty.mp4", visits, slice(0, 40))),
    }
    print("\n| taught | frames in which the last visitor is found |\n|---|---:|")
    for title, detector in detectors.items():
        found = detector.detect(list(frames(visits, LAST_VISITOR)))
        print(f"| {title} | {sum(len(each) > 0 for each in found)} of {len(found)} |", flush=True)


def heights_by_place(data: Path, plain: PeopleDetector) -> None:
    """Print the best that a limit on heights could do, with a plane fitted to the true detections."""
    print("\n| camera | limit | false alarms removed | people lost |\n|---|---:|---:|---:|")
    for name in ("pets-train", "adl-train"):
        truth = labels(data / name)
        found: dict[int, Detections] = {
            each.frame: each.detections for each in plain.detect_video(data / name / "video.mp4", 4)
        }
        boxes = np.concatenate([each.xyxy for each in found.values()])
        is_true = np.concatenate([on_people(each.xyxy, truth[frame]) for frame, each in found.items()])
        feet = np.column_stack([np.ones(len(boxes)), boxes[:, 3], boxes[:, ::2].mean(1)])
        expected = feet @ np.linalg.lstsq(feet[is_true], heights(boxes)[is_true])[0]
        for limit in (1.3, 1.5):
            is_odd = np.abs(np.log(heights(boxes) / expected.clip(1))) > np.log(limit)
            cells = (f"{is_odd[which].sum()} of {which.sum()}" for which in (~is_true, is_true))
            print(f"| {name} | {limit}× | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="fast")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments = parser.parse_args()
    people = arguments.data / "people"
    plain = PeopleDetector.load(arguments.model)
    with tempfile.TemporaryDirectory() as folder:
        posters(people, Path(folder), plain)
        last_visitor(people, Path(folder), plain)
    heights_by_place(people, plain)
