"""The routes of a logbook's page, as `people serve` gives them, on the visits of `logbooks.record_site`."""

import csv
import io
import os
import shutil
from datetime import date

import av
import numpy as np
import pytest
from clips import write_video
from logbooks import RIGHT, VISITS, PlayedCamera, camera_state, ids, names
from PIL import Image
from receivers import eventually
from recorders import GATE, footage, segment
from street import street
from walkers import BLUE, RED

from seewhy import Logbook

pytest_plugins = ["recorders", "logbooks"]


@pytest.fixture
def page(site, serve):
    with serve(site.path) as client:
        yield client


def pixels_of(response):
    assert (response.status_code, response.mimetype) == (200, "image/jpeg")
    return np.asarray(Image.open(io.BytesIO(response.data))).astype(int)


def table_of(response):
    """The rows of a CSV download, which begins with the mark that tells a spreadsheet of UTF-8."""
    assert (response.mimetype, response.data[:3]) == ("text/csv", b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(response.data.decode("utf-8-sig"))))


def test_the_state_describes_each_camera(site, page):
    site.set_marks("door", lines=GATE)
    state = page.get("/api/state").json
    door, yard = state["cameras"]
    assert door == {
        "classes": ["person"],
        "named": [],
        "name": "door",
        "shape": 2,
        "marks": [{"id": 1, "name": "gate", "corners": [[0.5, 1], [0.5, 0.3]]}],
        "live": False,
        "fault": None,
        "state": None,
        "since": None,
        "present": None,
        "moved": None,
        "today": date.today().isoformat(),
        "last": "2026-03-03T08:00:06+01:00",
        "model": {"adopted": False, "taught": False, "own": False, "sheet": False},
    }
    assert (yard["name"], yard["marks"], yard["last"]) == ("yard", [], "2026-03-02T08:00:35+01:00")
    assert (state["keep"], state["words"], state["faults"]) == (30, False, [])


def test_a_served_folder_is_indexed_and_the_revision_tells_of_it(site, serve, tmp_path):
    with serve(site.path) as page:
        before = page.get("/api/state").json["revision"]
        assert page.get("/api/state").json["revision"] == before
    folder = segment(tmp_path / "in", 0, 7).parent
    with serve(f"roof={folder}", "--logbook", site.path, "--keep", "inf") as page:
        eventually(lambda: page.get("/api/visits").json["total"] == len(VISITS) + 1, 120)
        state = page.get("/api/state").json
    assert [camera["name"] for camera in state["cameras"]] == ["door", "roof", "yard"]
    assert state["revision"] != before
    assert state["keep"] is None


def test_a_cameras_picture_has_nobody_in_it(page):
    scene = pixels_of(page.get("/api/picture?camera=door"))
    assert np.abs(scene - footage(0, 1)[0]).max() < 40


def test_with_no_stored_pictures_the_scene_comes_from_a_recording_while_there_is_one(blocks, serve, tmp_path):
    segment(tmp_path / "in", 0, 7)
    with Logbook.index(tmp_path / "in", tmp_path / "logbook", keep=0) as logbook:
        visit = f"/api/visits/{logbook.search()[0]['id']}"
    with serve(tmp_path / "logbook") as page:
        assert pixels_of(page.get("/api/picture?camera=door")).shape == (160, 320, 3)
        assert (page.get(visit).json["portrait"], page.get(visit).json["clip"]) == (False, True)
        assert page.get(f"{visit}/portrait").status_code == 404

        shutil.rmtree(tmp_path / "in")
        assert page.get("/api/picture?camera=door").status_code == 204
        assert page.get(visit).json["clip"] is False
        refused = page.get(f"{visit}/clip")
        assert (refused.status_code, refused.json) == (400, {"error": "no recording holds this visit"})


