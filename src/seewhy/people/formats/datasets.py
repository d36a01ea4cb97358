"""Reading a data set: recognise the format of its files, read them, and tidy the result."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from seewhy.media.finding import find_files
from seewhy.people.dataset import Annotated
from seewhy.people.formats import coco, mot
from seewhy.people.formats.pictures import Pictures
from seewhy.people.formats.sheets import Sheet
from seewhy.people.formats.tidy import tidy
from seewhy.runtime.errors import BadFile, log, report_skipped
from seewhy.runtime.text import read_head


@dataclass(frozen=True)
class _Format:
    name: str
    suffixes: tuple[str, ...]
    recognises: Callable[[Path, str], bool]  #: from a file's path and its first characters
    read: Callable[[Path, Pictures], Iterable[Sheet]]


#: Of a folder that holds several formats, the first is read.
_FORMATS = (
    _Format("COCO", (".json",), coco.recognises, coco.read),
    _Format("MOT", (".txt", ".csv"), mot.recognises, mot.read),
)


def read_dataset(path: Path, classes: Collection[str] | None = None) -> list[Annotated]:
    """The labelled pictures of a folder or an annotation file, in order of name and frame.

    `classes` names the classes that count as people, in place of the usual ones.
    """
    pictures = Pictures(path)
    kind, files = _annotation_files(path, pictures.root)
    sheets = _read_all(kind, files, pictures)
    if not sheets:
        raise BadFile(path, f"is {kind.name}, but lists no pictures")
    return tidy(sheets, classes, path)


def is_annotation_file(path: Path) -> bool:
    return path.is_file() and _format_of(path) is not None


def _format_of(path: Path) -> _Format | None:
    kinds = [kind for kind in _FORMATS if path.suffix.lower() in kind.suffixes]
    head = read_head(path) if kinds else ""
    return next((kind for kind in kinds if kind.recognises(path, head)), None)


def _annotation_files(path: Path, root: Path) -> tuple[_Format, list[Path]]:
    if not path.exists():
        raise BadFile(path, "no such file or folder; name a data set's folder or its annotation file")
    by_format: dict[_Format | None, list[Path]] = {}
    for file in find_files(root) if root.is_dir() else [root]:
        by_format.setdefault(_format_of(file), []).append(file)
    kinds = [kind for kind in _FORMATS if kind in by_format]
    if not kinds:
        names = ", ".join(kind.name for kind in _FORMATS)
        raise BadFile(path, f"holds no labelled boxes in a known format ({names})")
    return kinds[0], by_format[kinds[0]]


def _read_all(kind: _Format, files: list[Path], pictures: Pictures) -> list[Sheet]:
    """The sheets of all files. A bad file is skipped, and so is a second opinion on the same pictures."""
    sheets: list[Sheet] = []
    labelled: dict[tuple[Path | str, int | None], Path] = {}
    errors = []
    for file in files:
        try:
            new = list(kind.read(file, pictures))
        except BadFile as error:
            errors.append(error)
            continue
        keys = [(sheet.path or sheet.name, sheet.frame) for sheet in new]
        if earlier := next((labelled[key] for key in keys if key in labelled), None):
            log.warning(
                "%s: passed over, as %s labels the same pictures; name it to use it", file, earlier.name
            )
        else:
            labelled.update(dict.fromkeys(keys, file))
            sheets += new
    if errors and not sheets:
        raise errors[0]
    for skipped in errors:
        report_skipped(skipped)
    return sheets
