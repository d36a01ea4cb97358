"""A library's photos as lists to show: a search's results, and those of a topic, a folder or a month."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from seewhy.words.index.explaining import NamedFact, QueryReading
from seewhy.words.index.labels import sources_by_moment
from seewhy.words.index.scores import word_scores
from seewhy.words.index.search import Ranking, best_moments
from seewhy.words.index.snapshot import Snapshot
from seewhy.words.library import files
from seewhy.words.library.files import Entry, Scope

#: A photo belongs to a topic if its sum of the topic's words is at least this share of the best photos'.
_LEAST_OF_TOPIC = 0.25
#: The quantile of a topic's photos from which they count as the best ones.
_BEST_OF_TOPIC = 0.9


@dataclass(frozen=True)
class Results:
    """A part of a list of photos. The later fields are a search's `Ranking` and `QueryReading`."""

    photos: list[Entry]
    total: int
    words: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    answered: Mapping[str, str] = field(default_factory=dict)
    facts: Sequence[NamedFact] = ()
    notes: Sequence[str] = ()


class Overview(NamedTuple):
    """What a library holds."""

    photos: int = 0  # and videos
    words: Sequence[str] = ()  # the model's and the owner's
    learned: Sequence[str] = ()  # the model's, the most used first
    topics: Sequence[Sequence[str]] = ()
    open: bool = False  # whether the model answers for any word
    names: Sequence[str] = ()  # of its folders, places and cameras


class Shelf(NamedTuple):
    """A folder or a month, with its `total` of photos and `videos`. A `nested` one holds other folders."""

    name: str
    total: int
    videos: int
    cover: Entry
    nested: bool = False


def overview(state: Snapshot) -> Overview:
    """Return how many photos a library has, its words and its topics."""
    names = state.facts.names() if state.facts else ()
    return Overview(
        state.count_items(), state.lexicon.words, list(state.learned), topics(state), state.is_open, names
    )


def entries(state: Snapshot, photos: Iterable[int], word: str | None = None) -> list[Entry]:
    """Return the entries of some photos in that order, without those that have left the library.

    With `word`, each has the `source` of that word for it.
    """
    ids = [int(photo) for photo in photos if state.has(photo)]
    found = files.entries(state.sql, ids)
    if word is None:
        return [found[photo] for photo in ids]
    sources = sources_by_moment(state, word, ids)
    return [found[photo]._replace(source=sources[photo]) for photo in ids]


def results_of(state: Snapshot, ranking: Ranking, explanation: QueryReading) -> Results:
    """Return a search's ranking with an entry for each photo."""
    only_word = ranking.words[0] if len(ranking.words) == 1 else None
    scored = _scored_entries(state, ranking.scores, only_word)
    photos = [photo._replace(matched=ranking.matched[photo.id]) for photo in scored]
    return Results(photos, ranking.total, ranking.words, ranking.withheld, ranking.answered, *explanation)


def by_date(state: Snapshot, scope: Scope, part: slice) -> Results:
    """Return a `part` of the photos within a scope, the latest first."""
    photos = files.latest_first(state.sql, scope)
    photos = photos[state.present[photos]]
    return Results(entries(state, photos[part]), len(photos))


def topics(state: Snapshot) -> list[list[str]]:
    """Return the words of each topic, the most used first. In a model without topics, each word is one."""
    topic_of = {word: each.topic for word, each in state.learned.items() if each.photos and not each.withheld}
    if len(set(topic_of.values())) <= 1:
        return [[word] for word in topic_of]
    words = defaultdict(list)
    for word, topic in topic_of.items():
        words[topic].append(word)
    return list(words.values())


def of_topic(state: Snapshot, word: str, part: slice) -> Results:
    """Return a `part` of the photos of the topic that `word` is in, the most typical first.

    A typical photo has many of the topic's words, each counting by how common it is, and looks like the
    other photos that do. So one rare word, such as the smoke behind a jet, does not make a train.
    """
    words = next((words for words in topics(state) if word in words), None)
    if words is None:
        raise state.lexicon.unknown(word)
    weighted_sum = np.zeros(len(state.present), np.float32)
    has_any_word = np.zeros(len(state.present), bool)
    for each in words:
        probabilities, matches = word_scores(state, each)
        matches &= state.present
        weighted_sum += probabilities * matches.sum()
        has_any_word |= matches
    photos = best_moments(state, np.flatnonzero(has_any_word), weighted_sum, words)
    if not len(photos):
        return Results([], 0, words)

    share = (weighted_sum / np.quantile(weighted_sum[photos], _BEST_OF_TOPIC)).clip(max=1)
    photos = photos[share[photos] >= _LEAST_OF_TOPIC]
    vectors = state.vectors()[photos]
    centre = share[photos] ** 2 @ vectors
    cosines = vectors @ centre / np.linalg.norm(centre).clip(min=1e-9)
    scores = share[photos] * (1 + cosines) / 2
    order = np.argsort(-scores, kind="stable")[part]
    listed = dict(zip(photos[order].tolist(), scores[order].tolist(), strict=True))
    return Results(_scored_entries(state, listed), len(photos), words)


def shelves(state: Snapshot, folder: str) -> tuple[list[Shelf], list[Shelf]]:
    """Return the folders directly within `folder`, by name, and the months of its photos, latest first."""
    prefix = f"{folder}/" if folder else ""
    by_folder = defaultdict(list)
    by_month = defaultdict(list)
    nested = set()
    videos = set(files.video_ids(state.sql).tolist())
    for photo, name, month in files.names_and_months(state.sql, folder):
        if not state.present[photo]:
            continue
        by_month[month].append(photo)
        subfolder, *deeper = name.removeprefix(prefix).split("/")
        if deeper:
            by_folder[prefix + subfolder].append(photo)
        if len(deeper) > 1:
            nested.add(prefix + subfolder)

    def shelved(photos: dict[str, list[int]], names: Sequence[str]) -> list[Shelf]:
        """Return a shelf for each of `names`, with its middle photo as the cover."""
        middles = [photos[name][len(photos[name]) // 2] for name in names]
        covers = zip(names, entries(state, middles), strict=True)
        return [
            Shelf(name, len(photos[name]), len(videos.intersection(photos[name])), cover, name in nested)
            for name, cover in covers
        ]

    folders = shelved(by_folder, sorted(by_folder, key=str.casefold))
    months = shelved(by_month, sorted(by_month, reverse=True))
    return folders, months


def _scored_entries(state: Snapshot, scores: Mapping[int, float], word: str | None = None) -> list[Entry]:
    return [entry._replace(score=scores[entry.id]) for entry in entries(state, scores, word)]
