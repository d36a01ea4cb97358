"""Teaching a library: the learner of `words learn`, on the stored vectors, for each word that has verdicts.

No photo is read again. The sums are done between transactions, so searches go on meanwhile.
"""

import hashlib
import io
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from seewhy.runtime.database import id_list
from seewhy.runtime.errors import BadFile
from seewhy.words.learner import (
    FITS,
    LACKS,
    MAX_PROBABILITY,
    NO_PRIOR,
    REJECTED,
    Learner,
    fit_learner,
)
from seewhy.words.library import blocks, classifiers
from seewhy.words.library.search import Searcher, Snapshot
from seewhy.words.model import LEARNER_PHOTOS, WordClassifier, WordsModel
from seewhy.words.open.vocabulary import Keys
from seewhy.words.stored import from_arrays, to_arrays
from seewhy.words.tagging.features import learner_vectors
from seewhy.words.text.vocabulary import has_english
from seewhy.words.vectors import chunks, unit

_GROWTH = 0.2  # a word is taught again once the number of photos has changed by this share
_RELEVANT = 0.05  # a probability: or once a photo that is at least so likely gains or loses its other words
_JUDGED = "SELECT word FROM corrections JOIN photos USING (content) GROUP BY word ORDER BY max(made) DESC"
_TAGGED = (
    "SELECT photo AS id FROM tags UNION SELECT id FROM corrections JOIN photos USING (content) WHERE fits"
)


class _Taught(NamedTuple):
    """A lesson as a library keeps it."""

    classifier: WordClassifier
    examples: np.ndarray  # the ids of the photos that its learner rests on
    photos: int  # how many the library had


def teach(searcher: Searcher) -> list[str]:
    """Bring the lessons up to date with the verdicts and the photos. Returns the words that were taught."""
    with suppress(BadFile), searcher.database.transaction(write=True) as sql:  # it may be read-only
        sql.execute("INSERT OR IGNORE INTO settings VALUES ('taught', 1)")
    with searcher.snapshot() as state:
        judged = [word for (word,) in state.sql.execute(_JUDGED)]
        dropped = classifiers.taught_words(state.sql, state.model) - set(judged)
    taught = [word for word in judged if _bring_up_to_date(searcher, word)]
    if dropped:
        with searcher.snapshot(write=True) as state:
            state.sql.executemany("DELETE FROM lessons WHERE word = ?", zip(dropped))
    return taught


def taught_model(searcher: Searcher, only: str | None = None) -> WordsModel:
    """The library's model with its lessons, or `only` that of one word, to tag photos from anywhere."""
    model = searcher.model()
    with searcher.snapshot() as state:
        words = [only] if only else sorted(classifiers.taught_words(state.sql, state.model))
        stored = {word: _read(state, word) for word in words}
        return replace(
            model, classifiers={word: _whole(state, each[1]) for word, each in stored.items() if each}
        )


def held_out(searcher: Searcher, word: str) -> tuple[np.ndarray, np.ndarray]:
    """Of the photos that have tags or a verdict on `word`: its probability without those, and if it fits."""
    with searcher.snapshot() as state:
        labels = _labels(state, word)
        is_tag = (
            word in state.learned and word not in state.zero_shot_words
        )  # or else its absence says nothing
    if not (labels >= REJECTED).any():
        return np.zeros(0), np.zeros(0, bool)
    taught, strict = _fit(searcher, state, word, labels)
    photos = np.flatnonzero(labels >= (LACKS if is_tag else REJECTED))
    return _predict(searcher, state, word, taught.classifier._replace(learner=strict), photos), labels[
        photos
    ] == FITS


def _bring_up_to_date(searcher: Searcher, word: str) -> bool:
    """Whether the word had to be taught again. Photos that came later get the stored lesson's answer."""
    with searcher.snapshot() as state:
        labels = _labels(state, word)
        stored = _read(state, word)
        probabilities = classifiers.read_word(state.sql, state.model, word, len(labels))
    later = np.flatnonzero(state.present & np.isnan(probabilities))
    count = state.present.sum()
    if not count:
        return False
    if stored and abs(count - stored[1].photos) <= _GROWTH * stored[1].photos:
        digest, taught = stored
        if len(later):
            with searcher.snapshot():
                classifier = _whole(state, taught)
            probabilities[later] = _predict(searcher, state, word, classifier, later)
        if digest == _digest(labels, probabilities):
            if len(later):
                _write(searcher, state, word, taught, labels, probabilities)
            return False
    taught, _ = _fit(searcher, state, word, labels)
    probabilities[state.present] = _predict(
        searcher, state, word, taught.classifier, np.flatnonzero(state.present)
    )
    _write(searcher, state, word, taught, labels, probabilities)
    return True


def _labels(state: Snapshot, word: str) -> np.ndarray:
    """What the owner has said of a word, by photo id."""
    labels = np.zeros(len(state.present), np.int8)
    labels[id_list(state.sql, _TAGGED)] = LACKS
    labels[state.tagged(word)] = FITS
    for photo, fits in state.verdicts(word).items():
        labels[photo] = FITS if fits else REJECTED
    return labels * state.present


