import numpy as np
import pytest

from seewhy.words.index import blocks
from seewhy.words.library.database import Database


def test_photos_on_both_sides_of_a_block_boundary_come_back(tmp_path):
    ids = np.array([4095, 4096, 5, 16000])
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(4, 8))
    probabilities = rng.random((4, 2))
    with Database.create(tmp_path / "library").transaction(write=True) as sql:
        sql.execute("INSERT INTO models VALUES (1, '', 8, 0.5, 0.5, x'', 0, 0, 0)")
        sql.executemany("INSERT INTO words VALUES (1, ?, 0, 9, 0)", ["a", "b"])
        sql.execute("INSERT INTO items VALUES (16000, '')")
        sql.execute("INSERT INTO moments VALUES (16000, 16000, NULL)")
        cache = blocks.VectorCache(1)
        for half in (slice(2), slice(2, 4)):
            blocks.write_vectors(sql, "vectors", 1, ids[half], vectors[half])
            blocks.write_probabilities(sql, 1, ids[half], ["a", "b"], probabilities[half])
            stored = cache.read(sql, 16384)
        blocks.mark_absent(sql, np.array([4096]))

        assert np.flatnonzero(blocks.read_present(sql, 1)).tolist() == [5, 4095, 16000]
        assert stored[ids] == pytest.approx(vectors / np.linalg.norm(vectors, axis=1)[:, None], abs=0.005)
        assert blocks.read_word(sql, 1, "b", 16384)[ids] == pytest.approx(probabilities[:, 1], rel=1e-3)
        assert list(blocks.read_moment_probabilities(sql, 1, 16000).values()) == pytest.approx(
            probabilities[3], rel=1e-3
        )
