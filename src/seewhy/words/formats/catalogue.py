"""Pairing the entries of metadata files with the photos that they name."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from seewhy.media.finding import is_video
from seewhy.runtime.errors import BadFile, report_skipped
from seewhy.words.formats.entry import Entry
from seewhy.words.formats.names import NameIndex, normal_name

_MOST_NAMED = 20


def pair(entries: Sequence[Entry], root: Path, photos: Collection[str]) -> dict[str, list[Entry]]:
    """Each photo's entries, by its name under `root`. Entries that fit no photo, or several, are reported."""
    folders = {file: _folder(file, root) for file in {entry.file for entry in entries}}
    index = NameIndex(photos, (normal_name(folders[entry.file], entry.photo) for entry in entries))
    paired: dict[str, list[Entry]] = defaultdict(list)
    faults: dict[Path, dict[str, BadFile]] = defaultdict(dict)
    for entry in entries:
        found = index.find(folders[entry.file], entry.photo)
        if len(found) == 1:
            paired[found[0]].append(entry)
        elif entry.photo not in faults[entry.file] and not is_video(Path(entry.photo)):
            faults[entry.file][entry.photo] = BadFile(entry.file, _cause(entry.photo, found), entry.line)
    for file, by_name in faults.items():
        _report(file, list(by_name.values()))
    return paired


def _folder(file: Path, root: Path) -> str:
    folder = Path(os.path.relpath(file.parent, root)).as_posix()
    return "" if folder == "." else folder


def _cause(written: str, found: list[str]) -> str:
    if found:
        return f"{written} could be {found[0]} or {found[1]}; write its folder too"
    return f"there is no photo {written}" if written else "names no photo"


def _report(file: Path, faults: list[BadFile]) -> None:
    for fault in faults[:_MOST_NAMED]:
        report_skipped(fault)
    if len(faults) > _MOST_NAMED:
        report_skipped(BadFile(file, f"{len(faults) - _MOST_NAMED} more of its photos were not found"))
