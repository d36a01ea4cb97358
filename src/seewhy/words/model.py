"""What `words learn` makes: a dictionary and, on top of it, all that tags, locates and compares photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import logit

from seewhy.media.images import ImageSource
from seewhy.runtime.errors import SeewhyError
from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.dictionary.encoding import Encoded, Learned, encode
from seewhy.words.encoders import Described
from seewhy.words.encoders.encoder import PhotoFile
from seewhy.words.learner import MAX_PROBABILITY, THRESHOLD, Learner, fit_learner, label_matrix
from seewhy.words.open.vocabulary import Keys, OpenVocabulary, probability
from seewhy.words.tagging.embedding import Embedding
from seewhy.words.tagging.features import Features, learner_vectors
from seewhy.words.tagging.reliability import Grades, best_threshold
from seewhy.words.tagging.where import Heat, Place, Places, heat_of_margins, locate
from seewhy.words.text.lexicon import Lexicon
from seewhy.words.text.vocabulary import has_english
from seewhy.words.vectors import chunks

WITHOUT_WORDS = "was learned from photos without words; tag some, and learn again"
_REFERENCES = 5000  # photos that the search vector is fitted on
LEARNER_PHOTOS = 20_000  # at most, so that a model stays small and quick
_UNTAGGED_CHANCE = 1e-3  # of a photo to be among those, beside 1 for a word's only photo
_ABSENT = 0.06  # a probability below which `where` says that a word is absent


class Reading(NamedTuple):
    """What a model makes of a photo, or of several, with one more axis."""

    probabilities: np.ndarray  # (W,)
    vector: np.ndarray  # (dimensions,) of unit length, for search by example
    visual_embedding: (
        np.ndarray
    )  # (L,) of unit length: what the learner sees of it, beside its `text_image_embedding`
    text_image_embedding: np.ndarray | None = None  # with an open vocabulary, its key to any phrase
    parts: np.ndarray | None = None  # and its most telling patches

    @property
    def keys(self) -> Keys:
        """Of one photo, as those of several are."""
        assert self.text_image_embedding is not None
        return Keys(self.text_image_embedding[None], None if self.parts is None else self.parts[None])


class Reliability(NamedTuple):
    word: str
    photos: int
    average_precision: float
    withheld: bool


class WordClassifier(NamedTuple):
    """One word, as a library was taught it."""

    learner: Learner
    builds_on_model: bool  # its prior is the model's answer for the word, and not the stock answer
    has_visual_embeddings: bool  # or the library had only the search vectors to teach with


@dataclass(frozen=True, eq=False)
class WordsModel:
    """Without a `learner`, no photo had words; such a model still searches by example.

    `open` is there if it was learned with an open vocabulary, and then answers for any word.
    """

    dictionary: Dictionary
    features: Features
    embedding: Embedding
    learner: Learner | None = None
    grades: Grades | None = None
    places: Places | None = None
    open: OpenVocabulary | None = None
    threshold: float = THRESHOLD  # from this probability on, a word is worth showing
    classifiers: Mapping[str, WordClassifier] = field(
        default_factory=dict
    )  # a library's, which `tags` applies

    @classmethod
    def fit(
        cls,
        learned: Learned,
        seed: int = 0,
        rejected: Sequence[Sequence[str]] | None = None,
        vocabulary: OpenVocabulary | None = None,
    ) -> Self:
        """`rejected` holds, for each photo that was given to the dictionary, words known not to fit it."""
        dictionary = learned.dictionary
        counts = learned.gaussian_counts
        tags = learned.word_matrix
        rng = np.random.default_rng(seed)
        vectors = learned.vectors
        features = Features.fit(vectors, dictionary.encoder.vector_parts, counts, rng)
        points = _points(features, learned)
        sample = rng.permutation(len(points))[:_REFERENCES]
        if not dictionary.words:
            return cls(
                dictionary, features, Embedding.fit(points[sample], points[sample, :0]), open=vocabulary
            )

        def inputs(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
            own = None if vectors is None else vectors[rows]
            visual_embeddings = features.visual_embeddings(own, points[rows])
            if vocabulary is None:
                return visual_embeddings, None
            keys = vocabulary.keys(own, None if learned.parts is None else learned.parts[rows])
            return learner_vectors(visual_embeddings, keys.whole), vocabulary.read(keys)[0]

        against = dictionary.vocabulary.matrix(rejected[i] if rejected else () for i in learned.kept)
        rows = _learner_rows(tags + against, rng)
        seen, prior = inputs(rows)
        labels = label_matrix(tags[rows], against[rows])
        learner, _, strict = fit_learner(
            seen, labels, prior, list(map(has_english, dictionary.words)) if vocabulary else 0
        )
        held_out = strict(seen, prior)
        grades = Grades.of(tags.sum(axis=0), held_out, labels)
        threshold = THRESHOLD if vocabulary else best_threshold(held_out, labels)

        probabilities = learner(*inputs(sample))
        embedding = Embedding.fit(points[sample], np.maximum(tags[sample].toarray(), probabilities))
        places = _places(learned, sample, probabilities >= THRESHOLD)
        return cls(dictionary, features, embedding, learner, grades, places, vocabulary, threshold)

    @property
    def words(self) -> tuple[str, ...]:
        """The owner's, and then the `zero_shot_words`."""
        return self.dictionary.words + self.zero_shot_words

    @property
    def zero_shot_words(self) -> tuple[str, ...]:
        """The model-labelled words, which no tag has taught."""
        return self.open.names if self.open else ()

    @property
    def topics(self) -> np.ndarray:
        return (self.open or self.dictionary).topics

    @cached_property
    def withheld(self) -> np.ndarray:
        """For each word, whether it is too weak to show."""
        return np.array(
            [entry.withheld for entry in self.reliability] + [False] * len(self.zero_shot_words), bool
        )

    @property
    def reliability(self) -> list[Reliability]:
        """Of the owner's words."""
        if self.grades is None:
            return []
        columns = self.grades.photos, self.grades.precision, self.grades.withheld
        return list(map(Reliability, self.dictionary.words, *(column.tolist() for column in columns)))

    def read_photo(self, photo: ImageSource) -> Reading:
        return self.read_described(self.dictionary.encoder(photo))

    def encode(self, photos: Sequence[ImageSource]) -> Encoded:
        return encode(self.dictionary, photos, parts_of=self.open.pack if self.open else None)

    def read_encoded(self, encoded: Encoded) -> Reading:
        """`read_photo` for many photos, from `encode`."""
        return self._read(encoded.vectors, _points(self.features, encoded), encoded.parts)

    def tags(
        self,
        photo: ImageSource,
        top: int | None = None,
        threshold: float | None = None,
        words: Sequence[str] = (),
    ) -> dict[str, float]:
        """The words to show for a photo, likeliest first.

        `top` asks for that many, withheld words among them, and `threshold` replaces the model's own.
        With `words` only those are considered, and with an open vocabulary they may be any phrases.
        """
        self.require_words()
        reading = self.read_photo(photo)
        found = dict(zip(self.words, reading.probabilities.tolist(), strict=True))
        found |= {word: self._probability(reading, word) for word in self.classifiers}
        if words:
            found = {word: self._probability(reading, word) for word in map(self.meant, words)}
        if top is None:
            weak = set(compress(self.words, self.withheld)) - self.classifiers.keys()
            found = {word: chance for word, chance in found.items() if word not in weak}
        least = (0 if top else self.threshold) if threshold is None else threshold
        return {
            word: found[word] for word in sorted(found, key=lambda w: -found[w])[:top] if found[word] >= least
        }

    def require_words(self) -> None:
        if not self._lexicon.words:
            raise SeewhyError(f"the model {WITHOUT_WORDS}")

    def meant(self, typed: str) -> str:
        """The known word that was typed or, with an open vocabulary, the phrase. Raises `UnknownWord`."""
        if word := self._lexicon.find(typed) or (self.open and " ".join(typed.split())):
            return word
        raise self._lexicon.unknown(typed)

    def where(self, photo: ImageSource, typed: str, places: Places | None = None) -> Place:
        """Raises `UnknownWord`. Withheld words answer too. `places` are those of a taught word."""
        self.require_words()
        word = self.meant(typed)
        photo = PhotoFile.of(photo)
        column = 0
        if word in self.dictionary.words:
            places = self.places
            column = self.words.index(word)
        learner = (
            self.classifiers[word].learner
            if word in self.classifiers and word not in self.dictionary.words
            else self.learner
        )
        knows_word = bool(places and learner and learner.trust[column])
        if not places and not self.open:
            raise SeewhyError(f"{word!r} has no photo to be located by; confirm it on some")

        def heat_of(described: Described) -> Heat:
            by_tags = places.heat(self.dictionary, described, column) if places else None
            if by_tags and not self.open:
                return by_tags
            assert self.open
            return heat_of_margins(
                self.open.patch_margins(self.dictionary, described, word), by_tags, knows_word
            )

        is_likely = self._probability(self.read_photo(photo), word) >= _ABSENT
        return locate(self.dictionary, photo, word, heat_of, is_likely)

    def read_described(self, described: Described) -> Reading:
        gaussians = self.dictionary.gaussians(described.patches).ravel()
        counts = np.bincount(gaussians, minlength=len(self.dictionary.means))[None]
        vectors, parts = (
            None if row is None else row[None]
            for row in (described.vector, self.open.pack(described) if self.open else None)
        )
        reading = self._read(vectors, self.features(vectors, counts), parts)
        return Reading._make(None if rows is None else rows[0] for rows in reading)

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self.words, self.classifiers, self.zero_shot_words if self.open else None)

    def _probability(self, reading: Reading, word: str) -> float:
        """Of a taught word, a learned one, or any phrase."""
        classifier = self.classifiers.get(word)
        if word in self.words and (classifier is None or classifier.builds_on_model):
            prior = logit(reading.probabilities[None, [self.words.index(word)]] / MAX_PROBABILITY)
        else:
            prior = self.open.prior(reading.keys, [word]) if self.open else None
        if classifier is None:
            assert prior is not None
            return probability(prior).item()
        vector = (
            learner_vectors(reading.visual_embedding, reading.text_image_embedding)
            if classifier.has_visual_embeddings
            else reading.vector
        )
        return classifier.learner(vector[None], prior).item()

    def _read(self, vectors: np.ndarray | None, points: np.ndarray, parts: np.ndarray | None) -> Reading:
        visual_embeddings = self.features.visual_embeddings(vectors, points)
        text_image_embeddings = None
        prior = None
        named = points[:, :0]
        if self.open:
            keys = self.open.keys(vectors, parts)
            text_image_embeddings = keys.whole
            prior, named = self.open.read(keys)
        own = (
            self.learner(learner_vectors(visual_embeddings, text_image_embeddings), prior)
            if self.learner
            else points[:, :0]
        )
        return Reading(
            np.hstack([own, named]),
            self.embedding(points, own),
            visual_embeddings,
            text_image_embeddings,
            parts,
        )


