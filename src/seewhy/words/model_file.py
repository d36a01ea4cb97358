"""Saving and loading a words model. `stored.py` has the format and its migrations."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from seewhy.runtime.errors import BadFile
from seewhy.runtime.modelfile import ModelFile
from seewhy.words import older
from seewhy.words.dictionary.dictionary import Dictionary
from seewhy.words.encoders import Described
from seewhy.words.learner import Learner
from seewhy.words.model import WordsModel
from seewhy.words.open.vocabulary import OpenVocabulary
from seewhy.words.stored import FORMAT, from_arrays, refusing_nonsense, to_arrays
from seewhy.words.tagging.features import Features
from seewhy.words.tagging.reliability import Grades
from seewhy.words.tagging.search_vectors import SearchVectors
from seewhy.words.tagging.where import PlaceRates

#: By its name in the file, each part's field and class.
_PARTS: dict[str, tuple[str, type[Any]]] = {
    "features": ("features", Features),
    "embedding": ("search_vectors", SearchVectors),
    "learner": ("learner", Learner),
    "grades": ("grades", Grades),
    "places": ("places", PlaceRates),
    **older.PARTS,
}


def model_to_file(model: WordsModel) -> ModelFile:
    """Return a model as the manifest and the arrays of its file."""
    dictionary = model.dictionary.to_file()
    names = []
    arrays: dict[str, np.ndarray] = {}
    for name, (field, kind) in _PARTS.items():
        part = getattr(model, field, None)
        if type(part) is kind:
            names.append(name)
            arrays |= to_arrays(part, name)
    manifest = {**dictionary.manifest, "parts": names, "threshold": model.threshold}
    if model.open:
        manifest["stock_words"] = model.open.names
        arrays |= model.open.to_arrays()
    return FORMAT.file(manifest, {**dictionary.arrays, **arrays})


def holds_model(file: ModelFile) -> bool:
    """Return whether a file holds a whole model, and not only a saved `VisualDictionary`."""
    return "parts" in file.manifest


def model_from_file(file: ModelFile, path: Path) -> WordsModel:
    """Return the model that a file holds, checked. `path` names the file in errors."""
    dictionary = Dictionary.from_file(file, path)
    if not holds_model(file):
        raise BadFile(path, "holds a dictionary alone; make a model with `seewhy words learn`")
    words = len(dictionary.words)
    sizes = {"K": dictionary.size, "V": len(dictionary.means), "W": words, "W+1": words + 1}
    with refusing_nonsense(path):
        names = file.manifest["parts"]
        threshold = float(file.manifest["threshold"])
        parts = {}
        for name in names:
            field, part_class = _PARTS[name]
            parts[field] = from_arrays(part_class, file.arrays, name, sizes)
        if "stock_words" in file.manifest:
            parts["open"] = OpenVocabulary.from_file(file, dictionary)
        kind = older.OlderModel if older.PARTS.keys() & names else WordsModel
        model = kind(dictionary, threshold=threshold, **parts)
        _try_out(model)
    return model


def model_from_bytes(data: bytes, path: Path) -> WordsModel:
    """Return the model in the bytes of a model file. `path` names the file that they came from."""
    return model_from_file(FORMAT.read(io.BytesIO(data), path), path)


def load_model(path: Path) -> WordsModel:
    """Return the model in the file at `path`. Raises `BadFile`."""
    return model_from_file(FORMAT.load(path), path)


def _try_out(model: WordsModel) -> None:
    """Run the model on a made-up photo, to find damage that the arrays' shapes do not show."""
    patch = model.dictionary.centre + 1
    segments = model.dictionary.encoder.vector_segments
    with np.errstate(all="ignore"):
        vector = np.tile(patch, segments) if segments else None
        text_image_embeddings = model.open.text_image_embeddings[None, :1] if model.open else None
        reading = model.read_described(Described(patch[None, None], vector, None, text_image_embeddings))
    if len(reading.probabilities) != len(model.withheld) or len(model.withheld) != len(model.words):
        raise ValueError("it does not answer for all of its words")
    if not np.isfinite([*reading.probabilities, *reading.vector]).all():
        raise ValueError("its answers are not numbers")
    if not 0 < model.threshold <= 1:
        raise ValueError(f"its threshold is {model.threshold}")
