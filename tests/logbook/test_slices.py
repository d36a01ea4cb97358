"""A line's time slice, as `people check` and `track --report` draw it."""

import base64
import io
import re

import numpy as np
import pytest
from PIL import Image
from recorders import GATE, segment
from walkers import BLUE, RED

from seewhy import Logbook, SeewhyError
from seewhy.people.outputs.slices import row_boxes
from seewhy.people.outputs.stretches import StretchCutter

pytest_plugins = ["recorders", "logbooks"]

IN_MARKER = (30, 123, 255)
OUT_MARKER = (255, 138, 0)
MORNING = {"start": "2026-03-02T08:00", "end": "2026-03-02T08:30"}


def seconds_of_colour(picture, colour, length=12):
    """The whole seconds of a drawing's first row round which it has a patch of a colour."""
    _, (row,) = row_boxes([(0, length)])
    pixels = np.asarray(picture, int)[row.top : row.top + row.height, row.left : row.left + row.width]
    columns = (np.abs(pixels - colour).sum(axis=2) < 45).sum(axis=0) > 3
    return set((np.flatnonzero(columns) * length / row.width).round().tolist())


def test_whoever_passed_is_a_shape_with_a_marker_for_their_direction(cli, site, tmp_path):
    site.set_marks("door", lines=GATE)
    asked = ["--camera", "door", "--line", "gate", "--from", MORNING["start"], "--to", MORNING["end"]]
    assert cli("people", "check", site.path, *asked, "-o", tmp_path / "slice.png").code == 0
    picture = Image.open(tmp_path / "slice.png")
    assert seconds_of_colour(picture, RED) == seconds_of_colour(picture, IN_MARKER) == {4}
    assert seconds_of_colour(picture, BLUE) == seconds_of_colour(picture, OUT_MARKER) == {9}
    assert np.array_equal(picture, site.check("door", "gate=0.5,1 0.5,0.3", **MORNING))


def test_someone_who_is_not_counted_keeps_their_shape(site):
    site.set_wrong(site.search()[0]["id"])
    picture = site.check("door", "0.5,1 0.5,0.3", **MORNING)
    assert seconds_of_colour(picture, RED) == {4}
    assert seconds_of_colour(picture, IN_MARKER) == set()


def test_a_long_time_is_sampled_by_the_seed(site):
    drawings = [site.check("door", "0.5,1 0.5,0.3", stretches=2, seed=seed) for seed in (0, 0, 1)]
    assert {each.height for each in drawings} == {row_boxes([(0, 1)] * 2)[0][1]}
    assert drawings[0] == drawings[1] != drawings[2]


@pytest.mark.parametrize(
    ("line", "asked", "message"),
    [
        ("gat", {}, "gat: the camera has no such line or zone; it has right, gate"),
        ("right", {}, "right: is a zone"),
        ("0.5,1", {}, "needs two different points"),
        ("gate", {"start": "2026-04-01"}, "no recording is left"),
        ("gate", {"stretches": 0}, "stretches is 0"),
        ("gate", {"classes": "car"}, "no such class"),
    ],
)
def test_what_cannot_be_drawn_is_named(site, line, asked, message):
    site.set_marks("door", lines=GATE, zones="right=0.5,0.5 1,0.5 1,1")
    with pytest.raises(SeewhyError, match=message):
        site.check("door", line, **asked)


def test_no_slice_outlives_its_recording(blocks, tmp_path):
    video = segment(tmp_path / "in", 0, 5)
    with Logbook.index(tmp_path / "in", tmp_path / "logbook") as logbook:
        logbook.check("door", "0.5,1 0.5,0.3")
        video.unlink()
        with pytest.raises(SeewhyError, match="no recording is left"):
            logbook.check("door", "0.5,1 0.5,0.3")


def test_the_report_draws_the_same_slice_and_blurs_it_when_asked(cli, blocks, tmp_path):
    video = segment(tmp_path, 0, 12)

    def slice_in_report(*options):
        report = tmp_path / "report.html"
        assert (
            cli("people", "track", video, "--line", "0.5,1 0.5,0.3", "--report", report, *options).code == 0
        )
        (jpeg,) = re.findall('class="slice" src="data:image/jpeg;base64,(.*?)"', report.read_text())
        return Image.open(io.BytesIO(base64.b64decode(jpeg)))

    def sharpest_edge(picture):
        """The greatest step in colour round the top of red's shape."""
        _, (row,) = row_boxes([(0, 12)])
        column = np.asarray(picture, int)[row.top + 12 : row.top + 24, row.left + 4 * row.width // 12]
        return np.abs(column[3:] - column[:-3]).sum(axis=1).max()

    plain = slice_in_report()
    blurred = slice_in_report("--blur")
    assert seconds_of_colour(plain, RED) == seconds_of_colour(plain, IN_MARKER) == {4}
    assert seconds_of_colour(blurred, IN_MARKER) == {4}
    assert sharpest_edge(blurred) < sharpest_edge(plain) / 3


def test_a_stream_is_cut_into_stretches_with_margins_and_anew_after_a_hole():
    cutter = StretchCutter()
    finished = [cutter.add(time, None) for time in [*range(50), *range(100, 105)]]
    stretches = [*filter(None, finished), cutter.unfinished()]
    assert [(span, items[0][0], items[-1][0]) for span, items in stretches] == [
        ((0, 20), 0, 21),
        ((20, 40), 18, 41),
        ((40, 49), 38, 49),
        ((100, 104), 100, 104),
    ]
