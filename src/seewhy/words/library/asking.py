"""What to ask a library's owner: questions on words, and groups of photos to name."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from seewhy.runtime.database import id_list
from seewhy.words.library import classifiers
from seewhy.words.library.browsing import Entry, entries
from seewhy.words.library.corrections import tags_of
from seewhy.words.library.search import Searcher, Snapshot
from seewhy.words.tagging.questions import best_questions
from seewhy.words.vectors import chunks, unit

_WORDS_TO_ASK = 40
_SURE = 0.8  # a photo that the model is less sure of still waits for a word
_GROUP_SAMPLE = 3000  # photos
_GROUP_SIZES = 3, 200
_GROUP_SIMILARITY = 0.4  # a cosine: lower, groups mix species; higher, they split them
_CENTRE_PHOTOS = 20  # the mean of fewer photos than this is mostly their own content
_TYPICAL_PHOTOS = 3  # of a group, whose predicted words suggest its name


class Question(NamedTuple):
    """Does `word` fit `photo`?"""

    photo: Entry
    word: str


class Unnamed(NamedTuple):
    """Like photos that have no word yet, the most typical first. `guess` is a model-labelled word."""

    photos: list[Entry]
    guess: str | None


def questions(searcher: Searcher, word: str | None, count: int, skip: Collection[int]) -> list[Question]:
    """The questions whose answers would teach most, on one word or on any, and not on the photos `skip`."""
    with searcher.snapshot() as state:
        words = state.lexicon().tags(word)[:1] if word else _words_to_ask(state)
    searcher.read_phrases(words)
    with searcher.snapshot() as state:
        photos, vectors = _visual_embeddings(searcher, state)
        if not words or not len(photos):
            return []
        probabilities = np.stack([state.of_word(each, trust_all=True)[0][photos] for each in words], axis=1)
        spoken = [np.isin(photos, [*state.tagged(each), *state.verdicts(each), *skip]) for each in words]
    is_pointless = np.stack(spoken, axis=1) | ~((probabilities > 0) & (probabilities < 1)).any(axis=0)
    asked = best_questions(vectors, probabilities, is_pointless, count)
    with searcher.snapshot() as state:
        return [
            Question(entry, words[column]) for row, column in asked for entry in entries(state, [photos[row]])
        ]


def _words_to_ask(state: Snapshot) -> list[str]:
    """The words that the owner judged last, then the owner's other words that have the fewest photos."""
    judged = state.sql.execute("SELECT word FROM corrections GROUP BY word ORDER BY max(made) DESC")
    zero_shot = state.lexicon().zero_shot
    own = [word for (word,) in judged] + [word for word in reversed(state.learned) if word not in zero_shot]
    return list(dict.fromkeys(own or state.learned))[:_WORDS_TO_ASK]


def unnamed_groups(searcher: Searcher) -> list[Unnamed]:
    """Groups of like photos that none of the owner's words fits, the largest first."""
    with searcher.snapshot() as state:
        taught = classifiers.taught_words(state.sql, state.model)
    searcher.read_phrases(taught)
    with searcher.snapshot() as state:
        photos, vectors = _visual_embeddings(searcher, state)
        waiting = ~_has_a_word(state)[photos]
    if waiting.sum() < _GROUP_SIZES[0]:
        return []
    groups = [
        photos[waiting][rows]
        for rows in _cluster(vectors[waiting] - vectors.sum(axis=0) / (len(vectors) + _CENTRE_PHOTOS))
    ]
    with searcher.snapshot() as state:
        listed = (entries(state, group) for group in groups)
        return [Unnamed(group, _guess(state, group[:_TYPICAL_PHOTOS])) for group in listed if group]


def _visual_embeddings(searcher: Searcher, state: Snapshot) -> tuple[np.ndarray, np.ndarray]:
    """The ids of all photos, and the best vectors that the library has of every one of them."""
    photos = np.flatnonzero(state.present)
    return photos, searcher.vectors(state, "looks" if state.has_visual_embeddings else "vectors")[photos]


def _has_a_word(state: Snapshot) -> np.ndarray:
    named = np.zeros(len(state.present), bool)
    named[id_list(state.sql, "SELECT photo AS id FROM tags")] = True
    named[id_list(state.sql, "SELECT id FROM corrections JOIN photos USING (content) WHERE fits")] = True
    taught = classifiers.taught_words(state.sql, state.model)
    for word in (state.learned.keys() - set(state.zero_shot_words)) | taught:
        probability, matches = state.of_word(word, trust_all=False)
        named |= matches if word in taught else probability >= _SURE
    return named


def _cluster(vectors: np.ndarray) -> list[np.ndarray]:
    """Each group's rows, the most typical first: average linkage on a sample, which the others then join."""
    points = unit(vectors)
    sample = points[np.random.default_rng(0).permutation(len(points))[:_GROUP_SAMPLE]]
    distances = squareform(1 - sample @ sample.T, checks=False).clip(min=0)
    labels = fcluster(linkage(distances, "average"), 1 - _GROUP_SIMILARITY, "distance")
    seeds = [sample[labels == label].mean(axis=0) for label in np.flatnonzero(np.bincount(labels) > 1)]
    if not seeds:
        return []
    centres = np.stack(seeds)  # a product with a mean is the mean similarity to its photos
    nearest = np.concatenate([(points[rows] @ centres.T).argmax(axis=1) for rows in chunks(len(points))])
    similarity = np.einsum("ij,ij->i", points, centres[nearest])
    order = np.argsort(-similarity, kind="stable")[: (similarity >= _GROUP_SIMILARITY).sum()]
    groups = sorted((order[nearest[order] == group] for group in range(len(centres))), key=len, reverse=True)
    return [rows[: _GROUP_SIZES[1]] for rows in groups if len(rows) >= _GROUP_SIZES[0]]


def _guess(state: Snapshot, photos: Sequence[Entry]) -> str | None:
    tags = (tag for photo in photos for tag in tags_of(state, photo.id) if tag.source == "predicted")
    return next((word for word, _ in Counter(tag.word for tag in tags).most_common(1)), None)
