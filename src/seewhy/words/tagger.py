"""`PhotoTagger`, the scikit-learn estimator that learns from tagged photos, then tags and locates."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from PIL import Image
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from seewhy.media.images import ImageSource
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.mapping import map_all, using_scheduler
from seewhy.runtime.pretrained import using_weights
from seewhy.words.collection.reading import LOOKED_FOR, Collection, read_collection
from seewhy.words.dictionary.estimator import VisualDictionary
from seewhy.words.dictionary.inputs import AnyPath, as_list, is_missing, is_word_matrix, word_lists
from seewhy.words.dictionary.learning import learn
from seewhy.words.model import WordsModel
from seewhy.words.model_file import load_model, model_to_file
from seewhy.words.open.learning import learn_open
from seewhy.words.tagging.where import Place
from seewhy.words.text.vocabulary import Vocabulary

T = TypeVar("T")
Photos = ImageSource | Iterable[ImageSource]

# In place of a class's position among the model's words, if the model left that class out.
_NOT_LEARNED = -1


class PhotoTagger(ClassifierMixin, BaseEstimator):
    """Learns your words from a few tagged photos, tags the others, and shows where a word is.

    Every method that takes a photo (a path, a PIL image or an RGB array) also takes a list, and then answers
    with a list or with one more axis. Except in `fit`, an unreadable photo raises, so that rows stay aligned.

    Parameters
    ----------
    size, descriptor, method, n_gaussians, n_topics, weights, random_state : as for `VisualDictionary`.
    open_vocabulary : let SigLIP 2, a download of 1.5 GB, answer for any word. Photos then need no tags.
    scheduler : the address of a Dask scheduler, on whose workers `fit` describes the photos.

    Attributes
    ----------
    classes_ : the words, in the order of `predict_proba`'s columns.
    stock_words_ : the words that an open vocabulary scores zero-shot, because no tag has taught them.
    dictionary_ : the fitted `VisualDictionary`.
    reliability_ : for each word, a record of `word`, `photos`, `average_precision` and `withheld`.
    threshold_ : the probability from which `tag` gives a word.
    """

    def __init__(
        self,
        size: int = 256,
        *,
        descriptor: str = "dinov2",
        method: str = "corrected",
        n_gaussians: int | None = None,
        n_topics: int | None = None,
        open_vocabulary: bool = False,
        weights: AnyPath | None = None,
        scheduler: str | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.size = size
        self.descriptor = descriptor
        self.method = method
        self.n_gaussians = n_gaussians
        self.n_topics = n_topics
        self.open_vocabulary = open_vocabulary
        self.weights = weights
        self.scheduler = scheduler
        self.random_state = random_state

    def fit(self, photos: Any, y: Any = None, *, words: Any = None, rejected: Any = None) -> Self:
        """Learn from `photos` and their words, which are `y` or `words`, as for `VisualDictionary.fit`.

        Give the untagged photos too, with `[]` or None: they help. In place of both lists, a folder or a
        metadata file gives its photos and their words. `rejected` has, for each photo, words that do not fit.
        """
        recipe = VisualDictionary(**_shared_settings(self, VisualDictionary())).recipe()
        words = y if words is None else words
        if words is None and isinstance(photos, str | os.PathLike | Collection):
            needs_words = self.method != "kmeans" and not self.open_vocabulary
            photos, words = _photos_and_words(photos, needs_words)
        photos = as_list(photos)
        tags = word_lists(words, len(photos))
        rejections = word_lists(rejected, len(photos))

        with using_weights(self.weights), using_scheduler(self.scheduler):
            if self.open_vocabulary:
                model, self.learned_ = learn_open(photos, tags, rejections, recipe)
            else:
                self.learned_ = learn(photos, tags, recipe, guesses=True)
                model = WordsModel.fit(self.learned_, recipe.seed, rejections)
        return self._adopt(model, words)

    def predict_proba(self, photos: Photos) -> np.ndarray:
        """Return the probability of each word, withheld ones too, (photos, `classes_`).

        A photo can have several words, so a row need not sum to 1.
        """
        rows = np.array(self._each(photos, lambda photo: self.model_.read_photo(photo).probabilities))
        if not len(rows):
            return np.empty((0, len(self.classes_)), np.float32)
        return np.where(self._columns != _NOT_LEARNED, rows[..., self._columns], 0)

    def predict(self, photos: Photos) -> np.ndarray:
        """Return each photo's likeliest word or, after a `fit` on a matrix, a 0/1 matrix of its tags."""
        probabilities = self.predict_proba(photos)
        if not self.model_.words:
            raise SeewhyError("the tagger was fitted on photos without words; tag some, and fit again")
        if self._answers_with_matrix:
            is_withheld = self.model_.withheld[self._columns]
            return ((probabilities >= self.threshold_) & ~is_withheld).astype(int)
        return self.classes_[probabilities.argmax(axis=-1)]

    def tag(
        self,
        photos: Photos,
        top: int | None = None,
        threshold: float | None = None,
        *,
        words: str | Iterable[str] = (),
    ) -> dict[str, float] | list[dict[str, float]]:
        """Return a photo's words with their probabilities, likeliest first, as `seewhy words tag` does.

        `top` asks for that many words, withheld ones included, and `threshold` replaces `threshold_`.
        With `words` only those are considered, and with an open vocabulary they may be any phrases.
        """
        if top is not None and top < 1:
            raise SeewhyError(f"top is {top}; ask for 1 word or more")
        asked = [words] if isinstance(words, str) else list(words)
        return self._each(photos, lambda photo: self.model_.tags(photo, top, threshold, asked))

    def where(self, photos: Photos, word: str) -> Place | list[Place]:
        """Locate `word` in a photo: `.heat` (rows, columns), `.peak` and `.xyxy` in pixels, and `.score`."""
        return self._each(photos, lambda photo: self.model_.where(photo, str(word)))

    def transform(self, photos: Photos) -> np.ndarray:
        """Return the photos' search vectors: the unit vectors by which a library compares photos.

        For the counts of visual words, use `dictionary_.transform`.
        """
        rows = np.array(self._each(photos, lambda photo: self.model_.read_photo(photo).vector))
        return rows if len(rows) else np.empty((0, self.model_.search_vectors.dimensions), np.float32)

    def save(self, path: AnyPath) -> None:
        """Write the model file of `seewhy words learn`."""
        check_is_fitted(self)
        model_to_file(self.model_).save(Path(path))

    @classmethod
    def load(cls, path: AnyPath, *, weights: AnyPath | None = None) -> Self:
        """Open a file that `save` or `seewhy words learn` wrote."""
        with using_weights(weights):
            model = load_model(Path(path))
        settings = _shared_settings(VisualDictionary.of(model.dictionary), cls())
        return cls(**settings, open_vocabulary=bool(model.open))._adopt(model)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags

    def _adopt(self, model: WordsModel, y: Any = None) -> Self:
        """Set the fitted attributes from a model, and from the words `y` that `fit` was given."""
        self.model_ = model
        self.dictionary_ = VisualDictionary.of(model.dictionary)
        self.reliability_ = model.reliability
        self.threshold_ = model.threshold
        self.stock_words_ = model.zero_shot_words
        self._answers_with_matrix = is_word_matrix(y)
        self.classes_ = _classes(y, model.words)
        vocabulary = Vocabulary(model.words)
        columns = (vocabulary.find(str(name)) for name in self.classes_)
        self._columns = np.array([_NOT_LEARNED if column is None else column for column in columns], int)
        return self

    def _each(self, photos: Photos, task: Callable[[Any], T]) -> Any:
        """Return the result of `task` for one photo, or a list of its results for several, in parallel."""
        check_is_fitted(self)
        is_array = isinstance(photos, np.ndarray) and photos.ndim in (2, 3)
        is_pixels = is_array and self.model_.dictionary.encoder.takes_pictures
        if is_pixels or isinstance(photos, str | os.PathLike | Image.Image):
            return task(photos)
        return map_all(task, as_list(photos))


