"""Tags as people type them and photo managers keep them: lists in one cell, hierarchies and bookkeeping."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from seewhy.runtime.text import clean
from seewhy.words.collection.annotations import Annotations
from seewhy.words.text.vocabulary import fold

#: The levels of a hierarchical tag, from the top: ("Places", "Italy", "Rome").
TagPath = tuple[str, ...]

#: The parent keyword of the tags that seewhy writes. Photo managers keep and show a parent, whereas they may
#: drop an XMP property of our own. The owner confirms a tag by moving it out from under this.
MACHINE_PARENT = "seewhy machine-made"

# What programs note for themselves, with levels joined by "|". digiKam's `auto` holds its model's guesses.
_BOOKKEEPING = re.compile(
    r"(?i:darktable\|.*|_digikam_internal_tags_.*|_unknown_|geotagged|(color|pick) label \w+|[a-z]+:\w+=.*)"
    r"|auto\|.*|People\|(Unknown|Unconfirmed|Ignored)|iPhoto (Original|Edited|Converted)|[1-5] Star"
)
# darktable's bookkeeping tags, as they look when it exports them without their hierarchy.
_DARKTABLE = re.compile(
    r"darktable|changed|exported|printed|format|style|local-copy|mode|(?:jpe?g|png|tiff?|dng|cr[23]|nef|arw|raf|orf|rw2|pef)"
)
# Parents that Adobe's programs and F-Spot put above keywords that they found.
_IMPORT_PARENTS = {"Imported Keyword Tags", "Imported Tags", "Other Keywords"}

# Text with this many opening brackets is not parsed as JSON, which could nest too deep.
_MAX_BRACKETS = 100
# One quoted item of a Python list, with its comma.
_QUOTED = re.compile(r"""\s*(?:'([^']*)'|"([^"]*)")\s*(?:,|$)""")
# Signs that a tag's slashes separate no levels: it has bars for that, or it is markup or a web address.
_NO_SLASH_LEVELS = re.compile(r"[|<>]|[:\[]/")
# A slash between two levels: any but one after a lone letter (b/w) or between digits (24/7).
_LEVEL_SLASH = re.compile(r"(?<![^\w'][A-Za-z])(?<!^[A-Za-z])/(?!(?<=\d/)\d)")


class PhotoRecord(NamedTuple):
    """What one row or one file says about one photo."""

    file: Path  #: where it is written
    photo: str = ""  #: the name that the file uses for the photo
    tags: tuple[str, ...] = ()
    captions: tuple[str, ...] = ()
    label: str | None = None
    line: int | None = None
    taken: str | None = None
    rejected: tuple[str, ...] = ()  #: from the table of `words export`: words that the owner rejected
    folders: tuple[str, ...] = ()  #: from the same table: words that only name a folder
    annotations: Annotations = Annotations()  #: from a sidecar

    @property
    def has_words(self) -> bool:
        """Whether it gives the photo any tag, caption or folder word."""
        return bool(self.tags or self.captions or self.folders)


@dataclass(frozen=True)
class Keywords:
    """A photo's keywords as its metadata holds them: the owner's, seewhy's and other programs' together."""

    flat: tuple[str, ...] = ()  #: from lists without a hierarchy, which cannot say who made a keyword
    nested: tuple[TagPath, ...] = ()
    confirmed: tuple[str, ...] = ()  #: what the owner confirmed in a library, as `words export` noted it
    rejected: tuple[str, ...] = ()  #: what the owner rejected there

    def __add__(self, other: "Keywords") -> "Keywords":
        return Keywords(
            self.flat + other.flat,
            self.nested + other.nested,
            self.confirmed + other.confirmed,
            self.rejected + other.rejected,
        )

    def owner_paths(self) -> list[TagPath]:
        """Return the owner's keywords, without those of programs and without flat copies of nested ones."""
        nested_levels = {fold(level) for path in self.nested for level in path}
        flat = [
            tag_path(tag) for tag in self.flat if not nested_levels or fold(clean(tag)) not in nested_levels
        ]
        paths = dict.fromkeys((*self.nested, *_without_darktable_tags(flat)))
        return [
            path for path in paths if path and not is_machine_made(path) and not self._is_bookkeeping(path)
        ]

    def machine_made(self) -> set[str]:
        """Return the tags that seewhy wrote."""
        return {path[-1] for path in self.nested if len(path) > 1 and is_machine_made(path)}

    def tags(self) -> tuple[str, ...]:
        """Return every level of the owner's keywords, once."""
        levels = (level for path in self.owner_paths() for level in path)
        return tuple(dict.fromkeys(level for level in levels if level not in _IMPORT_PARENTS))

    def still_rejected(self) -> set[str]:
        """Return the rejected words, folded, except any that the owner has since added again."""
        if not self.rejected:
            return set()
        return set(map(fold, self.rejected)) - set(map(fold, self.tags()))

    def _is_bookkeeping(self, path: TagPath) -> bool:
        text = "|".join(path)
        return text not in self.confirmed and bool(_BOOKKEEPING.fullmatch(text))


def _without_darktable_tags(flat: list[TagPath]) -> list[TagPath]:
    """Drop darktable's own tags, which are ordinary words, if "darktable" and another of them are there."""
    if ("darktable",) not in flat:
        return flat
    others = [path for path in flat if not _DARKTABLE.fullmatch("|".join(path))]
    return others if len(flat) - len(others) > 1 else flat


def is_machine_made(path: TagPath) -> bool:
    """Tell whether a keyword lies under the parent of the tags that seewhy writes."""
    return MACHINE_PARENT in map(fold, path)


def nested_path(item: str, separator: str) -> TagPath:
    """Split an item of a hierarchical list into levels. A machine-made tag is split only from its parent."""
    if item.startswith(MACHINE_PARENT + separator):
        return clean_levels(item.split(separator, maxsplit=1))
    return clean_levels(item.split(separator))


def split_tags(cell: str) -> list[str]:
    """Split a JSON list, a Python list or plain text into tags. Commas separate only if nothing else does."""
    cell = cell.strip()
    if cell.startswith("[") and cell.endswith("]") and cell.count("[") < _MAX_BRACKETS:
        with suppress(ValueError):
            return [str(item) for item in json.loads(cell) if item is not None]
        if "]" not in cell[:-1]:
            cell = cell[1:-1]
    quoted = _quoted_items(cell)
    if quoted:
        return quoted
    separators = r"[;|\r\n\t；]" if re.search(r"[;|；]", cell) else r"[,\r\n\t，、]"
    return [tag.strip() for tag in re.split(separators, cell) if tag.strip()]


def _quoted_items(text: str) -> list[str]:
    """Return the items of text such as `'a', "b"`, or none unless all of it is such items."""
    items = []
    position = 0
    while position < len(text):
        match = _QUOTED.match(text, position)
        if not match:
            return []
        single_quoted, double_quoted = match.groups()
        items.append(single_quoted or double_quoted or "")
        position = match.end()
    return items


def tag_path(tag: str) -> TagPath:
    """Split a tag such as `Places/Italy/Rome` or `Places|Italy|Rome` into its levels."""
    return clean_levels(tag.split("|") if _NO_SLASH_LEVELS.search(tag) else _LEVEL_SLASH.split(tag))


def clean_levels(parts: Iterable[str]) -> tuple[str, ...]:
    """Normalise the spacing and the Unicode of each part, and drop the empty ones."""
    return tuple(level for level in map(clean, parts) if level)


def with_parents(tags: Iterable[str]) -> tuple[str, ...]:
    """Return every level of every tag, once, without the tags that programs keep for themselves."""
    return Keywords(tuple(tags)).tags()
