import json
import os
import shutil
from datetime import datetime

import numpy as np
import pytest
from albums import write, xmp
from clips import write_video
from PIL import ExifTags, Image
from textures import picture

from seewhy import PhotoLibrary, SeewhyError
from seewhy.words.collection.annotations import Position, parse_position, parse_rating
from seewhy.words.library import Scope, origins
from seewhy.words.library.towns import whereabouts
from seewhy.words.model import WordsModel

pytest_plugins = ["textures"]

TAG = ExifTags.Base
BELEM = 38.6916, -9.2160
EIFFEL_TOWER = 48.8584, 2.2945
MUNICH = 48.137, 11.575
EXIF_XMP = 'xmlns:exif="http://ns.adobe.com/exif/1.0/"'


def shoot(path, left, taken=None, camera=("", ""), position=None, rating=None, **packet):
    """Write a JPEG with the texture `left` beside rain, and with what a camera or a photo manager adds."""
    exif = Image.Exif()
    exif[TAG.Make], exif[TAG.Model] = camera
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[TAG.DateTimeOriginal] = f"{taken} 12:00:00"
    if position:
        north, east = position
        exif.get_ifd(ExifTags.IFD.GPSInfo).update(
            {1: "NS"[north < 0], 2: sexagesimal(north), 3: "EW"[east < 0], 4: sexagesimal(east)}
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    attributes = "" if rating is None else f'xmp:Rating="{rating}"'
    seed = sum(path.name.encode())
    picture(left, "rain", seed).save(path, exif=exif, xmp=xmp(attributes, **packet).encode(), quality=95)
    changed = datetime(2024, 2, 29, 12).timestamp()
    os.utime(path, (changed, changed))


def sexagesimal(degrees):
    minutes, seconds = divmod(abs(degrees) * 3600, 60)
    return *divmod(minutes, 60), seconds


@pytest.fixture(scope="module")
def archive(model, tmp_path_factory):
    home = tmp_path_factory.mktemp("facts")
    photos = home / "photos"
    canon = "Canon", "Canon EOS 5D"
    nikon = "NIKON CORPORATION", "NIKON D70"
    shoot(photos / "2019/Trip/a.jpg", "bars", "2019:07:04", canon, BELEM, 5, dc_subject=["Anna"])
    shoot(photos / "2019/Trip/b.jpg", "stripes", "2019:08:31", canon, BELEM, 4, dc_subject=["Anna"])
    shoot(photos / "Phone backup/c.jpg", "stripes", "2020:07:01", nikon, EIFFEL_TOWER, 5)
    shoot(photos / "DCIM/Camera/IMG_0012.JPG", "bars", "2018:12:31", ("Apple", "iPhone 12"), MUNICH)
    shoot(photos / "Bars/Año (2).jpg", "stripes", rating=-1)
    PhotoLibrary.index(model, photos, home / "photos.library").close()
    return home


@pytest.fixture
def opened(archive, tmp_path):
    with PhotoLibrary(shutil.copytree(archive, tmp_path / "home") / "photos.library") as library:
        yield library


def initials(library, query):
    """The first letters of the files found: a, b, c, I for the iPhone's and A for the undated one."""
    return "".join(sorted(match.file.rpartition("/")[2][0] for match in library.search(query)))


QUERIES = {
    "Anna, Lisbon, 2019, five stars": "a",
    "anna lisbon 2019 5 stars": "a",
    "Anna in Lisboa in August 2019": "b",
    "photos from 2019": "ab",
    "2019 OR 2020": "abc",
    "rain NOT 2019": "AIc",
    "rain -Lisbon -Paris": "AI",
    "no bars in Lisbon": "b",
    "2001": "",
    "July": "ac",
    "4 July 2019": "a",
    "July 4, 2019": "a",
    "31.8.2019": "b",
    "8/31/2019": "b",
    "2019-08": "b",
    "June to July 2019": "a",
    "bars in 2018 or 2020": "I",
    "bars in 2018, 2019 or 2020": "Ia",
    "Lisbon, France": "",
    "July or August 2019": "ab",
    "bars in June, July or August 2020": "",
    "rain in June, July or August 2020": "c",
    "summer 2019": "ab",
    "bars in the summer of 2019": "a",
    "spring 2019": "",
    "winter 2018": "I",
    "date:winter 2019": "I",
    "before last year": "AIabc",
    "this year": "",
    "iPhone": "I",
    "2018 and 2020": "Ic",
    "4 or 5 stars": "abc",
    "2018-2019": "Iab",
    "before 2019": "I",
    "after July 2019": "Abc",
    "date:2019-08..2020": "bc",
    "date:<=2019-07": "Ia",
    "date: 2024": "A",
    "date:July 2019 bars": "a",
    "trip": "ab",
    "-2019": "AIc",
    "Phone - backup": "c",
    "phone backup": "c",
    '"Phone backup" stripes': "c",
    "bars": "AIa",
    '"bars"': "Ia",
    "folder:bars": "A",
    "folder:phone": "c",
    "folder:Phone backup": "c",
    "folder:2019/trip": "ab",
    "folder:camera": "I",
    "folder:ph*": "c",
    "folder:hone": "",
    "img_0012.jpg": "I",
    "IMG_0012": "I",
    "ano (2).jpg": "A",
    "name:0012": "I",
    "name:*.jpg": "AIabc",
    "Canon": "ab",
    "nikon": "c",
    "Nikon D70 OR iPhone 12": "Ic",
    "camera:iphone": "I",
    'camera:"eos 5d" stripes': "b",
    "Paris": "c",
    "München OR munchen": "I",
    "place:Portugal": "ab",
    "place:Atlantis": "",
    "★★★★★": "ac",
    "4 stars": "b",
    "4+ stars": "abc",
    "four stars or more": "abc",
    "rating:0": "I",
    "rating:<5": "Ib",
    "rating:rejected": "A",
}


def test_a_query_finds_what_the_files_say(opened):
    assert {query: initials(opened, query) for query in QUERIES} == QUERIES


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("phone", "'phone' is not a known word"),
        ("camera", "'camera' is not a known word"),
        ("date:soon", "'soon' is no date"),
        ("date:2019-02-30", "is no date"),
        ("7/4/2019", "could be 7 April 2019 or 4 July 2019"),
        ("rating:6", "'6' is no rating"),
        ("bars place:", "nothing after place:"),
    ],
)
def test_what_is_no_fact_is_explained(opened, query, message):
    with pytest.raises(SeewhyError, match=message):
        opened.search(query)


