"""Words models of versions 1 and 2, which answer as they did when they were saved.

Their files hold fitted taggers of another form, and not all the photos that the learner would need to take
their place. Nothing here learns, and the numbers are part of those formats. Only the code that loads
a model knows this module: to all other code, an `OlderModel` is a `WordsModel`.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit

from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.encoders import Described
from seewhy.words.model import Reading, WordsModel
from seewhy.words.stored import Stored
from seewhy.words.tagging import where
from seewhy.words.vectors import chunks, unit


@dataclass(frozen=True, eq=False)
class _Regression:
    """A kernel regression and the nearest tagged photos, which a small network makes into probabilities."""

    landmarks: Annotated[np.ndarray, Stored("evidence/landmarks", "landmarks F")]
    coefficients: Annotated[np.ndarray, Stored("evidence/coefficients", "landmarks W")]
    leverage: Annotated[np.ndarray, Stored("evidence/leverage", "voters")]
    #: The tagged photos of each word, one word after another. `starts` says where each word's begin.
    holders: Annotated[np.ndarray, Stored("evidence/holders", "held", below="voters")]
    starts: Annotated[np.ndarray, Stored("evidence/starts", "W+1")]
    photos: Annotated[np.ndarray, Stored("evidence/photos", "W")]
    mean: Annotated[np.ndarray, Stored("calibration/mean", "E")]
    scale: Annotated[np.ndarray, Stored("calibration/scale", "E")]
    inner: Annotated[np.ndarray, Stored("calibration/inner", "E+1 H")]
    outer: Annotated[np.ndarray, Stored("calibration/outer", "H+2")]

    def __call__(self, features: np.ndarray) -> np.ndarray:
        """Return the probabilities (n, W) for `features` (n, F).

        A photo that was learned from is also judged without itself, and gets the better answer.
        """
        products = features @ self.landmarks.T
        scores = np.exp(2 * (products - 1)) @ self.coefficients
        products = products[:, : len(self.leverage)]
        probabilities = self._calibrated(scores, products)
        cosines = unit(features) @ self._voters.T
        for row in np.flatnonzero(cosines.max(axis=1) > 0.995):
            voter = cosines[row].argmax()
            tags = self._by_word(np.maximum, self.holders[None] == voter)
            leverage = self.leverage[voter]
            products[row, voter] = -1
            without = self._calibrated((scores[[row]] - leverage * tags) / (1 - leverage), products[[row]])
            probabilities[row] = np.maximum(probabilities[row], without)
        return probabilities

    def _calibrated(self, scores: np.ndarray, products: np.ndarray) -> np.ndarray:
        """Run the network on the regression's `scores` (n, W) and the `products` with the known photos."""
        best = products.max(axis=1, keepdims=True)
        held = products[:, self.holders]
        columns = [scores, self._by_word(np.maximum, held).clip(min=0)]
        for sharpness in (10, 25):
            total = np.exp(sharpness * (products - best)).sum(axis=1, keepdims=True)
            columns.append(np.log(self._by_word(np.add, np.exp(sharpness * (held - best))) / total + 1e-4))
        columns += [
            scores.max(axis=1, keepdims=True),
            best,
            np.log(self.photos.clip(min=2), dtype=np.float32),
        ]
        evidence = (np.stack(np.broadcast_arrays(*columns), axis=-1) - self.mean) / self.scale
        hidden = np.tanh(evidence @ self.inner[:-1] + self.inner[-1])
        return expit(8 * ((1 + self.outer[-2]) * scores - 0.5) + hidden @ self.outer[:-2] + self.outer[-1])

    def _by_word(self, reduction: np.ufunc, values: np.ndarray) -> np.ndarray:
        """Reduce `values` (n, held), which go by `holders`, to one for each word, (n, W)."""
        held = np.flatnonzero(np.diff(self.starts))
        result = np.zeros((len(values), len(self.photos)), np.float32)
        result[:, held] = reduction.reduceat(values, self.starts[held], axis=1)
        return result

    @cached_property
    def _voters(self) -> np.ndarray:
        """The unit features of the tagged photos that the model keeps."""
        return unit(self.landmarks[: len(self.leverage)])