def test_two_devices_edits_of_marks_both_hold_and_no_name_is_there_twice(site, page):
    def add(name, corners):
        return page.post("/api/marks?camera=door", json={"name": name, "corners": corners}).json

    first = add("", GATE["gate"])
    second = add("", GATE["gate"])
    zone = add(" right ", RIGHT["right"])
    assert [mark["name"] for mark in (first, second, zone)] == ["line 1", "line 2", "right"]

    address = f"/api/marks/{first['id']}?camera=door"
    page.patch(address, json={"name": "gate"})
    page.patch(address, json={"corners": GATE["gate"][::-1]})
    refused = page.patch(address, json={"name": "right "})
    assert refused.json == {"error": "right: two zones or lines have the same name; give each its own"}
    page.delete(f"/api/marks/{second['id']}?camera=door")
    late = page.patch(f"/api/marks/{second['id']}?camera=door", json={"name": "exit"})
    assert late.json == {"error": "that line or zone has been deleted meanwhile"}

    assert camera_state(page)["marks"] == [first | {"name": "gate", "corners": [[0.5, 0.3], [0.5, 1]]}, zone]
    gate, right = site.counts("day", camera="door", end="2026-03-02")
    assert (gate["in"], gate["out"], right["entered"]) == (2, 3, 6)


def test_paths_and_heat_show_where_feet_were_and_for_how_long(site, page):
    address = "/api/paths?camera=door&span=hour&at=2026-03-02T11:30"
    answer = page.get(address).json
    green, red = map(np.array, answer["paths"])
    assert green == pytest.approx(np.tile([302 / 320, 150 / 160], (len(green), 1)), abs=0.02)
    assert (len(green), len(red)) == (17, 24)  # someone who keeps still has few steps
    assert red[[0, -1]] == pytest.approx(np.array([[40 / 320, 0.75], [274 / 320, 0.75]]), abs=0.02)
    assert (np.diff(red[:, 0]) > 0).all()
    heat = np.array(answer["heat"])
    assert heat.shape == (48, 48)
    assert (heat[34:38].sum(), heat[43:47, 43:47].sum(), heat.sum()) == pytest.approx(
        (3.9, 7.9, 11.8), abs=0.2
    )

    site.set_wrong(ids(site)["green"])
    assert page.get(address).json["paths"] == [red.tolist()]
    assert page.get("/api/paths?camera=door&at=2026-03-01").json["paths"] == []


@pytest.mark.parametrize(
    ("query", "total", "expected"),
    [
        ("", 7, [name for name in reversed(VISITS) if name != "green"]),
        ("count=2", 7, ["red next day", "red at eleven"]),
        ("camera=yard&from=&to=", 1, ["yard blue"]),
        ("from=2026-03-02T09:00:03&to=2026-03-02", 2, ["red at eleven", "blue at nine"]),
        ("camera=door&mark=gate&direction=out", 2, ["blue at nine", "blue"]),
        ("wrong", 1, ["green"]),
    ],
)
def test_visits_are_listed_latest_first(site, page, query, total, expected):
    site.set_marks("door", lines=GATE)
    site.set_wrong(ids(site)["green"])
    answer = page.get(f"/api/visits?{query}").json
    assert (answer["total"], names(answer["visits"])) == (total, expected)
    assert all(visit["portrait"] for visit in answer["visits"])


def test_visits_download_whole(site, page):
    response = page.get("/api/visits?csv=1&count=1")
    assert response.headers["Content-Disposition"] == "attachment; filename*=UTF-8''visits.csv"
    expected = [{key: str(value) for key, value in visit.items()} for visit in reversed(site.search())]
    assert table_of(response) == expected


def test_a_filtered_download_says_so_in_its_name_and_in_each_row(site, page):
    site.set_marks("door", lines={"Tür/1": GATE["gate"]})
    response = page.get("/api/visits?csv=1&camera=door&mark=Tür/1&direction=out&from=&q=")
    assert response.headers["Content-Disposition"].endswith("visits-camera-door-at-T%C3%BCr-1-going-out.csv")
    assert [row["filter"] for row in table_of(response)] == ["camera door; at Tür/1; going out"] * 2