def test_each_result_says_what_matched(opened, cli):
    assert {match.file: match.matched for match in opened.search("bars")} == {
        "Bars/Año (2).jpg": ("fact",),
        "2019/Trip/a.jpg": ("picture",),
        "DCIM/Camera/IMG_0012.JPG": ("picture",),
    }
    (row,) = json.loads(cli("words", "search", opened.path, "Anna bars Lisbon", "--json").out)
    assert row["matched"] == ["fact", "tag", "picture"]
    assert [match.matched for match in opened.search("folder:Bars", top=2)] == [("fact",), ()]
    assert "no photo has the place 'Atlantis'" in cli("words", "search", opened.path, "place:Atlantis").err


def test_a_rejection_overrules_a_bare_fact_and_no_prefixed_one(opened):
    opened.correct("Bars/Año (2).jpg", "bars", False)
    assert (initials(opened, "bars"), initials(opened, "folder:bars")) == ("Ia", "A")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Anna, Lisbon, 2019", {"Lisbon": "Anna, 2019", "2019": "Anna, Lisbon"}),
        ("bars taken in July 2019", {"July 2019": "bars", "Bars": "taken in July 2019"}),
        ("rain (Canon OR Paris)", {"Canon": "rain (Paris)", "Paris": "rain (Canon)"}),
        ('rain AND NOT folder:"phone backup" OR stripes', {"Phone backup": "rain OR stripes"}),
        ("rain not in Lisbon or Paris", {"Lisbon": "rain not in Paris", "Paris": "rain not in Lisbon"}),
        ("July 4, 2019", {"4 July 2019": ""}),
        ("bars", {"Bars": '"bars"'}),
        ("(-rating:5) -rain", {"5 stars": "-rain"}),
    ],
)
def test_each_fact_comes_with_the_query_without_it(opened, query, expected):
    facts = opened.results(query, None, Scope(), slice(0)).facts
    assert {fact.label: fact.without for fact in facts} == expected