def _fit(searcher: Searcher, state: Snapshot, word: str, labels: np.ndarray) -> tuple[_Taught, Learner]:
    """A model that learned the word from other photos is its prior. Otherwise the stock answer is."""
    everything = np.flatnonzero(state.present)
    spread = everything[:: -(-len(everything) // LEARNER_PHOTOS)]
    photos = np.union1d(spread, np.flatnonzero(labels >= REJECTED)[-LEARNER_PHOTOS:])
    with searcher.snapshot():
        elsewhere = _learned_elsewhere(state, word)
        has_visual_embeddings = state.has_visual_embeddings
    vectors, prior = _inputs(searcher, state, word, bool(elsewhere), has_visual_embeddings)(photos)
    learner, rows, strict = fit_learner(
        vectors, labels[photos, None], prior, elsewhere or (prior is not None and has_english(word))
    )
    return _Taught(
        WordClassifier(learner, bool(elsewhere), has_visual_embeddings), photos[rows], len(everything)
    ), strict


def _predict(
    searcher: Searcher, state: Snapshot, word: str, classifier: WordClassifier, photos: np.ndarray
) -> np.ndarray:
    inputs = _inputs(searcher, state, word, classifier.builds_on_model, classifier.has_visual_embeddings)
    found = [classifier.learner(*inputs(photos[rows]))[:, 0] for rows in chunks(len(photos), blocks.BLOCK)]
    return np.concatenate([np.zeros(0, np.float32), *found])


def _learned_elsewhere(state: Snapshot, word: str) -> int:
    """From how many photos that are not in the library the model has learned a word that it trusts."""
    if word not in state.learned or state.learned[word].withheld or word in state.zero_shot_words:
        return 0
    return max(0, state.learned[word].photos - len(state.tagged(word)))


def _inputs(
    searcher: Searcher, state: Snapshot, word: str, builds_on_model: bool, has_visual_embeddings: bool
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | None]]:
    """What gives the learner's vectors and prior for some photos."""
    with searcher.snapshot():
        predicted = state.predicted(word) if builds_on_model else None
        is_open = state.is_open
    vocabulary = searcher.model().open if is_open and not builds_on_model else None

    def inputs(photos: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        with searcher.snapshot():
            vectors, keys = _vectors(state, photos, has_visual_embeddings)
            parts = blocks.read_parts(state.sql, state.model, photos) if vocabulary else None
        if predicted is not None:
            return vectors, logit(predicted[photos, None].clip(max=0.998) / MAX_PROBABILITY).clip(
                min=NO_PRIOR
            )
        return vectors, vocabulary.prior(
            Keys(keys, parts), [word]
        ) if vocabulary and keys is not None else None

    return inputs


def _vectors(
    state: Snapshot, photos: np.ndarray, has_visual_embeddings: bool
) -> tuple[np.ndarray, np.ndarray | None]:
    """The learner's vectors of some photos and, with an open vocabulary, their keys."""
    if not has_visual_embeddings:
        return unit(blocks.read_rows(state.sql, "vectors", state.model, photos)), None
    visual_embeddings = blocks.read_rows(state.sql, "looks", state.model, photos)
    keys = blocks.read_keys(state.sql, state.model, photos) if state.is_open else None
    return learner_vectors(visual_embeddings, keys), keys


def _digest(labels: np.ndarray, probabilities: np.ndarray) -> str:
    """Of all that was said and that a lesson with these `probabilities` rests on."""
    photos = np.flatnonzero(
        (labels >= REJECTED) | ((labels == LACKS) & (probabilities.astype("f2") >= _RELEVANT))
    )
    return hashlib.sha256(photos.astype("<i8").tobytes() + labels[photos].tobytes()).hexdigest()


def _write(
    searcher: Searcher,
    state: Snapshot,
    word: str,
    taught: _Taught,
    labels: np.ndarray,
    probabilities: np.ndarray,
) -> None:
    """The examples' vectors are in the library already, so their ids stand in for them."""
    learner, *flags = taught.classifier
    arrays = to_arrays(replace(learner, examples=learner.examples[:, :0]), "learner")
    fit = io.BytesIO()
    np.savez(fit, allow_pickle=False, flags=flags, examples=taught.examples, photos=taught.photos, **arrays)
    with searcher.snapshot(write=True) as now:
        if now.model == state.model:
            classifiers.write(
                now.sql, now.model, word, _digest(labels, probabilities), probabilities, fit.getvalue()
            )


def _read(state: Snapshot, word: str) -> tuple[str, _Taught] | None:
    """A lesson's digest, and the lesson without its examples' vectors."""
    statement = "SELECT digest, fit FROM lessons WHERE model = ? AND word = ? AND fit IS NOT NULL"
    for digest, fit in state.sql.execute(statement, (state.model, word)).fetchall():
        arrays = dict(np.load(io.BytesIO(fit)))
        arrays["learner/examples"] = np.zeros((len(arrays["examples"]), len(arrays["learner/centre"])), "f4")
        classifier = WordClassifier(from_arrays(Learner, arrays, "learner", {}), *arrays["flags"].tolist())
        return digest, _Taught(classifier, arrays["examples"], int(arrays["photos"]))
    return None


def _whole(state: Snapshot, taught: _Taught) -> WordClassifier:
    examples, _ = _vectors(state, taught.examples, taught.classifier.has_visual_embeddings)
    return taught.classifier._replace(learner=replace(taught.classifier.learner, examples=examples))
