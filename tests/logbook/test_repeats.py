import numpy as np
from PIL import ImageEnhance, ImageOps
from stored_visits import POSTER, WALK_IN, add_visit
from street import street

from seewhy import Logbook
from seewhy.logbook.portraits import as_jpeg
from seewhy.logbook.repeats import repeats_of


def test_only_what_stood_in_the_same_place_and_looks_the_same_is_a_repeat(tmp_path):
    picture, _ = street((24, 30, 120), size=(96, 180))
    poster = as_jpeg(picture)
    at_dusk = as_jpeg(ImageEnhance.Brightness(picture).enhance(0.4))
    other = as_jpeg(ImageOps.flip(picture))
    standing = [POSTER] * 5
    with Logbook.prepared(tmp_path / "logbook", words=False, keep=None) as logbook:
        visits = {
            name: add_visit(logbook, f"2026-03-02T{hour:02}:00", *arguments)
            for hour, (name, *arguments) in enumerate(
                [
                    ("poster", standing, "person", poster),
                    ("at dusk", np.add(standing, 0.01), "person", at_dusk),
                    ("expired", standing),
                    ("expired, and stood near", np.add(standing, (0.02, 0, 0.02, 0))),
                    ("another thing there", standing, "person", other),
                    ("a twin elsewhere", np.add(standing, (0.5, 0, 0.5, 0)), "person", poster),
                    ("walks up to it", [*WALK_IN[::-1], *standing], "person", poster),
                    ("another class", standing, "car", poster),
                    ("removed already", standing, "person", poster),
                ]
            )
        }
        logbook.set_wrong(visits["removed already"])
        assert repeats_of(logbook.store, visits["poster"]) == [visits["expired"], visits["at dusk"]]
        assert repeats_of(logbook.store, visits["a twin elsewhere"]) == []
