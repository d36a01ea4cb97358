"""MOTChallenge: `frame, id, left, top, width, height, flag or score, ...`, with frames from 1."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from seewhy.boxes.datasets import fields
from seewhy.boxes.datasets.dataset import Box, Sheet, corners_of
from seewhy.boxes.datasets.found import Collector, numbered, rounded, track_ids
from seewhy.boxes.datasets.pictures import Pictures, children
from seewhy.boxes.detections import FrameResult
from seewhy.media.finding import is_image, is_video
from seewhy.media.video import seekable_frames, video_header
from seewhy.runtime.errors import BadFile, log
from seewhy.runtime.records import reading
from seewhy.runtime.text import read_lines, read_text

# Since MOT16 the eighth of nine columns is a class. TrackEval forgives a detection of a distractor: a person
# on a vehicle, a static person, a figure, a reflection, and in MOT20 a pram or a cart. It forgives no crowd.
_PEDESTRIAN, _DISTRACTORS, _VEHICLE, _CROWD = 1, {2, 7, 8, 12}, 6, 13
_MOT20 = re.compile(r"MOT[-_ ]?20(?!\d)", re.IGNORECASE)


def recognises(path: Path, head: str) -> bool:
    """Rows with track ids. Detections have none."""
    row = fields.first_numbers(head)
    return len(row) >= 6 and row[0] % 1 == row[1] % 1 == 0 and row[1] >= 0


def is_named_truth(path: Path, head: str) -> bool:
    """Rows in a file named like the truth. They need no ids, and beat a tracker's output beside them."""
    words = {*re.split(r"[\W_]", path.stem.lower()), path.parent.name.lower()}
    return bool(words & {"gt", "truth", "groundtruth"}) and len(fields.first_numbers(head)) >= 6


def read(path: Path, pictures: Pictures) -> Iterator[Sheet]:
    names = path.with_name("labels.txt")
    has_names = names != path and names.is_file()
    classes = dict(enumerate((name for _, name in read_lines(names)), 1)) if has_names else {}
    distractors = _DISTRACTORS | {_VEHICLE} if _is_mot20(path) else _DISTRACTORS
    boxes = defaultdict(list)
    for line, row in fields.number_rows(path, 6):
        with reading(path, line):
            fields.check_length(int(row[0]))
            boxes[fields.frame_index(row[0], 1)].append(_box(row, classes, distractors))
    labelled = max(boxes, default=-1) + 1
    with reading(path):
        sheets = _sequence(path, labelled)
    for index, sheet in sheets.items():
        sheet.boxes = boxes.pop(index, [])
        sheet.image_id = index + 1
        sheet.trailing = index >= labelled
        yield sheet
    if boxes:
        log.warning("%s: labelled frames that the sequence does not have, dropped: %d", path, len(boxes))


def _folder(path: Path) -> Path:
    return path.parent.parent if path.parent.name.lower() == "gt" else path.parent


def _settings(folder: Path) -> dict[str, str]:
    info = folder / "seqinfo.ini"
    return dict(re.findall(r"(?m)^\s*(\w+)\s*=\s*(.*\S)", read_text(info).lower())) if info.is_file() else {}


def _is_mot20(path: Path) -> bool:
    names = path.stem, _folder(path).name, _settings(_folder(path)).get("name", "")
    return any(map(_MOT20.match, names))


def _sequence(path: Path, labelled: int) -> dict[int, Sheet]:
    """A blank sheet for each frame: of the photos in `img1`, of a video, or else up to the last label."""
    settings = _settings(folder := _folder(path))
    video = _video(path, folder)
    places = [folder / name for name in (settings.get("imdir", "img1"), "images", "frames")]
    for place in places if video else [*places, folder]:
        photos = _numbered_photos(place)
        if photos and (place != folder or all(photo.stem[-1].isdecimal() for photo in photos.values())):
            return {index: Sheet(photo.name, photo) for index, photo in photos.items()}
    size = fields.size(settings.get("imwidth"), settings.get("imheight"))
    count = max(labelled, fields.frame_index(settings.get("seqlength", 0)))
    if video:
        with suppress(BadFile):  # its labels can still be scored, and whoever decodes it will name it
            header = video_header(video)
            size = (header.width, header.height)
            count = max(count, seekable_frames(video) or header.frames or 0)
    fields.check_length(count)
    if video:
        return {index: Sheet(video.name, video, [], size, index) for index in range(count)}
    sequence = folder.name if path.stem.lower() == "gt" else path.stem
    return {index: Sheet(f"{sequence}/img1/{index + 1:06}.jpg", None, [], size) for index in range(count)}


def _video(path: Path, folder: Path) -> Path | None:
    videos = [each for place in (folder, folder / "videos") for each in children(place) if is_video(each)]
    own = re.sub(r"[\W_]*gt[\W_]*", "", path.stem.lower())
    for wanted in (own, folder.name.lower(), "video"):
        if named := [video for video in videos if video.stem.lower() == wanted]:
            return named[0]
    if len(videos) > 1:
        raise ValueError(
            f"lies beside {len(videos)} videos; give it the name of its own: {videos[0].stem}.txt"
        )
    return videos[0] if videos else None


def _numbered_photos(folder: Path) -> dict[int, Path]:
    """By the numbers that are their names, if those count from 1 or later; else in their natural order."""
    photos = [photo for photo in children(folder) if is_image(photo)]
    if all(photo.stem.isdecimal() and 0 < int(photo.stem) <= fields.MAX_FRAMES for photo in photos):
        return {int(photo.stem) - 1: photo for photo in photos}
    return dict(
        enumerate(sorted(photos, key=lambda photo: re.sub(r"\d+", lambda n: n[0].zfill(20), photo.name)))
    )


def _box(row: list[float], names: dict[int, str], distractors: set[int]) -> Box:
    """`names` are the classes of CVAT's `labels.txt`, which take the place of MOTChallenge's."""
    corners = corners_of(*row[2:6])
    mark = "flag 0" * (row[6:7] == [0])
    if len(row) != 9 or row[7] < 1:  # ten columns end in world coordinates
        return Box("ignore" if mark else "pedestrian", corners, mark)
    kind = int(row[7])
    visibility = row[8] if row[8] >= 0 else 1
    if names:
        return Box(names.get(kind, str(kind)), corners, mark, visibility)
    if kind == _PEDESTRIAN:
        return Box("ignore" if mark else "pedestrian", corners, mark, visibility)
    if kind in distractors:
        return Box("ignore", corners, f"MOT's class {kind}", mot="distractor")
    return Box("ignore" if kind == _CROWD else str(kind), corners, mark, visibility, mot="object")


def read_results(path: Path, found: Collector) -> None:
    for line, row in fields.number_rows(path, 7):
        with reading(path, line):
            # Trackers of several classes put the class after the score. Ten columns end in world coordinates.
            has_class = len(row) in (8, 9) and row[7] >= 0 and row[7] % 1 == 0
            rows = found.picture("", fields.frame_index(row[0], 1))
            found.add(rows, corners_of(*row[2:6]), row[6], str(int(row[7])) if has_class else "")
    found.has_category_ids = True


def write_results(results: Iterable[FrameResult]) -> Iterator[str]:
    for frame, detections in numbered(results, "MOT"):
        rows = zip(track_ids(detections), rounded(detections, xywh=True), strict=True)
        yield "".join(
            f"{frame},{track},{x},{y},{w},{h},{score:f},-1,-1,-1\n" for track, ((x, y, w, h), score) in rows
        )
