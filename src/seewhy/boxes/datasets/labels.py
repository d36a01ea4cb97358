"""Reading ground truth: recognise the format of a data set's files, read them, and clean the result."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from seewhy.boxes.datasets.cleaning import clean_labels
from seewhy.boxes.datasets.dataset import Annotated, Dataset
from seewhy.boxes.datasets.formats import (
    bbgt,
    box_lists,
    caltech,
    coco,
    create_ml,
    cvat,
    idl,
    kitti,
    label_studio,
    labelme,
    mot,
    odgt,
    pascal_text,
    spreadsheet,
    voc,
    yolo,
    yolo_settings,
)
from seewhy.boxes.datasets.pictures import PictureLocator, absolute
from seewhy.boxes.datasets.raw_labels import ImageLabels, OnSkip
from seewhy.media.finding import find_files
from seewhy.media.names import best_claim
from seewhy.runtime.errors import BadFile, log, report_skipped
from seewhy.runtime.text import read_head

# A file of at most this many bytes is empty: a byte-order mark and a line end.
_BLANK_BYTES = 5

_Reader = Callable[[Path, PictureLocator], Iterable[ImageLabels]]


@dataclass(frozen=True)
class _Format:
    """A format of labels."""

    name: str
    suffixes: str  #: separated by spaces
    recognises: Callable[[Path, str], bool]  #: given a file's path and its first characters
    read: _Reader | None  #: reads one file; None for YOLO, whose files are read together
    per_photo: bool = False  #: whether each photo has a file of its own, with the same stem


_COCO = _Format("COCO", ".json", coco.is_original, coco.read)
_VOC = _Format("Pascal VOC", ".xml", voc.recognises, voc.read, per_photo=True)
#: Of a folder that holds several formats, the first in this order is read.
_FORMATS = (
    _Format("CrowdHuman", ".odgt .jsonl .json", odgt.recognises, odgt.read),
    _COCO,
    _VOC,
    _Format("Caltech vbb", ".vbb .txt", caltech.recognises, caltech.read),
    _Format("bbGt", ".txt", bbgt.recognises, bbgt.read, per_photo=True),
    _Format("INRIA text", ".txt", pascal_text.recognises, pascal_text.read, per_photo=True),
    _Format("idl", ".idl", idl.recognises, idl.read),
    _Format("KITTI", ".txt", kitti.recognises, kitti.read, per_photo=True),
    _Format("Open Images or a CSV of boxes", ".csv .tsv .txt", spreadsheet.recognises, spreadsheet.read),
    _Format("RetinaNet or Keras lists", ".csv .txt", box_lists.recognises, box_lists.read),
    _Format("MOT", ".txt .csv", mot.is_named_truth, mot.read),
    _Format("YOLO", ".txt", yolo.recognises, None, per_photo=True),
    _Format("CVAT XML", ".xml", cvat.recognises, cvat.read),
    _Format("labelme", ".json", labelme.recognises, labelme.read, per_photo=True),
    _Format("Label Studio", ".json", label_studio.recognises, label_studio.read),
    _Format("Create ML", ".json", create_ml.recognises, create_ml.read),
    _Format("MOT (not named gt)", ".txt .csv", mot.recognises, mot.read),
    _Format("COCO (from convert)", ".json", coco.recognises, coco.read),
)
#: A file that the user names and no format recognises goes to these, whose readers can say what is wrong.
_FALLBACKS = {".json": _COCO, ".xml": _VOC}


def read_dataset(
    path: Path,
    classes: Collection[str] | None = None,
    *,
    trailing: bool = False,
    skip: OnSkip = report_skipped,
) -> list[Annotated]:
    """Read the labelled pictures of a folder or an annotation file, in order of name and frame.

    `classes` are the values of `--class`; without any, the people are read. The frames after the last
    box of a MOT sequence may be empty or not yet labelled: only `trailing` includes them, as scoring
    needs. `skip` is called with the error of each annotation file that cannot be read.
    """
    dataset = read_labels(path, classes, trailing=trailing, skip=skip)
    reason = dataset.why_nobody()
    if reason:
        log.warning("%s: %s", path, reason)
    return dataset.pictures


def read_labels(path: Path, classes: Collection[str] | None, *, trailing: bool, skip: OnSkip) -> Dataset:
    """Read a data set's pictures together with its class names. The arguments are `read_dataset`'s."""
    images = _read_raw(path, skip)
    trailing_count = sum(image.trailing for image in images)
    if trailing_count:
        treatment = "taken as empty" if trailing else "left out"
        log.info("%s: frames after the last box, %s: %d", path, treatment, trailing_count)
    return clean_labels([image for image in images if trailing or not image.trailing], classes, path)


def list_pictures(path: Path) -> list[Annotated]:
    """List the pictures of a data set without their boxes, so that its classes do not matter."""
    images = [replace(image, boxes=[], size=None) for image in _read_raw(path, report_skipped)]
    return clean_labels(images, None, path).pictures


def is_annotation_file(path: Path) -> bool:
    """Tell by its suffix alone whether a file may hold labels, so that a damaged one reaches its reader."""
    return path.is_file() and (yolo_settings.is_settings(path) or bool(_formats_by_suffix(path)))


def holds_labels(path: Path) -> bool:
    """Tell by its content whether a file holds labels. A folder is taken to."""
    return not path.is_file() or yolo_settings.is_settings(path) or _format_of(path) is not None


def _read_raw(path: Path, skip: OnSkip) -> list[ImageLabels]:
    """Read all the annotation files. Damaged ones are skipped, unless no other has a box."""
    pictures = _locator(path)
    label_format, files = _annotation_files(path, pictures)
    errors: list[BadFile] = []
    if label_format.read:
        images = _read_each(label_format.read, files, pictures, errors.append)
    else:
        images = list(yolo.read_all(files, pictures, errors.append))
    if errors and not any(image.boxes for image in images):
        raise errors[0]
    if not images:
        raise BadFile(path, "lists no pictures")
    for error in errors:
        skip(error)
    _report_ambiguous(path, images, pictures)
    return images


def _read_each(
    read: _Reader, files: Sequence[Path], pictures: PictureLocator, skip: OnSkip
) -> list[ImageLabels]:
    """Read file by file. One that labels a picture which an earlier file labels is passed over whole."""
    images: dict[tuple[Path, int | None], ImageLabels] = {}
    sources: dict[tuple[Path, int | None], Path] = {}
    repeats = []
    for file in files:
        try:
            in_file = list(read(file, pictures))
        except BadFile as error:
            skip(error)
            continue
        _settle_claims(in_file)
        by_picture = {(image.path or file.parent / image.name, image.frame): image for image in in_file}
        earlier = next((sources[key] for key in by_picture if key in sources), None)
        if earlier:
            repeats.append((file, earlier))
        else:
            images |= by_picture
            sources |= dict.fromkeys(by_picture, file)
    if repeats:
        file, earlier = repeats[0]
        others = f" and {len(repeats) - 1} more" if len(repeats) > 1 else ""
        note = "%s%s: passed over, as %s labels the same pictures; name the one that you mean"
        log.warning(note, file, others, earlier)

    missing = {key: image for key, image in images.items() if not image.path}
    has_namesakes = len({(image.name, image.frame) for image in missing.values()}) < len(missing)
    if has_namesakes:  # no paths tell them apart, so each name gets the folder of its annotation file
        for key, image in missing.items():
            image.name = (sources[key].parent.relative_to(pictures.folder) / image.name).as_posix()
    return list(images.values())


def _settle_claims(images: list[ImageLabels]) -> None:
    """Where several names have found one picture, keep it for the best and clear the others' paths.

    If `b/1.jpg` is missing, it must not take `a/1.jpg` by its stem.
    """
    claims: dict[tuple[Path, int | None], list[ImageLabels]] = defaultdict(list)
    for image in images:
        if image.path:
            claims[image.path, image.frame].append(image)
    for (path, _), rivals in claims.items():
        if len(rivals) == 1:
            continue
        best_name = best_claim(path.as_posix(), [image.name for image in rivals])
        owner = next((image for image in rivals if image.name == best_name), None)
        for image in rivals:
            if image is not owner:
                image.path = None


def _report_ambiguous(path: Path, images: Sequence[ImageLabels], pictures: PictureLocator) -> None:
    names = [image.name for image in images if not image.path and image.name in pictures.ambiguous]
    if names:
        note = "%s: names that fit several pictures, and were given none: %d (%s could be %s or %s)"
        log.warning(note, path, len(set(names)), names[0], *pictures.ambiguous[names[0]])


def _locator(path: Path) -> PictureLocator:
    """Make the locator of a data set that is given by its folder, an annotation file or YOLO's settings."""
    if not path.exists():
        raise BadFile(path, "no such file or folder; name a data set's folder or its annotation file")
    path = absolute(path)
    if path.is_file() and yolo_settings.is_settings(path):
        return PictureLocator(path, yolo_settings.dataset_folder(path))
    return PictureLocator(path, path)


