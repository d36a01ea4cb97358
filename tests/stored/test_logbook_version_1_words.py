"""A logbook of version 1 with words answers as it did in the release that made it. Never make it again.

It holds generated footage of two cameras, with marks and a wrong visit, as the tiny encoders described it.
The word "staff" was taught by three verdicts. Then the portraits of 2 March expired, but for the judged
ones, and 3 March was indexed. The file is compressed, since its blocks of vectors are mostly zeros.

The answers rest on what is stored, and not on the encoders' random weights.
"""

import json
import lzma
from pathlib import Path

import pytest
from recorders import record

from seewhy import Logbook
from seewhy.logbook.counts import UNKNOWN_COLUMNS

pytest_plugins = ["recorders", "logbooks", "tiny_encoders"]

FOLDER = Path(__file__).with_name("v1-logbook-words")
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


@pytest.fixture
def path(blocks, tmp_path):
    copy = tmp_path / "site.logbook"
    copy.write_bytes(lzma.decompress((FOLDER / "site.logbook.xz").read_bytes()))
    return copy


def check_answers(logbook, with_words):
    for answer in ANSWERS["counts"]:
        if ("words" in answer["asked"]) == with_words:
            rows = logbook.counts(**answer["asked"])
            assert not any(row.get("undecided") for row in rows)
            old_fields = [{name: row[name] for name in row if name not in UNKNOWN_COLUMNS} for row in rows]
            assert old_fields == answer["rows"], answer["asked"]
    for answer in ANSWERS["searches"]:
        if ("query" in answer["asked"]) == with_words:
            found = logbook.search(**answer["asked"])
            expected = answer["rows"]
            if with_words:  # that release listed expired visits last, whatever their scores
                assert found[0] == pytest.approx(expected[0], abs=1e-3)
                found.sort(key=lambda visit: visit["id"])
                expected = sorted(expected, key=lambda visit: visit["id"])
            assert found == [pytest.approx(visit, abs=1e-3) for visit in expected], answer["asked"]


def test_it_keeps_its_marks_counts_and_visits(path):
    with Logbook(path) as logbook:
        assert {camera: logbook.marks(camera) for camera in logbook.cameras} == ANSWERS["marks"]
        check_answers(logbook, with_words=False)


def test_it_keeps_its_settings_portraits_and_verdicts(path, serve):
    with serve(path) as page:
        state = page.get("/api/state").json
        assert (state["keep"], state["words"]) == (None, True)
        listed = page.get("/api/visits").json["visits"] + page.get("/api/visits?wrong").json["visits"]
        assert [visit["id"] for visit in listed if visit["portrait"]] == [11, 10, 9, 3, 2, 6]
        assert page.get("/api/visits/6/portrait").data.startswith(b"\xff\xd8")
        (kept,) = page.get("/api/visits/1").json["tags"]
        assert (kept["word"], kept["source"]) == ("staff", "predicted")


@pytest.mark.slow
def test_it_counts_and_searches_by_words_as_it_did(path, tiny_encoders):
    with Logbook(path, weights=tiny_encoders[0]) as logbook:
        check_answers(logbook, with_words=True)


@pytest.mark.slow
def test_it_can_be_taught_and_indexed_further(path, tiny_encoders, tmp_path):
    record(tmp_path / "in/door/2026-03-04/08.00.00.mp4", 1, 12)
    with Logbook.index(tmp_path / "in", path, weights=tiny_encoders[0]) as logbook:
        _zone, line = logbook.counts(camera="door", start="2026-03-04T08:00")
        assert (line["in"], line["out"]) == (1, 1)
        logbook.teach(9, "staff", False)
        staff = {visit["id"] for visit in logbook.search("staff", end="2026-03-03")}
        assert (staff >= {1, 3, 7}, 9 in staff) == (True, False)
