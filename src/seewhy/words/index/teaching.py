"""Teaching an index: fitting a classifier to the stored vectors, for each word that has verdicts.

The learner is that of `words learn`, and no picture is read again. Transactions are held only to read and to
write, so searches go on while a word is fitted.
"""

import hashlib
import io
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from seewhy.words.index import blocks, items, models
from seewhy.words.index.models import ClassifierRow
from seewhy.words.index.scores import AllMoments
from seewhy.words.index.snapshot import Snapshot, Snapshots
from seewhy.words.learner import FITS, LACKS, REJECTED, Learner, fit_learner
from seewhy.words.model import LEARNER_PHOTOS, WordsModel
from seewhy.words.open.vocabulary import Keys
from seewhy.words.probability import WordClassifier, classifier_prior
from seewhy.words.stored import from_arrays, to_arrays
from seewhy.words.tagging.features import learner_vectors
from seewhy.words.vectors import chunks

#: Raise this when the learner improves, so that the next teaching fits every stored classifier again.
_LEARNER_VERSION = 3
#: A word is taught again once the number of moments has changed by this share.
_GROWTH = 0.2
#: A moment with labels for other words only is a weak negative example. If it gains or loses those labels,
#: the word is taught again only where its probability in that moment is at least this.
_RELEVANT_PROBABILITY = 0.05


class _Taught(NamedTuple):
    """A fitted classifier, with what is needed to store it and keep it up to date."""

    classifier: WordClassifier
    examples: np.ndarray  # the ids of the moments that are its learner's examples
    moment_count: int  # of the index, when it was fitted


def teach(snapshots: Snapshots) -> list[str]:
    """Bring the classifiers up to date with the verdicts and items. Returns the words that were fitted."""
    with snapshots.reading() as state:
        judged = items.judged_words(state.sql, with_absent=False)
        dropped = state.taught_words - set(judged)
    taught = [word for word in judged if _WordTeaching(snapshots, word).bring_up_to_date()]
    if dropped:
        with snapshots.labelling() as state:
            models.drop_classifiers(state.sql, dropped)
    return taught


def taught_model(state: Snapshot, only: str | None = None) -> WordsModel:
    """Return the index's model with its classifiers, or `only` that of one word, to tag any picture."""
    classifiers = {}
    for word in [only] if only else sorted(state.taught_words):
        row = models.read_classifier(state.sql, state.model_id, word)
        if row:
            classifiers[word] = _with_examples(state, _unpack(row.fit))
    return replace(state.stored_model.model, classifiers=classifiers)


class _WordTeaching:
    """The teaching of one word, on the state that the index had when it began."""

    def __init__(self, snapshots: Snapshots, word: str) -> None:
        self.snapshots = snapshots
        self.word = word
        with snapshots.reading() as state:
            self.state = state
            self.labels = _learner_labels(state, word)
            self.stored = models.read_classifier(state.sql, state.model_id, word)
            length = len(state.present)
            self.probabilities = models.classifier_probabilities(state.sql, state.model_id, word, length)
            self.is_learned_from_tags = word in state.learned and word not in state.zero_shot_words
            self.photos_elsewhere = self._count_photos_elsewhere()
        self.moments = np.flatnonzero(state.present)
        #: By moment, whether a tag or a verdict says of this very word whether it fits.
        self.is_judged = (self.labels == FITS) | (self.labels == REJECTED)

    def bring_up_to_date(self) -> bool:
        """Fit and store the word's classifier, unless the stored one will do. Returns whether it fitted."""
        if not len(self.moments) or self._reuse_stored():
            return False
        taught = self._fit()
        self.probabilities[self.moments] = self._predict(taught.classifier, self.moments)
        self._write(taught)
        return True

    def _reuse_stored(self) -> bool:
        """Return whether the stored classifier is up to date. If so, it scores any moments added since."""
        if self.stored is None:
            return False
        taught = _unpack(self.stored.fit)
        if abs(len(self.moments) - taught.moment_count) > _GROWTH * taught.moment_count:
            return False
        unscored = self.moments[np.isnan(self.probabilities[self.moments])]
        if len(unscored):
            with self.snapshots.reading():
                classifier = _with_examples(self.state, taught)
            self.probabilities[unscored] = self._predict(classifier, unscored)
        if self._digest() != self.stored.digest:
            return False
        if len(unscored):
            self._write(taught)
        return True

    def _count_photos_elsewhere(self) -> int:
        """Return how many photos outside the index the model learned the word from, or 0 if withheld."""
        if not self.is_learned_from_tags or self.state.learned[self.word].withheld:
            return 0
        tagged_here = len(items.tagged_items(self.state.sql, self.word))
        return max(0, self.state.learned[self.word].photos - tagged_here)

    def _fit(self) -> _Taught:
        """Return the word's classifier.

        A model that learned the word from other photos is the prior. Otherwise the zero-shot score is.
        """
        # An even sample of the moments, with the judged ones added.
        step = (len(self.moments) - 1) // LEARNER_PHOTOS + 1
        judged = np.flatnonzero(self.is_judged)
        moments = np.union1d(self.moments[::step], judged[-LEARNER_PHOTOS:])
        builds_on_model = self.photos_elsewhere > 0
        batch = _Batch(self.snapshots, self.state, moments)
        prior = classifier_prior(self.word, batch, builds_on_model)
        names = None if builds_on_model else [self.word]
        learner, rows, _ = fit_learner(batch.vectors, self.labels[moments, None], prior, names)
        return _Taught(WordClassifier(learner, builds_on_model), moments[rows], len(self.moments))

    def _predict(self, classifier: WordClassifier, moments: np.ndarray) -> np.ndarray:
        """Return a classifier's probabilities (n,) for some moments, which are read a block at a time."""
        learned: dict[str, np.ndarray | None] = {}
        probabilities = np.zeros(len(moments), np.float32)
        for rows in chunks(len(moments), blocks.BLOCK):
            batch = _Batch(self.snapshots, self.state, moments[rows], learned)
            probabilities[rows] = classifier.probabilities(self.word, batch, batch.vectors)
        return probabilities

    def _digest(self) -> str:
        """Return a hash of the learner's version and of the labels that matter, given the probabilities."""
        as_stored = self.probabilities.astype(blocks.PROBABILITY)
        is_relevant = (self.labels == LACKS) & (as_stored >= _RELEVANT_PROBABILITY)
        moments = np.flatnonzero(self.is_judged | is_relevant)
        labels = moments.astype("<i8").tobytes() + self.labels[moments].tobytes()
        return hashlib.sha256(bytes([_LEARNER_VERSION]) + labels).hexdigest()

    def _write(self, taught: _Taught) -> None:
        """Store a classifier with the current probabilities, unless another model has taken over."""
        row = ClassifierRow(self._digest(), _pack(taught))
        with self.snapshots.labelling() as now:
            if now.model_id == self.state.model_id:
                models.write_classifier(now.sql, now.model_id, self.word, row, self.probabilities)


