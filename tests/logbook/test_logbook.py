import json
import shutil
import stat
from datetime import datetime

import pytest
from recorders import GATE, record, segment, spans

from seewhy import Logbook, SeewhyError
from seewhy.logbook import showing
from seewhy.logbook.ingest import reading
from seewhy.logbook.ingest.reading import StretchWriter
from seewhy.media.video import read_frames

pytest_plugins = ["recorders", "tiny_encoders"]
pytestmark = pytest.mark.usefixtures("blocks")
BOTH = [(2, 6), (7, 11)]


@pytest.fixture
def index(tmp_path):
    return lambda **settings: Logbook.index(tmp_path / "in", tmp_path / "site.logbook", **settings)


def crossings(logbook, **asked):
    return [(row["in"], row["out"]) for row in logbook.counts(lines=GATE, **asked)]


@pytest.mark.parametrize("runs", [[[0, 4, 8]], [[0], [4], [8]], [[8], [0], [4]]])
def test_segments_are_one_timeline_in_whatever_runs_they_come(tmp_path, index, runs):
    for starts in runs:
        for start in starts:
            segment(tmp_path / "in", start, start + 4)
        logbook = index()
    assert spans(logbook) == BOTH
    row = {
        "camera": "door",
        "name": "gate",
        "start": "2026-03-02T08:00:00+01:00",
        "watched": 12,
        "in": 1,
        "out": 1,
    }
    assert [{key: each[key] for key in row} for each in logbook.counts(lines=GATE)] == [row]
    blue = logbook.search()[1]
    assert (blue["file"][-12:], blue["time"]) == ("08.00.04.mp4", pytest.approx(3, abs=0.2))
    assert stat.S_IMODE(logbook.path.stat().st_mode) == 0o600


def test_nothing_is_counted_twice_and_deleted_recordings_keep_their_counts(tmp_path, index, monkeypatch):
    segment(tmp_path / "in", 0, 4)
    index()
    first = segment(tmp_path / "in", 0, 9)  # it has grown
    segment(tmp_path / "in", 3, 12)  # and this one overlaps it
    assert spans(index()) == BOTH

    monkeypatch.setattr(reading, "frames_between", None)
    first.rename(first.with_name("kept.mp4"))
    assert spans(index()) == BOTH
    shutil.rmtree(first.parent)
    assert crossings(index()) == [(1, 1)]


def test_a_run_that_is_cut_off_goes_on(tmp_path, index, monkeypatch):
    segment(tmp_path / "in", 0, 12)
    write = StretchWriter.write

    def write_once(self, batches, is_last):
        write(self, batches, is_last)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(reading, "_BATCH_SECONDS", 4)
        patch.setattr(StretchWriter, "write", write_once)
        with pytest.raises(KeyboardInterrupt):
            index()
    assert spans(logbook := index()) == BOTH
    assert crossings(logbook) == [(1, 1)]


def test_a_gap_is_not_watched_and_the_repeated_hour_is_there_twice(tmp_path, index):
    record(tmp_path / "in/a_20261025_023000.mp4", 0, 7, modified="2026-10-25T02:30:07+02:00")
    record(tmp_path / "in/a_20261025_023001.mp4", 6, 12, modified="2026-10-25T02:30:07+01:00")
    record(tmp_path / "in/a_20261025_040000.mp4", 0, 1)
    rows = index().counts(lines=GATE)
    assert [(row["start"][11:], row["watched"], row["in"], row["out"]) for row in rows] == [
        ("02:00:00+02:00", 7, 1, 0),
        ("02:00:00+01:00", 6, 0, 1),
        ("03:00:00+01:00", 0, None, None),
        ("04:00:00+01:00", 1, 0, 0),
    ]


def test_marks_count_the_past_and_what_is_no_person_leaves_it(tmp_path, index):
    segment(tmp_path / "in", 0, 12)
    logbook = index()
    logbook.set_marks("door", lines=GATE, zones={"right": [(0.5, 0.5), (1, 0.5), (1, 1), (0.5, 1)]})
    zone, line = logbook.counts(by="day")
    assert (zone["entered"], zone["most"], line["in"], line["out"]) == (2, 1, 1, 1)
    assert zone["mean_seconds"] == pytest.approx(2, abs=0.2)
    assert spans(logbook, mark="gate", direction="out") == BOTH[1:]

    logbook.set_marks("door", lines={"gate": GATE["gate"][::-1]})
    assert spans(logbook, mark="gate", direction="out") == BOTH[:1]
    logbook.set_wrong(red := logbook.search()[0]["id"])
    assert (crossings(logbook), spans(logbook, wrong=True)) == ([(0, 1)], BOTH[:1])
    logbook.set_wrong(red, False)
    assert crossings(logbook, start="2026-03-02", end="2026-03-02", by="day") == [(1, 1)]


