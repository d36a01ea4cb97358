"""Tags as people type them and photo managers keep them: lists in one cell, hierarchies and bookkeeping."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from seewhy.runtime.text import clean
from seewhy.words.text.vocabulary import fold

TagPath = tuple[str, ...]

#: The parent of the tags that seewhy writes. Photo managers keep a parent, and show it; they may drop a
#: property of ours. Moving a tag out from under it confirms the tag.
MACHINE = "seewhy machine-made"

# What programs note for themselves, with levels joined by "|". digiKam's `auto` holds its model's guesses.
_BOOKKEEPING = re.compile(
    r"(?i:darktable\|.*|_digikam_internal_tags_.*|_unknown_|geotagged|(color|pick) label \w+|[a-z]+:\w+=.*)"
    r"|auto\|.*|People\|(Unknown|Unconfirmed|Ignored)|iPhoto (Original|Edited|Converted)|[1-5] Star"
)
# darktable's own, as it exports them without their hierarchy.
_DARKTABLE = re.compile(
    r"darktable|changed|exported|printed|format|style|local-copy|mode|(?:jpe?g|png|tiff?|dng|cr[23]|nef|arw|raf|orf|rw2|pef)"
)
# Parents that Adobe's programs and F-Spot put above keywords that they found.
_BINS = {"Imported Keyword Tags", "Imported Tags", "Other Keywords"}

_QUOTED = re.compile(r"""\s*(?:'([^']*)'|"([^"]*)")\s*(?:,|$)""")
# A slash separates levels, but not in markup or an address, after a lone letter (b/w), or in a number (24/7).
_NO_SLASH_LEVELS = re.compile(r"[|<>]|[:\[]/")
_LEVEL_SLASH = re.compile(r"(?<![^\w'][A-Za-z])(?<!^[A-Za-z])/(?!(?<=\d/)\d)")


class PhotoRecord(NamedTuple):
    """What a file says about one photo. `photo` is the name that the file uses for it."""

    file: Path
    photo: str = ""
    tags: tuple[str, ...] = ()
    captions: tuple[str, ...] = ()
    label: str | None = None
    line: int | None = None
    taken: str | None = None
    rejected: tuple[str, ...] = ()  # this and `folders` come from the table of `words export`
    folders: tuple[str, ...] = ()


@dataclass(frozen=True)
class Keywords:
    """`nested` keywords are paths from the top. `flat` ones come from lists that cannot say who made them.

    `confirmed` and `rejected` are the owner's verdicts in a library, as `words export` noted them.
    """

    flat: tuple[str, ...] = ()
    nested: tuple[TagPath, ...] = ()
    confirmed: tuple[str, ...] = ()
    rejected: tuple[str, ...] = ()

    def __add__(self, other: "Keywords") -> "Keywords":
        lists = self.flat + other.flat, self.nested + other.nested
        return Keywords(*lists, self.confirmed + other.confirmed, self.rejected + other.rejected)

    def own(self) -> list[TagPath]:
        """The owner's keywords: all but those of programs, and but the flat copies of nested ones."""
        nested = {fold(level) for path in self.nested for level in path}
        flat = [tag_path(tag) for tag in self.flat if not nested or fold(clean(tag)) not in nested]
        if ("darktable",) in flat and sum(bool(_DARKTABLE.fullmatch("|".join(path))) for path in flat) > 1:
            flat = [path for path in flat if not _DARKTABLE.fullmatch("|".join(path))]
        paths = dict.fromkeys((*self.nested, *flat))
        return [
            path
            for path in paths
            if path
            and not is_machine_made(path)
            and ((text := "|".join(path)) in self.confirmed or not _BOOKKEEPING.fullmatch(text))
        ]

    def machine_made(self) -> set[str]:
        return {path[-1] for path in self.nested if len(path) > 1 and is_machine_made(path)}

    def tags(self) -> tuple[str, ...]:
        """Every level of the owner's keywords, once."""
        return tuple(dict.fromkeys(level for path in self.own() for level in path if level not in _BINS))

    def refused(self) -> set[str]:
        """The rejected words, folded, but for any that the owner has since given again."""
        return set(map(fold, self.rejected)) - set(map(fold, self.tags())) if self.rejected else set()


def is_machine_made(path: TagPath) -> bool:
    return MACHINE in map(fold, path)


def nested_path(item: str, separator: str) -> TagPath:
    """An item of a hierarchical list as a path. One of ours has two levels, whatever its word holds."""
    return levels(item.split(separator, 1 if item.startswith(MACHINE + separator) else -1))


def split_tags(cell: str) -> list[str]:
    """The tags in a JSON or Python list, or in text. Commas separate only where nothing else does."""
    cell = cell.strip()
    if cell.startswith("[") and cell.endswith("]") and cell.count("[") < 100:
        with suppress(ValueError):
            return [str(item) for item in json.loads(cell) if item is not None]
        if "]" not in cell[:-1]:
            cell = cell[1:-1]
    if quoted := _quoted_items(cell):
        return quoted
    separators = r"[;|\r\n\t；]" if re.search(r"[;|；]", cell) else r"[,\r\n\t，、]"
    return [tag.strip() for tag in re.split(separators, cell) if tag.strip()]


def _quoted_items(text: str) -> list[str]:
    items = []
    position = 0
    while found := _QUOTED.match(text, position):
        items.append(found[1] or found[2] or "")
        position = found.end()
    return items if position == len(text) else []


def tag_path(tag: str) -> tuple[str, ...]:
    """`Places/Italy/Rome` or `Places|Italy|Rome` as its levels, from the top."""
    return levels(tag.split("|") if _NO_SLASH_LEVELS.search(tag) else _LEVEL_SLASH.split(tag))


def levels(parts: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(None, map(clean, parts)))


def with_parents(tags: Iterable[str]) -> tuple[str, ...]:
    """Every level of every tag, once."""
    return Keywords(tuple(tags)).tags()
