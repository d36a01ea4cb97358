"""Reading the words and the date that lie with one photo: in a text file, in a sidecar, or inside it."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from seewhy.media.finding import is_raw
from seewhy.runtime.errors import BadFile, report_skipped
from seewhy.runtime.text import read_text
from seewhy.words.collection.annotations import Annotations, first_annotations
from seewhy.words.collection.formats import json_sidecar, text
from seewhy.words.collection.formats.embedded import read_embedded
from seewhy.words.collection.formats.sidecar import is_video_beside_picture
from seewhy.words.collection.formats.xmp import parse_xmp
from seewhy.words.collection.tags import Keywords, PhotoRecord
from seewhy.words.text.vocabulary import fold

# The names of a folder's sidecars and text files, by the folded name of their photo and their own suffix.
_Listing = dict[tuple[str, str], list[str]]


class NearbyRecord(NamedTuple):
    """What was read beside and inside one photo."""

    kind: str  #: the kind of source that gave the words, one of `SOURCES`
    record: PhotoRecord  #: the words; for "embedded", its file is the photo
    verdicts: Keywords  #: the sidecars' keywords, which note the words that the owner confirmed or rejected
    taken: str | None  #: the date in a sidecar
    annotations: Annotations  #: the rating and the position in a sidecar


class NearbyWords:
    """Reads photos' words from the given kinds of source. Each folder is listed only once."""

    def __init__(self, kinds: Collection[str]) -> None:
        self._kinds = kinds
        self._listings: dict[Path, _Listing] = {}

    def read(self, photo: Path, *, needs_words: bool = True) -> NearbyRecord:
        """Read a photo's words from the first kind of source that has any.

        Its sidecars are read even without `needs_words`, for their verdicts and their date.
        """
        from_text = self._read_text_file(photo) if needs_words and "text" in self._kinds else None
        lacks_words = needs_words and from_text is None
        uses_sidecars = "sidecar" in self._kinds
        from_sidecars, keywords = self._read_sidecars(photo, report_errors=lacks_words and uses_sidecars)
        verdicts = keywords if uses_sidecars else Keywords()
        taken = from_sidecars.taken
        annotations = from_sidecars.annotations
        if from_text:
            return NearbyRecord("text", from_text, verdicts, taken, annotations)
        if uses_sidecars and from_sidecars.has_words:
            return NearbyRecord("sidecar", from_sidecars, verdicts, taken, annotations)
        tags: tuple[str, ...] = ()
        if lacks_words and "embedded" in self._kinds:
            tags = read_embedded(photo).keywords.tags()
        return NearbyRecord("embedded", PhotoRecord(photo, tags=tags), verdicts, taken, annotations)

    def _read_text_file(self, photo: Path) -> PhotoRecord | None:
        for path in self._companions(photo, ".txt"):
            try:
                record = text.read(path)
            except BadFile as error:
                report_skipped(error)
                continue
            if record.has_words:
                return record
        return None

    def _read_sidecars(self, photo: Path, report_errors: bool) -> tuple[PhotoRecord, Keywords]:
        """Merge a photo's XMP sidecars and its JSON one. Also return the XMP keywords as they were read.

        The words add up, under the name of the first file that has any. The first date counts.
        """
        keywords = Keywords()
        records = []
        for path in [*self._companions(photo, ".xmp"), *self._companions(photo, ".json")[:1]]:
            try:
                if path.suffix.lower() == ".xmp":
                    metadata = parse_xmp(read_text(path), path)
                    keywords += metadata.keywords
                    record = PhotoRecord(path, tags=keywords.tags(), taken=metadata.taken)
                    records.append(record._replace(annotations=metadata.annotations))
                else:
                    records.append(json_sidecar.read(path))
            except BadFile as error:
                if report_errors:
                    report_skipped(error)
        if not records:
            return PhotoRecord(photo), keywords
        last = records[-1]  # the JSON sidecar, if there is one
        merged = PhotoRecord(
            file=next((record.file for record in records if record.has_words), photo),
            tags=tuple(dict.fromkeys((*keywords.tags(), *last.tags))),
            captions=last.captions,
            taken=next((record.taken for record in records if record.taken), None),
            annotations=first_annotations(record.annotations for record in records),
        )
        return merged, keywords

    def _companions(self, photo: Path, suffix: str) -> list[Path]:
        """List the files with this suffix that belong to a photo, in any letter case, the likeliest first."""
        if photo.parent not in self._listings:
            self._listings[photo.parent] = _list_companions(photo.parent)
        listing = self._listings[photo.parent]
        if not listing:
            return []
        keys: Iterable[str]
        if suffix == ".json":
            keys = json_sidecar.keys_of_photo(fold(photo.name))
        elif suffix == ".xmp" and is_video_beside_picture(photo):
            keys = (fold(photo.name),)
        else:
            keys = (fold(photo.name), fold(photo.stem))
        names = (name for key in keys for name in listing.get((key, suffix), ()))
        return [photo.with_name(name) for name in dict.fromkeys(names)]


def _list_companions(folder: Path) -> _Listing:
    """Index a folder's files by photo: `a.jpg.xmp` belongs to "a.jpg", and `a.xmp` and `a.cr2.xmp` to "a"."""
    listing = defaultdict(list)
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):  # noqa: PTH208  (a Path for each of a million names is slow)
            stem, _, extension = name.rpartition(".")
            suffix = f".{extension.lower()}"
            if suffix == ".json":
                listing[json_sidecar.key_of_sidecar(fold(stem)), suffix].append(name)
            elif suffix in (".xmp", ".txt"):
                photo = Path(stem)
                listing[fold(photo.stem if is_raw(photo) else photo.name), suffix].append(name)
    return listing
