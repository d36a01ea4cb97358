"""A words model of version 2 with an open vocabulary, from tiny random encoders. Never make it again."""

import json
from pathlib import Path

import numpy as np
import pytest

from seewhy.words.encoders import Described
from seewhy.words.model_file import load_model

FOLDER = Path(__file__).with_name("v2-open")


def answers(model):
    """For a made-up photo and phrase, so that no encoder is needed."""
    waves = np.sin(np.arange(1, 257, dtype=np.float32) ** 2) / 8
    reading = model.read_described(Described(waves.reshape(2, 2, 64), waves))
    query = model.open.zero_shot.queries(waves[None, :128])[0]
    return {
        "words": dict(zip(model.words, reading.probabilities.tolist(), strict=True)),
        "margin": float(query @ reading.text_image_embedding),
    }


def test_it_answers_as_it_did():
    expected = json.loads((FOLDER / "answers.json").read_text())
    for name, found in answers(load_model(FOLDER / "words.seewhy")).items():
        assert found == pytest.approx(expected[name], rel=0.01)
