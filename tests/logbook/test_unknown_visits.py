"""A logbook keeps what no detector explained beside its counts, and the owner can name it."""

import shutil
from dataclasses import replace
from datetime import datetime
from types import SimpleNamespace

import numpy as np
import pytest
from clips import write_video
from logbooks import PlayedCamera, put_marks
from receivers import eventually, web_server
from recorders import GATE, aged
from walkers import RED, box, picture

from seewhy import Logbook, SeewhyError
from seewhy.logbook.camera_training import camera_job, train_camera
from seewhy.logbook.cameras import CameraSetup, RunOptions
from seewhy.logbook.examples import labelled_moments
from seewhy.logbook.words import Appearances, VisitWords, described_part

pytest_plugins = ["recorders", "logbooks", "tiny_encoders"]

YELLOW = (235, 220, 30)
BLACK = (5, 5, 5)
PAGE = {"headers": {"X-Requested-With": "seewhy"}}


def passing(*colours):
    """Each passes to the right in 3 s, after a second in which nothing does. Only red is ever detected."""
    pictures = []
    for colour in colours:
        boxes = [box(x) if colour == RED else [x - 25, 85, x + 25, 120] for x in range(10, 310, 10)]
        pictures += [picture([])] * 10 + [picture([(colour, each)]) for each in boxes]
    return pictures + [picture([])] * 10


def record(folder, time, pictures):
    (folder / "road").mkdir(parents=True, exist_ok=True)
    aged(write_video(folder / "road" / f"2026-03-02_{time}.mp4", pictures))
    return folder


