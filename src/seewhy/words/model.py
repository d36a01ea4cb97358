"""The words model, which `words learn` makes. It tags photos, locates words and gives search vectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from seewhy.media.images import ImageSource
from seewhy.runtime.errors import SeewhyError
from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.dictionary.encoding import Encoded, Learned, encode
from seewhy.words.encoders import Described
from seewhy.words.encoders.encoder import PhotoFile
from seewhy.words.learner import THRESHOLD, Learner, fit_learner, label_matrix
from seewhy.words.open.vocabulary import Keys, OpenVocabulary
from seewhy.words.probability import WordClassifier, combine, model_probabilities
from seewhy.words.tagging.features import Features, learner_vectors
from seewhy.words.tagging.reliability import Grades, best_threshold
from seewhy.words.tagging.search_vectors import SearchVectors
from seewhy.words.tagging.where import Heat, Place, PlaceRates, heat_of_margins, locate
from seewhy.words.text.lexicon import Lexicon
from seewhy.words.vectors import chunks

#: Ends the message for a model that is asked for words and has none.
WITHOUT_WORDS = "was learned from photos without words; tag some, and learn again"
#: Photos that the learner is fitted on, at most, so that a model stays small and quick.
LEARNER_PHOTOS = 20_000
#: An untagged photo's weight in the sampling of those. A word's only photo has the weight 1.
_UNTAGGED_CHANCE = 1e-3
#: Photos that the search vector is fitted on.
_REFERENCES = 5000
#: The probability below which `where` says that a word is absent.
_ABSENT = 0.06


class Reading(NamedTuple):
    """What a model makes of one photo. For n photos, each array has one more axis in front."""

    #: (W,): of the model's `words`.
    probabilities: np.ndarray
    #: (dimensions,) of unit length: the search vector, for search by example.
    vector: np.ndarray
    #: (L,) of unit length: what the learner sees of the photo, beside its `text_image_embedding`.
    visual_embedding: np.ndarray
    #: (M + 2,), with an open vocabulary: the key that scores any phrase. See `ZeroShot.keys`.
    text_image_embedding: np.ndarray | None = None
    #: (bytes,), with an open vocabulary: the photo's most telling patches. See `Parts`.
    parts: np.ndarray | None = None

    @property
    def keys(self) -> Keys:
        """One photo's zero-shot keys, as a batch of one."""
        assert self.text_image_embedding is not None
        return Keys(self.text_image_embedding[None], _as_batch(self.parts))


class Reliability(NamedTuple):
    """How well a model predicts one of the owner's words, which it learned from so many `photos`."""

    word: str
    photos: int
    average_precision: float
    withheld: bool


