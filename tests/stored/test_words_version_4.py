"""A words model of version 4, which takes a share of the mean patch off the class token.

It was learned from generated pictures with a tiny random DINOv2. Never make it again.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from seewhy.words.encoders import Described
from seewhy.words.model_file import load_model

FOLDER = Path(__file__).with_name("v4-words")


def test_it_answers_as_it_did():
    """The photo is made up, so that no encoder is needed."""
    model = load_model(FOLDER / "words.seewhy")
    waves = np.sin(np.arange(1, 257, dtype=np.float32) ** 2) / 8
    reading = model.read_described(Described(waves.reshape(2, 2, 64), waves[:128]))

    expected = json.loads((FOLDER / "answers.json").read_text())
    words = dict(zip(model.words, reading.probabilities.tolist(), strict=True))
    assert words == pytest.approx(expected["words"], rel=0.01)
    assert reading.visual_embedding[:4] == pytest.approx(expected["visual embedding"], abs=1e-4)
