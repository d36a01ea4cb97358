"""What to ask a library's owner: whether a word fits a photo, and the names of groups of similar photos."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from seewhy.words.index import WordIndex, items
from seewhy.words.index.labels import moment_tags
from seewhy.words.index.scores import best_first, word_scores
from seewhy.words.index.search import best_moments
from seewhy.words.index.snapshot import Snapshot
from seewhy.words.library.browsing import entries
from seewhy.words.library.files import Entry
from seewhy.words.vectors import chunks, unit

#: So many words are searched at a time, for questions on any word.
_REVIEWED_WORDS = 16
#: The probability from which a predicted word counts as naming a photo.
_SURE = 0.8
#: The most photos that are clustered. The others join the nearest cluster.
_CLUSTERED_PHOTOS = 3000
#: Photos in the smallest group.
_SMALLEST_GROUP = 3
#: The most photos of a group that are listed.
_LARGEST_GROUP = 200
#: The least mean cosine within a group. With a lower one, groups mix species; a higher one splits them.
_GROUP_SIMILARITY = 0.4
#: So many zero vectors join the mean that vectors are centred on: a few photos' mean is mostly content.
_CENTRE_PHOTOS = 20
#: Photos of a group whose predicted words suggest its name.
_TYPICAL_PHOTOS = 3


class Question(NamedTuple):
    """A question for the owner: does `word` fit `photo`?"""

    photo: Entry
    word: str


class _RankedQuestion(NamedTuple):
    """A question that may be asked. The best sort first."""

    turn: int  # how many questions on the same word are better
    distance: float  # of its probability from the most telling one
    word: str
    moment: int
    item: int


class Unnamed(NamedTuple):
    """A group of similar photos without a word, the most typical first. `guess` is a predicted word."""

    photos: list[Entry]
    guess: str | None


def questions(index: WordIndex, typed: str | None, count: int, skip: Collection[int]) -> list[Question]:
    """Return up to `count` questions, on the word `typed` or on any, and none on the photos `skip`.

    Each word asks first what would most likely change its results. The words take turns, the one with the
    best question first. Each photo is asked about once.
    """
    with index.snapshot() as state:
        words = state.lexicon.tags(typed)[:1] if typed else _words_to_review(state)
        # An owner who reviews one word wants its results right, and a "no" takes their look-alikes along.
        # Over all words, the near misses teach as much.
        most_telling = (state.min_probability + 1) / 2 if typed else state.min_probability
    candidates: list[_RankedQuestion] = []
    for some in chunks(len(words), _REVIEWED_WORDS):
        index.encode_phrases(words[some])
        with index.snapshot() as state:
            skipped = [state.item_of(photo) for photo in skip if state.has(photo)]
            for word in words[some]:
                candidates += _best_to_ask(state, word, most_telling, count, skipped)
        if len(candidates) >= count:
            break
    by_item: dict[int, _RankedQuestion] = {}
    for candidate in sorted(candidates):
        by_item.setdefault(candidate.item, candidate)
    with index.snapshot() as state:
        chosen = list(by_item.values())[:count]
        return [Question(entry, each.word) for each in chosen for entry in entries(state, [each.moment])]


def _words_to_review(state: Snapshot) -> list[str]:
    """Return the owner's words or, while there are none, the model's, in a random order. None is withheld.

    That order changes with each photo that is judged, and not from one request to the next.
    """
    words = sorted(word for word in _owners_words(state) or state.learned if not state.withholds(word))
    rng = np.random.default_rng(len(items.judged_items(state.sql)))
    return [words[place] for place in rng.permutation(len(words))]


def _best_to_ask(
    state: Snapshot, word: str, most_telling: float, count: int, skipped: Sequence[int]
) -> list[_RankedQuestion]:
    """Return the `count` questions on a word whose probabilities are nearest to the `most_telling` one.

    Each is on the best moment of an item that has no label for the word.
    """
    probabilities = word_scores(state, word, trust_all=True).values
    if not (state.present & (probabilities > 0) & (probabilities < 1)).any():
        return []
    rejected = items.rejected_moments(state.sql, word)
    moments = np.flatnonzero(state.present & (probabilities < 1))
    moments = moments[~np.isin(moments, rejected) & ~np.isin(state.items_of(moments), skipped)]
    moments = best_moments(state, moments, probabilities, words=())
    distances = np.abs(probabilities - most_telling)
    return [
        _RankedQuestion(turn, distances[moment], word, moment, state.item_of(moment))
        for turn, moment in enumerate(best_first(moments, -distances, count).tolist())
    ]


def _owners_words(state: Snapshot) -> set[str]:
    """Return the words that were learned from the owner's tags or confirmations. A rejection makes none."""
    taught = state.taught_words.intersection(state.lexicon.words) - state.lexicon.zero_shot
    return (state.learned.keys() - state.zero_shot_words) | taught