def by_colour(words, visits):
    """Stands in for the encoders: a portrait looks like the colour at its centre."""
    portraits = dict(words._portraits(visits))
    ids = [visit for visit in visits if visit in portraits]
    centres = [described_part(portraits[visit]).resize((5, 5)).getpixel((2, 2)) for visit in ids]
    vectors = np.reshape(centres, (-1, 3)) - 128.0
    return Appearances(np.array(ids, int), vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    return record(tmp_path_factory.mktemp("road"), "08-00-00", passing(YELLOW, RED, BLACK, YELLOW))


@pytest.fixture
def road(blocks, footage, tmp_path):
    """The logbook of one person and three other things, with the gate."""
    original = footage.with_suffix(".logbook")
    if not original.exists():
        with Logbook.index(footage, original) as logbook:
            logbook.set_marks("road", lines=GATE)
    with Logbook(shutil.copy(original, tmp_path / "road.logbook")) as logbook:
        yield logbook


@pytest.fixture
def looks(monkeypatch):
    monkeypatch.setattr(VisitWords, "appearances", by_colour)


def counted(logbook, **asked):
    return {row.get("class", "person"): (row["in"], row["unknown"]) for row in logbook.counts("day", **asked)}


def unknown(logbook):
    return [visit["id"] for visit in logbook.search(classes="unknown")]


def test_they_are_beside_each_count_and_in_no_list_unless_they_are_asked_for(road):
    assert counted(road) == {"person": (1, 3)}
    assert "class" not in road.counts()[0]
    assert counted(road, classes="unknown") == {"unknown": (3, 3)}
    assert len(road.search()) == len(road.search(mark="gate")) == 1
    assert [visit["class"] for visit in road.search(classes="unknown", mark="gate")] == ["unknown"] * 3
    assert road.queries.totals("road", ["person", "unknown"]) == {("gate", "in"): 1, ("gate", "out"): 0}
    visits = unknown(road)
    with road.store.reading() as tables:
        assert all(tables.portraits.get(visit) for visit in visits)


def test_index_ends_by_saying_how_many_there_are(road, footage, cli):
    assert cli("people", "index", footage, "-o", road.path).err.endswith(": 1 visit, 3 unknown\n")


def test_time_that_was_not_examined_has_no_figure(road, serve):
    start = datetime.fromisoformat(road.search()[0]["start"]).timestamp()
    with road.store.writing() as tables:
        tables.watched.add(tables.cameras.named("road").id, ["person"], start, start + 3)
    assert counted(road) == {"person": (1, None)}
    with serve(road.path) as page:
        assert page.get("/api/unknown?camera=road").json["unexamined"]


def test_without_words_they_are_one_unsorted_group_and_only_the_named_ones_change(road):
    first, *others = unknown(road)
    assert [(row["alike"], row["visits"]) for row in road.unknown_groups()] == [
        (False, [*others[::-1], first])
    ]
    road.name(first, "car")
    assert counted(road) == {"car": (1, 2), "person": (1, 2)}


def test_a_name_corrects_the_past_for_like_visits_too_and_can_be_taken_back(road, looks):
    yellow, black, later_yellow = unknown(road)
    assert [row["visits"] for row in road.unknown_groups()] == [[later_yellow, yellow], [black]]
    road.name(yellow, "car")
    road.name([black], "People")
    assert counted(road) == {"car": (2, 0), "person": (2, 0)}
    groups = [(row["name"], row["followers"]) for row in road.unknown_groups()]
    assert groups == [("car", [later_yellow]), ("person", [])]
    road.name([yellow, black], None)
    assert counted(road) == {"person": (1, 3)}


def test_nothing_is_counted_nowhere_and_the_owners_word_beats_a_likeness(road, looks):
    yellow, _, later_yellow = unknown(road)
    road.name(yellow, "Nothing")
    assert counted(road) == {"person": (1, 1)}
    road.name(later_yellow, "unknown")
    assert counted(road) == {"person": (1, 2)}
    road.set_wrong(yellow, False)
    assert counted(road) == {"person": (1, 3)}


def test_a_name_outlasts_the_portraits_and_the_owners_examples_keep_theirs(road, looks):
    yellow, black, _ = unknown(road)
    road.name(yellow, "car")
    road.words.delete_portraits(stored_until=np.inf)
    with road.store.reading() as tables:
        assert tables.portraits.all().tolist() == [yellow]
    road.name(black, "dog")
    assert counted(road) == {"car": (2, 0), "dog": (1, 0), "person": (1, 0)}
    road.name([yellow, black], None)
    assert counted(road) == {"person": (1, 3)}


def test_a_follower_whose_portrait_has_expired_is_renamed_and_comes_back_with_its_example(road, looks):
    yellow, _, _ = unknown(road)
    road.name(yellow, "car")
    road.words.delete_portraits(stored_until=np.inf)
    road.name(yellow, "bus")
    assert counted(road) == {"bus": (2, 1), "person": (1, 1)}
    road.name(yellow, None)
    road.name(yellow, "car")
    assert counted(road) == {"car": (2, 1), "person": (1, 1)}


def test_a_follower_stays_when_its_examples_portrait_has_expired(road, looks):
    yellow, black, _ = unknown(road)
    road.name(yellow, "car")
    with road.store.writing() as tables:
        tables.portraits.delete([yellow])
    road.name(np.int64(black), "dog")
    assert counted(road)["car"] == (2, 0)


def test_calling_one_a_false_alarm_is_a_name_that_is_followed_and_undone_at_once(road, looks):
    yellow, _, _ = unknown(road)
    road.set_wrong(yellow)
    assert counted(road) == {"person": (1, 1)}
    road.set_wrong(yellow, False)
    assert counted(road) == {"person": (1, 3)}


def test_a_logbook_that_keeps_no_pictures_keeps_no_examples(road):
    road.name(unknown(road), "person")
    with Logbook.prepared(road.path, words=None, keep=0) as logbook:
        logbook.expire_portraits()
        with logbook.store.reading() as tables:
            assert not len(tables.portraits.all())


def test_improving_says_so_if_a_name_has_too_few_pictures(road, monkeypatch):
    road.name(unknown(road), "car")
    monkeypatch.setattr("seewhy.logbook.store.recordings.Recording.exists", False)
    with pytest.raises(SeewhyError, match="a name needs 8 pictures, and there are fewer of car"):
        camera_job(SimpleNamespace(logbook=road), "road")


def test_later_visits_follow_once_they_are_described(road, tiny_encoders, footage, tmp_path):
    road.name(unknown(road)[0], "car")
    later = record(tmp_path / "later", "09-00-00", passing(YELLOW))
    with Logbook.index(f"road={later}", road.path, words=True, weights=tiny_encoders[0]) as logbook:
        assert logbook.counts(classes="car")[-1]["in"] == 1


def test_a_named_thing_that_goes_on_in_the_next_file_is_one_visit(blocks, tmp_path):
    pictures = passing(YELLOW)
    with Logbook.index(record(tmp_path, "08-00-00", pictures[:30]), tmp_path / "road.logbook") as logbook:
        logbook.name(unknown(logbook), "car")
    with Logbook.index(record(tmp_path, "08-00-03", pictures[30:]), logbook.path) as logbook:
        assert counted(logbook, lines=GATE) == {"car": (1, 0), "person": (0, 0)}


@pytest.mark.parametrize(
    ("visit", "name", "said"),
    [(None, "car", "a detector found it"), (0, " ", "will not do"), (0, "a=b", "will not do")],
)
def test_a_wrong_naming_is_refused_whole(road, visit, name, said):
    visits = [*unknown(road), road.search()[0]["id"]] if visit is None else unknown(road)
    with pytest.raises(SeewhyError, match=said):
        road.name(visits, name)
    assert counted(road) == {"person": (1, 3)}


def test_the_page_names_a_group_and_takes_the_name_back(road, looks, serve):
    with serve(road.path) as page:
        yellows, _ = page.get("/api/unknown?camera=road").json["groups"]
        assert page.put("/api/unknown", json={"visits": ["1"], "name": "car"}, **PAGE).status_code == 400
        page.put("/api/unknown", json={"visits": yellows["visits"], "name": "car"}, **PAGE)
        assert counted(road)["car"] == (2, 1)
        answer = page.delete("/api/unknown?camera=road&name=car", **PAGE)
        assert answer.json["visits"] == sorted(yellows["visits"])
    assert counted(road) == {"person": (1, 3)}


@pytest.mark.parametrize("is_recorded", [True, False])
def test_the_pictures_to_learn_from_show_each_named_thing_in_its_box(road, monkeypatch, is_recorded):
    yellow, black, later_yellow = unknown(road)
    road.name([yellow, later_yellow], "car")
    road.name(black, "nothing")
    monkeypatch.setattr("seewhy.logbook.store.recordings.Recording.exists", is_recorded)
    with road.store.reading() as tables:
        moments = labelled_moments(tables, tables.cameras.named("road").id)
    truth = [moment.truth((320, 160), ["car"]) for moment in moments]
    assert sum(len(each.xyxy) for each in truth) >= (20 if is_recorded else 2)
    assert sum(len(each.others) for each in truth) >= 2  # the person, and what is nothing
    for moment, labels in list(zip(moments, truth, strict=True))[::4]:
        for xyxy in labels.xyxy.tolist():
            assert np.median(moment.picture(None).crop(xyxy), axis=(0, 1)) == pytest.approx(YELLOW, abs=20)


@pytest.mark.slow
def test_improving_the_camera_trains_a_model_of_the_names_beside_that_of_people(road, tmp_path, monkeypatch):
    monkeypatch.undo()  # the real networks, in place of the blocks' detector
    monkeypatch.setattr("seewhy.logbook.camera_training.IMAGENET", "fast")  # which needs no download
    road.name(unknown(road)[0], "car")
    job = camera_job(SimpleNamespace(logbook=road), "road")
    result = train_camera(replace(job, steps=2), tmp_path)
    assert result.model.min_height == 50  # which is the cars' length
    result.model.save(tmp_path / "taught")
    with road.store.writing() as tables:
        camera = tables.cameras.named("road").id
        tables.cameras.set_taught(camera, (tmp_path / "taught").read_bytes(), None, {}, 0)
        tables.cameras.adopt(camera, True)
    assert CameraSetup(RunOptions()).detector(road.store, "road").classes == ("car", "person")


@pytest.mark.parametrize("asked", [[], ["--class", "unknown"]])
def test_a_live_camera_stores_them_and_announces_them_only_if_asked(blocks, serve, tmp_path, asked):
    path = tmp_path / "live.logbook"
    with (
        web_server() as hook,
        PlayedCamera() as camera,
        serve(
            f"door={camera.url}", "--logbook", path, "--webhook", f"http://{hook.address}/", *asked
        ) as page,
    ):
        eventually(lambda: page.get("/api/state").json["cameras"][0]["state"] == "live")
        put_marks(page, GATE)
        camera.play(passing(YELLOW, RED))
    with Logbook(path) as logbook:
        assert counted(logbook) == {"person": (1, 1)}
    classes = [event.get("class") for event in hook.taken if event["event"] == "cross"]
    assert classes == ["unknown"] * bool(asked) + [None]
