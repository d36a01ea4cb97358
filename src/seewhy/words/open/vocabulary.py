"""The part of a words model that gives zero-shot scores, for its own words and for any other phrase."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from seewhy.runtime.modelfile import ModelFile
from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.encoders import Described
from seewhy.words.encoders.siglip import Dinov2WithSiglip
from seewhy.words.learner import MAX_PROBABILITY
from seewhy.words.open.parts import Parts
from seewhy.words.open.patches import PatchRates, patch_margins
from seewhy.words.open.zero_shot import CONSTANT, ZeroShot, embed_phrases
from seewhy.words.stored import Stored, from_arrays, to_arrays

# Log odds that are taken from a nonsense phrase. No photo then matches, but their order stays.
_NONSENSE_PENALTY = 10.0
# The most phrases whose queries are kept in memory.
_CACHED_QUERIES = 4096


class Keys(NamedTuple):
    """All that a zero-shot score needs of n photos."""

    whole: np.ndarray  # (n, M + 2): see `ZeroShot.keys`
    parts: np.ndarray | None  # (n, bytes): see `Parts.pack`


@dataclass(frozen=True, eq=False)
class OpenVocabulary:
    """Scores photos zero-shot. Its words are the owner's W tags, and then the `names`.

    The learner takes the scores of the owner's words as its prior. The `names` are listed words that no tag
    has taught, so their scores are final. A model of format 2 has neither `parts` nor `rates`.
    """

    encoder: Dinov2WithSiglip
    names: tuple[str, ...]
    #: The embedding of each word.
    text_image_embeddings: Annotated[np.ndarray, Stored("meanings", "all M")]
    #: The topic of each word.
    topics: Annotated[np.ndarray, Stored("topics", "all", below="all")]
    #: How many photos had each word while the model learned, by a tag or by a zero-shot match.
    photos: Annotated[np.ndarray, Stored("photos", "all")]
    #: The probability at a margin of 0.
    threshold: Annotated[float, Stored("threshold")]
    zero_shot: Annotated[ZeroShot, Stored("stock")]
    parts: Parts | None = None
    rates: PatchRates | None = None
    _phrase_queries: dict[str, np.ndarray] = field(default_factory=dict, repr=False)

    @classmethod
    def from_file(cls, file: ModelFile, dictionary: Dictionary) -> Self:
        """Read the open vocabulary of a model file, whose `dictionary` has been read already."""
        names = tuple(file.manifest["stock_words"])
        encoder = dictionary.encoder
        if not isinstance(encoder, Dinov2WithSiglip) or not all(isinstance(name, str) for name in names):
            raise ValueError("its open vocabulary does not fit its dictionary")
        tag_count = len(dictionary.words)
        sizes = {"V": len(dictionary.means), "W": tag_count, "all": tag_count + len(names)}
        parts = None
        rates = None
        if "open/parts/centre" in file.arrays:
            parts = from_arrays(Parts, file.arrays, "open/parts", sizes)
            rates = from_arrays(PatchRates, file.arrays, "open/rates", sizes)
        return from_arrays(
            cls, file.arrays, "open", sizes, encoder=encoder, names=names, parts=parts, rates=rates
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that `from_file` reads, by their names in the file."""
        arrays = to_arrays(self, "open")
        if self.parts:
            arrays |= to_arrays(self.parts, "open/parts")
        if self.rates:
            arrays |= to_arrays(self.rates, "open/rates")
        return arrays

    def pack(self, described: Described) -> np.ndarray | None:
        """Return a photo's packed parts, (bytes,), or None if this model has no parts."""
        if self.parts is None or described.text_image_embeddings is None:
            return None
        return self.parts.pack(self.zero_shot, described.text_image_embeddings)

    def keys(self, vectors: np.ndarray | None, parts: np.ndarray | None) -> Keys:
        """Return the keys of n photos, from their photo `vectors` and their packed `parts`."""
        assert vectors is not None
        return Keys(self.zero_shot.keys(self.encoder.text_image_embeddings(vectors)), parts)

    def query(self, phrase: str) -> np.ndarray:
        """Return a phrase's query, (M + 2,). A new phrase runs the text tower, which can take seconds."""
        if phrase in self.names:
            return self._word_queries[self._tag_count + self.names.index(phrase)]
        query = self._phrase_queries.get(phrase)
        if query is None:
            query = self._new_query(phrase)
            if len(self._phrase_queries) >= _CACHED_QUERIES:
                self._phrase_queries.clear()
            self._phrase_queries[phrase] = query
        return query

    def log_odds(self, keys: Keys, queries: np.ndarray) -> np.ndarray:
        """Return the zero-shot log odds, (n, Q), that n photos show the phrases of `queries` (Q, M + 2)."""
        margins = keys.whole @ queries.T
        if self.parts and keys.parts is not None:
            margins = self.parts.margins(keys.parts, margins, queries)
        return margins + self.match_log_odds

    @property
    def match_log_odds(self) -> np.floating:
        """The log odds from which a phrase matches. Adding them to a margin makes it log odds."""
        return logit(np.float32(self.threshold))

    def prior(self, keys: Keys, phrases: Sequence[str]) -> np.ndarray:
        """Return the zero-shot log odds, (n, len(phrases)), that n photos show each phrase."""
        return self.log_odds(keys, np.stack([self.query(phrase) for phrase in phrases]))

    def score_words(self, keys: Keys) -> tuple[np.ndarray, np.ndarray]:
        """Score n photos for all of the model's words.

        Returns the log odds of the owner's words, (n, W), and the probabilities of the `names`, (n, names).
        """
        of_tags, of_names = np.split(self.log_odds(keys, self._word_queries), [self._tag_count], axis=1)
        return of_tags, probability(of_names)

    def patch_margins(self, dictionary: Dictionary, described: Described, phrase: str) -> np.ndarray:
        """Return a phrase's margin at each of a photo's patches, (rows, columns)."""
        return patch_margins(self.zero_shot, self.rates, dictionary, described, self.query(phrase))

    def _new_query(self, phrase: str) -> np.ndarray:
        """Embed a phrase and return its query, which no photo matches if the phrase is nonsense."""
        siglip = self.encoder.siglip
        (embedding,) = embed_phrases(siglip, [phrase])
        (query,) = self.zero_shot.queries(embedding[None])
        if self.zero_shot.is_nonsense(siglip, phrase, embedding):
            query[CONSTANT] -= _NONSENSE_PENALTY
        return query

    @property
    def _tag_count(self) -> int:
        return len(self.text_image_embeddings) - len(self.names)

    @cached_property
    def _word_queries(self) -> np.ndarray:
        return self.zero_shot.queries(self.text_image_embeddings)


def probability(log_odds: np.ndarray) -> np.ndarray:
    """Convert log odds to probabilities, which stay below the 1 that only an owner's label has."""
    return MAX_PROBABILITY * expit(log_odds)
