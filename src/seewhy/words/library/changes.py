"""What has changed in a photo folder since it was indexed."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from seewhy.runtime.cache import content_hash
from seewhy.runtime.errors import BadFile, report_skipped
from seewhy.runtime.mapping import map_files
from seewhy.words.collection.reading import Photo


@dataclass(frozen=True, slots=True)
class Record:
    """A row of the table `photos`."""

    id: int
    name: str
    size: int
    modified: int
    content: str
    has_signature: bool = False


@dataclass(frozen=True, slots=True)
class Found:
    """A file of the folder. `record` is the library's photo that it is, if any."""

    photo: Photo
    size: int
    modified: int
    record: Record | None = None

    @property
    def id(self) -> int:
        assert self.record is not None
        return self.record.id


@dataclass
class Changes:
    unchanged: list[Found] = field(default_factory=list)
    moved: list[Found] = field(default_factory=list)  # the same content, under another name or date
    edited: list[Found] = field(default_factory=list)  # the same name, with other content
    new: list[Found] = field(default_factory=list)
    missing: list[Record] = field(default_factory=list)


def compare(records: Sequence[Record], photos: Sequence[Photo]) -> Changes:
    """Pair files with records: by name, size and date; then by content; then by name alone."""
    changes = Changes()
    unpaired = {record.name: record for record in records}
    arrivals = []
    for photo in photos:
        try:
            status = os.stat(photo.path)  # noqa: PTH116 (twice as fast, and there may be a million)
        except OSError as error:
            report_skipped(BadFile(photo.path, error.strerror or "cannot be read"))
            continue
        record = unpaired.get(photo.name)
        if record and (record.size, record.modified) == (status.st_size, status.st_mtime_ns):
            changes.unchanged.append(Found(photo, record.size, record.modified, unpaired.pop(photo.name)))
        else:
            arrivals.append(Found(photo, status.st_size, status.st_mtime_ns))

    same = _pair_by_content(arrivals, unpaired)
    for found in arrivals:
        name = found.photo.name
        record = same.get(name) or unpaired.pop(name, None)
        group = changes.moved if name in same else changes.edited if record else changes.new
        group.append(Found(found.photo, found.size, found.modified, record))
    changes.missing = list(unpaired.values())
    return changes


def _pair_by_content(arrivals: Sequence[Found], unpaired: dict[str, Record]) -> dict[str, Record]:
    """Take from `unpaired` the records whose content has turned up, and return them by their new names."""
    sizes = {record.size for record in unpaired.values()}
    suspects = [found.photo for found in arrivals if found.size in sizes]  # no other file need be read
    contents = {photo.name: content for photo, content in map_files(_content, suspects)}
    same = {
        name: unpaired.pop(name)
        for name, content in contents.items()
        if name in unpaired and unpaired[name].content == content
    }
    names_of = defaultdict(list)
    for name, record in unpaired.items():
        names_of[record.content].append(name)
    for name, content in contents.items():
        if name not in same and names_of.get(content):
            same[name] = unpaired.pop(names_of[content].pop())
    return same


def _content(photo: Photo) -> str:
    return content_hash(photo.path)
