"""A words model of version 3 with an open vocabulary, from tiny random encoders. Never make it again."""

import json
from pathlib import Path

import numpy as np
import pytest

from seewhy.words.encoders import Described
from seewhy.words.model_file import load_model

FOLDER = Path(__file__).with_name("v3-open")


def test_it_answers_as_it_did():
    """The photo and the phrase are made up, so that no encoder is needed."""
    model = load_model(FOLDER / "words.seewhy")
    waves = np.sin(np.arange(1, 513, dtype=np.float32) ** 2) / 8
    photo = Described(waves[:256].reshape(2, 2, 64), waves[:256], None, waves.reshape(2, 2, 128))
    reading = model.read_described(photo)
    query = model.open.zero_shot.queries(waves[None, :128])

    expected = json.loads((FOLDER / "answers.json").read_text())
    words = dict(zip(model.words, reading.probabilities.tolist(), strict=True))
    assert words == pytest.approx(expected["words"], rel=0.01)
    assert model.open.log_odds(reading.keys, query).item() == pytest.approx(expected["log odds"], rel=0.01)
