"""*Improve this camera*, which trains in another process.

Most tests put a stand-in in the place of the training. Its "taught" model is `accurate`, so the scores of
later visits tell which model a camera used.
"""

import io
import json
import os
import signal
import struct
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from camera_trainer import AFTER, BEFORE, stand_in
from clips import write_video
from logbooks import PlayedCamera, camera_state
from PIL import Image, ImageFilter
from receivers import eventually
from street import street

from seewhy import Logbook, PeopleDetector

pytestmark = pytest.mark.slow
pytest_plugins = ["logbooks"]

UNTAUGHT = {"adopted": False, "taught": False, "own": False, "sheet": False}
REPORT = {"before": vars(BEFORE), "after": vars(AFTER), "better": True, "things": "people"}


class Trainer:
    """The test's end of the `stand_in`."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        PeopleDetector.load("accurate").save(folder / "taught.seewhy")

    def start(self, page):
        """Press the button, and return how the training was called."""
        assert page.post("/api/improve?camera=door").status_code == 200
        call = self.folder / "call.json"
        eventually(call.exists, 120)
        text = call.read_text()
        call.unlink()
        return json.loads(text)

    def finish(self, page, failure=""):
        """Let the training end, and return what the page then says of the camera's model."""
        (self.folder / "answer.part").write_text(failure)
        (self.folder / "answer.part").rename(self.folder / "answer")
        return result(page)


def has_ended(call):
    try:
        os.kill(call["process"], 0)  # which only asks whether it exists
    except ProcessLookupError:
        return True
    return False


def result(page, seconds=120):
    eventually(lambda: not camera_state(page)["model"].get("running"), seconds)
    return camera_state(page)["model"]


def adopt(page, is_adopted):
    assert page.put("/api/model?camera=door", json={"adopted": is_adopted}).status_code == 200
    return camera_state(page)["model"]


def walk():
    """Someone so blurred that `accurate` is surer of them than `fast` is."""
    pictures = (street((60 + 4 * frame, 60, 70))[0] for frame in range(15))
    return [np.asarray(picture.filter(ImageFilter.GaussianBlur(4.3))) for picture in pictures]


@pytest.fixture
def trainer(tmp_path, monkeypatch):
    monkeypatch.setattr("seewhy.logbook.improving.train_camera", partial(stand_in, tmp_path / "trainer"))
    return Trainer(tmp_path / "trainer")


@pytest.fixture
def logbook(tmp_path):
    """The path of a logbook in which one person walks past the door, and past the yard."""
    door = write_video(tmp_path / "door.mp4", walk())
    yard = write_video(tmp_path / "yard.mp4", walk()[1:])
    sources = [f"door={door}", f"yard={yard}"]
    Logbook.index(sources, tmp_path / "site.logbook", clock="2026-03-02T08:00").close()
    return tmp_path / "site.logbook"


def score_of_a_new_visit(logbook, camera, hour, **settings):
    """Index the same walk once more, in another hour, and return the score that it gets."""
    title = f"{camera} {hour}"  # in the file too, or it would be passed over as a copy
    video = write_video(logbook.with_name(f"{title}.mp4"), walk())
    with video.open("ab") as stream:
        stream.write(struct.pack(">I4s32s", 40, b"free", title.encode()))
    clock = f"2026-03-03T{hour:02}:00"
    with Logbook.index(f"{camera}={video}", logbook, clock=clock, **settings) as opened:
        (visit,) = opened.search(camera=camera, start=clock)
    return visit["score"]


def test_the_result_waits_until_it_is_adopted_and_is_used_until_it_is_given_up(logbook, trainer, serve):
    def model_in_use(camera, hour):
        score = score_of_a_new_visit(logbook, camera, hour)
        return min(scores, key=lambda model: abs(scores[model] - score))

    scores = {
        model: score_of_a_new_visit(logbook.with_name(model), model, 1, model=model)
        for model in ("fast", "accurate")
    }
    assert scores["accurate"] - scores["fast"] > 0.02
    with serve(logbook, "--min-height", 60) as page:
        assert page.get("/api/sheet?camera=door").status_code == 204
        call = trainer.start(page)
        progress = {"what": "training", "done": 250, "total": 1000, "seconds_left": None}
        eventually(lambda: camera_state(page)["model"] == UNTAUGHT | {"running": True, "progress": progress})
        assert trainer.finish(page) == UNTAUGHT | {"taught": True, "sheet": True} | REPORT
        assert camera_state(page, "yard")["model"] == UNTAUGHT
        assert Image.open(io.BytesIO(page.get("/api/sheet?camera=door").data)).size == street()[0].size
    assert call["min_height"] == 60
    assert call["footage"] == [str(logbook.with_name("door.mp4").resolve())]
    assert model_in_use("door", 1) == "fast"

    with serve(logbook) as page:
        assert adopt(page, True) == dict.fromkeys(UNTAUGHT, True) | REPORT
    assert (model_in_use("door", 2), model_in_use("yard", 2)) == ("accurate", "fast")

    with serve(logbook) as page:
        assert camera_state(page)["model"] == dict.fromkeys(UNTAUGHT, True) | REPORT
        assert adopt(page, False) == UNTAUGHT | {"taught": True, "sheet": True} | REPORT
    assert model_in_use("door", 3) == "fast"


