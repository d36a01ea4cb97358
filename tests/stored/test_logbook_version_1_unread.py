"""A logbook of version 1 that has files marked done which it never read. It is never made again.

Its recordings lie beside it: Matroska segments whose stamps run on, and two cameras in one folder.
"""

import lzma
import shutil
from pathlib import Path

from recorders import spans

from seewhy import Logbook

pytest_plugins = ["recorders"]
STORED = Path(__file__).with_name("v1-logbook-unread")


def test_the_next_index_reads_them(blocks, tmp_path):
    path = tmp_path / "site.logbook"
    path.write_bytes(lzma.decompress((STORED / "site.logbook.xz").read_bytes()))
    with Logbook(path) as before:
        assert [(row["camera"], row["watched"]) for row in before.counts()] == [("gate", 7.9), ("shop", 7)]
        first_visit = before.search(camera="gate")[0]["id"]

    logbook = Logbook.index(shutil.copytree(STORED / "recordings", tmp_path / "recordings"), path)
    rows = {row["camera"]: row for row in logbook.counts()}
    assert {name: row["watched"] for name, row in rows.items()} == {
        "gate": 11.9,
        "door": 7,
        "yard": 7,
    }
    assert (rows["gate"]["in"], rows["gate"]["out"], rows["door"]["in"]) == (1, 1, 1)
    assert (spans(logbook, camera="gate"), spans(logbook, camera="yard")) == (
        [(2, 6), (7, 11)],
        [(1, 5)],
    )
    assert logbook.search(camera="gate")[0]["id"] == first_visit
    assert not any("why" in row for row in logbook.files())
