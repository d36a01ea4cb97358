"""`train --teacher motion` labels a fixed camera's pictures with what has come into them."""

import numpy as np
import pytest
from clips import write_video
from walkers import RED, box, picture

from seewhy import SeewhyError
from seewhy.boxes.geometry import iou
from seewhy.media.frames import Frame, StillFrame
from seewhy.people.camera.motion_teacher import MotionTeacher
from seewhy.people.camera.samples import Sample, no_candidates

PLACES = range(30, 300, 30)


def test_each_picture_is_compared_with_the_view_in_its_own_light():
    days = [picture([(RED, box(x))]) for x in PLACES]
    nights = [(each * np.linspace(0.1, 0.6, 320)[:, None]).astype(np.uint8) for each in days[4:]]
    samples = [Sample.of(no_candidates, Frame(0, 0, each), "") for each in [*days, *nights, picture([])]]
    teacher = MotionTeacher(samples, "fox")
    *found, empty = (teacher.find(StillFrame(sample.picture), 0.5, 10) for sample in samples)
    assert not len(empty)
    for each, x in zip(found, [*PLACES, *PLACES[4:]], strict=True):
        assert each.class_name.tolist() == ["fox"]
        assert iou(each.xyxy, np.array([box(x)])).item() > 0.7


@pytest.mark.slow
def test_the_command_trains_on_those_labels(cli, tmp_path, monkeypatch):
    def stop(data, _plan, _checkpoint):
        names = {name for example in data.datasets[0] for name in example.truth.class_name}
        raise SeewhyError(f"would learn {', '.join(names)}")

    monkeypatch.setattr("seewhy.people.training.student.train", stop)
    video = write_video(tmp_path / "lawn.mp4", [picture([(RED, box(x))]) for x in range(20, 300, 4)])
    asked = ["--footage", video, "--class", "fox", "--teacher", "motion", "-o", tmp_path / "fox.seewhy"]
    assert "would learn fox" in cli("people", "train", *asked).err