def test_a_video_with_no_time_needs_a_clock(tmp_path, cli):
    video = record(tmp_path / "shop.mp4")
    logbook = tmp_path / "logbook"
    refused = cli("people", "index", video, "-o", logbook)
    assert (refused.code, "--clock" in refused.err) == (2, True)
    assert cli("people", "index", f"1={video}", "-o", logbook, "--clock", "2026-03-02 08:00").code == 0
    visits = json.loads(cli("people", "search", logbook, "--from", "2026-03-02T08:00:07", "--json").out)
    assert [(visit["camera"], visit["file"]) for visit in visits] == [("1", str(video))]
    assert cli("people", "counts", logbook, "--line", "gate=.5,1 .5,.3", "-o", tmp_path / "a.csv").code == 0
    assert (
        (tmp_path / "a.csv")
        .read_text()
        .splitlines()[1]
        .startswith("1,gate,2026-03-02T08:00:00+01:00,12.0,1,1,")
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["search", "LOGBOOK", "red"], "--words"),
        (["counts", "LOGBOOK", "--camera", "roof"], "it has door"),
        (["counts", "LOGBOOK", "--from", "03/02/2026"], "is not a time"),
        (["counts", "LOGBOOK", "--from", "2026-03-03", "--to", "2026-03-01"], "must come after"),
        (["counts", "LOGBOOK", "-o", "LOGBOOK"], "is also an input"),
        (["counts", "VIDEO"], "is not a seewhy logbook"),
        (["detect", "VIDEO", "--format", "csv", "-o", "LOGBOOK"], "is a logbook"),
        (["index", "VIDEO", "-o", "VIDEO"], "is not a seewhy logbook"),
        (["index", "rtsp://me:secret@127.0.0.1/a", "-o", "LOGBOOK"], "people serve"),
        (["serve", "LOGBOOK", "--host", "0.0.0.0"], "needs a password"),
    ],
)
def test_mistakes_are_named(tmp_path, index, cli, arguments, cause):
    files = {"VIDEO": segment(tmp_path / "in", 0, 3), "LOGBOOK": index().path}
    outcome = cli("people", *(files.get(each, each) for each in arguments))
    assert (outcome.code, cause in outcome.err, "secret" in outcome.err) == (2, True, False), outcome.err


def test_keep_0_stores_no_picture(tmp_path, index):
    segment(tmp_path / "in", 0, 12)
    logbook = index(keep=0)
    assert spans(logbook) == BOTH
    assert b"JFIF" not in logbook.path.read_bytes()


def test_a_taught_word_splits_counts_and_outlasts_the_portraits(tmp_path, index, tiny_encoders):
    segment(tmp_path / "in", 0, 12)
    record(tmp_path / "in/door/2026-03-02/08.01.00.mp4", 1, 12)
    logbook = index(words=True, weights=tiny_encoders[0])
    red, blue, red_again, _ = (visit["id"] for visit in logbook.search())
    logbook.teach(red, "staff")
    logbook.teach(blue, "staff", False)
    for _ in range(2):
        assert [visit["id"] for visit in logbook.search("staff")] == [red, red_again]
        assert (crossings(logbook, words="staff"), crossings(logbook, words="NOT staff")) == (
            [(2, 0)],
            [(0, 2)],
        )
        logbook = index(keep=1e-9, weights=tiny_encoders[0])
    assert showing.portrait(logbook.store, red)
    with pytest.raises(SeewhyError):
        showing.portrait(logbook.store, red_again)


def test_a_clip_spans_segments(tmp_path, index):
    for start in (0, 4):
        segment(tmp_path / "in", start, start + 4)
    logbook = index()
    (tmp_path / "clip.mp4").write_bytes(showing.clip(logbook.store, logbook.search()[0]["id"]))
    assert max(frame.time for frame in read_frames(tmp_path / "clip.mp4")) == pytest.approx(5.9, abs=0.3)


def test_a_real_recorders_folder_is_one_visit(shared, tmp_path, monkeypatch):
    monkeypatch.undo()  # the real detector
    (visit,) = Logbook.index(shared.with_name("cases") / "recorder-folder", tmp_path / "logbook").search()
    start, end = (datetime.fromisoformat(visit[each]) for each in ("start", "end"))
    assert (visit["camera"], f"{start:%F %H:%M}") == ("door", "2026-03-02 08:00")
    assert (start.second, (end - start).seconds) == (pytest.approx(6, abs=1), pytest.approx(12, abs=2))
