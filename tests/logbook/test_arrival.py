"""How footage arrives does not change the answer."""

import random
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import pairwise

import pytest
from clips import write_video
from recorders import GATE, aged
from walkers import BLUE, GREEN, RED, box, picture

from seewhy import Logbook, SeewhyError
from seewhy.logbook.ingest import reading
from seewhy.logbook.ingest.reading import StretchWriter

pytest_plugins = ["recorders"]
pytestmark = pytest.mark.usefixtures("blocks")
SECONDS = 30
RATE = 5


@cache
def scene():
    """Red is hidden for a while, blue comes where red left 3 s before, and green stands for long."""
    frames = []
    for frame in range(SECONDS * RATE):
        time = frame / RATE
        people = []
        if 1 <= time < 9 and not 3 <= time < 4.5:
            people.append((RED, box(40 + 30 * (time - 1))))
        if 12 <= time < 18:
            people.append((BLUE, box(280 - 40 * (time - 12))))
        if 16 <= time < 28:
            people.append((GREEN, box(max(200, 300 - 50 * (time - 16)), 150)))
        frames.append(picture(people))
    return frames


def write(folder, first, last):
    folder.mkdir(exist_ok=True)
    path = folder / f"door_20260302_0800{first:02}_{last}.mp4"
    return aged(write_video(path, scene()[first * RATE : last * RATE], RATE))


def answer(logbook):
    times = [
        datetime.fromisoformat(visit[end]).timestamp()
        for visit in logbook.search()
        for end in ("start", "end")
    ]
    (row,) = logbook.counts(lines=GATE)
    return times, (row["watched"], row["in"], row["out"])


@pytest.mark.parametrize("seed", range(6))
def test_cuts_overlaps_bad_files_orders_and_kills_give_the_visits_of_one_pass(tmp_path, monkeypatch, seed):
    times, counts = answer(Logbook.index(write(tmp_path / "clean", 0, SECONDS), tmp_path / "clean.logbook"))
    assert (len(times), counts) == (6, (SECONDS, 1, 1))

    chance = random.Random(seed)
    cuts = [0, *sorted(chance.sample(range(1, SECONDS), chance.randint(2, 6))), SECONDS]
    arrivals = [(max(0, first - chance.choice([0, 0, 1, 4])), last, True) for first, last in pairwise(cuts)]
    arrivals += [(chance.randrange(SECONDS - 3), SECONDS + 1, False)]
    chance.shuffle(arrivals)

    write_batches = StretchWriter.write

    def write_or_die(self, batches, is_last):
        if chance.random() < 0.3:
            raise KeyboardInterrupt
        write_batches(self, batches, is_last)

    monkeypatch.setattr(reading, "_BATCH_SECONDS", 3)
    files = []
    for first, last, is_good in arrivals:
        files.append(write(tmp_path / "in", first, last))
        if not is_good:
            files[-1].write_bytes(chance.randbytes(2000))
            aged(files[-1])
        if chance.random() < 0.7:
            with monkeypatch.context() as patch, suppress(KeyboardInterrupt, SeewhyError):
                patch.setattr(StretchWriter, "write", write_or_die)
                Logbook.index(tmp_path / "in", tmp_path / "logbook").close()

    logbook = Logbook.index(tmp_path / "in", tmp_path / "logbook")
    assert answer(logbook) == (pytest.approx(times, abs=0.5, rel=0), counts)
    rows = logbook.files()
    assert sorted(row["file"] for row in rows) == sorted(map(str, files))
    assert sum(row["watched"] for row in rows) == pytest.approx(SECONDS, abs=0.5)
    assert all("why" in row or row["watched"] == pytest.approx(row["seconds"], abs=0.5) for row in rows)