def test_a_second_round_starts_from_the_adopted_model_and_does_not_replace_it(logbook, trainer, serve):
    def boxes_of(model):
        return PeopleDetector.load(model).detect(walk()[0]).xyxy.tolist()

    with serve(logbook) as page:
        trainer.start(page)
        assert boxes_of(trainer.folder / "start.seewhy") == boxes_of("fast")
        trainer.finish(page)
        adopt(page, True)

        PeopleDetector.load("fast").save(trainer.folder / "taught.seewhy")
        trainer.start(page)
        assert boxes_of(trainer.folder / "start.seewhy") == boxes_of("accurate")
        model = trainer.finish(page)
        assert (model["own"], model["taught"], model["adopted"]) == (True, True, False)


def test_one_camera_is_improved_at_a_time_and_a_failure_is_shown(logbook, trainer, serve):
    with serve(logbook) as page:
        trainer.start(page)
        for camera in "door", "yard":
            refused = page.post(f"/api/improve?camera={camera}")
            assert refused.status_code == 400
            assert refused.json == {"error": "a camera is being improved already; wait until that is done"}
        model = trainer.finish(page, "training needs PyTorch")
        assert model == UNTAUGHT | {"fault": "training needs PyTorch"}
        assert camera_state(page, "yard")["model"] == UNTAUGHT

        trainer.start(page)
        assert trainer.finish(page) == UNTAUGHT | {"taught": True, "sheet": True} | REPORT


def test_a_training_that_is_cancelled_or_whose_server_ends_leaves_nothing(logbook, trainer, serve):
    with serve(logbook) as page:
        cancelled = trainer.start(page)
        assert page.delete("/api/improve?camera=door").status_code == 200
        assert result(page) == UNTAUGHT
        assert has_ended(cancelled)
        outlived = trainer.start(page)
    eventually(lambda: has_ended(outlived))
    assert not any(Path(call["scratch"]).exists() for call in (cancelled, outlived))


@pytest.mark.parametrize("keep", [0, 1e-9])
def test_the_sheet_is_kept_no_longer_than_portraits(logbook, trainer, serve, keep):
    with serve(logbook, *(["--keep", 0] if keep == 0 else [])) as page:
        trainer.start(page)
        assert trainer.finish(page)["sheet"] == (keep != 0)
    with serve(logbook, "--keep", keep) as page:
        eventually(lambda: page.get("/api/sheet?camera=door").status_code == 204)
        assert camera_state(page)["model"] == UNTAUGHT | {"taught": True} | REPORT


def test_a_live_camera_is_taught_on_its_stream_and_takes_up_the_model(trainer, serve, tmp_path):
    def score_of_standing():
        earlier = page.get("/api/visits").json["total"]
        camera.play(walk()[:1])
        eventually(lambda: page.get("/api/visits").json["total"] > earlier, 120)
        return page.get("/api/visits").json["visits"][0]["score"]

    empty = np.asarray(street()[0])
    with (
        PlayedCamera(empty) as camera,
        serve(f"door={camera.url}", "--logbook", tmp_path / "logbook") as page,
    ):
        before = score_of_standing()
        call = trainer.start(page)
        assert call["footage"] == [camera.url]
        trainer.finish(page)
        camera.play([empty] * 5)
        adopt(page, True)
        after = score_of_standing()
    fast, accurate = (
        PeopleDetector.load(model).detect(walk()[0]).confidence[0] for model in ("fast", "accurate")
    )
    assert abs(before - fast) < abs(before - accurate)
    assert abs(after - accurate) < abs(after - fast)


def test_the_real_training_gives_a_verdict_a_sheet_and_a_model(serve, tmp_path):
    pytest.importorskip("torch")
    pictures = [np.asarray(street((20 + 40 * frame, 60, 130))[0]) for frame in range(6)]
    video = write_video(tmp_path / "door.mp4", pictures, rate=5)
    logbook = tmp_path / "site.logbook"
    Logbook.index(f"door={video}", logbook, clock="2026-03-02T08:00").close()
    with serve(logbook) as page:
        assert page.post("/api/improve?camera=door").status_code == 200
        model = result(page, 900)
        assert model.get("fault") is None
        assert (model["taught"], model["sheet"], model["better"]) == (True, True, False)
        assert model["before"] == model["after"]  # the model finds this person already
        assert (model["after"]["people"] > 0, model["after"]["misses"]) == (True, 0)
        assert page.get("/api/sheet?camera=door").data.startswith(b"\xff\xd8")
        adopt(page, True)
    assert score_of_a_new_visit(logbook, "door", 1) > 0.5


def test_a_training_that_crashes_or_is_killed_says_so(logbook, trainer, serve):
    with serve(logbook) as page:
        trainer.start(page)
        crashed = trainer.finish(page, "crash")
        assert crashed == UNTAUGHT | {"fault": "MemoryError()"}
        os.kill(trainer.start(page)["process"], signal.SIGKILL)
        assert result(page) == UNTAUGHT | {"fault": "the work was ended with the code -9"}
        assert page.post("/api/improve?camera=roof").status_code == 400
