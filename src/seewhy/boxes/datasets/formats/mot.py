"""MOTChallenge: `frame, id, left, top, width, height, flag or score, ...`, with frames from 1.

Since MOT16, a row of labels has nine columns, and ends in a class and a visible fraction. A row of ten
columns ends in world coordinates instead.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.corners import from_xywh
from seewhy.boxes.datasets.number_rows import first_number_row, read_number_rows
from seewhy.boxes.datasets.pictures import PictureLocator, children
from seewhy.boxes.datasets.raw_labels import Box, ImageLabels
from seewhy.boxes.datasets.result_rows import result_rows, with_frame_numbers
from seewhy.boxes.datasets.results_builder import ResultsBuilder
from seewhy.boxes.detections import FrameResult
from seewhy.media.finding import is_image, is_video
from seewhy.media.video import seekable_frames, video_header
from seewhy.runtime.errors import BadFile, log
from seewhy.runtime.records import reading
from seewhy.runtime.text import read_lines, read_text

# MOTChallenge's class ids.
_PEDESTRIAN = 1
_CROWD = 13
# TrackEval ignores a detection of these: a person on a vehicle, a static person, a figure, a reflection.
_DISTRACTORS = {2, 7, 8, 12}
# In MOT20 it also ignores one of a pram or a cart.
_MOT20_DISTRACTORS = _DISTRACTORS | {6}

_MOT20 = re.compile(r"MOT[-_ ]?20(?!\d)", re.IGNORECASE)


def recognises(path: Path, head: str) -> bool:
    """Tell whether a file's rows begin with a frame and a track id. Detections have -1 for the id."""
    row = first_number_row(head)
    if len(row) < 6:
        return False
    frame, track_id, *_ = row
    return frame % 1 == 0 and track_id % 1 == 0 and track_id >= 0


def is_named_truth(path: Path, head: str) -> bool:
    """Tell whether a file has MOT's rows and a name like `gt.txt`, which makes it labels even without ids."""
    words = {*re.split(r"[\W_]", path.stem.lower()), path.parent.name.lower()}
    return bool(words & {"gt", "truth", "groundtruth"}) and len(first_number_row(head)) >= 6


def read(path: Path, pictures: PictureLocator) -> Iterator[ImageLabels]:
    """Yield the labels of every frame of the file's sequence, empty ones too."""
    class_names = _cvat_class_names(path)
    distractors = _MOT20_DISTRACTORS if _is_mot20(path) else _DISTRACTORS
    boxes = defaultdict(list)
    for line, (frame, _track_id, *values) in read_number_rows(path, 6):
        with reading(path, line):
            fields.check_length(int(frame))
            boxes[fields.frame_index(frame, first=1)].append(_box(values, class_names, distractors))
    labelled_count = max(boxes, default=-1) + 1
    with reading(path):
        images = _frames_without_boxes(path, labelled_count)
    for index, image in images.items():
        image.boxes = boxes.pop(index, [])
        image.image_id = index + 1
        image.trailing = index >= labelled_count
        yield image
    if boxes:
        log.warning("%s: labelled frames that the sequence does not have, dropped: %d", path, len(boxes))


def _cvat_class_names(path: Path) -> dict[int, str]:
    """Read the classes by id from the `labels.txt` that CVAT exports beside the labels, if there is one."""
    names_file = path.with_name("labels.txt")
    if names_file == path or not names_file.is_file():
        return {}
    return dict(enumerate((name for _, name in read_lines(names_file)), 1))


def _box(values: list[float], class_names: dict[int, str], distractors: set[int]) -> Box:
    """Make a box from the columns after a row's id. Any `class_names` take the place of MOTChallenge's."""
    left, top, width, height, *rest = values
    corners = from_xywh(left, top, width, height)
    is_ignored = rest[:1] == [0]  # the flag, if the row has one
    ignore_flag = "flag 0" if is_ignored else ""
    person_label = "ignore" if is_ignored else "pedestrian"
    if len(rest) != 3:  # only rows of nine columns have a class and a visibility
        return Box(person_label, corners, ignore_flag)
    _, class_number, visibility = rest
    if class_number < 1:
        return Box(person_label, corners, ignore_flag)
    class_id = int(class_number)
    if visibility < 0:  # not known
        visibility = 1
    if class_names:
        return Box(class_names.get(class_id, str(class_id)), corners, ignore_flag, visibility)
    if class_id == _PEDESTRIAN:
        return Box(person_label, corners, ignore_flag, visibility)
    if class_id in distractors:
        return Box("ignore", corners, f"MOT's class {class_id}", mot_role="distractor")
    label = "ignore" if class_id == _CROWD else str(class_id)
    return Box(label, corners, ignore_flag, visibility, mot_role="object")


