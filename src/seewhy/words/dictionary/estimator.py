"""The visual dictionary as a scikit-learn transformer. `learning.py` has the steps of a fit."""

from collections.abc import Iterable
from functools import partial
from itertools import compress
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from seewhy.media.images import ImageSource
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.mapping import map_all
from seewhy.runtime.pretrained import using_weights
from seewhy.words.dictionary.clustering import METHODS, Recipe
from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.dictionary.encoding import MAX_PYRAMID_LEVELS, Learned, encode, pyramid_code
from seewhy.words.dictionary.inputs import AnyPath, as_list, word_lists
from seewhy.words.dictionary.learning import learn_dictionary
from seewhy.words.dictionary.portraits import VisualWordPortrait, portraits


class VisualDictionary(TransformerMixin, BaseEstimator):
    """Learns visual words from photos and their text words, and turns photos into counts of visual words.

    Parameters
    ----------
    size : K, the number of visual words. With too little data it is lowered, with a warning in the log.
    descriptor : "dinov2", "sift", or "precomputed", for which each photo is an array of its descriptors:
        (n, D), or (rows, columns, D) for a pyramid.
    method : "corrected", "paper" (the model as published) or "kmeans" (which needs no words).
    n_gaussians, n_topics : the numbers of Gaussians (V) and of topics (L). None infers the number.
    sample_size : how many descriptors are clustered.
    pyramid : the levels of a spatial pyramid in `transform`. 1 is the whole photo alone.
    weights : a folder with DINOv2's `model.safetensors`, to work offline.
    random_state : the same seed gives the same dictionary on any number of threads.

    Attributes
    ----------
    size_ : the number of visual words.
    words_ : the text words that were learned from.
    topics_ : (W,) the topic of each of `words_`.
    topic_words_ : the words of each topic.
    """

    def __init__(
        self,
        size: int = 256,
        *,
        descriptor: str = "dinov2",
        method: str = "corrected",
        n_gaussians: int | None = None,
        n_topics: int | None = None,
        sample_size: int = 100_000,
        pyramid: int = 1,
        weights: AnyPath | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.size = size
        self.descriptor = descriptor
        self.method = method
        self.n_gaussians = n_gaussians
        self.n_topics = n_topics
        self.sample_size = sample_size
        self.pyramid = pyramid
        self.weights = weights
        self.random_state = random_state

    def fit(self, photos: Iterable[ImageSource], y: Any = None, *, words: Any = None) -> Self:
        """Learn from `photos` (paths, PIL images or RGB arrays) and their words.

        The words are a list of words, or one word, for each photo; or a photo-by-word matrix, dense or
        sparse. They are `y` unless `words` is given, as in a pipeline whose `y` is for a later step.
        An unreadable photo is named in the log and left out.
        """
        recipe = self.recipe()
        sources = as_list(photos)
        lists = word_lists(y if words is None else words, len(sources))
        with using_weights(self.weights):
            dictionary, _ = learn_dictionary(sources, lists, recipe)
        return self._adopt(dictionary)

    def transform(self, photos: Iterable[ImageSource]) -> np.ndarray:
        """Return the photos' counts of visual words, (photos, `size_` × the pyramid's cells).

        An unreadable photo raises an error, so that the rows always match the photos.
        """
        width = len(self.get_feature_names_out())
        codes = map_all(partial(pyramid_code, self._dictionary, self.pyramid), as_list(photos))
        return np.array(codes, np.int32).reshape(len(codes), width)

    def portraits(self, photos: Iterable[ImageSource], words: Any = None) -> list[VisualWordPortrait]:
        """Return a portrait, with typical patches, of each visual word in the photos. Subjects come first.

        Given the photos' `words`, as for `fit`, a portrait also lists those that its visual word predicts.
        """
        check_is_fitted(self)
        if not self._dictionary.encoder.takes_pictures:
            raise SeewhyError("precomputed descriptors have no patches to show")
        sources = as_list(photos)
        lists = word_lists(words, len(sources))
        return portraits(Learned.of(self._dictionary, encode(self._dictionary, sources), lists), sources)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the columns of `transform`, in scikit-learn's form."""
        check_is_fitted(self)
        cells = sum(4**level for level in range(self._checked_count("pyramid", MAX_PYRAMID_LEVELS)))
        return np.array([f"visualdictionary{column}" for column in range(cells * self.size_)], object)

    def save(self, path: AnyPath) -> None:
        """Write a model file for `load`, `words encode` and `words evaluate`. It holds no tagger."""
        check_is_fitted(self)
        self._dictionary.to_file().save(Path(path))

    @classmethod
    def load(cls, path: AnyPath, *, weights: AnyPath | None = None) -> Self:
        """Open the dictionary of a file that `save` or `seewhy words learn` wrote, with a `pyramid` of 1."""
        with using_weights(weights):
            return cls.of(Dictionary.load(Path(path)))

    @classmethod
    def of(cls, dictionary: Dictionary) -> Self:
        """Wrap a learned dictionary in a fitted estimator that has the settings it was learned with."""
        settings = dictionary.summary.get("settings", {})
        sampler = settings.get("sampler", {})
        estimator = cls(
            settings.get("size", dictionary.size),
            descriptor=settings.get("descriptor", dictionary.encoder.name),
            method=settings.get("method", Recipe.method),
            n_gaussians=sampler.get("n_gaussians"),
            n_topics=sampler.get("n_topics"),
            sample_size=settings.get("sample_size", Recipe.sample_size),
            weights=dictionary.encoder.weights,
            random_state=settings.get("seed", Recipe.seed),
        )
        return estimator._adopt(dictionary)

    def recipe(self) -> Recipe:
        """Check the settings, and return them as a `Recipe`."""
        if self.method not in METHODS:
            raise SeewhyError(f"there is no method {self.method!r}; choose {', '.join(METHODS)}")
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = int(check_random_state(seed).randint(2**31))
        sampler = {}
        for name in ("n_gaussians", "n_topics"):
            if getattr(self, name) is not None:
                sampler[name] = self._checked_count(name)
        return Recipe(
            size=self._checked_count("size"),
            descriptor=self.descriptor,
            method=self.method,
            sample_size=self._checked_count("sample_size"),
            seed=int(seed),
            sampler=sampler,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags

    def _adopt(self, dictionary: Dictionary) -> Self:
        """Set the fitted attributes from a learned dictionary."""
        self._dictionary = dictionary
        self.size_ = dictionary.size
        self.words_ = dictionary.words
        self.topics_ = dictionary.topics
        self.topic_words_ = [
            list(compress(self.words_, self.topics_ == topic)) for topic in np.unique(self.topics_)
        ]
        return self

    def _checked_count(self, name: str, most: float = np.inf) -> int:
        """Return the setting `name`, which must be a whole number from 1 to `most`."""
        value = getattr(self, name)
        if not isinstance(value, Integral) or not 1 <= int(value) <= most:
            span = "of 1 or more" if most == np.inf else f"from 1 to {most}"
            raise SeewhyError(f"{name} is {value!r}; give a whole number {span}")
        return int(value)
