"""Which visits a logbook lists, and what indexing again adds to them."""

import json
import shutil
from pathlib import Path

import pytest
from logbooks import RIGHT, VISITS, ids, names
from recorders import GATE, record, segment, spans

from seewhy import Logbook, SeewhyError

pytest_plugins = ["recorders", "logbooks"]


def test_all_cameras_visits_come_in_order_of_time(site):
    assert names(site.search()) == list(VISITS)
    assert names(site.search(top=3)) == ["red", "blue", "yard blue"]
    assert names(site.search(camera="yard")) == ["yard blue"]


def test_a_visit_that_spans_two_files_is_one_and_names_the_first(site, recordings):
    (visit,) = site.search(start="2026-03-02T08:59", end="2026-03-02T09:00")
    assert visit == {
        "id": ids(site)["red at nine"],
        "camera": "door",
        "start": "2026-03-02T08:59:59.000+01:00",
        "end": "2026-03-02T09:00:02.900+01:00",
        "file": str(recordings / "door/2026-03-02/08.59.57.mp4"),
        "time": 2,
        "score": 0.9,
    }


def test_each_visit_names_its_file_and_the_second_in_it(site):
    assert [(Path(visit["file"]).stem, visit["time"]) for visit in site.search()] == [
        ("08.00.00", 2),
        ("08.00.00", 7),
        ("08.00.30", 1),
        ("08.59.57", 2),
        ("09.00.01", 3),
        ("11.00.00", 0),
        ("11.00.00", 2),
        ("08.00.00", 2),
    ]


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("2026-03-02T09:00", "2026-03-02T10:00", ["red at nine", "blue at nine"]),
        ("2026-03-02T11:00:07", "2026-03-02", ["green"]),
        (None, "2026-03-02T08:00:07", ["red"]),
        ("2026-03-03", None, ["red next day"]),
        ("2026-03-02T10:00", "2026-03-02T11:00", []),
    ],
)
def test_a_visit_is_listed_if_any_of_it_lies_between_the_times(site, start, end, expected):
    assert names(site.search(start=start, end=end)) == expected


def test_a_line_lists_those_who_crossed_it_by_direction_and_by_the_time_of_crossing(site):
    site.set_marks("door", lines=GATE)
    assert names(site.search(mark="gate", direction="out")) == ["blue", "blue at nine"]
    assert names(site.search(mark="gate", direction="in", start="2026-03-02T09:00", end="2026-03-02")) == [
        "red at nine",
        "red at eleven",
    ]
    assert names(site.search(mark="gate", end="2026-03-02T09:00")) == ["red", "blue"]
    site.set_marks("yard", lines=GATE)
    assert names(site.search(mark="gate", end="2026-03-02T09:00")) == ["red", "blue", "yard blue"]


def test_a_zone_lists_those_who_entered_it_between_the_times(site):
    site.set_marks("door", zones=RIGHT)
    assert names(site.search(mark="right", start="2026-03-02T11:00", top=2)) == ["green", "red at eleven"]
    assert names(site.search(mark="right", start="2026-03-02T11:00:01", top=1)) == ["red at eleven"]
    assert names(site.search(mark="all", camera="yard")) == ["yard blue"]


def test_the_command_prints_a_table_or_json_or_says_that_nothing_matches(site, cli):
    site.set_marks("door", lines=GATE)
    asked = ["people", "search", site.path, "--mark", "gate", "--from", "2026-03-02T09:00", "--top", 2]
    visits = json.loads(cli(*asked, "--json").out)
    assert names(visits) == ["red at nine", "blue at nine"]
    header, _rule, *rows = (line.split() for line in cli(*asked).out.splitlines())
    assert header == ["camera", "start", "end", "file", "time", "score", "id"]
    assert rows == [[str(visit[key]) for key in header] for visit in visits]
    nothing = cli("people", "search", site.path, "--camera", "door", "--to", "2026-03-02T08:00:01")
    assert (nothing.code, nothing.out, nothing.err) == (0, "", "no visit matches\n")


