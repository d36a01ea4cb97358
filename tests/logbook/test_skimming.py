"""A logbook that skims a still view has the visits and the ledger of one that decodes every frame."""

import random
import time
from datetime import datetime
from itertools import pairwise

import pytest
from logbooks import put_marks
from receivers import eventually
from recorders import GATE, aged
from rtsp_camera import RtspCamera
from still_camera import RATE, encode, scene
from walkers import picture

from seewhy import Logbook
from seewhy.logbook.ingest import indexing
from seewhy.logbook.passing import passing_seconds
from seewhy.media.decoding import Decoder

pytest_plugins = ["recorders", "logbooks"]
pytestmark = pytest.mark.usefixtures("blocks")


@pytest.fixture
def decoded(monkeypatch):
    """The packets that are decoded in the ordinary way."""
    packets = []
    decode = Decoder.decode
    monkeypatch.setattr(
        Decoder, "decode", lambda self, packet: packets.append(packet) or decode(self, packet)
    )
    return packets


def record(folder, frames, cuts, encoding="plain", minute=0):
    folder.mkdir(exist_ok=True)
    for first, last in pairwise(cuts):
        path = folder / f"door_20260302_08{minute:02}{first:02}.mp4"
        aged(encode(path, frames[first * RATE : last * RATE], encoding))
    return folder


def answer(logbook):
    times = [
        datetime.fromisoformat(visit[end]).timestamp()
        for visit in logbook.search()
        for end in ("start", "end")
    ]
    return times, logbook.counts(lines=GATE), logbook.files()


@pytest.mark.parametrize("seed", [0, 2, 3])
def test_skimming_changes_neither_visits_nor_ledger(tmp_path, monkeypatch, decoded, seed):
    chance = random.Random(seed)
    slow = chance.uniform(6, 10)
    quick = chance.uniform(30, 34)
    frames = scene(40, [(slow, slow + 4), (quick, quick + chance.uniform(1.3, 1.9))], has_clock=seed == 3)
    cuts = [0, *sorted(chance.sample(range(4, 38, 2), 2 * seed)), 40]
    folder = record(tmp_path / "in", frames, cuts, chance.choice(["plain", "B-frames"]))

    times, counts, files = answer(Logbook.index(folder, tmp_path / "skimmed"))
    assert len(decoded) < 0.85 * len(frames)
    monkeypatch.setattr(indexing, "passing_seconds", lambda *_: 0)

    assert answer(Logbook.index(folder, tmp_path / "plain")) == (
        pytest.approx(times, abs=0.01, rel=0),
        counts,
        files,
    )
    assert (counts[0]["watched"], counts[0]["in"]) == (40, 2)


@pytest.mark.parametrize(("seconds", "is_skimmed"), [(1.5, False), (4, True)])
def test_a_camera_with_quick_visits_is_not_skimmed(tmp_path, decoded, seconds, is_skimmed):
    folder = record(tmp_path / "in", scene(8, [(2, 2 + seconds)]), [0, 8])
    Logbook.index(folder, tmp_path / "logbook").close()
    decoded.clear()

    logbook = Logbook.index(record(folder, scene(20), [0, 20], minute=5), tmp_path / "logbook")

    assert (len(decoded) < 100) == is_skimmed
    with logbook.store.reading() as tables:
        assert passing_seconds(tables, tables.cameras.named("door").id) == pytest.approx(
            min(seconds, 2.1), abs=0.4
        )


def test_quick_things_that_no_detector_finds_stop_the_skimming_too(tmp_path):
    yellow = (240, 220, 30)
    empty = picture([])
    passing = [picture([(yellow, [x, 70, x + 60, 120])]) for x in range(-50, 320, 25)]
    folder = record(tmp_path / "in", [empty] * 10 + passing + [empty] * 35, [0, 6])

    with Logbook.index(folder, tmp_path / "logbook") as logbook, logbook.store.reading() as tables:
        assert tables.visits.classes(tables.cameras.named("door").id) == []
        assert passing_seconds(tables, tables.cameras.named("door").id) == pytest.approx(1.4, abs=0.4)


@pytest.mark.slow
def test_a_live_camera_is_skimmed_and_dates_its_visit_rightly(tmp_path, serve, decoded):
    def is_skimming():
        count = len(decoded)
        time.sleep(1)
        return len(decoded) == count > 0

    path = tmp_path / "logbook"
    with (
        RtspCamera(tmp_path, key_interval=20) as camera,
        serve(f"door={camera.url}", "--logbook", path) as page,
    ):
        put_marks(page, GATE)
        eventually(is_skimming, 120)
        camera.play(scene(1))
        came = time.time()
        camera.play(scene(5, [(0, 4.5)]))  # anything much quicker would rightly end the skimming
        eventually(is_skimming, 120)

    with Logbook(path) as logbook:
        (start, _), (row,), _ = answer(logbook)
        with logbook.store.reading() as tables:
            assert len(tables.watched.spans(tables.cameras.named("door").id)) == 1
    assert start == pytest.approx(came, abs=1.5, rel=0)
    assert row["in"] == 1