def _points(features: Features, encoded: Encoded) -> np.ndarray:
    vectors = encoded.vectors
    counts = encoded.gaussian_counts
    return np.concatenate(
        [
            features(None if vectors is None else vectors[rows], counts[rows].toarray())
            for rows in chunks(counts.shape[0])
        ]
    )


def _learner_rows(spoken: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """A sample in which a photo's chance grows with the rarity of its words, so that each word keeps some."""
    rarity = spoken @ (1 / spoken.sum(axis=0).clip(min=1)) + _UNTAGGED_CHANCE
    return np.sort(np.argsort(rng.exponential(size=len(rarity)) / rarity)[:LEARNER_PHOTOS])


def _places(learned: Learned, sample: np.ndarray, guesses: np.ndarray) -> Places:
    """The untagged photos of `sample` help to locate a word, with the `guesses` of the learner."""
    tags = learned.word_matrix
    is_tagged = np.diff(tags.indptr) > 0
    rows = np.concatenate([np.flatnonzero(is_tagged), sample[~is_tagged[sample]]])
    guessed = sparse.csr_array(guesses[~is_tagged[sample]])
    told = sparse.vstack([tags[is_tagged], guessed], format="csr", dtype=np.float32)
    return Places.fit(learned.dictionary, learned.gaussian_counts[rows], learned.figure_counts[rows], told)