def _sequence_folder(path: Path) -> Path:
    return path.parent.parent if path.parent.name.lower() == "gt" else path.parent


def _sequence_info(folder: Path) -> dict[str, str]:
    """Read the settings in a sequence's `seqinfo.ini`, in lower case, if it has one."""
    file = folder / "seqinfo.ini"
    if not file.is_file():
        return {}
    return dict(re.findall(r"(?m)^\s*(\w+)\s*=\s*(.*\S)", read_text(file).lower()))


def _is_mot20(path: Path) -> bool:
    folder = _sequence_folder(path)
    names = (path.stem, folder.name, _sequence_info(folder).get("name", ""))
    return any(_MOT20.match(name) for name in names)


def _frames_without_boxes(path: Path, labelled_count: int) -> dict[int, ImageLabels]:
    """List a sequence's frames by index: the photos in `img1`, a video's, or else up to the last label."""
    folder = _sequence_folder(path)
    info = _sequence_info(folder)
    video = _find_video(path, folder)
    photos = _find_photos(folder, info.get("imdir", "img1"), has_video=video is not None)
    if photos:
        return {index: ImageLabels(photo.name, photo) for index, photo in photos.items()}

    size = fields.size(info.get("imwidth"), info.get("imheight"))
    count = max(labelled_count, fields.frame_index(info.get("seqlength", 0)))
    if video:
        with suppress(BadFile):  # its labels can still be scored, and whoever decodes it will report it
            header = video_header(video)
            size = (header.width, header.height)
            count = max(count, seekable_frames(video) or header.frames or 0)
    fields.check_length(count)
    if video:
        return {index: ImageLabels(video.name, video, size=size, frame=index) for index in range(count)}
    sequence = folder.name if path.stem.lower() == "gt" else path.stem
    return {
        index: ImageLabels(f"{sequence}/img1/{index + 1:06}.jpg", None, size=size) for index in range(count)
    }


def _find_video(path: Path, folder: Path) -> Path | None:
    """Find a sequence's video: one named like the label file, like its folder or "video", or the only one."""
    videos = [file for file in children(folder) + children(folder / "videos") if is_video(file)]
    label_stem = re.sub(r"[\W_]*gt[\W_]*", "", path.stem.lower())
    for wanted in (label_stem, folder.name.lower(), "video"):
        for video in videos:
            if video.stem.lower() == wanted:
                return video
    if len(videos) > 1:
        raise ValueError(
            f"lies beside {len(videos)} videos; give it the name of its own: {videos[0].stem}.txt"
        )
    return videos[0] if videos else None


def _find_photos(folder: Path, image_folder: str, has_video: bool) -> dict[int, Path]:
    """Find a sequence's photos by frame index. Those beside the labels count only if they are numbered."""
    for name in (image_folder, "images", "frames"):
        photos = _numbered_photos(folder / name)
        if photos:
            return photos
    photos = {} if has_video else _numbered_photos(folder)
    return photos if all(photo.stem[-1].isdecimal() for photo in photos.values()) else {}


def _numbered_photos(folder: Path) -> dict[int, Path]:
    """Index a folder's photos by their names if those are numbers from 1, and else in natural order."""
    photos = [photo for photo in children(folder) if is_image(photo)]
    if all(photo.stem.isdecimal() and 0 < int(photo.stem) <= fields.MAX_FRAMES for photo in photos):
        return {int(photo.stem) - 1: photo for photo in photos}
    return dict(enumerate(sorted(photos, key=_natural_order)))


def _natural_order(photo: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), photo.name)


def read_results(path: Path, builder: ResultsBuilder) -> None:
    """Add the detections of one sequence to `builder`."""
    for line, (frame, _track_id, left, top, width, height, score, *rest) in read_number_rows(path, 7):
        with reading(path, line):
            # Trackers of several classes put the class after the score.
            has_class = len(rest) in (1, 2) and rest[0] >= 0 and rest[0] % 1 == 0
            label = str(int(rest[0])) if has_class else ""
            picture = builder.picture("", fields.frame_index(frame, first=1))
            builder.add(picture, from_xywh(left, top, width, height), score, label)
    builder.has_category_ids = True


def write_results(results: Iterable[FrameResult]) -> Iterator[str]:
    """Yield the rows of each frame of one video, or of each photo."""
    for frame, detections in with_frame_numbers(results, "MOT"):
        lines = []
        for row in result_rows(detections, xywh=True):
            left, top, width, height = row.box
            lines.append(f"{frame},{row.track_id},{left},{top},{width},{height},{row.score:f},-1,-1,-1\n")
        yield "".join(lines)
