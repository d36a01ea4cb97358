"""A library's photos as lists to show: a search's results, and those of a topic, a folder or a month."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from seewhy.runtime.database import decode_path, encode_path, id_list
from seewhy.words.library.search import Ranking, Searcher, Snapshot, Source

_PHOTOS = "items LEFT JOIN details ON photo = id"
_DATE = (
    "coalesce(dated, taken, datetime(modified / 1000000000, 'unixepoch', 'localtime'), '0000-01-01 00:00:00')"
)
_IDS_A_STATEMENT = 5000
_LEAST_OF_TOPIC = 0.25  # a photo has at least this share of what the best ones have of a topic's words


class Entry(NamedTuple):
    """A photo in a list. `date` is when it was `taken`, or failing that when its file was changed."""

    id: int
    file: str
    content: str
    bytes: int
    date: str
    taken: bool
    width: int | None
    height: int | None
    time: float | None  # the second in a video
    score: float = 1.0
    source: Source = "predicted"  # who says that the list's one word fits


@dataclass(frozen=True)
class Results:
    """A `Ranking` whose photos are entries."""

    photos: list[Entry]
    total: int
    words: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    answered: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Scope:
    """The photos within a `folder` of the library, of a `date` such as "2019", "2019-07" or "2019-07-04"."""

    folder: str = ""
    date: str = ""

    def where(self) -> tuple[str, tuple[object, ...]]:
        """A condition in SQL, with its values."""
        conditions = ["1"]
        values = list[object]()
        if self.folder:
            conditions.append("path >= ? AND path < ?")
            values += [encode_path(self.folder + end) for end in "/0"]  # "0" follows "/"
        if self.date:
            conditions.append(f"substr({_DATE}, 1, ?) = ?")
            values += [len(self.date), self.date]
        return " AND ".join(conditions), tuple(values)

    def photos(self, state: Snapshot) -> np.ndarray | None:
        """Their ids, or None for all."""
        where, values = self.where()
        return id_list(state.sql, f"SELECT id FROM {_PHOTOS} WHERE {where}", *values) if values else None


class Overview(NamedTuple):
    """`words` are all, and `learned` the model's, the most used first. An `open` model knows any word."""

    photos: int = 0
    words: Sequence[str] = ()
    learned: Sequence[str] = ()
    topics: Sequence[Sequence[str]] = ()
    open: bool = False


class Shelf(NamedTuple):
    """A folder or a month. A `nested` folder holds other folders."""

    name: str
    total: int
    cover: Entry
    nested: bool = False


def overview(state: Snapshot) -> Overview:
    lexicon = state.lexicon()
    return Overview(
        int(state.present.sum()) - len(state.videos),
        lexicon.words,
        list(state.learned),
        topics(state),
        lexicon.is_open,
    )


def entries(state: Snapshot, photos: Iterable[int], word: str | None = None) -> list[Entry]:
    """In the order given, without those that have left the library."""
    ids = [int(photo) for photo in photos if state.has(photo)]
    found = {}
    columns = f"id, path, content, size, {_DATE}, coalesce(dated, taken), width, height, time"
    for start in range(0, len(ids), _IDS_A_STATEMENT):
        some = ",".join(map(str, ids[start : start + _IDS_A_STATEMENT]))
        for photo, path, content, size, date, taken, *rest in state.sql.execute(
            f"SELECT {columns} FROM {_PHOTOS} WHERE id IN ({some})"
        ):
            found[photo] = Entry(photo, decode_path(path), content, size, date, bool(taken), *rest)
    for photo, source in ({} if word is None else sources(state, word)).items():
        if photo in found:
            found[photo] = found[photo]._replace(source=source)
    return [found[photo] for photo in ids if photo in found]


def sources(state: Snapshot, word: str) -> dict[int, Source]:
    """The photos on which the user has spoken of a word, and how."""
    own: dict[int, Source] = dict.fromkeys(state.tagged(word).tolist(), "own")
    return own | {photo: "confirmed" if fits else "rejected" for photo, fits in state.verdicts(word).items()}