@dataclass(frozen=True, eq=False)
class WordsModel:
    """Tags photos with words, locates a word in a photo, and gives the vectors that compare photos.

    Without a `learner`, no photo had words; such a model still searches by example. `open` is there if it was
    learned with an open vocabulary, and then answers for any word.
    """

    dictionary: Dictionary
    features: Features
    search_vectors: SearchVectors
    learner: Learner | None = None
    grades: Grades | None = None
    places: PlaceRates | None = None
    open: OpenVocabulary | None = None
    #: The probability from which a word is worth showing.
    threshold: float = THRESHOLD
    #: The classifiers that a word index was taught, by word. A model that is loaded from its file has none.
    classifiers: Mapping[str, WordClassifier] = field(default_factory=dict)

    @classmethod
    def fit(
        cls,
        learned: Learned,
        seed: int = 0,
        rejected: Sequence[Sequence[str]] | None = None,
        vocabulary: OpenVocabulary | None = None,
    ) -> Self:
        """Fit a model on a dictionary and the encoded photos that it was `learned` from.

        `rejected` holds, for each photo that was given to the dictionary, words known not to fit it.
        """
        dictionary = learned.dictionary
        tags = learned.word_matrix
        rng = np.random.default_rng(seed)
        features = Features.fit(
            learned.vectors, dictionary.encoder.vector_segments, learned.gaussian_counts, tags, rng
        )
        all_features = _feature_vectors(features, learned)
        sample = rng.permutation(len(all_features))[:_REFERENCES]
        sample_features = all_features[sample]
        if not dictionary.words:
            no_probabilities = sample_features[:, :0]
            search_vectors = SearchVectors.fit(sample_features, no_probabilities)
            return cls(dictionary, features, search_vectors, open=vocabulary)

        def learner_inputs(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
            """Return the learner's vectors (n, L) of some photos, and their prior log odds (n, W) if any."""
            vectors = _rows(learned.vectors, rows)
            visual_embeddings = features.visual_embeddings(vectors, all_features[rows])
            if vocabulary is None:
                return visual_embeddings, None
            keys = vocabulary.keys(vectors, _rows(learned.parts, rows))
            prior, _ = vocabulary.score_words(keys)
            return learner_vectors(visual_embeddings, keys.whole), prior

        rejections = dictionary.vocabulary.matrix(rejected[i] if rejected else () for i in learned.kept)
        rows = _learner_rows(tags + rejections, rng)
        vectors, prior = learner_inputs(rows)
        labels = label_matrix(tags[rows], rejections[rows])
        learner, _, strict = fit_learner(vectors, labels, prior, dictionary.words)
        held_out = strict(vectors, prior)
        grades = Grades.of(tags.sum(axis=0), held_out, labels)
        threshold = THRESHOLD if vocabulary else best_threshold(held_out, labels)

        probabilities = learner(*learner_inputs(sample))
        search_vectors = SearchVectors.fit(sample_features, np.maximum(tags[sample].toarray(), probabilities))
        places = _fit_places(learned, sample, probabilities >= THRESHOLD)
        return cls(dictionary, features, search_vectors, learner, grades, places, vocabulary, threshold)

    # The model's words

    @property
    def words(self) -> tuple[str, ...]:
        """The words that every photo is scored for: the owner's, and then the `zero_shot_words`."""
        return self.dictionary.words + self.zero_shot_words

    @property
    def zero_shot_words(self) -> tuple[str, ...]:
        """The words of the open vocabulary's list, which no tag has taught."""
        return self.open.names if self.open else ()

    @property
    def topics(self) -> np.ndarray:
        """The number of the topic of each of the `words`, (W,)."""
        return (self.open or self.dictionary).topics

    @cached_property
    def withheld(self) -> np.ndarray:
        """Whether each of the `words` is predicted too badly to show, (W,)."""
        own = [entry.withheld for entry in self.reliability]
        return np.array(own + [False for _ in self.zero_shot_words], bool)

    @property
    def reliability(self) -> list[Reliability]:
        """How well each of the owner's words is predicted."""
        if self.grades is None:
            return []
        photos = self.grades.photos.tolist()
        precision = self.grades.precision.tolist()
        return list(map(Reliability, self.dictionary.words, photos, precision, self.grades.withheld.tolist()))

    def require_words(self) -> None:
        """Raise `SeewhyError` if the model knows no word."""
        if not self._lexicon.words:
            raise SeewhyError(f"the model {WITHOUT_WORDS}")

    def meant(self, typed: str) -> str:
        """Return the known word that was typed, or an open vocabulary's phrase. Raises `UnknownWord`."""
        word = self._lexicon.find(typed)
        if word:
            return word
        if self.open and typed.strip():
            return " ".join(typed.split())
        raise self._lexicon.unknown(typed)

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self.words, self.classifiers, self.zero_shot_words if self.open else None)

    # Reading photos

    def read_photo(self, photo: ImageSource) -> Reading:
        """Run the encoder on one photo, and return what the model makes of it."""
        return self.read_described(self.dictionary.encoder(photo))

    def read_described(self, described: Described) -> Reading:
        """Return what the model makes of the encoder's output for one photo."""
        gaussians = self.dictionary.gaussians(described.patches).ravel()
        counts = np.bincount(gaussians, minlength=len(self.dictionary.means))[None]
        vectors = _as_batch(described.vector)
        parts = _as_batch(self.open.pack(described)) if self.open else None
        batch = self._read(vectors, self.features(vectors, counts), parts)
        return Reading._make(None if array is None else array[0] for array in batch)

    def encode(self, photos: Sequence[ImageSource]) -> Encoded:
        """Run the encoder and the dictionary on many photos, for `read_encoded`."""
        return encode(self.dictionary, photos, parts_of=self.open.pack if self.open else None)

    def read_encoded(self, encoded: Encoded) -> Reading:
        """Return what the model makes of n encoded photos, with one row for each."""
        return self._read(encoded.vectors, _feature_vectors(self.features, encoded), encoded.parts)

    def _read(self, vectors: np.ndarray | None, features: np.ndarray, parts: np.ndarray | None) -> Reading:
        """Read n photos from the encoder's `vectors`, their `features` and their packed `parts`."""
        no_words = np.zeros((len(features), 0), features.dtype)
        visual_embeddings = self.features.visual_embeddings(vectors, features)
        text_image_embeddings = None
        prior = None
        of_zero_shot_words = no_words
        if self.open:
            keys = self.open.keys(vectors, parts)
            text_image_embeddings = keys.whole
            prior, of_zero_shot_words = self.open.score_words(keys)
        of_own_words = no_words
        if self.learner:
            of_own_words = self.learner(learner_vectors(visual_embeddings, text_image_embeddings), prior)
        return Reading(
            probabilities=np.hstack([of_own_words, of_zero_shot_words]),
            vector=self.search_vectors(features, of_own_words),
            visual_embedding=visual_embeddings,
            text_image_embedding=text_image_embeddings,
            parts=parts,
        )

    # Tagging and locating

    def tags(
        self,
        photo: ImageSource,
        top: int | None = None,
        threshold: float | None = None,
        words: Sequence[str] = (),
    ) -> dict[str, float]:
        """Return the words to show for a photo with their probabilities, likeliest first.

        `top` asks for that many, withheld words among them, and `threshold` replaces the model's own.
        With `words` only those are considered, and with an open vocabulary they may be any phrases.
        """
        self.require_words()
        reading = self.read_photo(photo)
        if words:
            found = {word: self._probability(reading, word) for word in map(self.meant, words)}
        else:
            found = dict(zip(self.words, reading.probabilities.tolist(), strict=True))
            found |= {word: self._probability(reading, word) for word in self.classifiers}
        if top is None:
            weak = set(compress(self.words, self.withheld)) - self.classifiers.keys()
            found = {word: probability for word, probability in found.items() if word not in weak}
        if threshold is None:
            threshold = 0 if top else self.threshold
        likeliest = sorted(found, key=lambda word: -found[word])[:top]
        return {word: found[word] for word in likeliest if found[word] >= threshold}

    def where(self, photo: ImageSource, typed: str, places: PlaceRates | None = None) -> Place:
        """Return where a photo shows a word. Withheld words answer too. Raises `UnknownWord`.

        `places` locates a taught word that the dictionary lacks, and is fitted to that word alone.
        """
        self.require_words()
        word = self.meant(typed)
        photo = PhotoFile.of(photo)
        learner = self.learner
        column = 0  # of the word in `places` and `learner`. Those of a taught word have no other column
        if word in self.dictionary.words:
            places = self.places
            column = self.words.index(word)
        elif word in self.classifiers:
            learner = self.classifiers[word].learner
        if not places and not self.open:
            raise SeewhyError(f"{word!r} has no photo to be located by; confirm it on some")
        trusts_zero_shot = bool(places and learner and learner.trust[column])

        def heat_of(described: Described) -> Heat:
            """Return the heat map by the tagged photos, the open vocabulary, or both."""
            by_tags = places.heat(self.dictionary, described, column) if places else None
            if self.open is None:
                assert by_tags
                return by_tags
            margins = self.open.patch_margins(self.dictionary, described, word)
            return heat_of_margins(margins, by_tags, trusts_zero_shot)

        is_likely = self._probability(self.read_photo(photo), word) >= _ABSENT
        return locate(self.dictionary, photo, word, heat_of, is_likely)

    def _probability(self, reading: Reading, word: str) -> float:
        """Return the probability in one photo of a taught word, a learned one, or any phrase."""
        photo = _OnePhoto(self, reading)
        by_classifier = None
        if word in self.classifiers:
            vector = learner_vectors(reading.visual_embedding, reading.text_image_embedding)
            by_classifier = self.classifiers[word].probabilities(word, photo, vector[None])
        return combine(model_probabilities(word, photo), by_classifier).item()


