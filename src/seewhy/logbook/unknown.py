"""Naming what no detector explained: groups by appearance, the owner's names, and the visits that follow.

Appearance is a portrait's vector in the word index. A visit that the owner has not named takes the name of
the most similar one at its camera that they have, if that is similar enough.
"""

from collections.abc import Collection, Sequence
from itertools import groupby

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
            stored = [tables.visits.get(visit) for visit in visits]
            for visit in stored:
                if visit.detected_class != UNKNOWN:
                    raise SeewhyError(
                        f"visit {visit.id}: a detector found it; only unknown visits can be named"
                    )
            if name is None:
                tables.unknown.put(NamedVisit(visit.id, UNKNOWN, Naming.NONE) for visit in stored)
            else:
                name = _spelled(tables, name)
                tables.unknown.put(NamedVisit(visit.id, name, Naming.BY_OWNER) for visit in stored)
        for camera in {visit.camera for visit in stored}:
            with self._store.reading() as tables:
                everyone = {*tables.unknown.unnamed(camera), *tables.unknown.named(camera)}
            self._follow(camera, everyone)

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
        nearest = _nearest(self._words.appearances([visit.id for visit in others]), examples)

        given_names = set(names.values())
        changes = []
        for visit in others:
            if visit.id in nearest:
                name = names.get(nearest[visit.id], UNKNOWN)
            else:  # its portrait has expired, so it keeps its name for as long as the owner keeps to that
                name = visit.name if visit.name in given_names else UNKNOWN
            if name != visit.name:
                changes.append(NamedVisit(visit.id, name, Naming.NONE if name == UNKNOWN else Naming.FOLLOWS))
        if changes:
            with self._store.writing() as tables:
                names = tables.unknown.by_owner(camera)  # who may have named some of them meanwhile
                tables.unknown.put(change for change in changes if change.id not in names)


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


def _nearest(others: Appearances, examples: Appearances) -> dict[int, int]:
    """For each of the `others`, the id of the example that it follows, or 0 if none is similar enough."""
    followed = np.zeros(len(others.visits), int)
    if len(examples.visits):
        for rows in chunks(len(followed)):
            cosines = others.vectors[rows] @ examples.vectors.T
            followed[rows] = np.where(
                cosines.max(axis=1) >= _FOLLOWING, examples.visits[cosines.argmax(axis=1)], 0
            )
    return dict(zip(others.visits.tolist(), followed.tolist(), strict=True))


def _key(name: str) -> str:
    return singularize(class_key(name))


def _spelled(tables: Tables, name: str) -> str:
    """A name as the logbook spells it already, so that "Cars" and "car" are one class."""
    name = clean(name)
    if not class_key(name) or len(name) > _LONGEST_NAME:
        raise SeewhyError(
            f"the name {name!r} will not do; give a word or two, such as car, person or nothing"
        )
    if people_among([name, singularize(name)]):
        return PERSON
    known: Sequence[str] = [NOTHING, UNKNOWN, *all_classes(tables)]
    return next((each for each in known if _key(each) == _key(name)), name)
