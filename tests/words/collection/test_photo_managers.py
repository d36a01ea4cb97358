"""Words as darktable, digiKam, Takeout, osxphotos and ExifTool write them, and choosing among sources."""

import json
import logging

import pytest
from albums import album, exiftool, words, write, xmp
from PIL import Image

from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.tables import csv_line, file_cell
from seewhy.words.collection.formats.sidecar import write_sidecar
from seewhy.words.collection.reading import read_collection

LONG = "Screenshot_20220207_102421_com.example.android.app"


@pytest.mark.parametrize(
    ("lists", "expected"),
    [
        (
            {
                "dc_subject": ["heron", "changed", "darktable", "format", "jpg"],
                "lr_hierarchicalSubject": ["Animals|heron", "darktable|changed", "darktable|format|jpg"],
            },
            ["Animals", "heron"],
        ),
        ({"dc_subject": ["darktable", "exported", "format", "nef", "heron"]}, ["heron"]),
        ({"dc_subject": ["darktable|format|jpg", "geotagged", "geo:lat=48.1", "_UNKNOWN_", "3 Star"]}, []),
        ({"digiKam_TagsList": ["_Digikam_Internal_Tags_/Pick Label None", "People/Unknown", "auto/cat"]}, []),
        (
            {"lr_hierarchicalSubject": ["Imported Keyword Tags|heron", "Auto|Oldtimer"]},
            ["heron", "Auto", "Oldtimer"],
        ),
        ({"dc_subject": ["format", "style", "unknown"]}, ["format", "style", "unknown"]),
    ],
)
def test_no_programs_bookkeeping_is_a_word(tmp_path, lists, expected):
    assert words(album(tmp_path, "a.jpg", a_jpg_xmp=xmp(**lists))) == {"a.jpg": expected}


def takeout(path, description):
    fields = {"title": "x.jpg", "description": description, "photoTakenTime": {"timestamp": "1"}}
    write(path, json.dumps(fields | {"people": [{"name": "Ada"}]}, indent=2))


def test_takeouts_names(tmp_path, caplog):
    pairs = {
        "a.jpg": ("a.jpg.supplemental-metadata.json", "pig"),
        "a(1).jpg": ("a.jpg.supplemental-metadata(1).json", "cat"),
        "a-edited.jpg": ("a.jpg.supplemental-metadata.json", "pig"),
        "b.JPG": ("b.JPG.json", "owl"),
        "b(2).JPG": ("b.JPG(2).json", "fox"),
        "c(1).jpg": ("c(1).jpg.suppl.json", "hen"),
        "d.jpg": ("d.json", "cow"),
        f"{LONG[:41]}.jpg": (f"{LONG[:41]}.jpg..json", "bee"),
        f"{LONG[:43]}.jpg": (f"{LONG[:43]}.jp.json", "ant"),
        f"{LONG[:47]}.jpg": (f"{LONG[:46]}.json", "elk"),
    }
    for name, word in pairs.values():
        takeout(tmp_path / name, word)
    takeout(tmp_path / "clip.mp4.supplemental-metadata.json", "yak")
    write(
        tmp_path / "metadata.json", json.dumps({"description": "", "comments": [{"name": "Ada"}]}, indent=2)
    )
    assert words(album(tmp_path, *pairs)) == {photo: [word] for photo, (_, word) in pairs.items()}
    assert "skipped" not in caplog.text


def test_takeouts_own_folders_and_a_cameras_description_are_no_words(tmp_path):
    album(tmp_path / "Takeout/Google Photos", "Lake trip/a.jpg", "Photos from 2019/b.jpg")
    takeout(tmp_path / "Takeout/Google Photos/Lake trip/a.jpg.json", "OLYMPUS DIGITAL CAMERA  ")
    assert list(words(tmp_path).values()) == [["Lake trip"], []]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {"XMP:Description": "A cat", "IPTC:Keywords": ["dog", 2019], "XMP:Subject": ["dog"]},
            ["dog", "2019"],
        ),
        ({"Description": "A dog on a beach", "Subject": []}, ["dog", "beach"]),
        ({"XMP:Subject": "Rome", "XMP:TagsList": "Italy/Rome"}, ["Italy", "Rome"]),
    ],
)
@pytest.mark.parametrize("name", ["a.jpg.json", "a.json"])
def test_osxphotos(tmp_path, name, fields, expected):
    write(album(tmp_path, "a.jpg") / name, [{"SourceFile": "a.jpg"} | fields])
    (photo,) = read_collection(tmp_path).photos
    assert (list(photo.words), photo.source) == (expected, name)