@dataclass(frozen=True, eq=False)
class _Prototypes:
    """Version 2's nearest-mean classifier, with a mean for each word and then for each word's rejections.

    Words that never tag the same photo are rivals, and share a photo's probability between them.
    """

    centre: Annotated[np.ndarray, Stored("centre", "L")]
    means: Annotated[np.ndarray, Stored("means", "C L")]
    examples: Annotated[np.ndarray, Stored("examples", "C few L")]
    contrasts: Annotated[np.ndarray, Stored("contrasts", "C L")]
    bars: Annotated[np.ndarray, Stored("bars", "C")]
    companions: Annotated[np.ndarray, Stored("companions", "pairs 2", below="W")]  # words that are no rivals
    refuted: Annotated[np.ndarray, Stored("refuted", "rejections", below="W")]
    trust: Annotated[np.ndarray, Stored("trust", "W")]

    def __call__(self, visual_embeddings: np.ndarray, regressed: np.ndarray) -> np.ndarray:
        """Blend the regression's probabilities `regressed` (n, W) with those that the means give."""
        points = unit(visual_embeddings - self.centre)
        words = len(self.trust)
        cosines = points @ self.means.T
        nearest = (self.examples @ points.T).max(axis=1).T
        claims = 0.35 * cosines + 0.15 * nearest + 0.5 * (points @ self.contrasts.T).clip(-1, 1)
        odds = np.exp(25 * claims, dtype=np.float64)
        rivals = np.maximum(self._of_rivals(odds), odds)
        resembled = odds / rivals * expit(25 * (self._of_rivals(odds * (cosines - self.bars)) / rivals))
        blended = regressed + self.trust * (resembled[:, :words].astype(np.float32) - regressed)
        solitary = np.bincount(self.companions.ravel(), minlength=words) == 0
        blended[:, solitary] /= blended[:, solitary].sum(axis=1, keepdims=True).clip(min=1)
        return blended

    def _of_rivals(self, values: np.ndarray) -> np.ndarray:
        """Return for each mean the sum of its rivals' `values` (n, C)."""
        return values[:, : len(self.trust)].sum(axis=1, keepdims=True) + values @ self._exceptions

    @cached_property
    def _exceptions(self) -> csr_array:
        """How the rivals of each mean differ from all the words, (C, C): -1 leaves one out, 1 adds one."""
        rejections = len(self.trust) + np.arange(len(self.refuted))
        first, second = self.companions.T
        rivals = np.concatenate([first, second, rejections, rejections])
        owners = np.concatenate([second, first, self.refuted, rejections])
        signs = np.repeat([-1.0, 1.0], [2 * len(first), 2 * len(rejections)])
        return csr_array((signs, (rivals, owners)), shape=(len(self.means),) * 2)


@dataclass(frozen=True, eq=False)
class _ZeroShotMix:
    """How version 2 mixed the zero-shot score into the owner's words."""

    shares: Annotated[np.ndarray, Stored("shares", "W")]
    shifts: Annotated[np.ndarray, Stored("shifts", "W")]
    floors: Annotated[np.ndarray, Stored("floors", "W")]

    def __call__(self, own: np.ndarray, zero_shot: np.ndarray) -> np.ndarray:
        """Mix the probabilities `own` (n, W) with the `zero_shot` log odds (n, W)."""
        mixed = (1 - self.shares) * logit(own.clip(min=1e-4)) + self.shares * (zero_shot + self.shifts)
        return 0.999 * np.maximum(expit(mixed), self.floors * expit(zero_shot))


@dataclass(frozen=True, eq=False)
class _GaussianRates:
    """What version 1 has in place of `PlaceRates`: how often each Gaussian occurs with each word."""

    together: Annotated[np.ndarray, Stored("together", "V W")]
    totals: Annotated[np.ndarray, Stored("totals", "V")]
    base: Annotated[np.ndarray, Stored("base", "W")]

    def heat(self, dictionary: Dictionary, described: Described, column: int) -> where.Heat:
        """Return the heat map of the word `column` over a photo's patches."""
        rates = (self.together[:, column] + 3 * self.base[column]) / (self.totals + 3)
        blurred = where.blurred(where.rates_over(dictionary, described, rates), 17)
        odds = where.upsampled(blurred / (1.05 - blurred))
        cold = np.quantile(odds, 0.4)
        heat = (odds - cold).clip(min=0) / max(odds.max() - cold, 1e-6)
        return where.Heat(heat, heat, 0.5, float(blurred.max()))


@dataclass(frozen=True, eq=False)
class OlderModel(WordsModel):
    """A model whose probabilities come from the tagger of version 1 or 2, in place of a learner."""

    regression: _Regression | None = None
    prototypes: _Prototypes | None = None
    zero_shot_mix: _ZeroShotMix | None = None
    #: Whether it gives its search vectors as the visual embeddings too.
    teaches_on_search_vectors: bool = False

    def _read(self, vectors: np.ndarray | None, features: np.ndarray, parts: np.ndarray | None) -> Reading:
        if self.regression:
            reading = self._read_by_tagger(vectors, features)
        else:
            reading = super()._read(vectors, features, parts)
        if self.teaches_on_search_vectors:
            return reading._replace(visual_embedding=reading.vector)
        return reading

    def _read_by_tagger(self, vectors: np.ndarray | None, features: np.ndarray) -> Reading:
        """Read n photos as `WordsModel._read` does, with the older tagger in place of the learner."""
        assert self.regression
        visual_embeddings = self.features.visual_embeddings(vectors, features)
        batches = [self.regression(features[rows]) for rows in chunks(len(features))]
        own = np.concatenate(batches).clip(max=0.999)
        if self.prototypes:
            own = self.prototypes(visual_embeddings, own).clip(max=0.999)
        reading = Reading(own, self.search_vectors(features, own), visual_embeddings)
        if not self.open or not self.zero_shot_mix:
            return reading
        keys = self.open.keys(vectors, None)
        prior, of_zero_shot_words = self.open.score_words(keys)
        return reading._replace(
            probabilities=np.hstack([self.zero_shot_mix(own, prior), of_zero_shot_words]),
            text_image_embedding=keys.whole,
        )


def teaching_on_search_vectors(model: WordsModel) -> WordsModel:
    """Return a model for an index that version 1 of a library filled, which kept only the search vectors."""
    parts = {field.name: getattr(model, field.name) for field in fields(model)}
    return OlderModel(**{**parts, "teaches_on_search_vectors": True})


#: By its name in a migrated file, each part's field and class.
PARTS: dict[str, tuple[str, type[Any]]] = {
    "tagger": ("regression", _Regression),
    "tagger/prototypes": ("prototypes", _Prototypes),
    "open/blend": ("zero_shot_mix", _ZeroShotMix),
    "gaussian_rates": ("places", _GaussianRates),
}
