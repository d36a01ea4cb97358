"""What has changed in a photo folder since it was indexed."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from seewhy.runtime.cache import content_hash
from seewhy.runtime.errors import BadFile, report_skipped
from seewhy.runtime.mapping import map_files
from seewhy.words.collection.reading import Photo
from seewhy.words.library.files import Record


@dataclass(frozen=True, slots=True)
class Found:
    """A file that is in the folder now."""

    photo: Photo
    size: int  # bytes
    modified: int  # nanoseconds since 1970
    record: Record | None = None  # the library's file that it is, unless it is new

    @property
    def id(self) -> int:
        """The id in the library of a file that is not new."""
        assert self.record is not None
        return self.record.id


@dataclass
class Changes:
    """The files of a folder and of its library, by what has happened to each."""

    unchanged: list[Found] = field(default_factory=list)
    moved: list[Found] = field(default_factory=list)  # the same content, under another name or date
    edited: list[Found] = field(default_factory=list)  # the same name, with other content
    new: list[Found] = field(default_factory=list)
    missing: list[Record] = field(default_factory=list)

    @property
    def found(self) -> tuple[list[Found], ...]:
        """The lists of the files that are in the folder."""
        return self.unchanged, self.moved, self.edited, self.new

    def photos(self) -> tuple[Photo, ...]:
        """Return the files that are in the folder, by name."""
        photos = (found.photo for of_one_kind in self.found for found in of_one_kind)
        return tuple(sorted(photos, key=lambda photo: photo.name))


def compare(records: Sequence[Record], photos: Sequence[Photo]) -> Changes:
    """Pair a folder's files with a library's: by name, size and date; then by content; then by name alone."""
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

    same_content = _pair_by_content(arrivals, unpaired)
    for found in arrivals:
        name = found.photo.name
        if name in same_content:
            changes.moved.append(replace(found, record=same_content[name]))
        elif name in unpaired:
            changes.edited.append(replace(found, record=unpaired.pop(name)))
        else:
            changes.new.append(found)
    changes.missing = list(unpaired.values())
    return changes


def _pair_by_content(arrivals: Sequence[Found], unpaired: dict[str, Record]) -> dict[str, Record]:
    """Take from `unpaired` the records whose content has turned up, and return them by their new names."""
    sizes = {record.size for record in unpaired.values()}
    suspects = [found.photo for found in arrivals if found.size in sizes]  # no other file need be read
    contents = {photo.name: content for photo, content in map_files(_content, suspects)}

    # A file that was only touched keeps its own record, even if it has copies.
    paired = {}
    for name, content in contents.items():
        if name in unpaired and unpaired[name].content == content:
            paired[name] = unpaired.pop(name)

    # Copies that move together keep their order, and so each its own record.
    old_names = defaultdict(list)
    for name, record in sorted(unpaired.items()):
        old_names[record.content].append(name)
    for name, content in contents.items():
        if name not in paired and old_names.get(content):
            paired[name] = unpaired.pop(old_names[content].pop(0))
    return paired


def _content(photo: Photo) -> str:
    return content_hash(photo.path)
