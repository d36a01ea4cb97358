"""The figures of `words evaluate`: how well a model's codes classify, and how well it tags and searches."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from seewhy.runtime.errors import SeewhyError
from seewhy.words.collection.reading import Collection, read_collection
from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.dictionary.encoding import Encoded, encode
from seewhy.words.model_file import holds_model, model_from_file
from seewhy.words.stored import FORMAT
from seewhy.words.tagging.reliability import average_precision
from seewhy.words.text.vocabulary import Vocabulary
from seewhy.words.vectors import chunks

#: How many tags each photo is given for the F1, as is usual on corel5k.
TAGS_A_PHOTO = 5
# The most query-by-photo scores that are held at once.
_SCORES_AT_ONCE = 1 << 22


def evaluate(model: Path, train: Path, test: Path) -> dict[str, float]:
    """Return the figures of a `model` file on the collections `train` and `test`, as fractions.

    Which figures there are depends on whether the photos have labels, words, or both, and on whether the file
    holds a whole model or only a dictionary.
    """
    file = FORMAT.load(model)
    dictionary = Dictionary.from_file(file, model)
    words_model = model_from_file(file, model) if holds_model(file) else None
    train_set = read_collection(train)
    test_set = read_collection(test)

    scored_words = dictionary.words
    if words_model and not scored_words:  # it was learned without tags
        scored_words = words_model.zero_shot_words
    truth = Vocabulary(scored_words).matrix(photo.words for photo in test_set.photos).toarray() > 0
    has_labels = _has_labels(train_set, test_set)
    has_tags = words_model is not None and truth.any()
    if not has_labels and not has_tags:
        raise SeewhyError(f"{train} needs two labels or more, and {test} one; add a `label` column")

    figures: dict[str, float] = {}
    encode_photos = words_model.encode if words_model else partial(encode, dictionary)
    test_encoded = encode_photos([photo.path for photo in test_set.photos])
    if has_labels:
        train_encoded = encode_photos([photo.path for photo in train_set.photos])
        figures |= score_codes(
            *_labelled(train_set, train_encoded, train_encoded.codes),
            *_labelled(test_set, test_encoded, test_encoded.codes),
        )
    if words_model is None:
        return figures

    test_reading = words_model.read_encoded(test_encoded)
    if has_tags:
        is_tagged = np.array([bool(test_set.photos[index].words) for index in test_encoded.kept])
        probabilities = test_reading.probabilities[:, : len(scored_words)]
        figures |= score_tags(probabilities[is_tagged], truth[test_encoded.kept][is_tagged])
    if has_labels:
        figures["search_by_example_map"] = search_by_example(
            *_labelled(train_set, train_encoded, words_model.read_encoded(train_encoded).vector),
            *_labelled(test_set, test_encoded, test_reading.vector),
        )
    return figures


def score_tags(probabilities: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Return `tag_f1` and `search_by_word_map`, as fractions, from `probabilities` and `truth`, both (n, W).

    F1 is the harmonic mean of precision and recall, each averaged over words, at five tags a photo.
    Only the words that some photo has count.
    """
    given = np.zeros_like(truth)
    np.put_along_axis(given, np.argsort(-probabilities, kind="stable")[:, :TAGS_A_PHOTO], True, axis=1)
    words = np.flatnonzero(truth.any(axis=0))
    right = (given & truth).sum(axis=0)[words]
    precision = np.mean(right / given.sum(axis=0)[words].clip(min=1))
    recall = np.mean(right / truth.sum(axis=0)[words])
    average_precisions = [average_precision(probabilities[:, word], truth[:, word]) for word in words]
    return {
        "tag_f1": float(2 * precision * recall / max(precision + recall, 1e-12)),
        "search_by_word_map": float(np.mean(average_precisions)),
    }


def score_codes(
    train: np.ndarray,
    train_labels: Sequence[str] | np.ndarray,
    test: np.ndarray,
    test_labels: Sequence[str] | np.ndarray,
) -> dict[str, float]:
    """Return the `accuracy` of a classifier and the `map` of search by example, as fractions.

    Both learn from or rank the codes `train` (n, K), and are tested on the codes `test` (m, K).
    """
    train, test = code_vectors(train, test)
    _, classes = np.unique([*train_labels, *test_labels], return_inverse=True)
    train_classes, test_classes = np.split(classes, [len(train)])
    classifier = LogisticRegression(C=10, max_iter=1000).fit(train, train_classes)
    return {
        "accuracy": float(classifier.score(test, test_classes)),
        "map": search_by_example(train, train_classes, test, test_classes),
    }


def code_vectors(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two sets of codes as unit vectors: the roots of their shares, centred on the training mean."""
    train = np.sqrt(normalize(train, "l1"))
    test = np.sqrt(normalize(test, "l1"))
    mean = train.mean(axis=0)
    return normalize(train - mean), normalize(test - mean)


def search_by_example(
    photos: np.ndarray, labels: np.ndarray, queries: np.ndarray, query_labels: np.ndarray
) -> float:
    """Return the mean average precision of ranking the vectors `photos` by dot product with each query.

    A photo is relevant if it has the query's label. A query with no relevant photo counts as 0.
    """
    precisions = []
    for batch in chunks(len(queries), max(1, _SCORES_AT_ONCE // len(photos))):
        for scores, label in zip(queries[batch] @ photos.T, query_labels[batch], strict=True):
            precisions.append(average_precision(scores, labels == label))
    return float(np.mean(precisions))


def _has_labels(train: Collection, test: Collection) -> bool:
    train_labels = {photo.label for photo in train.photos if photo.label}
    return len(train_labels) > 1 and any(photo.label for photo in test.photos)


def _labelled(collection: Collection, encoded: Encoded, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the `rows` and the labels of those encoded photos that have a label."""
    labels = np.array([collection.photos[index].label or "" for index in encoded.kept])
    return rows[labels != ""], labels[labels != ""]
