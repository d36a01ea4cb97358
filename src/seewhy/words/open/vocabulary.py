"""The part of a words model that answers for any word."""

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
from seewhy.words.open.zero_shot import ZeroShot, read_phrases
from seewhy.words.stored import Stored, from_arrays, to_arrays

_NONSENSE_PENALTY = 10.0  # log odds, which keep the order of the photos and let none match
_KEPT_QUERIES = 4096


class Keys(NamedTuple):
    """All that the stock answer needs of n photos."""

    whole: np.ndarray  # (n, M + 2): see `ZeroShot.keys`
    parts: np.ndarray | None  # (n, bytes): see `Parts`


@dataclass(frozen=True, eq=False)
class OpenVocabulary:
    """Its words are the owner's W, which the learner knows too, and then `names`, which are model-labelled.

    A model of format 2 has neither `parts` nor `rates`.
    """

    encoder: Dinov2WithSiglip
    names: tuple[str, ...]
    text_image_embeddings: Annotated[np.ndarray, Stored("meanings", "all M")]
    topics: Annotated[np.ndarray, Stored("topics", "all", below="all")]
    photos: Annotated[np.ndarray, Stored("photos", "all")]  # how many it was given to while learning
    threshold: Annotated[float, Stored("threshold")]  # the probability at a margin of 0
    zero_shot: Annotated[ZeroShot, Stored("stock")]
    parts: Parts | None = None
    rates: PatchRates | None = None
    _read: dict[str, np.ndarray] = field(default_factory=dict, repr=False)  # the latest phrases' queries

    @classmethod
    def from_file(cls, file: ModelFile, dictionary: Dictionary) -> Self:
        names = tuple(file.manifest["stock_words"])
        if not isinstance(dictionary.encoder, Dinov2WithSiglip) or not all(isinstance(n, str) for n in names):
            raise ValueError("its open vocabulary does not fit its dictionary")
        own = len(dictionary.words)
        more = dict[str, object]()
        sizes = {"V": len(dictionary.means), "W": own, "all": own + len(names)}
        if "open/parts/centre" in file.arrays:
            more["parts"] = from_arrays(Parts, file.arrays, "open/parts", sizes)
            more["rates"] = from_arrays(PatchRates, file.arrays, "open/rates", sizes)
        return from_arrays(cls, file.arrays, "open", sizes, encoder=dictionary.encoder, names=names, **more)

    def to_arrays(self) -> dict[str, np.ndarray]:
        named = {"open": self, "open/parts": self.parts, "open/rates": self.rates}
        return {
            key: array for name, part in named.items() if part for key, array in to_arrays(part, name).items()
        }

    def pack(self, described: Described) -> np.ndarray | None:
        """A photo's parts."""
        if self.parts is None or described.text_image_embeddings is None:
            return None
        return self.parts.pack(self.zero_shot, described.text_image_embeddings)

    def keys(self, vectors: np.ndarray | None, parts: np.ndarray | None) -> Keys:
        """From the encoder's `vectors` and the photos' packed `parts`."""
        assert vectors is not None
        return Keys(self.zero_shot.keys(self.encoder.text_image_embeddings(vectors)), parts)

    def query(self, phrase: str) -> np.ndarray:
        """(M + 2,). A new phrase takes up to seconds. Nonsense fits no photo."""
        if phrase in self.names:
            return self._queries[self.names.index(phrase) - len(self.names)]
        if (query := self._read.get(phrase)) is None:
            text_image_embeddings = read_phrases(siglip := self.encoder.siglip, [phrase])
            (query,) = self.zero_shot.queries(text_image_embeddings)
            query[-1] -= _NONSENSE_PENALTY * self.zero_shot.is_nonsense(
                siglip, phrase, text_image_embeddings[0]
            )
            if len(self._read) >= _KEPT_QUERIES:
                self._read.clear()
            self._read[phrase] = query
        return query

    def log_odds(self, keys: Keys, queries: np.ndarray) -> np.ndarray:
        """The stock answer, (n, Q)."""
        margins = keys.whole @ queries.T
        if self.parts and keys.parts is not None:
            margins = self.parts.margins(keys.parts, margins, queries)
        return margins + self.even_odds

    @property
    def even_odds(self) -> np.floating:
        """The log odds at a margin of 0."""
        return logit(np.float32(self.threshold))

    def prior(self, keys: Keys, phrases: Sequence[str]) -> np.ndarray:
        """The same for phrases."""
        return self.log_odds(keys, np.stack([self.query(each) for each in phrases]))

    def read(self, keys: Keys) -> tuple[np.ndarray, np.ndarray]:
        """The stock answer's log odds of the owner's words, and its probabilities of the `names`."""
        own, named = np.split(
            self.log_odds(keys, self._queries), [len(self.text_image_embeddings) - len(self.names)], axis=1
        )
        return own, probability(named)

    def patch_margins(self, dictionary: Dictionary, described: Described, phrase: str) -> np.ndarray:
        """(rows, columns): the phrase's margin at each of a photo's patches."""
        return patch_margins(self.zero_shot, self.rates, dictionary, described, self.query(phrase))

    @cached_property
    def _queries(self) -> np.ndarray:
        return self.zero_shot.queries(self.text_image_embeddings)


def probability(log_odds: np.ndarray) -> np.ndarray:
    return MAX_PROBABILITY * expit(log_odds)
