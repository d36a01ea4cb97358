import io
import mimetypes
import socket
import sys

import pytest
from PIL import Image
from textures import showing

from seewhy import PhotoLibrary
from seewhy.web.access import Guard, user_token
from seewhy.web.routes import create_app
from seewhy.web.work import Work

pytest_plugins = ["textures"]

VERDICT = {"word": "keeper", "fits": True}


@pytest.fixture
def guard():
    return Guard("sesame")


@pytest.fixture
def stranger(library, guard):
    with PhotoLibrary(library) as opened:
        work = Work(opened)
        yield create_app(opened, work, guard).test_client()
        work.stop()


@pytest.fixture
def client(stranger):
    stranger.environ_base["HTTP_AUTHORIZATION"] = "token sesame"
    return stranger


def files(response):
    return [photo["file"] for photo in response.json["photos"]]


def test_pages_of_results_join_up(client):
    for query in ("", "q=NOT bars&all", "like=1&all"):
        pages = [files(client.get(f"/api/search?{query}&start={start}&count=5")) for start in (0, 5, 10)]
        assert [file for page in pages for file in page] == files(client.get(f"/api/search?{query}"))
        assert {file for page in pages for file in page} == showing()


def test_search_by_a_part_and_by_an_upload(client, photos):
    assert set(files(client.get("/api/search?like=1&crop=0.55,0,1,1&all&count=6"))) == showing("bars")
    assert files(client.post("/api/search", data=(photos / "04.png").read_bytes()))[0] == "04.png"


def test_pictures_come_by_id_and_are_revalidated(client, photos):
    response = client.get("/photos/1/small")
    assert Image.open(io.BytesIO(response.data)).size == Image.open(photos / "00.png").size
    assert (
        client.get("/photos/1/small", headers={"If-None-Match": response.headers["ETag"]}).status_code == 304
    )
    assert Image.open(io.BytesIO(client.get("/photos/1/heat?word=bars").data)).mode == "RGBA"


def test_photos_that_swap_names_keep_their_own_pictures(client, model, photos, library):
    def shade(photo):
        return Image.open(io.BytesIO(client.get(f"/photos/{photo}/small").data)).getpixel((0, 0))[0]

    for name, grey in (("00.png", 40), ("01.png", 200)):
        Image.new("L", (64, 64), grey).save(photos / name)
    PhotoLibrary.index(model, photos, library).close()
    for old, new in [("00.png", "x"), ("01.png", "00.png"), ("x", "01.png")]:
        (photos / old).rename(photos / new)
    assert shade(1) == 40
    PhotoLibrary.index(model, photos, library).close()
    assert (shade(1), shade(2), client.get("/api/photos/1").json["file"]) == (40, 200, "01.png")


def test_an_edited_photo_is_shown_but_not_kept(client, photos):
    original = (photos / "02.png").read_bytes()
    Image.new("L", (64, 64)).save(photos / "02.png")
    edited = client.get("/photos/3/large")
    assert (Image.open(io.BytesIO(edited.data)).size, "ETag" in edited.headers) == ((64, 64), False)
    (photos / "02.png").write_bytes(original)
    assert Image.open(io.BytesIO(client.get("/photos/3/large").data)).size == (224, 112)


def test_a_huge_upload_is_refused_before_it_is_decoded(client, monkeypatch):
    huge = io.BytesIO()
    Image.new("1", (15_800, 15_800)).save(huge, "PNG", compress_level=1)
    monkeypatch.setattr("PIL.ImageFile.ImageFile.load", lambda _: pytest.fail("it was decoded"))
    response = client.post("/api/search", data=huge.getvalue())
    assert (response.status_code, "64 megapixels" in response.json["error"]) == (400, True)
    assert client.post("/api/search", data=b"no picture").json["error"].startswith("the example: is not a")


@pytest.mark.parametrize("route", ["PATCH /api/photos/1", "POST /api/verdicts", "PUT /api/verdicts"])
@pytest.mark.parametrize("body", ["[" * 100_000, "{", '{"photos": [true]}', "[[1]]"], ids=range(4))
def test_a_body_that_is_no_verdict_is_refused(client, route, body):
    method, path = route.split()
    assert client.open(path, method=method, data=body, content_type="application/json").status_code == 400


