"""Which videos a collection holds, and the words inside them."""

import struct

import numpy as np
import pytest
from albums import exiftool
from clips import write_video
from PIL import ExifTags, Image
from skimage import data

from seewhy.words.collection.formats.embedded import read_embedded
from seewhy.words.collection.formats.sidecar import KeywordEdit, edit_sidecars
from seewhy.words.collection.reading import read_collection

CAT = Image.fromarray(data.chelsea()).resize((160, 120))
COFFEE = Image.fromarray(data.coffee()).resize((160, 120))


def write_photo(path, picture, identifier):
    exif = Image.Exif()
    if identifier:
        text = identifier.encode().ljust(8, b"\0")
        directory = struct.pack(">HHHIII", 1, 0x11, 2, len(identifier) + 1, 32, 0)
        note = b"Apple iOS\0\0\1MM" + directory + text
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.MakerNote] = note
    picture.save(path, exif=exif)


def write_movie(path, picture, identifier=None, seconds=3):
    fields = {"com.apple.quicktime.content.identifier": identifier} if identifier else None
    shaken = [np.asarray(picture.crop((x % 8, 4, 144 + x % 8, 112))) for x in range(2 * seconds)]
    return write_video(path, shaken, rate=2, metadata=fields)


def collected(folder):
    return {photo.name: photo.words for photo in read_collection(folder, with_videos=True).photos}


@pytest.mark.parametrize(
    ("in_photo", "name", "shows", "in_movie", "seconds", "is_live"),
    [
        ("ID-AAA", "IMG_1.MOV", COFFEE, "ID-AAA", 3, True),
        ("ID-AAA", "renamed.mov", COFFEE, "ID-AAA", 3, True),
        ("ID-AAA", "IMG_1.MOV", CAT, "ID-BBB", 3, False),
        (None, "IMG_1.MOV", CAT, "ID-BBB", 3, True),
        ("ID-AAA", "IMG_1.mp4", CAT, None, 3, True),
        (None, "IMG_1_HEVC.MOV", CAT, None, 3, True),
        (None, "IMG_1.MOV", COFFEE, None, 3, False),
        (None, "IMG_1.MOV", CAT, None, 20, False),
        (None, "IMG_2.MOV", CAT, None, 3, False),
    ],
)
def test_only_the_movie_of_a_live_photo_is_left_out(
    tmp_path, in_photo, name, shows, in_movie, seconds, is_live
):
    write_photo(tmp_path / "IMG_1.JPG", CAT, in_photo)
    write_movie(tmp_path / name, shows, in_movie, seconds)
    assert set(collected(tmp_path)) == ({"IMG_1.JPG"} if is_live else {"IMG_1.JPG", name})


def test_the_keywords_inside_a_video_are_read_and_kept_in_a_new_sidecar(tmp_path):
    path = write_movie(tmp_path / "a.mov", CAT)
    place = "-Keys:GPSCoordinates=38.7, -9.1"
    date = "-Keys:CreationDate=2024:05:01 08:00:00+09:00"
    exiftool(
        "-overwrite_original",
        "-Keys:Keywords=sea,Zoë",
        "-XMP:Subject=wind",
        "-XMP:Rating=4",
        place,
        date,
        path,
    )
    assert sorted(collected(tmp_path)["a.mov"]) == ["Zoë", "sea", "wind"]
    assert read_embedded(path)[1:] == ("2024-05-01 08:00:00", (4, (38.7, -9.1)))
    (sidecar,) = edit_sidecars(path, KeywordEdit(confirmed=["cat"], rejected=["sea"]))
    assert sorted(exiftool("-s3", "-Subject", sidecar).decode().strip().split(", ")) == ["Zoë", "cat", "wind"]
