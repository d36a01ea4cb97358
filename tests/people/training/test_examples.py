import numpy as np
import pytest
from clips import number_of, write_video
from PIL import Image

from seewhy.boxes.datasets.dataset import Annotated
from seewhy.people.training.examples import ExampleLoader, empty_footage, split


def test_whole_stretches_are_held_out():
    kept, held = split(range(300))
    assert held == [*range(60, 75), *range(165, 180), *range(285, 300)]
    assert sorted(kept + held) == list(range(300))


@pytest.mark.parametrize(("count", "held"), [(0, 0), (1, 0), (2, 1), (100_000, 150)])
def test_how_much_is_held_out(count, held):
    assert len(split(range(count))[1]) == held


@pytest.mark.parametrize("budget", [0, 1 << 30], ids=["past the budget", "decoded"])
def test_frames_and_photos_keep_their_own_pixels(tmp_path, budget):
    video = write_video(tmp_path / "a.mp4", 30)
    Image.new("RGB", (8, 8), "blue").save(tmp_path / "b.png")
    loader = ExampleLoader(budget)
    labels = [
        Annotated("a.mp4", video, 3),
        Annotated("a.mp4", video, 27),
        Annotated("b.png", tmp_path / "b.png"),
    ]
    *frames, photo = (np.asarray(each.picture) for each in loader.load(labels, "test"))
    assert list(map(number_of, frames)) == [3, 27]
    assert photo[0, 0].tolist() == [0, 0, 255]


def test_long_empty_footage_is_subsampled_evenly(tmp_path):
    frames = [each.frame for each in empty_footage(write_video(tmp_path / "a.mp4", 700))]
    assert frames == list(range(0, 700, 3))