@dataclass(frozen=True)
class _OnePhoto:
    """A photo that was just read, as the `ScoredPictures` that a word's probability is made from."""

    model: WordsModel
    reading: Reading

    def __len__(self) -> int:
        return 1

    def learned_probabilities(self, word: str) -> np.ndarray | None:
        """Return the probability (1,) of one of the model's words, or None for any other word."""
        words = self.model.words
        return self.reading.probabilities[[words.index(word)]] if word in words else None

    def zero_shot_log_odds(self, word: str) -> np.ndarray | None:
        """Return a phrase's zero-shot score (1,), or None without an open vocabulary."""
        vocabulary = self.model.open
        return vocabulary.prior(self.reading.keys, [word])[:, 0] if vocabulary else None


def _as_batch(array: np.ndarray | None) -> np.ndarray | None:
    return None if array is None else array[None]


def _rows(array: np.ndarray | None, rows: np.ndarray | slice) -> np.ndarray | None:
    return None if array is None else array[rows]


def _feature_vectors(features: Features, encoded: Encoded) -> np.ndarray:
    """Return the feature vectors (n, D) of encoded photos, whose counts are made dense a few at a time."""
    counts = encoded.gaussian_counts
    batches = [
        features(_rows(encoded.vectors, rows), counts[rows].toarray()) for rows in chunks(counts.shape[0])
    ]
    return np.concatenate(batches)


def _learner_rows(labelled: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Sample the photos for the learner, given which are `labelled` with each word, (n, W).

    A photo's chance grows with the rarity of its words, so that each word keeps some.
    """
    rarity = labelled @ (1 / labelled.sum(axis=0).clip(min=1)) + _UNTAGGED_CHANCE
    return np.sort(np.argsort(rng.exponential(size=len(rarity)) / rarity)[:LEARNER_PHOTOS])


def _fit_places(learned: Learned, sample: np.ndarray, predicted: np.ndarray) -> PlaceRates:
    """Fit the heat maps to the tagged photos, and to the `predicted` words of untagged ones in `sample`."""
    tags = learned.word_matrix
    is_tagged = np.diff(tags.indptr) > 0
    is_untagged_sample = ~is_tagged[sample]
    rows = np.concatenate([np.flatnonzero(is_tagged), sample[is_untagged_sample]])
    predictions = sparse.csr_array(predicted[is_untagged_sample])
    words = sparse.vstack([tags[is_tagged], predictions], format="csr", dtype=np.float32)
    counts = learned.gaussian_counts[rows]
    figure_counts = learned.figure_counts[rows]
    return PlaceRates.fit(learned.dictionary, counts, figure_counts, words)
