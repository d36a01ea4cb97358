"""A logbook of version 2, made from `recorders.footage`. The file is never made again.

Its camera looked for people at 08:00, and for cars and buses at 09:00. The bus is a false alarm.
"""

import lzma
from pathlib import Path

from seewhy import Logbook
from seewhy.logbook.showing import portrait

pytest_plugins = ["recorders"]


def test_it_opens_whole(blocks, tmp_path):
    path = tmp_path / "site.logbook"
    path.write_bytes(
        lzma.decompress((Path(__file__).with_name("v2-logbook") / "site.logbook.xz").read_bytes())
    )
    with Logbook(path) as logbook:
        assert [visit["class"] for visit in logbook.search()] == ["person", "person", "car"]
        (bus,) = logbook.search(wrong=True)
        assert portrait(logbook.store, bus["id"]).startswith(b"\xff\xd8")
        crossings = [
            (row["class"], row["in"], row["out"]) for row in logbook.counts() if row["name"] == "gate"
        ]
        assert crossings == [
            ("bus", None, None),
            ("bus", 0, 0),
            ("car", None, None),
            ("car", 1, 0),
            ("person", 1, 1),
            ("person", None, None),
        ]
        with logbook.store.reading() as tables:
            camera = tables.cameras.named("door")
        assert (camera.classes, camera.dwell, camera.looks, logbook.keep) == (("car", "bus"), 1, 10, 7)