def test_facts_follow_sidecars_and_moves_and_no_other_file_is_opened(opened, monkeypatch):
    photos = opened.folder
    opened.update(photos)
    read = []
    monkeypatch.setattr(origins, "read_exif", lambda path: read.append(path.name) or {})
    in_munich = f'xmp:Rating="0" {EXIF_XMP} exif:GPSLatitude="48,8.22N" exif:GPSLongitude="11,34.5E"'
    write(photos / "2019/Trip/a.jpg.xmp", xmp(in_munich, dc_subject=["Anna"]))
    takeout = {"geoData": {"latitude": 40.758, "longitude": -73.9855}, "photoTakenTime": {"timestamp": "1e9"}}
    write(photos / "Bars/Año (2).jpg.json", takeout)
    (photos / "Phone backup").rename(photos / "Old phone")
    assert opened.update(photos).read == 0
    assert sorted(read) == ["Año (2).jpg", "a.jpg"]
    queries = "5 stars", "Munich", "Lisbon", "place:New York", "old phone", "USA"
    assert [initials(opened, query) for query in queries] == ["c", "Ia", "b", "A", "c", "A"]


def test_a_video_has_facts_too_and_is_listed_once(opened):
    said = {
        "make": "Apple",
        "model": "iPhone 6",
        "location": "+38.7139-009.1334/",
        "date": "2017-05-01T08:00:00+0100",
    }
    scenes = [np.asarray(picture(word, word).convert("RGB")) for word in ("bars", "rain") for _ in range(6)]
    write_video(opened.folder / "video.mov", scenes, rate=2, metadata=said)
    opened.update(opened.folder)
    assert [initials(opened, query) for query in ("Apple Lisbon May 2017", "rain 2017")] == ["v", "v"]


@pytest.mark.parametrize(
    ("position", "within", "outside"),
    [
        ((40.758, -73.9855), {"Manhattan", "New York City", "New York", "United States"}, {"Brooklyn"}),
        ((38.7979, -9.3880), {"Sintra", "Portugal"}, {"Lisbon"}),
        ((-33.8568, 151.2153), {"Sydney"}, set()),
        ((52.3731, 4.8926), {"Amsterdam", "Netherlands"}, set()),
        ((55.9486, -3.1999), {"Edinburgh", "Scotland", "United Kingdom"}, {"England"}),
    ],
)
def test_a_position_lies_in_its_city_and_not_in_the_next(position, within, outside):
    assert set(whereabouts(Position(*position)).names) & (within | outside) == within


def test_positions_and_ratings_are_read_as_programs_write_them():
    for north, east in [
        ("38,42.6N", "9,12W"),
        ("38,42,36N", "9,12,0W"),
        ("38 deg 42' 36.00\" N", "9 deg 12' 0.00\" West"),
        ("38/1 42/1 3600/100 N", "9/1 12/1 0/0 W"),
        ("+38.71", -9.2),
    ]:
        assert parse_position(north, east) == pytest.approx((38.71, -9.2))
    assert [parse_position(*each) for each in [(0, 0), (91, 5), ("", ""), (float("nan"), 1)]] == [None] * 4
    assert [parse_rating(each) for each in ("4", " 3.0", -1, "99", "", "nan")] == [4, 3, -1, None, None, None]
    assert whereabouts(Position(0.1, -30)).names == []


def test_a_library_of_version_3_gains_its_facts_without_encoding(cli, tmp_path, monkeypatch, request):
    home = shutil.copytree(request.config.rootpath / "tests/stored/v3-library", tmp_path / "home")
    (home / "photos/trip/clip.mp4").unlink()
    write(home / "photos/trip/2.jpg.xmp", xmp('xmp:Rating="3"'))
    outcome = cli("words", "search", home / "photos.library", "name:2.jpg OR 3 stars")
    assert outcome.out == "1.000  trip/2.jpg\n"
    assert "upgrading this library from version 3" in outcome.err
    assert "`words index` reads them" in outcome.err
    monkeypatch.delattr(WordsModel, "read_photo")
    assert (
        cli("words", "index", home / "words.seewhy", home / "photos", "-o", home / "photos.library").code == 0
    )
    outcome = cli("words", "search", home / "photos.library", "3 stars")
    assert (outcome.out, outcome.err) == ("1.000  trip/2.jpg\n", "")
