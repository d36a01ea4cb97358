"""What is learned from drawn footage. A stand-in for the network finds every figure, so no weights matter."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance
from street import street

from seewhy.boxes.geometry import as_boxes
from seewhy.people.camera.samples import Sample
from seewhy.people.camera.scenery import SceneryLearner
from seewhy.runtime.errors import SeewhyError

POSTER = (20, 40, 130)
WAITING = (200, 60, 130)


def sample(time, *figures, change=lambda picture: picture):
    picture, boxes = street(*figures, seed=time)
    boxes = as_boxes(boxes)
    return Sample.of(lambda _: (boxes, np.full(len(boxes), 3.0)), change(picture), f"{time} s", time)


def only_if(is_there, figure):
    return [figure] if is_there else []


def silenced(samples):
    scenery = SceneryLearner(None, 0.5)
    scenery.learn_footage(samples)
    return [round(box.xyxy[0]) for box in scenery.silenced]


@pytest.mark.parametrize("stay", [range(2, 30), range(28), range(5, 25)], ids=["arrives", "leaves", "both"])
def test_a_poster_is_scenery_and_someone_who_waits_is_not(stay):
    assert silenced([sample(time, POSTER, *only_if(time in stay, WAITING)) for time in range(30)]) == [20]


def test_someone_who_is_there_throughout_and_only_sways():
    def leaning(lean):
        def change(picture):
            shear = (1, lean / 130, -lean * 190 / 130, 0, 1, 0)
            leant = picture.transform(picture.size, Image.Transform.AFFINE, shear, Image.Resampling.BICUBIC)
            picture.paste(leant.crop((180, 0, 280, 240)), (180, 0))
            return picture

        return change

    assert silenced(
        [sample(time, POSTER, WAITING, change=leaning(1.5 * np.cos(time))) for time in range(30)]
    ) == [20]


def test_a_poster_that_people_hide_for_most_of_the_time():
    def visitor(time):
        return [] if time % 10 < 3 else [(8 + time // 10 * 5, 30, 160)]

    assert silenced([sample(time, POSTER, *visitor(time)) for time in range(32)]) == [20]


def test_someone_who_passes_behind_a_fence_is_no_scenery():
    def fenced(picture):
        y, x = np.indices(picture.size[::-1])
        is_wire = ((x + y) % 20 < 3) | ((x - y) % 20 < 3)
        dim = np.asarray(picture) // 4
        return Image.fromarray(np.where(is_wire[..., None], np.uint8(250), dim))

    passing = [sample(time, POSTER, *only_if(time == 9, WAITING), change=fenced) for time in range(30)]
    assert silenced(passing) == [20]


def test_the_lights_go_out_and_the_camera_shakes():
    def shaken(time):
        across, down = np.random.default_rng(time).normal(0, 1, 2)
        move = (1, 0, across, 0, 1, down)
        return lambda picture: picture.transform(
            picture.size, Image.Transform.AFFINE, move, Image.Resampling.BICUBIC
        )

    def dark(picture):
        return ImageEnhance.Brightness(picture).enhance(0.01)

    day = [sample(time, POSTER, change=shaken(time)) for time in range(12)]
    assert silenced(day + [sample(time, change=dark) for time in range(12, 30)]) == [20]


def test_someone_in_empty_footage_is_noticed():
    samples = [
        sample(time, POSTER, *only_if(time in (4, 5), (60 * time - 100, 60, 130))) for time in range(10)
    ]
    assert [each.name for each in SceneryLearner(None, 0.5).with_passers_by(samples)] == ["4 s", "5 s"]


def test_a_wrong_box_is_named_by_its_corners_or_a_point():
    both = sample(0, POSTER, WAITING)
    for place in [(25, 45, 70, 160), (40, 100)]:
        scenery = SceneryLearner(None, 0.5)
        scenery.learn_wrong_box(both, place)
        assert [round(box.xyxy[0]) for box in scenery.detections([both], 0.5)] == [200]
    with pytest.raises(SeewhyError, match="nothing at 130,5; its boxes are: 20,40,72,170 200,60,252,190"):
        scenery.learn_wrong_box(both, (130, 5))
