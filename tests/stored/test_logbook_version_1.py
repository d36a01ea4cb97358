"""A logbook of version 1, made from `recorders.footage`. The file is never made again."""

import shutil
from pathlib import Path

from seewhy import Logbook
from seewhy.logbook.showing import portrait

pytest_plugins = ["recorders"]


def test_it_opens_whole(blocks, tmp_path):
    with Logbook(shutil.copy(Path(__file__).with_name("v1-logbook") / "site.logbook", tmp_path)) as logbook:
        (red,) = logbook.search()
        (blue,) = logbook.search(wrong=True)
        assert (red["start"], blue["start"]) == (
            "2026-03-02T08:00:02.000+01:00",
            "2026-03-02T08:00:07.000+01:00",
        )
        assert portrait(logbook.store, blue["id"]).startswith(b"\xff\xd8")
        assert (logbook.keep, logbook.marks("door")) == (7, {"gate": [[0.5, 1], [0.5, 0.3]]})
        assert [(row["watched"], row["in"], row["out"]) for row in logbook.counts()] == [(12, 1, 0)]
        assert [row["out"] for row in logbook.counts(lines={"back": [(0.3, 0.3), (0.3, 1)]})] == [1]
