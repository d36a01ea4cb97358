"""The words and the date that a photo carries with it: in a text file beside it, in a sidecar, or inside."""

import os
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from seewhy.media.finding import is_raw, is_video
from seewhy.runtime.errors import BadFile, report_skipped
from seewhy.runtime.text import read_text
from seewhy.words.collection.formats import json_sidecar, text
from seewhy.words.collection.formats.embedded import read_embedded
from seewhy.words.collection.formats.xmp import parse_xmp
from seewhy.words.collection.tags import Keywords, PhotoRecord
from seewhy.words.text.vocabulary import fold


class Carried(NamedTuple):
    """`kind` is that of the source that gave the entry's words. For "embedded", its file is the photo."""

    kind: str
    entry: PhotoRecord
    verdicts: Keywords  # whose `confirmed` and `rejected` came from a library
    taken: str | None


class NearbyWords:
    """Reads photos' words from the given kinds of source. Each folder is listed once, in any letter case."""

    def __init__(self, kinds: Collection[str]) -> None:
        self._kinds = kinds
        self._folders: dict[Path, dict[tuple[str, str], list[str]]] = {}

    def read(self, photo: Path, *, needs_words: bool = True) -> Carried:
        """The first kind of source with any words wins. A sidecar's verdicts and date count in any case."""
        written = self._text(photo) if needs_words and "text" in self._kinds else None
        needs_words &= written is None
        entry, keywords = self._sidecars(photo, is_needed=needs_words and "sidecar" in self._kinds)
        verdicts = keywords if "sidecar" in self._kinds else Keywords()
        if written:
            return Carried("text", written, verdicts, entry.taken)
        if "sidecar" in self._kinds and (entry.tags or entry.captions):
            return Carried("sidecar", entry, verdicts, entry.taken)
        is_read = needs_words and "embedded" in self._kinds and not is_video(photo)
        tags = read_embedded(photo).keywords.tags() if is_read else ()
        return Carried("embedded", PhotoRecord(photo, tags=tags), verdicts, entry.taken)

    def _text(self, photo: Path) -> PhotoRecord | None:
        for path in self._companions(photo, ".txt"):
            try:
                if (entry := text.read(path)).tags or entry.captions:
                    return entry
            except BadFile as error:
                report_skipped(error)
        return None

    def _sidecars(self, photo: Path, is_needed: bool) -> tuple[PhotoRecord, Keywords]:
        """Their words add up, under the name of the first that has any. The first date counts."""
        keywords = Keywords()
        entries = []
        for path in [*self._companions(photo, ".xmp"), *self._companions(photo, ".json")[:1]]:
            try:
                if path.suffix.lower() == ".xmp":
                    found = parse_xmp(read_text(path), path)
                    keywords += found.keywords
                    entries.append(PhotoRecord(path, tags=keywords.tags(), taken=found.taken))
                else:
                    entries.append(json_sidecar.read(path))
            except BadFile as error:
                if is_needed:
                    report_skipped(error)
        if not entries:
            return PhotoRecord(photo), keywords
        first = next((entry.file for entry in entries if entry.tags or entry.captions), photo)
        tags = tuple(dict.fromkeys((*keywords.tags(), *entries[-1].tags)))
        taken = next((entry.taken for entry in entries if entry.taken), None)
        return PhotoRecord(first, tags=tags, captions=entries[-1].captions, taken=taken), keywords

    def _companions(self, photo: Path, suffix: str) -> list[Path]:
        if photo.parent not in self._folders:
            self._folders[photo.parent] = _list_companions(photo.parent)
        if not (listing := self._folders[photo.parent]):
            return []
        keys = (
            json_sidecar.owners(fold(photo.name))
            if suffix == ".json"
            else map(fold, (photo.name, photo.stem))
        )
        names = (name for key in keys for name in listing.get((key, suffix), ()))
        return [photo.with_name(name) for name in dict.fromkeys(names)]


def _list_companions(folder: Path) -> dict[tuple[str, str], list[str]]:
    """Files by their photo and suffix: `a.jpg.xmp` belongs to a.jpg, and `a.xmp` and `a.cr2.xmp` to a."""
    listing = defaultdict(list)
    with suppress(OSError):
        for name in sorted(os.listdir(folder)):  # noqa: PTH208  (a Path for each of a million names is slow)
            stem, _, suffix = name.rpartition(".")
            if (suffix := f".{suffix.lower()}") == ".json":
                listing[json_sidecar.owner(fold(stem)), suffix].append(name)
            elif suffix in (".xmp", ".txt"):
                owner = Path(stem)
                listing[fold(owner.stem if is_raw(owner) else owner.name), suffix].append(name)
    return listing
