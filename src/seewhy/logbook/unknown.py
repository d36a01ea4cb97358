"""Naming what no detector explained: groups by appearance, the owner's names, and the visits that follow.

Appearance is a portrait's vector in the word index. A visit that the owner has not named takes the name of
the most similar one at its camera that they have, if that is similar enough. Once the portrait of either has
expired, it goes on following the same one.
"""

from collections.abc import Collection, Mapping
from itertools import chain, groupby

import numpy as np
from inflection import singularize

from seewhy.boxes.classes import class_key, people_among
from seewhy.boxes.detections import PERSON
from seewhy.logbook.counts import Row
from seewhy.logbook.queries import all_classes
from seewhy.logbook.store import Tables, VisitStore
from seewhy.logbook.store.visits import NOTHING, NamedVisit, Naming
from seewhy.logbook.words import Appearances, VisitWords
from seewhy.people.wording import UNKNOWN
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.text import clean
from seewhy.words.vectors import chunks

#: The portraits of a group have at least this cosine on average.
_SAME_GROUP = 0.8
#: A visit follows a named one with which it has this cosine.
_FOLLOWING = 0.85
#: The latest so many of a camera's unknown visits are grouped. The earlier ones follow when these are named.
_MOST_GROUPED = 2000
#: A name has at most this many letters.
_LONGEST_NAME = 60


class UnknownVisits:
    """Groups and names a logbook's unknown visits."""

    def __init__(self, store: VisitStore, words: VisitWords) -> None:
        self._store = store
        self._words = words
        words.listeners.append(self._follow_new)

    def groups(self, camera: str) -> list[Row]:
        """A camera's unknown visits in groups that look alike, the largest first, and then the named ones.

        Each row has `camera`, `name`, the ids of its `visits`, latest first, and `alike`, which is False for
        those that have no vectors. A named group's `followers` are those of its visits that only look like
        the ones that the owner named.
        """
        with self._store.reading() as tables:
            number = tables.cameras.named(camera).id
            unnamed = [visit.id for visit in tables.unknown.unnamed(number)]
            named = [visit for visit in tables.unknown.named(number) if visit.name != UNKNOWN]
        described = self._words.appearances(unnamed[:_MOST_GROUPED])
        rows = [_row(camera, UNKNOWN, group) for group in _grouped(described)]
        is_sorted = np.isin(unnamed, described.visits)
        if not is_sorted.all():
            rows.append(_row(camera, UNKNOWN, np.array(unnamed)[~is_sorted].tolist()) | {"alike": False})
        for name, members in groupby(sorted(named, key=lambda visit: visit.name), lambda visit: visit.name):
            visits = list(members)
            followers = [visit.id for visit in visits if visit.naming == Naming.FOLLOWS]
            rows.append(_row(camera, name, [visit.id for visit in visits]) | {"followers": followers})
        return rows

    def name(self, visits: Collection[int], name: str | None) -> None:
        """Say what some unexplained visits are, or with None take that back, and let the like ones follow."""
        with self._store.writing() as tables:
            unexplained = list(chain.from_iterable(tables.unknown.among(visits).values()))
            others = set(visits) - {visit.id for visit in unexplained}
            if others:
                detected = tables.visits.get(min(others))
                raise SeewhyError(
                    f"visit {detected.id}: a detector found it; only unknown visits can be named"
                )
            given = UNKNOWN if name is None else _spelled(tables, name)
            naming = Naming.NONE if name is None else Naming.BY_OWNER
            tables.unknown.put(visit._replace(name=given, naming=naming) for visit in unexplained)
        self.follow_changed(visits)

    def follow_changed(self, visits: Collection[int]) -> None:
        """Let the like visits follow, now that the owner has changed what some visits are taken for."""
        with self._store.reading() as tables:
            cameras = list(tables.unknown.among(visits))
            if not cameras:
                return
            reached = {*visits, *tables.unknown.followers(visits).tolist(), *tables.portraits.all().tolist()}
            by_camera = tables.unknown.among(reached)
        for camera in cameras:
            self._follow(camera, by_camera[camera])

    def _follow_new(self, visits: Collection[int]) -> None:
        """Name those of some newly described visits that look like ones that the owner has named."""
        with self._store.reading() as tables:
            by_camera = tables.unknown.among(visits)
        for camera, unexplained in by_camera.items():
            self._follow(camera, unexplained)

    def _follow(self, camera: int, visits: Collection[NamedVisit]) -> None:
        """Decide anew on those of some visits of a camera that the owner has not named."""
        with self._store.reading() as tables:
            names = tables.unknown.by_owner(camera)
        others = [visit for visit in visits if visit.id not in names]
        examples = self._words.appearances(list(names))
        expired = set(names) - set(examples.visits.tolist())
        nearest = _nearest(self._words.appearances([visit.id for visit in others]), examples)

        followed = []
        for visit in others:
            example = nearest.get(visit.id, visit.example)
            if example is None and visit.example in expired:
                example = visit.example
            followed.append((visit, example))

        with self._store.writing() as tables:
            names = tables.unknown.by_owner(camera)  # which may have changed meanwhile
            decided = ((visit, _following(visit, example, names)) for visit, example in followed)
            tables.unknown.put(new for old, new in decided if new != old and old.id not in names)


