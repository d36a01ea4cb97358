"""How good a model is: a classifier and search by example on its codes, and its tags and searches."""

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
from seewhy.words.model import WordsModel
from seewhy.words.model_file import holds_model, model_from_file
from seewhy.words.stored import FORMAT
from seewhy.words.tagging.reliability import average_precision
from seewhy.words.text.vocabulary import Vocabulary

TAGS_A_PHOTO = 5
_CELLS_AT_ONCE = 1 << 22


def evaluate(model: Path, train: Path, test: Path) -> dict[str, float]:
    """The figures of `words evaluate`, as fractions."""
    file = FORMAT.load(model)
    dictionary = Dictionary.from_file(file, model)
    whole = model_from_file(file, model) if holds_model(file) else None
    known = read_collection(train)
    asked = read_collection(test)
    scored = Vocabulary(dictionary.words or (whole.zero_shot_words if whole else ()))  # the owner's, if any
    truth = scored.matrix(photo.words for photo in asked.photos).toarray() > 0
    has_labels = _has_labels(known, asked)
    has_tags = whole is not None and truth.any()
    if not has_labels and not has_tags:
        raise SeewhyError(f"{train} needs two labels or more, and {test} one; add a `label` column")

    figures: dict[str, float] = {}
    encoded = whole.encode if whole else partial(encode, dictionary)
    asked_rows = encoded([photo.path for photo in asked.photos])
    if has_labels:
        known_rows = encoded([photo.path for photo in known.photos])
        figures |= score_codes(*labelled_codes(known, known_rows), *labelled_codes(asked, asked_rows))
    if whole and has_tags:
        tagged = np.array([bool(asked.photos[index].words) for index in asked_rows.kept])
        probabilities = whole.read_encoded(asked_rows).probabilities[:, : len(scored)]
        figures |= score_tags(probabilities[tagged], truth[asked_rows.kept][tagged])
    if whole and has_labels:
        sides = _labelled_vectors(whole, known, known_rows) + _labelled_vectors(whole, asked, asked_rows)
        figures["search_by_example_map"] = search_by_example(*sides)
    return figures


def _labelled_vectors(
    model: WordsModel, collection: Collection, encoded: Encoded
) -> tuple[np.ndarray, np.ndarray]:
    """The vectors that a library would hold, and the labels, of those photos that have a label."""
    labels = np.array([collection.photos[index].label or "" for index in encoded.kept])
    return model.read_encoded(encoded).vector[labels != ""], labels[labels != ""]


def labelled_codes(collection: Collection, encoded: Encoded) -> tuple[np.ndarray, list[str]]:
    """The codes and the labels of those photos that have a label."""
    labels = [collection.photos[index].label for index in encoded.kept]
    return encoded.codes[[bool(label) for label in labels]], [label for label in labels if label]


def _has_labels(train: Collection, test: Collection) -> bool:
    return len({p.label for p in train.photos if p.label}) > 1 and any(p.label for p in test.photos)


def score_tags(probabilities: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """`tag_f1` and `search_by_word_map`, as fractions, from `probabilities` and boolean `truth`, both (n, W).

    F1 is the harmonic mean of precision and recall, each averaged over words, at five tags a photo.
    Only the words that some photo has count.
    """
    given = np.zeros_like(truth)
    np.put_along_axis(given, np.argsort(-probabilities, kind="stable")[:, :TAGS_A_PHOTO], True, axis=1)
    words = np.flatnonzero(truth.any(axis=0))
    right = (given & truth).sum(axis=0)[words]
    precision = np.mean(right / given.sum(axis=0)[words].clip(min=1))
    recall = np.mean(right / truth.sum(axis=0)[words])
    rankings = [average_precision(probabilities[:, word], truth[:, word]) for word in words]
    return {
        "tag_f1": float(2 * precision * recall / max(precision + recall, 1e-12)),
        "search_by_word_map": float(np.mean(rankings)),
    }


def score_codes(
    train: np.ndarray, train_labels: Sequence[str], test: np.ndarray, test_labels: Sequence[str]
) -> dict[str, float]:
    """`accuracy` and `map`, as fractions, of the codes `train` (n, K) and `test` (m, K)."""
    train, test = code_vectors(train, test)
    known, asked = np.split(np.unique([*train_labels, *test_labels], return_inverse=True)[1], [len(train)])
    return {
        "accuracy": float(LogisticRegression(C=10, max_iter=1000).fit(train, known).score(test, asked)),
        "map": search_by_example(train, known, test, asked),
    }


def code_vectors(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The square roots of the normalised histograms, centred on the training mean, at unit length."""
    train, test = (np.sqrt(normalize(codes, "l1")) for codes in (train, test))
    return normalize(train - train.mean(axis=0)), normalize(test - train.mean(axis=0))


def search_by_example(
    photos: np.ndarray, labels: np.ndarray, queries: np.ndarray, query_labels: np.ndarray
) -> float:
    """The mean average precision of ranking `photos` by dot product with each query; 0 where none match.

    Equal scores share the precision at the last of them, so that the order of the files cannot matter.
    """
    precisions = []
    step = max(1, _CELLS_AT_ONCE // len(photos))
    for start in range(0, len(queries), step):
        batch = slice(start, start + step)
        for scores, label in zip(queries[batch] @ photos.T, query_labels[batch], strict=True):
            precisions.append(average_precision(scores, labels == label))
    return float(np.mean(precisions))