def _formats_by_suffix(path: Path) -> list[_Format]:
    suffix = path.suffix.lower()
    return [each for each in _FORMATS if suffix in each.suffixes.split()]


def _format_of(path: Path) -> _Format | None:
    candidates = _formats_by_suffix(path)
    head = read_head(path) if candidates else ""
    return next((each for each in candidates if each.recognises(path, head)), None)


def _annotation_files(path: Path, pictures: PictureLocator) -> tuple[_Format, list[Path]]:
    """Choose the format to read, and list its files."""
    root = pictures.root
    if root.is_file():
        label_format = _format_of(root) or _FALLBACKS.get(root.suffix.lower())
        if not label_format:
            raise _no_known_format(path)
        return label_format, [root]

    by_format: dict[_Format | None, list[Path]] = defaultdict(list)
    for file in find_files(root):
        if _formats_by_suffix(file):
            by_format[_format_of(file) if os.access(file, os.R_OK) else None].append(file)
    unrecognised = by_format[None]
    present = [each for each in _FORMATS if each in by_format]
    if not present:
        raise _no_known_format(path, [file for file in unrecognised if file.suffix.lower() in _FALLBACKS])
    chosen = present[0]
    if len(present) > 1:
        names = ", ".join(each.name for each in present)
        log.info("%s: holds %s; reading %s. Name a file or folder for another", path, names, chosen.name)
    files = by_format[chosen]
    return chosen, sorted(files + _empty_or_damaged(chosen, files, unrecognised, pictures))


def _empty_or_damaged(
    label_format: _Format, files: list[Path], unrecognised: list[Path], pictures: PictureLocator
) -> list[Path]:
    """Pick the unrecognised files that seem to belong with `files`, so that their reader sees them too."""
    suffix = files[0].suffix.lower()
    folders = {file.parent for file in files}
    candidates = [file for file in unrecognised if file.suffix.lower() == suffix]
    empty = {file for file in candidates if file.exists() and file.stat().st_size <= _BLANK_BYTES}
    if not label_format.per_photo:  # an empty .txt could be anything, so it is not taken for labels
        return [file for file in empty if file.parent in folders and suffix != ".txt"]

    def has_photo(file: Path) -> bool:
        _, photo = pictures.photo_of(file)
        return photo is not None

    return [file for file in candidates if (file.parent in folders or file in empty) and has_photo(file)]


def _no_known_format(path: Path, tried: Sequence[Path] = ()) -> BadFile:
    names = ", ".join(sorted({each.name.partition(" (")[0] for each in _FORMATS}, key=str.lower))
    hint = f"; name a file such as {tried[0].name} to see what is wrong with it" if tried else ""
    return BadFile(path, f"holds no labelled boxes in a known format ({names}){hint}")