def _following(visit: NamedVisit, example: int | None, names: Mapping[int, str]) -> NamedVisit:
    """A visit as it follows an example, given the owner's `names` by the ids of their visits."""
    name = UNKNOWN if example is None else names.get(example, UNKNOWN)
    return NamedVisit(visit.id, name, Naming.NONE if name == UNKNOWN else Naming.FOLLOWS, example)


def _row(camera: str, name: str, visits: list[int]) -> Row:
    return {"camera": camera, "name": name, "visits": visits, "alike": True, "followers": []}


def _grouped(described: Appearances) -> list[list[int]]:
    """The ids of some visits in groups, the largest first, by average-linkage clustering."""
    from scipy.cluster.hierarchy import fcluster, linkage  # SciPy takes 0.4 s, and counting needs none

    if len(described.visits) < 2:
        return [[visit] for visit in described.visits.tolist()]
    cosines = described.vectors @ described.vectors.T
    distances = (1 - cosines[np.triu_indices(len(cosines), 1)]).clip(min=0)
    labels = fcluster(linkage(distances, "average"), 1 - _SAME_GROUP, "distance")
    groups = [described.visits[labels == label].tolist() for label in dict.fromkeys(labels.tolist())]
    return sorted(groups, key=len, reverse=True)


def _nearest(others: Appearances, examples: Appearances) -> dict[int, int | None]:
    """For each of the `others`, the id of the most similar example, or None if none is similar enough."""
    followed = np.zeros(len(others.visits), int)
    if len(examples.visits):
        for rows in chunks(len(followed)):
            cosines = others.vectors[rows] @ examples.vectors.T
            followed[rows] = np.where(
                cosines.max(axis=1) >= _FOLLOWING, examples.visits[cosines.argmax(axis=1)], 0
            )
    pairs = zip(others.visits.tolist(), followed.tolist(), strict=True)
    return {visit: example or None for visit, example in pairs}


def _key(name: str) -> str:
    return singularize(class_key(name))


def _spelled(tables: Tables, name: str) -> str:
    """A name as the logbook spells it already, so that "Cars" and "car" are one class."""
    name = clean(name)
    if not class_key(name) or len(name) > _LONGEST_NAME or "=" in name:  # training would split it there
        raise SeewhyError(
            f"the name {name!r} will not do; give a word or two, such as car, person or nothing"
        )
    for known in [NOTHING, UNKNOWN, *all_classes(tables)]:
        if _key(known) == _key(name):
            return known
    return PERSON if people_among([name, singularize(name)]) else name
