"""A library's facts as a query names them: dates, folders, file names, cameras, places and ratings.

`files.py` stores one row of them for each file, and `origins.py` reads those that lie inside the files.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import cast

import numpy as np

from seewhy.runtime.errors import SeewhyError
from seewhy.words.index.query import Fact, Role
from seewhy.words.library import files
from seewhy.words.library.fact_values import mentions_stars, parse_dates, parse_ratings, parse_season
from seewhy.words.library.files import BETWEEN_NAMES, FactColumn, name_key
from seewhy.words.text.folders import is_generic
from seewhy.words.text.vocabulary import is_ordinary

#: The values of a column from one to another, both included.
_Range = tuple[object, object]

#: The kinds of fact that have names in a library, with the role of such a name in a query.
_ROLES: dict[str, Role] = {"folder": "name", "place": "place", "camera": "incidental"}
#: As text, this sorts after any name.
_LAST_CHARACTER = "\U0010ffff"
#: The name of a folder in a tree of dates, such as 2019/07/04.
_MONTH_OR_DAY = re.compile(r"\d\d?")
#: As in "five star hotel", where it is no rating.
_STAR_AS_ADJECTIVE = re.compile(r"(?!1|one).*star", re.IGNORECASE)


@dataclass
class _Named:
    """All the folders, places or cameras of one name."""

    label: str
    ranges: list[_Range] = field(default_factory=list)
    needs_prefix: bool = True  # as does a folder that a camera named


class LibraryFacts:
    """The `Facts` of a library in one state of its file. Names are read when they are first needed."""

    kinds: Collection[str] = ("date", "folder", "name", "camera", "place", "rating")

    def __init__(self, sql: sqlite3.Connection) -> None:
        self._sql = sql

    def named(self, text: str) -> list[Fact]:
        """Return the facts that text is: a date, stars, or the whole name of something in this library."""
        found = []
        dates = parse_dates(text)
        if dates:  # "may" and "march" are words too
            found.append(Fact("date", dates.label, dates.ranges, "name" if text.isalpha() else "filter"))
        season = parse_season(text)
        if season:  # as a name, it also finds what shows that season within the year
            found.append(Fact("date", season.label, season.ranges, "name"))
        ratings = parse_ratings(text) if mentions_stars(text) else None
        if ratings:
            role: Role = "incidental" if _STAR_AS_ADJECTIVE.fullmatch(text) else "filter"
            found.append(Fact("rating", ratings.label, ratings.ranges, role))
        key = name_key(text)
        for kind, role in _ROLES.items():
            named = [each for each in self._with_whole_name(kind, key) if not each.needs_prefix]
            if named:
                found.append(Fact(kind, named[0].label, _ranges_of(named), role))
        file_names = self._file_names(key)
        if file_names:
            found.append(Fact("name", text, file_names, "incidental"))
        return found

    def of_kind(self, kind: str, text: str) -> Fact:
        """Return the fact after a prefix. A name that is not whole stands for those that have its words."""
        if kind == "date":
            dates = parse_dates(text) or parse_season(text)
            if dates is None:
                raise SeewhyError(f'{text!r} is no date; write 2019, 2019-07-04, "July 2019" or 2018..2020')
            return Fact(kind, dates.label, dates.ranges)
        if kind == "rating":
            ratings = parse_ratings(text)
            if ratings is None:
                raise SeewhyError(f"{text!r} is no rating; write 0 to 5, 4+, 2..3 or rejected")
            return Fact(kind, ratings.label, ratings.ranges)
        key = name_key(text.replace("\\", "/").strip("/"))
        if kind == "name":
            return Fact(kind, text, self._file_names(key) or _pattern(key))
        named = self._with_whole_name(kind, key)
        if named:
            return Fact(kind, named[0].label, _ranges_of(named))
        pattern = _pattern(key).replace("[^", "[!")
        named = [
            each for name, each in self._names_of(kind, key).items() if fnmatchcase(f" {name} ", pattern)
        ]
        return Fact(kind, text, _ranges_of(named))

    def items_with(self, fact: Fact) -> np.ndarray:
        """Return the ids of the files that have a fact. Its value is ranges, or a pattern of file names."""
        if isinstance(fact.value, str):
            return files.with_name_like(self._sql, fact.value)
        column = cast(FactColumn, fact.kind)
        ranges = cast(Iterable[_Range], fact.value)
        found = [files.with_fact_between(self._sql, column, low, high) for low, high in ranges]
        return np.concatenate([np.zeros(0, np.int64), *found])

    def notes(self, facts: Sequence[Fact]) -> list[str]:
        """Return notes on the facts that the library does not have, or not yet for every file."""
        notes = [f"no photo has the {fact.kind} {fact.label!r}" for fact in facts if not fact.value]
        if self._unread:
            notes.append(
                f"the cameras, places and ratings of {self._unread} photos are not known yet;"
                " `words index` reads them, without encoding the photos again"
            )
        return notes

    def names(self) -> list[str]:
        """Return the names of the folders, places and cameras."""
        kinds = self._folders, self._places, self._cameras
        labels = (named.label for by_key in kinds for named in by_key.values() if not named.needs_prefix)
        return list(dict.fromkeys(labels))

    def _with_whole_name(self, kind: str, key: str) -> list[_Named]:
        """Return what has exactly this name. A place may also go by another, as Munich does by München."""
        by_key = self._names_of(kind, key)
        keys = [key]
        if kind == "place":
            keys += map(name_key, files.places_also_called(self._sql, key))
        return [by_key[each] for each in dict.fromkeys(keys) if each in by_key]

    def _names_of(self, kind: str, key: str) -> dict[str, _Named]:
        """Return all of one kind by their keys. For a `key` with slashes, folders go by as many levels."""
        if kind == "folder":
            return self._folders_by_levels(key.count("/") + 1) if "/" in key else self._folders
        return self._places if kind == "place" else self._cameras

    def _file_names(self, key: str) -> tuple[_Range, ...]:
        """Return the stored names of the files that have a name, with its suffix or without."""
        return tuple((name, name) for name in files.names_with_stem(self._sql, key))

    @cached_property
    def _unread(self) -> int:
        return files.count_unread_facts(self._sql)

    @cached_property
    def _folders(self) -> dict[str, _Named]:
        return self._folders_by_levels(1)

    def _folders_by_levels(self, count: int) -> dict[str, _Named]:
        """Return the folders by the last `count` levels of their paths. Each holds those below it."""
        by_key: dict[str, _Named] = {}
        for path in self._folder_paths:
            levels = path.split("/")
            if len(levels) >= count:
                label = "/".join(levels[-count:])
                named = by_key.setdefault(name_key(label), _Named(label))
                named.ranges.append((f"{path}/", f"{path}/{_LAST_CHARACTER}"))
                parent = levels[-2] if len(levels) > 1 else ""
                named.needs_prefix &= is_generic(levels[-1], parent) or bool(
                    _MONTH_OR_DAY.fullmatch(levels[-1])
                )
        return by_key

    @cached_property
    def _folder_paths(self) -> list[str]:
        """Every folder that has a file at any depth."""
        paths = set()
        for stored in files.fact_values(self._sql, "folder"):
            path = stored.removesuffix("/")
            while path and path not in paths:
                paths.add(path)
                path, _, _ = path.rpartition("/")
        return sorted(paths)

    @cached_property
    def _places(self) -> dict[str, _Named]:
        places = files.fact_values(self._sql, "place")
        return _by_key({stored: stored.split(BETWEEN_NAMES) for stored in places})

    @cached_property
    def _cameras(self) -> dict[str, _Named]:
        cameras = files.fact_values(self._sql, "camera")
        return _by_key({stored: _camera_names(*stored.split(BETWEEN_NAMES)) for stored in cameras})


def _camera_names(make: str, model: str) -> list[str]:
    """Return what a camera is called: "NIKON CORPORATION", "NIKON", "D70" and "NIKON D70".

    It also goes by its series, as "iPhone", unless that is an ordinary word, as "Galaxy".
    """
    brand, _, _ = make.replace(",", " ").partition(" ")
    if model.lower().startswith(f"{brand.lower()} "):
        model = model[len(brand) :].strip()
    names = [make, brand, model, f"{brand} {model}".strip()]
    series, _, _ = model.partition(" ")
    if series.isalpha() and not is_ordinary(series):
        names.append(series)
    return names


def _by_key(names_by_value: dict[str, list[str]]) -> dict[str, _Named]:
    """Return a column's values by the key of each name that they have."""
    values = defaultdict(list)
    for value, names in names_by_value.items():
        for name in filter(None, dict.fromkeys(names)):
            values[name].append(value)
    by_key: dict[str, _Named] = {}
    for name, of_name in values.items():
        named = by_key.setdefault(name_key(name), _Named(name, needs_prefix=False))
        named.ranges += [(value, value) for value in of_name]
    return by_key


def _ranges_of(named: Iterable[_Named]) -> tuple[_Range, ...]:
    return tuple(dict.fromkeys(each for one in named for each in one.ranges))


def _pattern(key: str) -> str:
    """Return SQLite's GLOB pattern for a name between two spaces.

    With `*` or `?`, the key must fit the whole name. Without, it must be there as whole words or numbers.
    """
    escaped = key.replace("[", "[[]")
    if "*" in key or "?" in key:
        return f" {escaped} "
    before, after = ("[^0-9]" if character.isdigit() else "[^a-z]" for character in (key[:1], key[-1:]))
    return f"*{before}{escaped}{after}*"