def test_a_visit_has_its_facts_and_is_marked_as_no_person_and_back(site, page):
    site.set_marks("door", lines=GATE)
    blue = site.search()[1]
    address = f"/api/visits/{blue['id']}"
    facts = page.get(address).json
    path = facts.pop("path")
    assert facts.pop("events") == [["08:00:09", "out at gate"]]
    assert facts == blue | {"noun": "a person", "wrong": False, "portrait": True, "clip": True, "tags": []}
    assert path[0] + path[-1] == pytest.approx([280 / 320, 0.75, 46 / 320, 0.75], abs=0.02)

    assert page.patch(address, json={"wrong": True}).json["wrong"] is True
    assert site.search(wrong=True) == [blue]
    assert page.patch(address, json={"wrong": False}).json["wrong"] is False
    assert site.search(wrong=True) == []

    for repeats, status in ([1, 99], 404), (["1"], 400), ([2**70], 400), ([1, 3], 200):
        assert page.patch(address, json={"wrong": True, "repeats": repeats}).status_code == status
        assert len(site.search(wrong=True)) == (3 if status == 200 else 0)


@pytest.mark.parametrize(("name", "colour"), [("red at eleven", RED), ("blue at nine", BLUE)])
def test_a_portrait_shows_its_own_person_in_the_middle(site, page, name, colour):
    portrait = pixels_of(page.get(f"/api/visits/{ids(site)[name]}/portrait"))
    assert portrait.shape == pytest.approx((90, 48, 3), abs=4)
    assert np.abs(portrait[20:70, 17:31] - colour).mean() < 10
    assert np.abs(portrait[:8] - colour).mean() > 40


def test_a_clip_begins_a_second_early_and_outlines_the_person(site, page):
    response = page.get(f"/api/visits/{ids(site)['red at nine']}/clip")
    assert response.mimetype == "video/mp4"
    with av.open(io.BytesIO(response.data)) as clip:
        frames = {round(frame.time, 1): frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)}
    assert (min(frames), max(frames)) == pytest.approx((0, 5.9), abs=0.15)
    for second, x in (2, 100), (4, 220):  # one in each file
        red, green, blue = frames[second].astype(int).transpose(2, 0, 1)
        is_yellow = (red > 170) & (green > 170) & (blue < 110)
        assert np.nonzero(is_yellow)[1].mean() == pytest.approx(x, abs=5)
        assert frames[second][90, x] == pytest.approx(np.array(RED), abs=25)


def test_why_gives_the_score_of_a_detector_that_cannot_explain(site, page):
    answer = page.get(f"/api/visits/{ids(site)['red']}/why").json
    assert answer == {"sentence": "The detector's best score for it was 90%."}


@pytest.mark.slow
def test_why_shows_what_the_network_saw_and_a_wrong_visit_is_not_found_again(serve, tmp_path):
    standing = [np.asarray(street((100, 60, 130), seed=frame)[0]) for frame in range(20)]
    video = write_video(tmp_path / "statue.mp4", standing)
    with Logbook.index(f"door={video}", tmp_path / "logbook", clock="2026-03-02T08:00") as logbook:
        (visit,) = logbook.search()
    with serve(tmp_path / "logbook") as page:
        answer = page.get(f"/api/visits/{visit['id']}/why").json
        page.patch(f"/api/visits/{visit['id']}", json={"wrong": True})
    assert "%" in answer["sentence"]
    assert "best score" not in answer["sentence"]
    assert answer["picture"].startswith("data:image/jpeg;base64,")

    later = write_video(tmp_path / "later.mp4", standing[1:])
    with Logbook.index(f"door={later}", tmp_path / "logbook", clock="2026-03-02T09:00") as logbook:
        assert (logbook.search(), len(logbook.search(wrong=True))) == ([], 1)
    elsewhere = write_video(tmp_path / "elsewhere.mp4", standing[2:])
    with Logbook.index(f"yard={elsewhere}", tmp_path / "logbook", clock="2026-03-02T09:00") as logbook:
        assert [visit["camera"] for visit in logbook.search()] == ["yard"]


