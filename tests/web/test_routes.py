import io
import socket

import pytest
from PIL import Image
from textures import showing

from seewhy.web.routes import create_app
from seewhy.words.library.database import Database
from seewhy.words.library.search import Searcher

pytest_plugins = ["textures"]

VERDICT = {"word": "keeper", "fits": True}


@pytest.fixture
def client(library):
    return create_app(Searcher(Database(library))).test_client()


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


def test_a_port_in_use_is_named(cli, library):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("words", "serve", library, "--port", taken.getsockname()[1])
    assert (outcome.code, "already in use; choose another" in outcome.err) == (2, True)