class _Batch:
    """Some moments of an index that a classifier is fitted to or scores: see `ScoredPictures`.

    It opens a short transaction for each read. `learned` is a cache of the model's probabilities of each word
    by moment, which several batches may share.
    """

    def __init__(
        self,
        snapshots: Snapshots,
        state: Snapshot,
        moments: np.ndarray,
        learned: dict[str, np.ndarray | None] | None = None,
    ) -> None:
        self._snapshots = snapshots
        self._state = state
        self._moments = moments
        self._learned = {} if learned is None else learned
        with snapshots.reading():
            self.vectors, self._keys = _read_vectors(state, moments)

    def __len__(self) -> int:
        return len(self._moments)

    def learned_probabilities(self, word: str) -> np.ndarray | None:
        """Return the stored probabilities (n,) of one of the model's words, or None for any other word."""
        if word not in self._learned:
            with self._snapshots.reading():
                self._learned[word] = AllMoments(self._state).learned_probabilities(word)
        by_moment = self._learned[word]
        return None if by_moment is None else by_moment[self._moments]

    def zero_shot_log_odds(self, word: str) -> np.ndarray | None:
        """Return a phrase's zero-shot scores (n,), or None without an open vocabulary."""
        if self._keys is None:
            return None
        with self._snapshots.reading():
            vocabulary = self._state.stored_model.model.open
            parts = blocks.read_parts(self._state.sql, self._state.model_id, self._moments)
        assert vocabulary
        return vocabulary.prior(Keys(self._keys, parts), [word])[:, 0]


def _learner_labels(state: Snapshot, word: str) -> np.ndarray:
    """Return the learner's label of each moment for one word. An item's tags count at its first moment."""
    labels = np.zeros(len(state.present), np.int8)
    labels[state.tagged_items] = LACKS
    labels[items.confirmed_moments(state.sql)] = LACKS
    labels[items.tagged_items(state.sql, word)] = FITS
    labels[items.confirmed_moments(state.sql, word)] = FITS
    labels[items.rejected_moments(state.sql, word)] = REJECTED
    return labels * state.present


def _read_vectors(state: Snapshot, moments: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the learner's vectors (n, L) of some moments and, with an open vocabulary, their keys."""
    visual_embeddings = blocks.read_vectors(state.sql, "visual_embeddings", state.model_id, moments)
    keys = blocks.read_zero_shot_keys(state.sql, state.model_id, moments) if state.is_open else None
    return learner_vectors(visual_embeddings, keys), keys


def _pack(taught: _Taught) -> bytes:
    """Return a classifier as an .npz file. The index has its examples' vectors, so only their ids go in."""
    learner = taught.classifier.learner
    arrays = to_arrays(replace(learner, examples=learner.examples[:, :0]), "learner")
    arrays["flags"] = np.array([taught.classifier.builds_on_model])
    arrays["examples"] = taught.examples
    arrays["photos"] = np.array(taught.moment_count)
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def _unpack(fit: bytes) -> _Taught:
    """Return the classifier that `_pack` wrote, with zeros for its examples' vectors."""
    arrays = dict(np.load(io.BytesIO(fit)))
    shape = len(arrays["examples"]), len(arrays["learner/centre"])
    arrays["learner/examples"] = np.zeros(shape, np.float32)
    classifier = WordClassifier(from_arrays(Learner, arrays, "learner", {}), bool(arrays["flags"][0]))
    return _Taught(classifier, arrays["examples"], int(arrays["photos"]))


def _with_examples(state: Snapshot, taught: _Taught) -> WordClassifier:
    """Return an unpacked classifier with its examples' vectors, so that it can score."""
    examples, _ = _read_vectors(state, taught.examples)
    return taught.classifier._replace(learner=replace(taught.classifier.learner, examples=examples))