def unnamed_groups(index: WordIndex) -> list[Unnamed]:
    """Return groups of similar photos that none of the owner's words fits, the largest first."""
    with index.snapshot() as state:
        confirmed = items.confirmed_words(state.sql)
    index.encode_phrases(confirmed)
    with index.snapshot() as state:
        photos = np.unique(
            state.items_of(np.flatnonzero(state.present))
        )  # a video's first moment stands for it
        vectors = state.vectors("visual_embeddings")[photos]
        is_unnamed = ~_has_a_word(state)[photos]
    if is_unnamed.sum() < _SMALLEST_GROUP:
        return []
    centre = vectors.sum(axis=0) / (len(vectors) + _CENTRE_PHOTOS)
    groups = [photos[is_unnamed][rows] for rows in _cluster(vectors[is_unnamed] - centre)]
    with index.snapshot() as state:
        listed = [entries(state, group) for group in groups]
        return [Unnamed(group, _guess(state, group[:_TYPICAL_PHOTOS])) for group in listed if group]


def _has_a_word(state: Snapshot) -> np.ndarray:
    """Return, by moment, whether it has a tag, a confirmed word, or a sure prediction of an owner's word.

    Any match of a word that the owner has confirmed counts as sure.
    """
    has_word = np.zeros(len(state.present), bool)
    has_word[state.moments_of(state.tagged_items)] = True
    has_word[state.moments_of(state.items_of(items.confirmed_moments(state.sql)))] = True
    confirmed = items.confirmed_words(state.sql)
    for word in _owners_words(state):
        scores = word_scores(state, word)
        has_word |= scores.matches if word in confirmed else scores.values >= _SURE
    return has_word


def _cluster(vectors: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each group, the most typical first, and the largest group first.

    A sample is clustered by average linkage, and every row then joins the nearest of those clusters.
    """
    points = unit(vectors)
    sample = points[np.random.default_rng(0).permutation(len(points))[:_CLUSTERED_PHOTOS]]
    distances = squareform(1 - sample @ sample.T, checks=False).clip(min=0)
    labels = fcluster(linkage(distances, "average"), 1 - _GROUP_SIMILARITY, "distance")
    means = [sample[labels == label].mean(axis=0) for label in np.flatnonzero(np.bincount(labels) > 1)]
    if not means:
        return []
    centres = np.stack(means)  # a product with a mean is the mean similarity to its photos
    nearest = np.concatenate([(points[rows] @ centres.T).argmax(axis=1) for rows in chunks(len(points))])
    similarity = np.einsum("ij,ij->i", points, centres[nearest])
    members = np.argsort(-similarity, kind="stable")[: (similarity >= _GROUP_SIMILARITY).sum()]
    groups = [members[nearest[members] == group] for group in range(len(centres))]
    groups.sort(key=len, reverse=True)
    return [rows[:_LARGEST_GROUP] for rows in groups if len(rows) >= _SMALLEST_GROUP]


def _guess(state: Snapshot, photos: Sequence[Entry]) -> str | None:
    """Return the word that is predicted for most of some photos, if any is."""
    counts = Counter[str]()
    for photo in photos:
        counts.update(tag.word for tag in moment_tags(state, photo.id) if tag.source == "predicted")
    return max(counts, key=counts.__getitem__, default=None)