def test_a_verdict_on_many_is_stored_whole_or_not_at_all(client):
    assert client.post("/api/verdicts", json={"photos": [1, 99], **VERDICT}).status_code == 404
    assert client.get("/api/verdicts").json == {"words": []}


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/photos/99/small", 404),
        (f"/photos/{10**30}/large", 404),
        ("/photos/00.png/small", 404),
        ("/static/../routes.py", 404),
        ("/photos/1/heat?word=none", 400),
        ("/photos/1/heat", 400),
        ("/api/search?like=-1", 404),
        ("/api/search?like=1&crop=nan,0,nan,1", 400),
        ("/api/search?like=x", 400),
        ("/api/search?topic=none", 400),
        ("/api/search?q=(bars", 400),
    ],
)
def test_bad_requests_get_a_message(client, path, status):
    response = client.get(path)
    assert (response.status_code, bool(response.json["error"])) == (status, True)


@pytest.mark.parametrize("body", [[], {"word": 1, "fits": True}, {"word": "a", "fits": 1}, {"word": "a"}])
def test_bad_verdicts_are_refused(client, body):
    assert client.patch("/api/photos/1", json=body).status_code == 400


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "photos.example"}, 400),
        ({"Host": "localhost.example:80"}, 400),
        ({"Origin": "http://photos.example"}, 403),
        ({"Origin": "http://localhost:81"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_sites_can_neither_read_nor_write(client, headers, status):
    assert client.get("/photos/1/small", headers=headers).status_code == status
    assert client.patch("/api/photos/1", json=VERDICT, headers=headers).status_code == status
    assert "keeper" not in client.get("/api/library").json["words"]
    assert (
        client.patch("/api/photos/1", json=VERDICT, headers={"Origin": "http://localhost"}).status_code == 200
    )
    assert "keeper" in client.get("/api/library").json["words"]


@pytest.mark.parametrize("token", ["", "?token=", "?token=sesam", "?token=%ff%C3%A9"])
def test_every_route_is_refused_without_the_token(stranger, token):
    values = {"photo": 1, "size": "small", "filename": "main.js"}
    for rule in stranger.application.url_map.iter_rules():
        path = rule.build(values, append_unknown=False)[1]
        for method in rule.methods:
            response = stranger.open(path + token, method=method, json=VERDICT)
            assert (response.status_code, "Set-Cookie" in response.headers) == (403, False), (method, path)


def test_the_printed_address_leaves_a_cookie(stranger, guard):
    with stranger.get("/" + guard.query()) as response:
        assert "HttpOnly" in response.headers["Set-Cookie"]
    assert stranger.get("/photos/1/small").status_code == 200


def test_the_address_on_the_browsers_command_line_works_once(stranger, guard):
    query = guard.query(once=True)
    assert stranger.get("/api/library" + query).status_code == 200
    assert stranger.get("/api/library" + query).status_code == 200  # by its cookie
    assert stranger.application.test_client().get("/api/library" + query).status_code == 403


@pytest.mark.skipif(sys.platform != "linux", reason="moves the application data by XDG_DATA_HOME")
def test_the_token_is_kept_where_only_its_user_reads_it(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.delenv("SEEWHY_TOKEN", raising=False)
    assert user_token() == user_token() == (tmp_path / "seewhy/token").read_text() != ""
    assert (tmp_path / "seewhy/token").stat().st_mode & 0o077 == 0
    monkeypatch.setenv("SEEWHY_TOKEN", "chosen")
    assert user_token() == "chosen"


def test_modules_have_their_type_whatever_the_system_says(library, guard):
    mimetypes.add_type("text/plain", ".js")
    with PhotoLibrary(library) as opened:
        client = create_app(opened, Work(opened), guard).test_client()
        with client.get("/static/main.js" + guard.query()) as response:
            assert response.mimetype == "text/javascript"


def test_a_port_in_use_is_named(cli, library, monkeypatch):
    monkeypatch.setenv("SEEWHY_TOKEN", "sesame")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("words", "serve", library, "--port", taken.getsockname()[1])
    assert (outcome.code, "already in use; choose another" in outcome.err) == (2, True)