@pytest.mark.parametrize("form", [["-json"], ["-json", "-G1"], ["-csv"], ["-csv", "-G"]])
def test_exiftools_listings_leave_out_our_own_tags(tmp_path, form):
    album(tmp_path / "old", "a.jpg", a_xmp=xmp(lr_hierarchicalSubject=["Places|Rome", "cat"]))
    (sidecar,) = write_sidecar(tmp_path / "old/a.jpg", ["sky"])
    listing = exiftool(*form, "-XMP:all", sidecar).replace(bytes(sidecar), b"a.jpg")
    write(album(tmp_path / "new", "a.jpg") / f"all.{form[0][1:]}", listing)
    assert words(tmp_path / "new") == {"a.jpg": ["Places", "Rome", "cat"]}


@pytest.mark.parametrize("content", [{"shapes": [{"description": "cat"}]}, {"tags": {"cat": 0.9}}, [1], "{"])
def test_other_json_beside_a_photo_has_no_words(tmp_path, caplog, content):
    assert words(album(tmp_path, "a.jpg", a_json=content)) == {"a.jpg": []}
    assert not caplog.text


def test_a_picture_of_a_kind_that_is_not_read_is_counted(tmp_path, caplog):
    assert list(words(album(tmp_path, "a.jpg", b_jxl=b"\xff\x0a", b_txt="dog"))) == ["a.jpg"]
    assert ".jxl" in caplog.text


def test_labels_are_folded_as_tags_are(tmp_path):
    album(
        tmp_path,
        "a.jpg",
        "b.jpg",
        "c.jpg",
        metadata_csv="file,label\na.jpg,Barn owl\nb.jpg,barn  OWL\nc.jpg,Barn owl",
    )
    assert {photo.label for photo in read_collection(tmp_path).photos} == {"Barn owl"}


def test_one_odd_record_does_not_stop_its_file(tmp_path, caplog):
    album(tmp_path, "a.jpg", metadata_jsonl='{"tags": ["dog"]}\n{"file": "a.jpg", "tags": ["cat"]}')
    assert words(tmp_path) == {"a.jpg": ["cat"]}
    assert "line 1: has a record that names no photo" in caplog.text


def test_cells_that_are_safe_in_a_spreadsheet_are_read_back(tmp_path):
    name = "=a\r\x1b.jpg"
    album(tmp_path, name, metadata_csv="file,tags\n" + csv_line([file_cell(name), '\'=1+1; "x", y']))
    assert words(tmp_path) == {name: ["=1+1", '"x", y']}


@pytest.fixture
def mixed(tmp_path):
    album(tmp_path, "pets/a.jpg", metadata_csv="file,tags\npets/a.jpg,cat")
    Image.new("RGB", (8, 8)).save(
        tmp_path / "pets/b.jpg", xmp=xmp(dc_subject=["Canon", "to_do", "cat"]).encode()
    )
    return tmp_path


def test_a_note_says_what_came_from_where(mixed, caplog):
    caplog.set_level(logging.INFO, "seewhy")
    read_collection(mixed).note_sources()
    assert (
        "metadata (metadata.csv): 1 photos, 1 words; embedded: 1 photos, 3 words, such as Canon, to_do"
        in caplog.text
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--words-from", "metadata"], [["cat"], []]),
        (["--words-from", "folder", "--words-from", "metadata"], [["cat"], ["pets"]]),
        (["--words-from", "embedded"], [[], ["Canon", "to_do", "cat"]]),
        (["--leave-out", "canon, TO_*"], [["cat"], ["cat"]]),
    ],
)
def test_choosing_sources_and_leaving_words_out(cli, mixed, options, expected):
    out = cli("words", "list", mixed, "--json", *options).out
    assert [json.loads(line)["words"] for line in out.splitlines()] == expected


def test_a_mistyped_choice_is_named(mixed, caplog):
    read_collection(mixed, leave_out="cannon")
    assert "no photo has the word 'cannon'" in caplog.text
    with pytest.raises(SeewhyError, match="'table' is no source"):
        read_collection(mixed, sources=["table"])
