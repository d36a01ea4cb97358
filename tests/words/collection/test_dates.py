from datetime import datetime

import pytest
from albums import album, exiftool, write, xmp
from PIL import Image

from seewhy.words.collection.dates import first_date
from seewhy.words.collection.reading import read_collection
from seewhy.words.library.details import read_details

NOON = "1987-07-14 12:00:00"


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("1987:07:14 12:00:00", NOON),
        ("1987-07-14T12:00:00.25+02:00", NOON),
        ("1987-07-14T12:00Z", NOON),
        ("19870714 120000+0200", NOON),
        ("1987/7/14", "1987-07-14 00:00:00"),
        ("1987", "1987-01-01 00:00:00"),
        ("0000:00:00 00:00:00", None),
        ("1987-02-31", None),
        ("03/04/1987", None),
        ("1500000000", None),
    ],
)
def test_dates(text, date):
    assert first_date([text]) == date


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.jpg.xmp",
            xmp('xmlns:e="http://ns.adobe.com/exif/1.0/" e:DateTimeOriginal="1987-07-14T12:00:00"'),
        ),
        ("a.xmp", xmp('xmp:CreateDate="1987-07-14T12:00"')),
        ("a.jpg.json", {"photoTakenTime": {"timestamp": str(int(datetime(1987, 7, 14, 12).timestamp()))}}),
        ("a.jpg.json", [{"SourceFile": "a.jpg", "EXIF:DateTimeOriginal": "1987:07:14 12:00:00"}]),
        ("metadata.csv", f"file,Date taken\na.jpg,{NOON}"),
        ("metadata.jsonl", {"file": "a.jpg", "tags": ["cat"], "date": NOON}),
    ],
    ids=range(6),
)
def test_a_date_is_read_beside_the_photo_whoever_gives_its_words(tmp_path, name, content):
    write(album(tmp_path, "a.jpg", a_txt="cat") / name, content)
    (photo,) = read_collection(tmp_path).photos
    assert (photo.taken, photo.words) == (NOON, ("cat",))


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("a.jpg", ["-XMP-photoshop:DateCreated=1987:07:14 12:00:00"]),
        ("a.png", ["-XMP-exif:DateTimeOriginal=1987:07:14 12:00:00"]),
        ("a.jpg", ["-IPTC:DateCreated=1987:07:14", "-IPTC:TimeCreated=12:00:00+02:00"]),
        ("a.jpg", ["-EXIF:DateTimeOriginal=1987:07:14 12:00:00", "-XMP:CreateDate=2020:01:01 00:00:00"]),
    ],
)
def test_a_date_is_read_inside_the_photo(tmp_path, name, fields):
    exiftool(*fields, album(tmp_path, name) / name)
    assert read_details(tmp_path / name).taken == NOON


def test_a_raw_file_gives_the_date_that_its_preview_lacks(tmp_path):
    exiftool("-EXIF:DateTimeOriginal=1987:07:14 12:00:00", album(tmp_path, "a.tif") / "a.tif")
    Image.effect_noise((640, 480), 30).convert("RGB").save(tmp_path / "preview.jpg")
    raw = write(
        tmp_path / "a.nef", (tmp_path / "a.tif").read_bytes() + (tmp_path / "preview.jpg").read_bytes()
    )
    assert read_details(raw)[:2] == (NOON, 640)
