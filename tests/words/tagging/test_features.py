"""The visual embedding, by how many tags the owner gives a photo."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from seewhy.words.tagging.features import Features
from seewhy.words.vectors import unit


@pytest.mark.parametrize(("tags_a_photo", "nearer"), [(1, "subject"), (3, "background")])
def test_the_background_counts_only_for_an_owner_of_many_tags(tags_a_photo, nearer):
    cat, dog, grass, snow = np.eye(4, dtype=np.float32)
    scenes = [(cat, grass), (cat, snow), (dog, grass)]
    vectors = np.array([[*unit(subject + 1.1 * background), *background] for subject, background in scenes])
    counts = csr_array(np.ones((3, 2)))
    tags = csr_array(np.ones((3, tags_a_photo)))
    features = Features.fit(vectors, 2, counts, tags, np.random.default_rng(0))
    photo, same_subject, same_background = features.visual_embeddings(vectors, np.zeros((3, 0)))
    assert ("subject" if photo @ same_subject > photo @ same_background else "background") == nearer
