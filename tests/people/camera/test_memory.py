import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageEnhance, ImageOps
from street import street

from seewhy.people.camera.memory import PENALTY, CameraMemory, SceneryTemplate
from seewhy.people.camera.similarity import View

POSTER, (BOX,) = street((100, 60, 120))


def remembering(picture, box):
    view = View.of(picture, np.divide(box, picture.size * 2))
    return CameraMemory.of(CameraMemory((SceneryTemplate(view, picture.width / picture.height),)).arrays)


def first_release(picture):
    return CameraMemory.of({"scene": np.asarray(picture.convert("L"))[None]})


@pytest.fixture(params=["things", "first release"])
def memory(request):
    return remembering(POSTER, BOX) if request.param == "things" else first_release(POSTER)


@pytest.mark.parametrize(
    "later",
    [
        street((100, 60, 120), seed=1)[0],
        ImageEnhance.Brightness(POSTER).enhance(0.3),
        ImageChops.offset(POSTER, 3, -3),
        POSTER.resize((960, 720)),
    ],
    ids=["noise", "dusk", "shaken", "larger"],
)
def test_what_was_there_before_is_silenced(memory, later):
    box = np.add([BOX], (2, -3, 4, 1)) * later.width / POSTER.width
    assert memory.shares(np.asarray(later), box) == pytest.approx([-PENALTY])


def test_a_newcomer_is_untouched_even_at_the_same_place(memory):
    elsewhere, boxes = street((100, 60, 120), (200, 60, 120))
    in_front = POSTER.copy()
    in_front.paste(ImageOps.invert(POSTER.crop(BOX)), tuple(BOX[:2]))
    taller, tall_boxes = street((100, 60, 120), (92, 50, 150))
    assert memory.shares(elsewhere, np.array(boxes)).tolist() == [-PENALTY, 0]
    assert memory.shares(in_front, np.array([BOX])) == [0]
    assert memory.shares(taller, np.array(tall_boxes[1:])) == [0]


def test_a_picture_of_another_shape_is_another_camera(memory):
    assert memory.shares(POSTER.crop((0, 0, 240, 240)), np.array([BOX])) == [0]


def test_a_light_shirt_on_a_light_wall_is_not_the_wall():
    room = Image.new("RGB", (320, 240), (215, 215, 220))
    room.paste((110, 60, 30), (0, 140, 320, 240))
    visitor = room.copy()
    pen = ImageDraw.Draw(visitor)
    pen.ellipse((148, 20, 172, 50), (60, 40, 30))
    pen.rounded_rectangle((130, 48, 190, 136), 14, (180, 178, 190))
    pen.rectangle((138, 136, 157, 220), (30, 40, 80))
    pen.rectangle((163, 136, 182, 220), (30, 40, 80))
    box = np.array([[125, 20, 195, 220]])
    for memory in (first_release(room), remembering(room, box[0])):
        assert (memory.shares(room, box), memory.shares(visitor, box)) == ([-PENALTY], [0])


def test_only_what_raised_an_alarm_is_silenced_also_at_the_border():
    picture, boxes = street((0, 0, 120), (200, 60, 120))
    assert remembering(picture, boxes[0]).shares(picture, np.array(boxes)).tolist() == [-PENALTY, 0]


@pytest.mark.parametrize(
    "damage",
    [
        {"camera/boxes": np.full((1, 4), np.nan)},
        {"camera/views": np.zeros((1, 3, 3), np.uint8)},
        {"scene": np.zeros(3)},
    ],
    ids=["boxes", "views", "scene"],
)
def test_damage_is_named(damage):
    with pytest.raises(ValueError, match=next(iter(damage))):
        CameraMemory.of(remembering(POSTER, BOX).arrays | damage)
