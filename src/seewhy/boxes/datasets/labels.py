"""Reading a data set: recognise the format of its files, read them, and tidy the result."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from seewhy.boxes.datasets.dataset import Annotated, Dataset, Sheet, Skip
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
)
from seewhy.boxes.datasets.pictures import Pictures, absolute, shared_tail
from seewhy.boxes.datasets.tidy import tidy
from seewhy.media.finding import find_files
from seewhy.runtime.errors import BadFile, log, report_skipped
from seewhy.runtime.text import read_head

_BLANK_BYTES = 5  # a byte-order mark and a line end

_Reader = Callable[[Path, Pictures], Iterable[Sheet]]


@dataclass(frozen=True)
class _Format:
    name: str
    suffixes: str
    recognises: Callable[[Path, str], bool]  #: from a file's path and its first characters
    read: _Reader | None  #: of one file; YOLO's are read together
    per_photo: bool = False  #: a file for each photo, of the same stem


#: Of a folder that holds several formats, the first is read.
_FORMATS = (
    _Format("CrowdHuman", ".odgt .jsonl .json", odgt.recognises, odgt.read),
    _Format("COCO", ".json", coco.is_original, coco.read),
    _Format("Pascal VOC", ".xml", voc.recognises, voc.read, per_photo=True),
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


def read_dataset(
    path: Path, classes: Collection[str] | None = None, *, trailing: bool = False, skip: Skip = report_skipped
) -> list[Annotated]:
    """The labelled pictures of a folder or an annotation file, in order of name and frame.

    `classes` names the classes that count as people, in place of the usual ones. The frames after the last
    box of a MOT sequence may be empty or not yet labelled: only `trailing` includes them, as scoring
    needs. `skip` is told of each annotation file that cannot be read.
    """
    dataset = read_labels(path, classes, trailing, skip)
    if why := dataset.why_nobody():
        log.warning("%s: %s", path, why)
    return dataset.pictures


def read_labels(path: Path, classes: Collection[str] | None, trailing: bool, skip: Skip) -> Dataset:
    """`read_dataset`, with what is known of the data set as a whole."""
    sheets = _read_sheets(path, skip)
    if after := sum(sheet.trailing for sheet in sheets):
        log.info(
            "%s: frames after the last box, %s: %d", path, "taken as empty" if trailing else "left out", after
        )
    return tidy([sheet for sheet in sheets if trailing or not sheet.trailing], classes, path)


def list_pictures(path: Path) -> list[Annotated]:
    """The pictures of a data set without their boxes, so that its classes do not matter."""
    return tidy(
        [replace(sheet, boxes=[], size=None) for sheet in _read_sheets(path, report_skipped)], None, path
    ).pictures


def is_annotation_file(path: Path) -> bool:
    """By its suffix, so that a damaged one still gets its reader's message."""
    return path.is_file() and (yolo.is_settings(path) or bool(_formats_by_suffix(path)))


def holds_labels(path: Path) -> bool:
    return not path.is_file() or yolo.is_settings(path) or _format_of(path) is not None


def _read_sheets(path: Path, skip: Skip) -> list[Sheet]:
    pictures = _locate(path)
    kind, files = _annotation_files(path, pictures)
    damaged: list[BadFile] = []
    read = partial(_file_by_file, kind.read) if kind.read else yolo.read_all
    sheets = list(read(files, pictures, damaged.append))
    if damaged and not any(sheet.boxes for sheet in sheets):
        raise damaged[0]
    if not sheets:
        raise BadFile(path, "lists no pictures")
    for error in damaged:
        skip(error)
    return sheets


def _file_by_file(read: _Reader, files: Sequence[Path], pictures: Pictures, skip: Skip) -> list[Sheet]:
    """A bad file is skipped, and a second opinion on the same pictures is passed over."""
    kept: dict[tuple[Path, int | None], tuple[Path, Sheet]] = {}
    repeats = []
    for file in files:
        try:
            sheets = list(read(file, pictures))
        except BadFile as error:
            skip(error)
            continue
        _one_claim_each(sheets)
        new = {(sheet.path or file.parent / sheet.name, sheet.frame): (file, sheet) for sheet in sheets}
        if earlier := next((kept[key][0] for key in new if key in kept), None):
            repeats.append((file, earlier))
        else:
            kept |= new
    if repeats:
        others = f" and {len(repeats) - 1} more" * (len(repeats) > 1)
        note = "%s%s: passed over, as %s labels the same pictures; name the one that you mean"
        log.warning(note, repeats[0][0], others, repeats[0][1])
    lost = [(file, sheet) for file, sheet in kept.values() if not sheet.path]
    if len({(sheet.name, sheet.frame) for _, sheet in lost}) < len(lost):
        for file, sheet in lost:  # with no pictures to tell namesakes apart, their folders must
            sheet.name = (file.parent.relative_to(pictures.folder) / sheet.name).as_posix()
    return [sheet for _, sheet in kept.values()]