def test_what_does_not_exist_is_named(site):
    site.set_marks("door", zones=RIGHT, lines=GATE)
    with pytest.raises(SeewhyError, match=r"^exit: the camera has no such line or zone; it has right, gate$"):
        site.search(camera="door", mark="exit")
    with pytest.raises(SeewhyError, match=r"^top is 0; ask for 1 visit or more$"):
        site.search(top=0)
    with pytest.raises(SeewhyError, match=r"^the logbook has no visit 99$"):
        site.set_wrong(99)


def test_a_second_index_changes_nothing_and_reports_the_visits_that_are_people(site, recordings, cli):
    site.set_marks("door", zones=RIGHT, lines=GATE)
    site.set_wrong(ids(site)["green"])
    before = site.search(), site.search(wrong=True), site.counts()
    outcome = cli("people", "index", recordings, "-o", site.path)
    assert (outcome.code, outcome.err.splitlines()[-1]) == (0, f"{site.path}: 7 visits")
    assert (site.search(), site.search(wrong=True), site.counts()) == before


def test_stored_marks_count_what_is_indexed_later_and_a_visit_is_joined_across_runs(blocks, tmp_path):
    segment(tmp_path / "in", 0, 3)
    with Logbook.index(tmp_path / "in", tmp_path / "logbook") as logbook:
        logbook.set_marks("door", zones={"floor": [(0, 0.5), (1, 0.5), (1, 1), (0, 1)]}, lines=GATE)
        (first,) = logbook.search()
        zone, line = logbook.counts()
        assert (zone["entered"], zone["mean_seconds"], line["in"]) == (1, None, 0)

        segment(tmp_path / "in", 3, 12)
        Logbook.index(tmp_path / "in", tmp_path / "logbook").close()
        zone, line = logbook.counts()
        assert (zone["entered"], zone["mean_seconds"], line["in"], line["out"]) == (2, 3.9, 1, 1)
        assert logbook.search()[0]["id"] == first["id"]


def test_a_wrong_visit_stays_wrong_when_later_footage_lengthens_it(blocks, tmp_path):
    segment(tmp_path / "in", 4, 12)
    with Logbook.index(tmp_path / "in", tmp_path / "logbook") as logbook:
        logbook.set_wrong(logbook.search()[0]["id"])
    segment(tmp_path / "in", 0, 4)
    with Logbook.index(tmp_path / "in", tmp_path / "logbook") as logbook:
        assert (spans(logbook, wrong=True), spans(logbook)) == ([(2, 6)], [(7, 11)])


def test_a_clock_lays_files_end_to_end_under_the_given_name(blocks, tmp_path):
    record(tmp_path / "in/a.mp4", 0, 4)
    record(tmp_path / "in/b.mp4", 4, 12)
    with Logbook.index(f"shop={tmp_path / 'in'}", tmp_path / "logbook", clock="2026-03-02T07:00Z") as logbook:
        assert [(visit["camera"], visit["start"], visit["time"]) for visit in logbook.search()] == [
            ("shop", "2026-03-02T08:00:02.000+01:00", 2),
            ("shop", "2026-03-02T08:00:07.000+01:00", 3),
        ]


def test_a_broken_recording_is_named_and_the_others_are_read(blocks, tmp_path, cli):
    good = segment(tmp_path / "in", 0, 7)
    broken = good.with_name("08.10.00.mp4")
    broken.write_bytes(b"no video")
    shutil.copystat(good, broken)  # or it would be taken for one that is still being written
    outcome = cli("people", "index", tmp_path / "in", "-o", tmp_path / "logbook")
    assert (outcome.code, broken.name in outcome.err) == (1, True)
    assert outcome.err.endswith("logbook: 1 visit\n")


def test_a_bad_keep_is_refused(site, recordings):
    with pytest.raises(SeewhyError, match=r"^keep is -1; give a number of days$"):
        Logbook.index(recordings, site.path, keep=-1)
    with pytest.raises(SeewhyError, match="words are read from portraits, and --keep 0 stores none"):
        Logbook.index(recordings, site.path, keep=0, words=True)
