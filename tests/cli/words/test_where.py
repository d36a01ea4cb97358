import json

import numpy as np
import pytest
from PIL import ExifTags, Image
from textures import HEIGHT, WIDTH, picture

pytest_plugins = ["textures"]


@pytest.fixture
def where(cli, model, tmp_path):
    picture("bars", "New York", 5).save(tmp_path / "photo.png")
    return lambda *arguments, image="photo.png": cli("words", "where", model, tmp_path / image, *arguments)


@pytest.mark.parametrize(("word", "left"), [("bars", 0), ("new york", WIDTH / 2)])
def test_the_box_is_the_half_that_shows_the_word(where, word, left):
    place = json.loads(where(word, "--json").out)
    assert left < place["peak"][0] < left + WIDTH / 2
    assert place["box"] == pytest.approx([left, 0, left + WIDTH / 2, HEIGHT], abs=20)
    assert place["score"] > json.loads(where("stripes", "--json").out)["score"] + 0.15


def test_the_rest_of_the_photo_is_dimmed(where, tmp_path):
    assert where("bars", "-o", tmp_path / "heat.png").code == 0
    drawn = np.asarray(Image.open(tmp_path / "heat.png"))
    assert drawn.shape == (HEIGHT, WIDTH, 3)
    assert drawn[:, :100].mean() > 1.5 * drawn[:, 124:].mean()


def test_coordinates_are_those_of_the_upright_photo(where, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.open(tmp_path / "photo.png").rotate(90, expand=True).save(tmp_path / "turned.png", exif=exif)
    assert where("bars", "--json", image="turned.png").out == where("bars", "--json").out


@pytest.mark.parametrize("size", [(1, 1), (3000, 200)])
def test_a_withheld_word_on_a_blank_picture_has_a_finite_answer(where, tmp_path, size):
    Image.new("RGB", size).save(tmp_path / "blank.png")
    place = json.loads(where("luck", "--json", "-o", tmp_path / "heat.png", image="blank.png").out)
    assert 0 <= place["box"][0] <= place["peak"][0] <= place["box"][2] <= size[0]


def test_refusals(where, tmp_path):
    assert "the nearest are bars" in where("barz").err
    assert "is also an input" in where("bars", "-o", tmp_path / "photo.png").err
    assert "name a .png" in where("bars", "-o", tmp_path / "heat.txt").err


def test_many_photos_give_model_labelled_boxes(cli, model, tmp_path):
    (tmp_path / "p").mkdir()
    picture("bars", "rain").save(tmp_path / "p/a.png")
    picture("bars", "stripes").save(tmp_path / "p/b.png")
    outputs = "--coco", tmp_path / "c.json", "--yolo", tmp_path / "y", "-o", tmp_path / "d"
    lines = cli("words", "where", model, tmp_path / "p", "rain", *outputs).out.splitlines()
    assert (lines[0].startswith("a.png: rain: peak"), lines[1]) == (True, "b.png: rain: not found")
    (box,) = json.loads((tmp_path / "c.json").read_text())["annotations"]
    assert (box["source"], box["image_id"], box["bbox"][0] > 90) == ("model-labelled", 1, True)
    assert float((tmp_path / "y/a.txt").read_text().split()[1]) == pytest.approx(0.75, abs=0.1)
    assert ((tmp_path / "y/b.txt").read_text(), len(list((tmp_path / "d").iterdir()))) == ("", 2)