def _shared_settings(source: BaseEstimator, target: BaseEstimator) -> dict[str, Any]:
    """Return those settings of `source` that `target` has too."""
    return {name: value for name, value in source.get_params().items() if name in target.get_params()}


def _photos_and_words(source: Any, needs_words: bool) -> tuple[list[Path], list[tuple[str, ...]]]:
    """Return the paths and the words of the photos of a folder, a metadata file or a `Collection`."""
    collection = source if isinstance(source, Collection) else read_collection(source)
    if needs_words and not any(photo.words for photo in collection.photos):
        raise SeewhyError(
            f"{collection.root}: no photo has any words; looked for {LOOKED_FOR}."
            " Add some, or use --open-vocabulary or --method kmeans"
        )
    return [photo.path for photo in collection.photos], [photo.words for photo in collection.photos]


def _classes(y: Any, words: tuple[str, ...]) -> np.ndarray:
    """Return `classes_` in the form that scikit-learn expects for `y`.

    Those are the column numbers of a matrix, the distinct values of single labels, and otherwise the `words`.
    """
    if is_word_matrix(y):
        return np.arange(y.shape[1])
    labels = [] if y is None else [label for label in y if not is_missing(label)]
    if labels and all(np.isscalar(label) for label in labels):
        return np.unique([label for label in labels if str(label).strip()])
    return np.array(words, object)