def results_of(state: Snapshot, ranking: Ranking) -> Results:
    scores = {photo: score for photo, _, score, _ in ranking.photos}
    listed = entries(state, scores, ranking.words[0] if len(ranking.words) == 1 else None)
    photos = [entry._replace(score=scores[entry.id]) for entry in listed]
    fields: dict[str, Any] = {**vars(ranking), "photos": photos}
    return Results(**fields)


def by_date(state: Snapshot, scope: Scope, part: slice) -> Results:
    """The latest first."""
    where, values = scope.where()
    order = f"ORDER BY {_DATE} DESC, id DESC"
    rows = state.sql.execute(f"SELECT id FROM {_PHOTOS} WHERE {where} AND video IS NULL {order}", values)
    photos = np.fromiter((photo for (photo,) in rows), np.int64)
    photos = photos[state.present[photos]]
    return Results(entries(state, photos[part]), len(photos))


def topics(state: Snapshot) -> list[list[str]]:
    """The words of each topic; topics and words by falling use. A model without topics gives one a word."""
    statement = "SELECT word, topic FROM words WHERE model = ? AND photos AND NOT withheld"
    trusted = dict(state.sql.execute(f"{statement} ORDER BY photos DESC, word", (state.model,)))
    has_topics = len(set(trusted.values())) > 1
    found = defaultdict(list)
    for word, topic in trusted.items():
        found[topic if has_topics else word].append(word)
    return list(found.values())


def of_topic(searcher: Searcher, state: Snapshot, word: str, part: slice) -> Results:
    """The photos of the topic that `word` is in, the most typical first.

    A typical photo has many of the topic's words, each counting by how common it is, and looks like the
    other photos that do. So one rare word, such as the smoke behind a jet, does not make a train.
    """
    words = next((words for words in topics(state) if word in words), None)
    if words is None:
        raise state.lexicon().unknown(word)
    share = np.zeros(len(state.present), np.float32)
    matches = np.zeros(len(state.present), bool)
    for each in words:
        probability, match = state.of_word(each, trust_all=False)
        share += probability * (match & state.present).sum()
        matches |= match & state.present
    photos = np.flatnonzero(matches)
    if not len(photos):
        return Results([], 0, words)
    share = (share / np.quantile(share[photos], 0.9)).clip(max=1)
    photos = photos[share[photos] >= _LEAST_OF_TOPIC]
    vectors = searcher.vectors(state)[photos]
    centre = share[photos] ** 2 @ vectors
    scores = share[photos] * (1 + vectors @ centre / np.linalg.norm(centre).clip(min=1e-9)) / 2
    order = np.argsort(-scores, kind="stable")[part]
    listed = zip(entries(state, photos[order]), scores[order].tolist(), strict=True)
    return Results([entry._replace(score=score) for entry, score in listed], len(photos), words)


def shelves(state: Snapshot, folder: str) -> tuple[list[Shelf], list[Shelf]]:
    """The folders directly within `folder`, by name, and the months of its photos, the latest first."""
    where, values = Scope(folder).where()
    start = f"{folder}/" if folder else ""
    folders = defaultdict(list)
    months = defaultdict(list)
    nested = set()
    rows = (
        f"SELECT id, path, substr({_DATE}, 1, 7) FROM {_PHOTOS} WHERE {where} AND video IS NULL ORDER BY path"
    )
    for photo, path, month in state.sql.execute(rows, values):
        if state.present[photo]:
            months[month].append(photo)
            name, *deeper = decode_path(path).removeprefix(start).split("/")
            if deeper:
                folders[start + name].append(photo)
            if len(deeper) > 1:
                nested.add(start + name)

    def shelved(photos: dict[str, list[int]], names: Sequence[str]) -> list[Shelf]:
        covers = entries(state, (photos[name][len(photos[name]) // 2] for name in names))
        return [Shelf(n, len(photos[n]), cover, n in nested) for n, cover in zip(names, covers, strict=True)]

    return shelved(folders, sorted(folders, key=str.casefold)), shelved(months, sorted(months, reverse=True))