def test_a_cameras_times_are_in_its_own_zone_whatever_the_machines(site, page, set_machine_zone):
    def answers():
        counts = page.get("/api/counts?camera=door&at=2026-03-02").json
        visits = page.get("/api/visits?from=2026-03-02T09:00&to=2026-03-02").json
        return (
            site.counts("day"),
            site.search(start="2026-03-02T09:00"),
            counts,
            visits,
            camera_state(page)["last"],
        )

    at_home = answers()
    set_machine_zone("HST10")
    assert answers() == at_home


def test_the_ledger_is_paged_with_what_was_left_out_first(site, page, cli, tmp_path, monkeypatch):
    broken = segment(tmp_path / "in", 0, 1)
    dated = broken.stat()
    broken.write_bytes(b"no video")
    os.utime(broken, (dated.st_atime, dated.st_mtime))
    cli("people", "index", f"door={tmp_path / 'in'}", "-o", site.path)
    monkeypatch.setattr("seewhy.web.logbook_routes._LISTED_FILES", 4)
    first, second = (page.get(f"/api/files?camera=door&page={number}").json for number in (0, 1))
    assert (len(first["files"]), first["more"], len(second["files"]), second["more"]) == (4, True, 2, False)
    assert (first["files"][0]["file"], first["files"][0]["watched"]) == (str(broken), 0)
    assert ["why" in file for file in first["files"]] == [True, False, False, False]


def test_a_camera_that_has_moved_counts_again_once_its_marks_are_accepted_or_moved(site, page):
    def knock():
        with site.store.writing() as tables:
            door = tables.cameras.named("door").id
            _, last = tables.watched.extent(door)
            tables.watched.add(door, ["person"], last, last + 60, is_moved=True)
            tables.cameras.set_home_view(door, b"the old view")

    site.set_marks("door", lines=GATE)
    knock()
    page.patch("/api/marks/1?camera=door", json={"name": "exit"})
    assert camera_state(page)["moved"] == "2026-03-03T08:00:07+01:00"
    for accept in (
        lambda: page.put("/api/view?camera=door"),
        lambda: page.patch("/api/marks/1?camera=door", json={"corners": [[0.6, 1], [0.6, 0.3]]}),
        lambda: site.set_marks("door", lines=GATE),
    ):
        knock()
        accept()
        assert camera_state(page)["moved"] is None


def test_a_camera_that_is_lost_at_the_start_is_lost_since_its_last_picture(site, serve):
    with PlayedCamera() as camera:
        pass
    with serve(f"door={camera.url}", "--logbook", site.path) as page:
        eventually(lambda: camera_state(page)["state"] == "lost")
        assert camera_state(page)["since"] == "2026-03-03T08:00:07+01:00"


def test_refusals_say_why(page):
    no_camera = "roof: the logbook has no such camera; it has door, yard"
    for route in "picture", "counts", "paths", "sheet", "visits":
        refused = page.get(f"/api/{route}?camera=roof")
        assert (refused.status_code, refused.json) == (400, {"error": no_camera}), route
    for part in "", "/portrait", "/why":
        refused = page.get(f"/api/visits/99{part}")
        assert (refused.status_code, refused.json) == (404, {"error": "the logbook has no visit 99"}), part
    assert "noon: is not a time" in page.get("/api/counts?camera=door&at=noon").json["error"]
    assert "have no words yet" in page.get("/api/visits?q=staff").json["error"]
    assert page.patch("/api/visits/1", json={"wrong": 1}).json == {
        "error": "the request lacks a proper 'wrong'"
    }
    assert page.patch("/api/visits/1", json={"word": "staff"}).status_code == 400
    assert page.get("/api/counts").status_code == 400