def _one_claim_each(sheets: list[Sheet]) -> None:
    """If `a/1.jpg` is there and `b/1.jpg` is missing, the second must not take the first by its stem."""
    claims: dict[tuple[Path, int | None], list[Sheet]] = defaultdict(list)
    for sheet in sheets:
        if sheet.path:
            claims[sheet.path, sheet.frame].append(sheet)
    for (path, _), rivals in claims.items():
        if len(rivals) > 1:
            rivals.sort(key=lambda sheet: -shared_tail(path.parts, PurePosixPath(sheet.name).parts))
            for sheet in rivals[1:]:
                sheet.path = None


def _locate(path: Path) -> Pictures:
    if not path.exists():
        raise BadFile(path, "no such file or folder; name a data set's folder or its annotation file")
    entry = absolute(path)
    return Pictures(entry, yolo.folder_of(entry) if entry.is_file() and yolo.is_settings(entry) else entry)


def _formats_by_suffix(path: Path) -> list[_Format]:
    suffix = path.suffix.lower()
    return [kind for kind in _FORMATS if suffix in kind.suffixes.split()]


def _format_of(path: Path) -> _Format | None:
    kinds = _formats_by_suffix(path)
    head = read_head(path) if kinds else ""
    return next((kind for kind in kinds if kind.recognises(path, head)), None)


def _annotation_files(path: Path, pictures: Pictures) -> tuple[_Format, list[Path]]:
    """The format to read, and its files."""
    if pictures.root.is_file():
        kind = _format_of(pictures.root)
        if not kind and pictures.root.suffix.lower() in (".json", ".xml"):  # its reader can say what is wrong
            kind = next(
                each for each in _formats_by_suffix(pictures.root) if each.name in ("COCO", "Pascal VOC")
            )
        if not kind:
            raise _unrecognised(path)
        return kind, [pictures.root]
    by_format: dict[_Format | None, list[Path]] = defaultdict(list)
    for file in filter(_formats_by_suffix, find_files(pictures.root)):
        by_format[_format_of(file) if os.access(file, os.R_OK) else None].append(file)
    kinds = [kind for kind in _FORMATS if kind in by_format]
    if not kinds:
        raise _unrecognised(
            path, [file for file in by_format[None] if file.suffix.lower() in (".json", ".xml")]
        )
    if len(names := [kind.name for kind in kinds]) > 1:
        log.info(
            "%s: holds %s; reading %s. Name a file or folder for another", path, ", ".join(names), names[0]
        )
    files = by_format[kinds[0]]
    return kinds[0], sorted(files + _unlike_their_fellows(kinds[0], files, by_format[None], pictures))


def _unlike_their_fellows(
    kind: _Format, files: list[Path], others: list[Path], pictures: Pictures
) -> list[Path]:
    """Unrecognised files that are meant as labels, though empty or damaged: their reader must see them."""
    suffix = files[0].suffix.lower()
    folders = {file.parent for file in files}
    others = [file for file in others if file.suffix.lower() == suffix]
    empty = {file for file in others if file.exists() and file.stat().st_size <= _BLANK_BYTES}
    if not kind.per_photo:
        return [file for file in empty if file.parent in folders and suffix != ".txt"]
    return [
        file
        for file in others
        if (file.parent in folders or file in empty) and pictures.described_by(file)[1]
    ]


def _unrecognised(path: Path, tried: Sequence[Path] = ()) -> BadFile:
    names = ", ".join(sorted({kind.name.partition(" (")[0] for kind in _FORMATS}, key=str.lower))
    hint = f"; name a file such as {tried[0].name} to see what is wrong with it" if tried else ""
    return BadFile(path, f"holds no labelled boxes in a known format ({names}){hint}")
